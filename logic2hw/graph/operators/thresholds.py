"""Activations: every rising function from integers to a few integers is a row of thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, require_indices
from logic2hw.graph.operator import Operator, Size, only, stored_bits
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.unrolled import PARITY, Cells, Unrolled, tree_size
from logic2hw.netlist import MAX_LUT_PINS, MAX_SUM

MAX_STEPS = 2**16 - 1
_FEW_STEPS = 15  # up to here, comparing with each is faster than searching


@dataclass(frozen=True, eq=False)
class Thresholds(Operator):
    """Each value becomes `low` plus the number of its channel's thresholds that it reaches, by `>=`.

    A threshold that is repeated skips a level, and one beyond the source's range is always or never reached.
    """

    name = "thresholds"

    thresholds: Array  # (channels, steps), or (1, steps) for all channels; no row falls
    low: int = 0

    @property
    def steps(self) -> int:
        return int(self.thresholds.shape[1])

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        source = only(sources)
        table = self.thresholds
        fits = table.ndim == 2 and table.size and len(table) in (1, source.channels)
        require(fits, f"thresholds of shape {list(table.shape)} do not fit its {source.channels} channels")
        require_at_most(self.steps, MAX_STEPS, "thresholds a channel")
        require_indices(table, "its thresholds", -MAX_SUM, MAX_SUM)
        require((table[:, 1:] >= table[:, :-1]).all(), "its thresholds do not rise")
        require(abs(self.low) + self.steps < MAX_SUM, "its levels overflow: they reach 2**53")
        return Tensor.of(source.shape, self.low, self.low + self.steps, self.steps.bit_length())

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        reached = np.zeros(values.shape, np.min_scalar_type(self.steps))
        if self.steps <= _FEW_STEPS:
            for step in self.thresholds.T:
                reached += values >= step
        elif len(self.thresholds) == 1:
            reached[:] = np.searchsorted(self.thresholds[0], values, side="right")
        else:
            for channel, row in enumerate(self.thresholds):
                reached[..., channel] = np.searchsorted(row, values[..., channel], side="right")
        return reached.astype(np.int64) + self.low if self.low else reached

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        reached = cells.at_least(only(sources), self.thresholds)
        if self.steps <= 2:  # binary digits would be no fewer
            return Unrolled.of(reached, 1, self.low)
        # Digit j of a count changes at every multiple of 2**j.
        periods = [2**place for place in range(self.steps.bit_length())]
        digits = [cells.reduce(reached[..., period - 1 :: period], PARITY) for period in periods]
        return Unrolled.of_digits(np.stack(digits, axis=-1), self.low)

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        gates = result.size * sum(tree_size(self.steps >> place) for place in range(self.steps.bit_length()))
        sums = result.size * self.steps
        return Size(
            parameters=self.thresholds.size if self.steps > 1 else 0,  # a single threshold is the neuron's bias
            stored_bits=stored_bits(self.thresholds),
            gates=gates,
            sums=sums,
            pins=sums * only(sources).terms + gates * MAX_LUT_PINS,
        )
