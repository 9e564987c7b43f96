"""A layer of gates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_indices
from logic2hw.graph.operator import ZERO, Operator, Size, only
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.unrolled import Cells, Unrolled
from logic2hw.netlist import MAX_LUT_PINS


@dataclass(frozen=True, eq=False)
class Luts(Operator):
    """The same gates of k pins at every position, each giving one channel.

    A function lists its results from the top bit down, pin 0 being the top address bit. So with two pins it is the
    DiffLogic gate id: AND is 1, A is 3, XOR is 6, OR is 7.
    """

    name = "luts"

    wiring: Array  # (gates, k): channels of the source, or ZERO
    functions: Array  # (gates,) unsigned
    trained: bool = True

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        source = only(sources)
        require(source.is_bits, f"its gates read values from {source.least} to {source.greatest}, not bits")
        require(self.wiring.ndim == 2 and self.functions.shape == self.wiring.shape[:1], "it needs one function a gate")
        gates, pins = self.wiring.shape
        require(1 <= pins <= MAX_LUT_PINS, f"it has gates of {pins} inputs, not 1 to {MAX_LUT_PINS}")
        require_indices(self.wiring, "its wiring", ZERO, source.channels - 1)
        are_tables = self.functions.dtype.kind == "u" and int(self.functions.max(initial=0)) < 2**2**pins
        require(are_tables, f"it has a function that no gate of {pins} inputs has")
        return Tensor.of((*source.positions, gates), 0, 1)

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        planes = np.zeros((values.shape[-1] + 1, *values.shape[:-1]), np.uint8)  # by channel; the last is ZERO
        planes[:-1] = np.moveaxis(values, -1, 0)
        address = planes[self.wiring[:, 0]]
        for pin in self.wiring.T[1:]:
            address = 2 * address + planes[pin]
        entries = 2 ** self.wiring.shape[1]
        functions = self.functions.astype(np.min_scalar_type(2**entries - 1))
        results: Array = (functions.reshape(-1, *[1] * (values.ndim - 1)) >> (entries - 1 - address)) & 1
        return np.moveaxis(results, 0, -1)

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        bits = Unrolled.of_bits(cells.bits(only(sources)))
        # A LUT counts its table from the bottom, pin 0 lowest: the same number, on reversed and inverted pins.
        pins = bits.take_channels(self.wiring[:, ::-1]).signals[..., 0] ^ 1
        return Unrolled.of_bits(cells.luts(pins, self.functions))

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        gates, pins = self.wiring.shape
        return Size(
            units=result.size,
            trained_units=result.size if self.trained else 0,
            parameters=gates if self.trained else 0,
            stored_bits=gates * (2**pins + pins * only(sources).channels.bit_length()),
            gates=result.size,
            pins=result.size * pins,
        )
