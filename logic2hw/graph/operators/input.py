"""The first layer, which reads a row's bits as integers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.operator import Operator, only
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.unrolled import Cells, Unrolled

MAX_WIDTH = 32


@dataclass(frozen=True, eq=False)
class Input(Operator):
    """Each value takes the next `width` bits, the lowest first, and is their number plus `low`.

    It reads no layer. `forward` and `lower` are given the row's flat bits as their one source.
    """

    name = "input"

    shape: tuple[int, ...]
    width: int = 1
    low: int = 0

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        require(not sources, "an input reads no layer")
        require(1 <= self.width <= MAX_WIDTH, f"its numbers have {self.width} bits, not 1 to {MAX_WIDTH}")
        require(abs(self.low) <= 2**MAX_WIDTH, f"its numbers start at {self.low}, beyond 2**{MAX_WIDTH}")
        return Tensor.of(self.shape, self.low, self.low + 2**self.width - 1, self.width)

    def forward(self, sources: Sequence[Array]) -> Array:
        bits = only(sources)
        digits = bits.reshape(len(bits), *self.shape, self.width)
        if self.width == 1 and self.low == 0:
            return digits[..., 0]
        numbers: Array = digits @ 2 ** np.arange(self.width) + self.low
        return numbers

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        return Unrolled.of_digits(only(sources).signals.reshape(*self.shape, self.width), self.low)
