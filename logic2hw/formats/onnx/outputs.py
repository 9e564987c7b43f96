"""The end of a graph: its fired bits, or its last sums and the float operations after them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.onnx.tracing import Sums, Traced
from logic2hw.formats.onnx.units import Units
from logic2hw.netlist import Readout
from logic2hw.networks import ZERO, Legend, ThresholdLayer, ThresholdNet
from logic2hw.networks.validation import MAX_OUTPUTS, MAX_RANKS, require, require_at_most, require_finite


def finish(units: Units, x: Traced) -> tuple[ThresholdNet, Callable[[Array], Array]]:
    """The network, and the function from its scores to the graph's outputs."""
    if x.source is None:
        raise InputError("the graph has no MatMul, Gemm or Conv", "Export a threshold net.")
    require_at_most(x.owners.shape[1], MAX_OUTPUTS, "outputs")
    if x.quantizer:
        digits = units.digits(x)
        fired, lowest = digits.nodes[:, 0], 0
        values = digits.base[:, None] + digits.step[:, None] * np.arange(2)
        # A constant output fires if it is positive.
        if (stuck := digits.step == 0).any():
            highs = stuck & (digits.base > 0)
            values[highs, 0], values[stuck & ~highs, 1] = values.min(initial=0), values.max(initial=1)
            values[stuck, highs[stuck].astype(int)] = digits.base[stuck]
            fired = np.where(highs, units.always() if highs.any() else ZERO, np.where(stuck, ZERO, fired))
        layers = units.layers
    else:
        require(len(x.owners) == 1, "its outputs are pooled sums", "End it with a linear layer or a comparison.")
        last, lowest, values = _scored(x.source, x)
        fired, layers = None, [*units.layers, last]
    require_finite(values, "its output")
    scale = (values[:, -1] - values[:, 0]) / max(values.shape[1] - 1, 1)
    make = partial(ThresholdNet, inputs=units.inputs, encoder=units.encoder, legend=Legend(units.shape[1:]))
    network = make(layers=layers, fired=fired, readout=Readout.of(values, lowest, scale, values[:, 0] - scale * lowest))
    return network, lambda scores: values[np.arange(len(values)), scores - lowest]


def _scored(sums: Sums, x: Traced) -> tuple[ThresholdLayer, int, Array]:
    """The layer whose sums are the scores, the least score, and each output's value for every score from there.

    A score is the graph's own sum if that is an integer, and otherwise its dot product before any scale.
    """
    unit, shift, per_bit = (each[0] for each in x.steps[0].parameters)
    are_integers = (unit % 1 == 0).all() and (unit * shift % 1 == 0).all()
    factor = (unit if are_integers else per_bit).astype(np.int64)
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
