"""Running a live module's own `forward`, whose answers a reading of it must give."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.comparison import has_close_call
from logic2hw.formats.expectation import Expectation
from logic2hw.formats.hints import Hints
from logic2hw.formats.probes import probe_rows
from logic2hw.formats.pytorch import live
from logic2hw.formats.pytorch.tensors import to_array
from logic2hw.networks import Network, Thermometer
from logic2hw.networks.samples import Samples

_ROWS = 128
_MOST_BATCHES = 16  # of that many, in which rows without a close call are sought
_CHANNELS = (1, 3, 2, 4)  # of the images that are tried where a sample's shape is not known
_OWN_FORWARD = "the module's own forward"
_PLAIN_FORWARD = "Pass a torch.nn.Sequential of its layers, and do any other step of its forward to the data."
_GIVE_ROWS = (
    "Give sample_shape= if that is the cause. If it runs only on another device, pass it there, or give its own "
    "answers on some rows as expect=(x, y)."
)


def own_answers(source: object, draft: Network, hints: Hints) -> Expectation | None:
    """What the modules of `source` give on rows that suit `draft`, a first reading of them.

    A `forward` that raises is refused, unless the user has given rows with answers: then there are none from here.
    """
    rows = _rows(draft)
    errors = []
    for shape in _shapes(draft, hints):
        try:
            samples = as_tensor(source, rows.reshape(len(rows), *shape), keep_type=draft.encoder is not None)
            result = _forward(source, samples)
        except Exception as error:  # It is the user's code, and may raise anything.
            errors.append(error)
        else:
            return _expectation(to_array(samples), result, draft)
    if hints.expect:
        return None
    cause = f"its forward raises {described(errors[0])} on probe rows, so the reading cannot be confirmed"
    raise InputError(cause, _GIVE_ROWS) from errors[0]


def described(error: Exception) -> str:
    detail = " ".join(str(error).split())[:200]
    return f"{type(error).__name__} ({detail})" if detail else type(error).__name__


def as_tensor(source: object, rows: Array, keep_type: bool = False) -> Any:
    """The rows on the device of the modules, and in the float type of their weights unless they keep a wider one."""
    modules = filter(live.is_module, live.parts_of(source))
    tensors = [tensor for module in modules for tensor in (*module.parameters(), *module.buffers())]
    weights = next((tensor for tensor in tensors if tensor.is_floating_point()), None)
    samples = sys.modules["torch"].tensor(rows)
    if weights is None:
        return samples
    return samples.to(weights.device) if keep_type and rows.itemsize > 4 else samples.to(weights)


def _rows(draft: Network) -> Array:
    """Seeded rows that the network takes: a feature lies between two of its thresholds, on one, or beyond them."""
    random = np.random.default_rng(0)
    encoder = draft.encoder
    if encoder is None:
        return (random.random((_ROWS, draft.features)) < random.random((_ROWS, 1))).astype(np.float32)
    if not isinstance(encoder, Thermometer) or draft.kind != "gates":
        return _rows_without_close_calls(draft, random)
    by_feature = encoder.thresholds[np.argsort(encoder.sources, kind="stable")].reshape(draft.features, -1)
    cuts = np.sort(by_feature, axis=1)
    margin = np.maximum(np.abs(cuts).max(axis=1, keepdims=True), 1)
    values = np.hstack([cuts[:, :1] - margin, cuts, cuts[:, 1:] / 2 + cuts[:, :-1] / 2, cuts[:, -1:] + margin])
    picks = random.integers(values.shape[1], size=(_ROWS, draft.features))
    return np.asarray(values[np.arange(draft.features), picks])


def _rows_without_close_calls(draft: Network, random: np.random.Generator) -> Array:
    """Where float rounding decides a comparison, a row shows nothing. Only if it does on all are those rows used."""
    few = probe_rows(draft)
    clear = few[:0]
    for _ in range(_MOST_BATCHES):
        rows = random.permuted(np.tile(few, (_ROWS // len(few), 1)), axis=0)
        clear = np.concatenate([clear, rows[~has_close_call(draft, Samples(draft, rows))]])
        if len(clear) >= _ROWS:
            break
    return clear[:_ROWS] if len(clear) else rows


def _shapes(draft: Network, hints: Hints) -> Iterator[tuple[int, ...]]:
    if hints.known_shape and math.prod(hints.known_shape) == draft.features:
        yield hints.known_shape
    if draft.legend.shape:
        yield draft.legend.shape
    yield (draft.features,)
    for channels in _CHANNELS:
        side = math.isqrt(draft.features // channels)
        if channels * side * side == draft.features:
            yield (channels, side, side)


def _forward(source: object, samples: Any) -> Any:
    """Apply any binarizer that stands apart, and then the modules in turn."""
    parts = live.parts_of(source)
    modules = [part for part in parts if live.is_module(part) and not live.is_binarizer(part)]
    if isinstance(source, dict):
        modules = list(filter(live.is_gate_net, modules)) or modules
    with sys.modules["torch"].no_grad():
        for binarizer in filter(live.is_binarizer, parts):
            samples = _binarized(binarizer, samples)
            if not _has_convolutions(modules[0]):
                samples = samples.flatten(1)
        for module in modules:
            samples = module(samples)
    return samples


def _binarized(binarizer: Any, samples: Any) -> Any:
    if callable(binarizer):
        return binarizer(samples)
    return (samples[..., None] > sys.modules["torch"].as_tensor(binarizer.thresholds).to(samples.device)).float()


def _has_convolutions(module: Any) -> bool:
    return any(hasattr(part, "tree_weights") for part in module.modules())


def _expectation(x: Array, result: Any, draft: Network) -> Expectation:
    result = getattr(result, "value", result)  # of a Brevitas QuantTensor
    cause = f"its forward gives a {type(result).__name__}, not one tensor with a row a sample"
    require(hasattr(result, "detach") and result.shape[:1] == x.shape[:1], cause, _PLAIN_FORWARD)
    outputs = to_array(result).reshape(len(x), -1)
    if outputs.shape[1] == 1 and outputs.dtype.kind in "iu" and draft.outputs > 1:  # It ends in an argmax.
        return Expectation(x, y=outputs[:, 0], name=_OWN_FORWARD, remedy=_PLAIN_FORWARD)
    if draft.kind == "gates" and outputs.shape[1] == draft.widths[-1] != draft.outputs:  # It has no GroupSum.
        outputs = outputs.reshape(len(x), draft.outputs, -1).sum(axis=2, dtype=float)
    cause = f"its forward gives {outputs.shape[1]} outputs, but its layers give {draft.outputs}"
    require(outputs.shape[1] == draft.outputs, cause, _PLAIN_FORWARD)
    return Expectation(x, outputs=outputs, name=_OWN_FORWARD, remedy=_PLAIN_FORWARD)
