"""Max pooling, which on bits is OR pooling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.operator import Operator, Size, only
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.unrolled import ANY, Cells, Unrolled, added, place_values, tree_size
from logic2hw.netlist import MAX_LUT_PINS

_CHOICE = 0xCA  # the table that gives pin 1 if pin 2 is set, and else pin 0


@dataclass(frozen=True, eq=False)
class Maximum(Operator):
    """The source's channels are read as `(taps, channels)`, as a window gives them, and the greatest tap is kept."""

    name = "maximum"

    taps: int

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        source = only(sources)
        require(self.taps > 0 and source.channels % self.taps == 0, f"its inputs do not divide into {self.taps} taps")
        shape = (*source.positions, source.channels // self.taps)
        low, high = (bound.reshape(self.taps, -1).max(axis=0) for bound in source.channel_ranges())
        return Tensor.of(shape, low, high, _digits(source))

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        greatest: Array = values.reshape(*values.shape[:-1], self.taps, values.shape[-1] // self.taps).max(axis=-2)
        return greatest

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        source = only(sources)
        low = cells.sources[0].least
        width = _digits(cells.sources[0])
        taps = source.take_channels(np.arange(source.shape[-1]).reshape(self.taps, -1).T)
        entrants = cells.digits(taps, low, width)  # (*positions, channels, taps, digits)
        if width == 1:
            return Unrolled.of_digits(cells.reduce(entrants[..., 0], ANY)[..., None], low)
        while (count := entrants.shape[-2]) > 1:
            half = count // 2
            winners = _greater(cells, entrants[..., :half, :], entrants[..., half : 2 * half, :])
            entrants = np.concatenate([winners, entrants[..., 2 * half :, :]], axis=-2)
        return Unrolled.of_digits(entrants[..., 0, :], low)

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        source = only(sources)
        width = _digits(source)
        if source.is_bits and source.terms == 1:
            gates = result.size * tree_size(self.taps)
            return Size(units=result.size, gates=gates, pins=gates * min(self.taps, MAX_LUT_PINS))
        matches = result.size * (self.taps - 1)
        digits = source.size * width
        return Size(
            units=result.size,
            gates=matches * width,
            sums=digits + matches,
            pins=digits * (source.terms + width) + matches * width * (2 + 3),
            summed_bits=matches * 2 * width,
        )


def _digits(source: Tensor) -> int:
    """Count the binary digits of a value's distance from the least."""
    return max(1, (source.greatest - source.least).bit_length())


def _greater(cells: Cells, first: Array, second: Array) -> Array:
    """Return the digits of the greater of each two numbers."""
    places = place_values(first.shape[-1])
    second_wins = cells.sums(added([Unrolled.of(second, places, 0), Unrolled.of(first, -places, 0)]))
    return cells.luts(np.stack(np.broadcast_arrays(first, second, second_wins[..., None]), axis=-1), _CHOICE)
