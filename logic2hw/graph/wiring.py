"""What the operators that only move values have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.graph.operator import Operator, only
from logic2hw.graph.tensor import Tensor, require_shape
from logic2hw.graph.unrolled import Cells, Unrolled


class Wiring(Operator):
    """Each value of the result is a value of the source or a constant. Any back end may treat it as a gather."""

    @abstractmethod
    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the result's shape for a source of this shape, or raise `InputError`."""

    @abstractmethod
    def indices(self, shape: tuple[int, ...]) -> Array:
        """Return the flat index in the source of each value of the result, or `ZERO` where that is the constant."""

    @property
    def constant(self) -> int | None:
        """The value that `ZERO` reads, or None if no index is `ZERO`."""
        return None

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        source = only(sources)
        shape = self.result_shape(source.shape)
        require_shape(shape)
        low = self._moved(source.low, source.shape).min(axis=0)
        high = self._moved(source.high, source.shape).max(axis=0)
        return Tensor.of(shape, low, high, source.terms)

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        source = only(sources)
        return source.take(self.indices(source.shape), self.constant or 0)

    def _moved(self, bounds: Array, shape: tuple[int, ...]) -> Array:
        """Return a column for each channel of the result, or one for all, with the bounds of what can land there."""
        constants = np.array([] if self.constant is None else [self.constant], np.int64)
        if len(bounds) == 1:
            return np.append(bounds, constants)[:, None]
        indices = self.indices(shape)
        moved: Array = np.append(np.broadcast_to(bounds, shape), constants)[indices]
        return moved.reshape(-1, indices.shape[-1])
