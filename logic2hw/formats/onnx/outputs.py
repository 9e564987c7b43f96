"""The end of a graph: the layer that holds its scores, and how those give its float outputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require_at_most, require_finite
from logic2hw.errors import InputError
from logic2hw.formats.onnx.codes import Codes, as_traced
from logic2hw.formats.onnx.edges import edges_of
from logic2hw.formats.onnx.layers import Layers
from logic2hw.formats.onnx.operators.elementwise import sigmoid
from logic2hw.formats.onnx.reading import Reading
from logic2hw.formats.onnx.tracing import Origin, Step, Traced, by_channel
from logic2hw.formats.onnx.weights import ROUNDING, common_unit
from logic2hw.netlist import Readout
from logic2hw.networks.limits import MAX_OUTPUTS, MAX_RANKS

_STRAIGHTNESS = 1e-3  # of the greatest output, which the rounding of float16 stays within
_STRAIGHTNESS_POINTS = 17
_SMALL_TABLE = 2**20  # outputs times scores
_NEGLIGIBLE = 2.0**-16  # of the largest scale. One below this does not set the unit of the scores.
_FINE_FACTOR = 2**16  # from which a score has room to round its bias


class Scores(NamedTuple):
    layer: int
    readout: Readout
    real_outputs: Callable[[Array], Array]  # from `(rows, outputs)` scores


def scores_of(reading: Reading, x: Traced) -> Scores:
    """Add what makes scores of the source's outputs."""
    if not isinstance(x.source, Origin):
        raise InputError("the graph has no MatMul, Gemm or Conv", "Export a net with a layer of weights.")
    require_at_most(len(x.owners), MAX_OUTPUTS, "outputs")
    ends_in_sigmoid = x.steps[-1].function is sigmoid
    logits = replace(x, steps=x.steps[:-1], is_straight=x.steps[-1].follows_line) if ends_in_sigmoid else x

    def activated(values: Array) -> Array:
        return sigmoid(values.astype(x.dtype)).astype(float) if ends_in_sigmoid else values

    if x.quantizer:
        codes = reading.codes(logits)
        if reading.layers.tensors[codes.layer].is_bits:
            return _fired(reading.layers, codes, activated)
        logits = as_traced(reading.layers, codes, logits)
    require_finite(logits.ends(), "its output")
    is_class = len(x.owners) == 1 and _is_class(reading, logits.ends(), ends_in_sigmoid)
    if is_class and not x.quantizer:
        is_positive = logits.with_step(Step(lambda logit: logit > 0), x.shape, np.dtype(bool))
        reading.close_calls.note(reading.layers, is_positive, edges_of(is_positive))
    is_small = logits.origin.per_bit and len(x.owners) * (logits.high - logits.low).max() <= _SMALL_TABLE
    if logits.is_straight and not is_class and not (is_small and not reading.rounded_weights):
        return _on_one_line(reading.layers, logits, activated)
    return _tabulated(reading, logits, activated, is_class)


def _layer(layers: Layers, source: int, owners: Array, factors: Array, offsets: Array) -> int:
    """Return the layer whose value i is `factors[i]` times the value `owners[i]` of the source, plus `offsets[i]`."""
    shape = layers.tensors[source].shape
    if np.array_equal(owners, np.arange(layers.tensors[source].size)):
        channel_factors = by_channel(factors, shape)
        channel_offsets = by_channel(offsets, shape)
        if channel_factors is not None and channel_offsets is not None:
            return layers.flatten(layers.rescaled(source, channel_factors, channel_offsets, "the outputs"))
    return layers.rescaled(layers.arranged(source, owners), factors, offsets, "the outputs")


def _fired(layers: Layers, codes: Codes, activated: Callable[[Array], Array]) -> Scores:
    """Each score is a bit, which is 1 at the higher value. A constant output fires if it is positive."""
    values = activated(np.sort(codes.base[:, None] + codes.step[:, None] * np.arange(2), axis=1))
    is_stuck = codes.step == 0
    is_stuck_high = is_stuck & (values[:, 0] > 0)
    least = values.min(initial=0)
    greatest = values.max(initial=1)
    values[is_stuck_high, 0] = least
    values[is_stuck & ~is_stuck_high, 1] = greatest
    falls = codes.step < 0
    layer = _layer(
        layers, codes.layer, codes.owners, np.where(falls | is_stuck_high, -1, 1), 1 * (falls | is_stuck_high)
    )
    return Scores(layer, _readout(values, values, 0), lambda scores: values[np.arange(len(values)), scores])


def _tabulated(reading: Reading, x: Traced, activated: Callable[[Array], Array], is_class: bool) -> Scores:
    """Run the source on every score, so that the classes fall as its own floats have them."""
    factors, offsets = _plain_scores(x)
    layer = _layer(reading.layers, x.origin.layer, x.owners, factors, offsets)
    tensor = reading.layers.tensors[layer]
    lowest = tensor.least
    require_at_most(len(factors) * (tensor.greatest - lowest), MAX_RANKS, "different scores")
    linear = x.at((np.arange(lowest, tensor.greatest + 1)[:, None] - offsets) / factors, x.kinds).T.astype(float)
    values = activated(linear)
    readout = _readout(values, linear, lowest)
    if not _is_straight(linear):
        reading.assumptions.append("scale and offset only approximate the outputs, which are no line in the scores")
    if is_class:
        readout = readout.with_classes(linear[0] > 0, lowest)
    return Scores(layer, readout, lambda scores: values[np.arange(len(values)), scores - lowest])


def _plain_scores(x: Traced) -> tuple[Array, Array]:
    """Return the factor and the offset that make each output's integer its score.

    A score is the graph's own sum if that is an integer, and otherwise its dot product before any scale.
    """
    unit = x.integers.unit
    shift = x.integers.shift
    are_integers = (unit % 1 == 0).all() and (unit * shift % 1 == 0).all()
    factors = (unit if are_integers else np.sign(unit) * max(x.origin.per_bit, 1)).astype(np.int64)
    offsets = np.floor(factors * shift).astype(np.int64)
    samples = np.stack([x.low, (x.low + x.high) // 2, x.low + 1, x.high])
    for count in range(2, len(x.steps) + 1 if are_integers else 0):  # Integer biases belong to the score.
        added = replace(x, steps=x.steps[:count]).at(samples).astype(float) - factors * samples
        if (added != np.round(added[0])).any() or np.abs(added).max() > 2**24:
            break
        offsets = added[0].astype(np.int64)
    return factors[x.kinds], offsets[x.kinds]


def _on_one_line(layers: Layers, x: Traced, activated: Callable[[Array], Array]) -> Scores:
    """Give all scores one unit, and put each output's own scale and bias into its integers."""
    slopes, intercepts = (each[x.kinds] for each in x.line())
    sizes = np.abs(slopes)
    are_integers = not (slopes % 1).any() and not (intercepts % 1).any()
    unit = 1.0 if are_integers or not sizes.any() else common_unit(slopes[sizes >= _NEGLIGIBLE * sizes.max()])[1]
    if ((sizes > 0) & (sizes < _NEGLIGIBLE * sizes.max())).any():
        unit /= max(1, unit // (ROUNDING * _NEGLIGIBLE * sizes.max()))
    factors = np.rint(slopes / unit).astype(np.int64)
    biases = intercepts / unit
    is_whole = (np.abs(biases - np.rint(biases)) <= ROUNDING * np.abs(biases)) | (np.abs(factors).max() >= _FINE_FACTOR)
    biases = np.where(is_whole, np.rint(biases), np.rint(biases / ROUNDING) * ROUNDING)
    # What the biases have beyond whole units only breaks ties, so its rank stands in for it.
    fractions, ranks = np.unique(biases % 1, return_inverse=True)
    offsets = np.floor(biases).astype(np.int64) * len(fractions) + ranks
    layer = _layer(layers, x.origin.layer, x.owners, factors * len(fractions), offsets)
    scale = unit / len(fractions)
    rest = (fractions[ranks] * len(fractions) - ranks) * scale
    readout = Readout((scale,), tuple(map(float, rest[:1] if len(fractions) == 1 else rest)))
    return Scores(layer, readout, lambda scores: activated(scores * scale + rest))


def _readout(values: Array, linear: Array, lowest: int) -> Readout:
    """`values` order the classes, and `linear` are the same before any last sigmoid."""
    require_finite(linear, "its output")
    scale = (linear[:, -1] - linear[:, 0]) / max(linear.shape[1] - 1, 1)
    return Readout.of(values, lowest, scale, linear[:, 0] - scale * lowest)


def _is_straight(values: Array) -> bool:
    """Whether each output is a line in its score, judged at a few scores."""
    scores = np.unique(np.linspace(0, values.shape[1] - 1, _STRAIGHTNESS_POINTS).astype(int))
    line = values[:, :1] + (values[:, -1:] - values[:, :1]) * scores / max(scores[-1], 1)
    return bool(np.allclose(values[:, scores], line, 0, _STRAIGHTNESS * np.abs(values).max()))


def _is_class(reading: Reading, logits: Array, ends_in_sigmoid: bool) -> bool:
    """Whether a lone output says yes or no, and is not a number to be taken as it is."""
    classes = reading.hints.classes
    expect = reading.hints.expect
    if classes is not None:
        return classes == 2
    if ends_in_sigmoid:
        return True
    if not logits.min() < 0 < logits.max():
        return False
    if expect and expect.y is not None:
        return bool(np.isin(expect.y, (0, 1)).all())
    reading.assumptions.append("the one output is a logit, of class 1 above 0 (--classes 1 keeps it a number)")
    return True
