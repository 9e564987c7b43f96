"""Free wiring, for what no window, reshape or transpose expresses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require_indices
from logic2hw.graph.operator import ZERO, Size, only, stored_bits
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.wiring import Wiring


@dataclass(frozen=True, eq=False)
class Gather(Wiring):
    """The result has the shape of `index`, which points into the flattened source. `ZERO` reads 0."""

    name = "gather"

    index: Array

    @property
    def constant(self) -> int | None:
        return 0 if (self.index == ZERO).any() else None

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        require_indices(self.index, "its wiring", ZERO, math.prod(shape) - 1)
        return self.index.shape

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        flat = values.reshape(len(values), math.prod(values.shape[1:]))
        with_zero = np.pad(flat, [(0, 0), (0, 1)])
        return with_zero.take(self.index, axis=1)

    def indices(self, shape: tuple[int, ...]) -> Array:
        return self.index

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        return Size(stored_bits=stored_bits(self.index))
