"""The array type, and index arithmetic that several parts need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def starts_of(lengths: Array) -> Array:
    """Where each of a row of segments begins, and last where they end."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def segment_sums(values: Array, starts: Array) -> Array:
    """The sum of each segment, empty ones included. A running total that wraps round cancels in the difference."""
    return np.diff(starts_of(values)[starts])


def first_true(mask: Array) -> tuple[int, ...]:
    """The index of the first entry that is set."""
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), mask.shape))
