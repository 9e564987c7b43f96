"""Another shape for the same values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.operator import only
from logic2hw.graph.wiring import Wiring


@dataclass(frozen=True, eq=False)
class Reshape(Wiring):
    """The values keep their row-major order."""

    name = "reshape"

    shape: tuple[int, ...]

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        require(math.prod(shape) == math.prod(self.shape), f"it cannot reshape {list(shape)} to {list(self.shape)}")
        return self.shape

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        return values.reshape(len(values), *self.shape)

    def indices(self, shape: tuple[int, ...]) -> Array:
        return np.arange(math.prod(shape)).reshape(self.shape)
