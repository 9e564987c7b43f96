"""Which elements a convolution or a pooling reads."""

import math
from collections.abc import Sequence

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.networks.limits import MAX_CONNECTIONS


def padded(array: Array, padding: Sequence[Sequence[int]], fill: float) -> Array:
    """With `(before, after)` more elements along each of the last axes."""
    sides = [(0, 0)] * (array.ndim - len(padding)) + [(before, after) for before, after in padding]
    require(min(map(min, sides)) >= 0, "a layer has negative padding")
    size = math.prod(length + sum(side) for length, side in zip(array.shape, sides, strict=True))
    require_at_most(size, MAX_CONNECTIONS, "padded values")
    return np.pad(array, sides, constant_values=fill)


def window_count(side: int, kernel: int, stride: int, padding: int) -> int:
    """How many windows fit along one axis."""
    return (side + 2 * padding - kernel) // stride + 1
