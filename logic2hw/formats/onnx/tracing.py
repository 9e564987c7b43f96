"""Tensors that stand for every input at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx.rounding import SumError
from logic2hw.formats.onnx.tensors import integer_limits
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most

_LARGEST = {4: 2.0**125, 8: 2.0**1021}  # input that is tried, by its bytes. It leaves room for a little arithmetic.
_MAX_OPERATIONS = 512  # on one element, between two linear layers


@dataclass(frozen=True, eq=False)
class Sums:
    """A linear layer that is waiting for its comparisons, laid out as a `ThresholdLayer`."""

    title: str
    wiring: Array
    weights: Array  # integers
    shift: Array  # (groups, filters, positions): the graph's sum is `unit * (integer + shift)`
    unit: Array  # (groups, filters, 1)
    per_bit: int  # 2 if the inputs are -1 and +1, and otherwise 1
    error: SumError


class Step(NamedTuple):
    function: Callable[..., Array]
    parameters: tuple[Array, ...]  # each has one value, or a value for each element
    operations: int = 1


@dataclass(frozen=True, eq=False)
class Traced:
    """Each element is `steps` applied to an integer from `low` to `high`: that of unit `owners` of the source.

    The source is `Sums`, or None for the graph's input, whose floats are numbered in order. Arrays are
    `(members, elements)`. After a max pooling there are several members, and an element is the greatest of them,
    or the least once the later steps fall. The value is monotone in the integer, unless there are `pieces`.
    """

    source: Sums | None
    shape: tuple[int, ...]
    dtype: np.dtype
    owners: Array
    low: Array
    high: Array
    steps: tuple[Step, ...]
    greatest: Array  # an element
    pooled_after: int = 0  # steps
    pieces: Array | None = None  # (pieces, members, elements) where each stretch starts on which it is monotone
    quantizer: str = ""  # the last node that rounded it
    order_matters: bool = False  # whether frameworks arrange its steps' float operations in different ways
    is_noisy: bool = False  # whether the graph's own values are a last place off, after a straight-through estimator

    @classmethod
    def input(cls, shape: tuple[int, ...], dtype: np.dtype) -> Self:
        if dtype.kind == "f":
            high = int(number_of(np.array(_LARGEST[_numbered_as(dtype).itemsize]), dtype))
            low = -high
        else:
            low, high = integer_limits(dtype)
            high = min(high, np.iinfo(np.int64).max - 1)
        owners = np.arange(math.prod(shape))[None]
        step = Step(lambda numbers: nth_value(numbers, dtype).astype(dtype), ())
        ends = [np.broadcast_to(np.int64(end), owners.shape) for end in (low, high)]
        return cls(None, shape, dtype, owners, ends[0], ends[1], (step,), np.ones(owners.size, bool))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def at(self, numbers: Array) -> Array:
        """The value of each member when its integer is `numbers`, in the graph's own arithmetic."""
        return run_steps(self.steps, numbers)

    def first_change(self, start: Array, end: Array | None = None) -> Array:
        """The least integer above `start` at which each member has another value. `end + 1` if there is none."""
        value = self.at(start)
        same = start
        other = (self.high if end is None else end) + 1
        while (is_open := same + 1 < other).any():
            middle = (same >> 1) + (other >> 1) + (same & other & 1)  # their sum can overflow
            changed = self.at(middle) != value
            same = np.where(changed, same, middle)
            other = np.where(changed & is_open, middle, other)
        return other

    def with_step(self, step: Step, shape: tuple[int, ...], dtype: np.dtype) -> "Traced":
        steps = (*self.steps, step)
        require_at_most(sum(each.operations for each in steps), _MAX_OPERATIONS, "operations between two linear layers")
        require_at_most(sum(array.size for each in steps for array in each.parameters), MAX_CONNECTIONS, "parameters")
        return replace(self, shape=shape, dtype=dtype, steps=steps)

    def take(self, places: Array) -> "Traced":
        flat = places.ravel()
        if np.array_equal(flat, np.arange(self.greatest.size)):
            return replace(self, shape=places.shape)
        return self._moved(lambda array: array[:, flat], places.shape, self.greatest[flat])

    def pooled(self, windows: Array) -> "Traced":
        """The greatest of the elements listed along the last axis."""
        require(self.greatest.all(), "pools a falling function of an earlier pooling", "Binarize between the two.")
        places = windows.reshape(-1, windows.shape[-1]).T

        def spread(array: Array) -> Array:
            return np.broadcast_to(array, self.owners.shape)[:, places].reshape(-1, places.shape[1])

        pooled = self._moved(spread, windows.shape[:-1], np.ones(places.shape[1], bool), len(places))
        return replace(pooled, pooled_after=len(self.steps))

    def _moved(
        self, move: Callable[[Array], Array], shape: tuple[int, ...], greatest: Array, window: int = 1
    ) -> "Traced":
        arrays = 1 + sum(array.size > 1 for step in self.steps for array in step.parameters)
        require_at_most(arrays * window * len(self.owners) * greatest.size, MAX_CONNECTIONS, "parameters")
        steps = tuple(
            step._replace(parameters=tuple(array if array.size == 1 else move(array) for array in step.parameters))
            for step in self.steps
        )
        owners, low, high = map(move, (self.owners, self.low, self.high))
        return replace(self, shape=shape, owners=owners, low=low, high=high, steps=steps, greatest=greatest)


def run_steps(steps: Sequence[Step], values: Array) -> Array:
    for step in steps:
        values = step.function(values, *step.parameters)
    return values


def _numbered_as(dtype: np.dtype) -> np.dtype:
    """Half floats are numbered as float32, so that a threshold on the user's data takes in the rounding to them."""
    return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)


def nth_value(numbers: Array, dtype: np.dtype) -> Array:
    """The inputs of this type that are so many places from zero."""
    if dtype.kind != "f":
        return numbers
    floats = _numbered_as(dtype)
    sizes = np.abs(numbers).astype(f"i{floats.itemsize}").view(floats)
    return np.where(numbers < 0, -sizes, sizes)


def number_of(values: Array, dtype: np.dtype) -> Array:
    """The inverse of `nth_value`."""
    if dtype.kind != "f":
        return values.astype(np.int64)
    floats = _numbered_as(dtype)
    sizes = np.asarray(np.abs(values), floats).view(f"i{floats.itemsize}").astype(np.int64)
    return np.where(values < 0, -sizes, sizes)
