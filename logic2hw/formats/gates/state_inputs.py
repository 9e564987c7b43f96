"""What a gate net that is saved as loose arrays takes: how many bits, and from which binarizer."""

import math
from collections.abc import Callable

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, whole
from logic2hw.formats.gates.binarizers import LAST_AXIS, Binarizer, Bits
from logic2hw.formats.gates.learned_thresholds import learned_thresholds
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.gates.torchlogix_models import CONFIG_NAME, Architecture, configured_architecture
from logic2hw.formats.gates.wiring import Wiring
from logic2hw.formats.hints import Hints, needed
from logic2hw.formats.ordering import listing
from logic2hw.formats.saved import WHOLE_MODULE, Saved, last_part

_UNREAD_SHARE = 0.1  # of the last inputs of a layer, that its random wiring may pass over


def stored_inputs(saved: Saved) -> int | None:
    count = saved.setting(r"(n|num)_?inputs|input_(size|dim|bits)|in_(dim|features)")
    return None if count is None else int(count)


def likely_sizes(wiring: Wiring) -> range:
    """The numbers of inputs that a layer of torchlogix's can have, since its wiring spreads over all of them."""
    least = int(_readable(wiring).max(initial=0)) + 1
    return range(least, math.ceil(least * (1 + _UNREAD_SHARE)) + 1)


def dense_start(saved: Saved, first: Wiring, is_dwn: bool, hints: Hints) -> tuple[GateStack, Architecture]:
    """The inputs of a net that starts with a dense layer, and what the config beside it says of the rest."""
    table = _named(saved, "thresholds")
    levels = 1 if table is None else np.atleast_1d(saved.tensors[table]).shape[-1]

    def fits(architecture: Architecture) -> bool:
        shape = architecture.sample_shape
        return shape is None or math.prod(shape) * levels in likely_sizes(first)

    architecture = architecture_of(saved, fits, hints)
    binarizer = binarizer_of(saved, architecture, is_dwn, hints)
    sample = hints.sample_shape or architecture.sample_shape or hints.known_shape
    inputs = _inputs_held(saved, first, binarizer) or hints.inputs
    if inputs is None:
        inputs = math.prod(sample) * levels if sample else needed("inputs", _inputs_all_read(first), None)
    bits = binarizer.before_dense(inputs, sample, hints) if binarizer else Bits((inputs,))
    return GateStack(bits.shape, bits.encoder, bits.legend), architecture


def architecture_of(saved: Saved, fits: Callable[[Architecture], bool], hints: Hints) -> Architecture:
    """What the config beside a torchlogix state dict says. One that does not fit the file is of another run."""
    from_torchlogix = any(".connections." in f".{name}" for name in saved.tensors)
    architecture = configured_architecture(saved.path) if from_torchlogix else Architecture()
    if architecture == Architecture() or not fits(architecture):
        return Architecture()
    without = {f"the {CONFIG_NAME} beside it is of another model": Architecture()}
    return hints.choices.assume(f"the {CONFIG_NAME} beside it describes it", architecture, lambda: without)


def binarizer_of(saved: Saved, architecture: Architecture, is_dwn: bool, hints: Hints) -> Binarizer | None:
    steps = _named(saved, "raw_diffs")
    name = steps or _named(saved, "thresholds")
    if name is None:
        return None
    thresholds = np.atleast_1d(saved.tensors[name])
    if steps:
        temperature = saved.setting("(binarization_)?temperature_softplus") or architecture.softplus_temperature
        thresholds = learned_thresholds(thresholds, temperature, None, hints)
    if is_dwn and not saved.is_in_state_dict(name):  # DWN's own thermometer is no module
        return Binarizer(thresholds, LAST_AXIS, by_channel=False)
    stored = _named(saved, "feature_dim")
    axes = (None if stored is None else int(saved.tensors[stored].item()), hints.feature_dim, architecture.feature_dim)
    return Binarizer(thresholds, next((axis for axis in axes if axis is not None), None))


def _named(saved: Saved, key: str) -> str | None:
    """The name of the array that is stored under `key`. Copies of it may be stored too."""
    names = [name for name in saved.tensors if last_part(name) == key]
    alike = all(np.array_equal(saved.tensors[name], saved.tensors[names[0]]) for name in names[1:])
    require(alike, f"it holds more than one binarizer: {listing(names)}", WHOLE_MODULE)
    return names[0] if names else None


def _inputs_held(saved: Saved, first: Wiring, binarizer: Binarizer | None) -> int | None:
    least = int(_readable(first).max(initial=0)) + 1
    stored = stored_inputs(saved)
    if stored and stored >= least:  # A smaller size, such as 28, may be the side of an image.
        return stored
    if first.scores_every_input:
        return first.scored
    one_row_a_feature = binarizer and binarizer.thresholds.ndim > 1 and binarizer.thresholds.size >= least
    return binarizer.thresholds.size if binarizer and one_row_a_feature else None


def _inputs_all_read(first: Wiring) -> int | None:
    """Wiring that reads every one of n inputs shows their number. With gaps, more could follow the last."""
    read = np.unique(_readable(first))
    return len(read) if len(read) > read[-1] and first.scored is None else None


def _readable(wiring: Wiring) -> Array:
    indices = wiring.pins if wiring.candidates is None else wiring.candidates
    return whole(indices, "the wiring of the first layer", 0, 2**31 - 2)
