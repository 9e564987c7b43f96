"""Another order of axes, as between a source with channels first and the graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.operator import only
from logic2hw.graph.wiring import Wiring


@dataclass(frozen=True, eq=False)
class Transpose(Wiring):
    """Axis i of the result is axis `axes[i]` of the source. The axis of rows is not counted."""

    name = "transpose"

    axes: tuple[int, ...]

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        require(sorted(self.axes) == list(range(len(shape))), f"{list(self.axes)} is no order of {len(shape)} axes")
        return tuple(shape[axis] for axis in self.axes)

    def forward(self, sources: Sequence[Array]) -> Array:
        return only(sources).transpose(0, *(1 + axis for axis in self.axes))

    def indices(self, shape: tuple[int, ...]) -> Array:
        return np.arange(math.prod(shape)).reshape(shape).transpose(self.axes)
