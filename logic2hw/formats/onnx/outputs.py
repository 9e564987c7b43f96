"""The end of a graph: its fired bits, or its last sums and the float operations after them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.onnx.operators.elementwise import sigmoid
from logic2hw.formats.onnx.tracing import Step, Sums, Traced
from logic2hw.formats.onnx.units import Units
from logic2hw.netlist import Readout
from logic2hw.networks import ZERO, Legend, Network, Provenance, ThresholdLayer
from logic2hw.networks.close_calls import close_call_counter
from logic2hw.networks.threshold import threshold_graph
from logic2hw.networks.validation import MAX_OUTPUTS, MAX_RANKS, require, require_at_most, require_finite

_STRAIGHTNESS = 1e-3  # of the greatest output, which the rounding of float16 stays within
_STRAIGHTNESS_POINTS = 17


def finish(units: Units, x: Traced) -> tuple[Network, Callable[[Array], Array]]:
    """The network, and the function from its scores to the graph's outputs."""
    if x.source is None:
        raise InputError("the graph has no MatMul, Gemm or Conv", "Export a threshold net.")
    require_at_most(x.owners.shape[1], MAX_OUTPUTS, "outputs")
    fired = None
    if x.quantizer:
        fired, values = _fired(units, x)
        layers = units.layers
        lowest = 0
        readout = _readout(values, values, lowest)
    else:
        require(len(x.owners) == 1, "its outputs are pooled sums", "End it with a linear layer or a comparison.")
        ends_in_sigmoid = x.steps[-1].function is sigmoid
        logits = replace(x, steps=x.steps[:-1]) if ends_in_sigmoid else x
        last, lowest, linear = _scored(x.source, logits)
        layers = [*units.layers, last]
        values = sigmoid(linear.astype(x.dtype)).astype(float) if ends_in_sigmoid else linear
        readout = _readout(values, linear, lowest)
        if not _is_straight(linear):
            units.assumptions.append("scale and offset only approximate the outputs, which are no line in the scores")
        if len(values) == 1 and _is_class(units, linear, ends_in_sigmoid):
            readout = readout.with_classes(linear[0] > 0, lowest)
            is_positive = logits.with_step(Step(lambda logit: logit > 0, ()), x.shape, np.dtype(bool))
            units.note_close_calls(x.source, is_positive, is_positive.first_change(x.low))
    network = Network(
        graph=threshold_graph(units.inputs, layers, fired),
        encoder=units.encoder,
        readout=readout,
        legend=Legend(units.shape[1:]),
        provenance=Provenance().assuming(*units.assumptions),
        close_calls=close_call_counter(units.inputs, layers, units.close_calls),
    )
    return network, lambda scores: values[np.arange(len(values)), scores - lowest]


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


def _is_class(units: Units, logits: Array, ends_in_sigmoid: bool) -> bool:
    """Whether a lone output says yes or no, and is not a number to be taken as it is."""
    classes = units.hints.classes
    expect = units.hints.expect
    if classes is not None:
        return classes == 2
    if ends_in_sigmoid:
        return True
    if not logits.min() < 0 < logits.max():
        return False
    if expect and expect.y is not None:
        return bool(np.isin(expect.y, (0, 1)).all())
    units.assumptions.append("the one output is a logit, of class 1 above 0 (--classes 1 keeps it a number)")
    return True


def _fired(units: Units, x: Traced) -> tuple[Array, Array]:
    """The node of each output that is a bit, and its value at 0 and at 1. A constant output fires if it is positive."""
    digits = units.digits(x)
    fired = digits.nodes[:, 0]
    values = digits.base[:, None] + digits.step[:, None] * np.arange(2)
    if (stuck := digits.step == 0).any():
        highs = stuck & (digits.base > 0)
        least, greatest = values.min(initial=0), values.max(initial=1)
        values[highs, 0] = least
        values[stuck & ~highs, 1] = greatest
        fired = np.where(highs, units.always() if highs.any() else ZERO, np.where(stuck, ZERO, fired))
    return fired, values


def _scored(sums: Sums, x: Traced) -> tuple[ThresholdLayer, int, Array]:
    """The layer whose sums are the scores, the least score, and each output's value for every score from there.

    A score is the graph's own sum if that is an integer, and otherwise its dot product before any scale.
    """
    unit, shift = (np.broadcast_to(each, sums.shift.shape).ravel()[x.owners[0]] for each in (sums.unit, sums.shift))
    are_integers = (unit % 1 == 0).all() and (unit * shift % 1 == 0).all()
    factor = (unit if are_integers else np.full(len(unit), sums.per_bit)).astype(np.int64)
    offset = np.floor(factor * shift).astype(np.int64)
    for count in range(2, len(x.steps) + 1 if are_integers else 0):  # integer biases belong to the score
        ends = np.concatenate([x.low, (x.low + x.high) // 2, x.low + 1, x.high])
        added = replace(x, steps=x.steps[:count]).at(ends).astype(float) - factor * ends
        if (added != np.round(added[0])).any() or np.abs(added).max() > 2**24:
            break
        offset = added[0].astype(np.int64)
    lowest, highest = int((factor * x.low + offset).min()), int((factor * x.high + offset).max())
    require_at_most(len(factor) * (highest - lowest), MAX_RANKS, "different scores")
    values = x.at((np.arange(lowest, highest + 1)[:, None] - offset) / factor).T.astype(float)

    groups, filters, positions = np.unravel_index(x.owners[0], (*sums.weights.shape[:2], sums.wiring.shape[1]))
    weights = sums.weights[groups, filters] * factor[:, None]
    if sums.wiring.shape[:2] == (1, 1):
        return ThresholdLayer.dense(sums.wiring[0, 0], weights, offset), lowest, values
    return (
        ThresholdLayer(sums.wiring[groups, positions][:, None], weights[:, None], offset[:, None, None]),
        lowest,
        values,
    )
