"""What is known of a layer's result before any row runs: its shape and its range."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.netlist import MAX_SUM

MAX_AXES = 8
MAX_VALUES = 2**27  # in one tensor, for one row


@dataclass(frozen=True, eq=False)
class Tensor:
    """The integers of one row, on the axes `(*positions, channels)`. The ranges hold for every row of input bits."""

    shape: tuple[int, ...]
    low: Array  # int64: the least value of each channel, or one entry for them all
    high: Array  # int64: the greatest value, in the same form
    terms: int = 1  # the weighted signals that stand for one value when the graph is unrolled

    @classmethod
    def of(cls, shape: tuple[int, ...], low: ArrayLike, high: ArrayLike, terms: int = 1) -> Self:
        """Make a tensor, or refuse a shape that is empty or too large."""
        require_shape(shape)
        return cls(tuple(map(int, shape)), _shortest(low), _shortest(high), terms)

    @property
    def positions(self) -> tuple[int, ...]:
        return self.shape[:-1]

    @property
    def channels(self) -> int:
        return self.shape[-1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def least(self) -> int:
        return int(self.low.min())

    @cached_property
    def greatest(self) -> int:
        return int(self.high.max())

    @property
    def is_bits(self) -> bool:
        """Whether every value is 0 or 1."""
        return self.least >= 0 and self.greatest <= 1

    @property
    def signed(self) -> bool:
        return self.least < 0

    @property
    def width(self) -> int:
        """The number of bits that hold any value, in two's complement if the tensor is `signed`."""
        return width_of(self.least, self.greatest)

    @property
    def dtype(self) -> np.dtype:
        """The narrowest NumPy type that holds every value."""
        if self.least >= 0 and self.greatest <= np.iinfo(np.uint8).max:
            return np.dtype(np.uint8)
        return signed_type(self.least, self.greatest)

    def channel_ranges(self) -> tuple[Array, Array]:
        """Return `low` and `high` with an entry for every channel."""
        return np.broadcast_to(self.low, self.channels), np.broadcast_to(self.high, self.channels)

    def magnitudes(self) -> Array:
        """Return the greatest absolute value of each channel, as float64."""
        return np.broadcast_to(np.maximum(-self.low, self.high).astype(np.float64), self.channels)


def width_of(least: int, greatest: int) -> int:
    """Return the bits that hold a range, in two's complement if it has negative numbers."""
    if least < 0:
        return max(greatest, ~least).bit_length() + 1
    return max(greatest.bit_length(), 1)


def signed_type(least: int, greatest: int) -> np.dtype:
    """Return the narrowest signed NumPy type that holds a range."""
    return np.min_scalar_type(min(least, ~greatest, -1))


def narrowed(values: Array) -> Array:
    """Return the same integers in the narrowest signed type."""
    return values.astype(signed_type(int(values.min(initial=0)), int(values.max(initial=0))), copy=False)


def require_shape(shape: tuple[int, ...]) -> None:
    require(1 <= len(shape) <= MAX_AXES, f"its result has {len(shape)} axes, not 1 to {MAX_AXES}")
    require(min(shape) > 0, f"its result is empty, with the shape {list(map(int, shape))}")
    require_at_most(math.prod(map(int, shape)), MAX_VALUES, "values")


def require_exact_sums(reach: Array) -> None:
    """Refuse sums whose terms have absolute values that add up to `reach`, if float64 could round them."""
    cause = f"its sums overflow: their terms can add up to {reach.max():.3g}, which is 2**53 or more"
    require(reach.max() < MAX_SUM, cause, "Quantize the weights or the values before them to fewer bits.")


def _shortest(bounds: ArrayLike) -> Array:
    values = np.atleast_1d(np.asarray(bounds, np.int64))
    return values[:1].copy() if (values == values[0]).all() else values
