"""Joining branches side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.operator import Operator
from logic2hw.graph.tensor import Tensor, require_shape
from logic2hw.graph.unrolled import Cells, Unrolled
from logic2hw.netlist import FALSE


@dataclass(frozen=True, eq=False)
class Concat(Operator):
    """At each position, the result has the channels of each source in turn."""

    name = "concat"

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        shapes = [list(source.shape) for source in sources]
        require(len({source.positions for source in sources}) == 1, f"it cannot join the shapes {shapes}")
        shape = (*sources[0].positions, sum(source.channels for source in sources))
        require_shape(shape)
        terms = max(source.terms for source in sources)
        if all(source.is_bits for source in sources):
            return Tensor.of(shape, 0, 1, terms)
        lows, highs = zip(*(source.channel_ranges() for source in sources), strict=True)
        return Tensor.of(shape, np.concatenate(lows), np.concatenate(highs), terms)

    def forward(self, sources: Sequence[Array]) -> Array:
        return np.concatenate(sources, axis=-1)

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        if all(source.is_plain for source in sources):
            return Unrolled.of_digits(np.concatenate([source.signals for source in sources], axis=-2))
        terms = max(source.terms for source in sources)
        signals = np.concatenate([_padded(source.signals, terms, FALSE) for source in sources], axis=-2)
        weights = np.concatenate([_padded(source.weights, terms, 0) for source in sources], axis=-2)
        return Unrolled(signals, weights, np.concatenate([source.constants for source in sources], axis=-1))


def _padded(values: Array, terms: int, fill: int) -> Array:
    sides = [(0, 0)] * (values.ndim - 1) + [(0, terms - values.shape[-1])]
    return np.pad(values, sides, constant_values=fill)
