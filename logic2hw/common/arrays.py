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


def every_row(inputs: int) -> Array:
    """Return all rows of this many bits. Row r holds the bits of r, the lowest first."""
    numbers = np.arange(2**inputs, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(numbers, axis=1, count=inputs, bitorder="little")


def aligned_bytes(count: int, alignment: int = 64) -> Array:
    """Return zeros that begin at a multiple of `alignment`, by default a cache line."""
    room = np.zeros(count + alignment, np.uint8)
    return room[-room.ctypes.data % alignment :][:count]
