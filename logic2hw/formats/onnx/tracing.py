"""Tensors that stand for every input at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.onnx.rounding import REORDERING
from logic2hw.formats.onnx.tensors import integer_limits, is_integer
from logic2hw.graph import Window
from logic2hw.networks.limits import MAX_CONNECTIONS

_MAX_OPERATIONS = 512  # on one element, between two linear layers


@dataclass(frozen=True, eq=False)
class Step:
    """An elementwise operation of the source."""

    function: Callable[..., Array]
    parameters: tuple[Array, ...] = ()  # each has one value, or a value for each kind
    operations: int = 1
    only_rounds: bool = False  # whether it only narrows a float to the source's type
    follows_line: bool = False  # whether the steps before it are a line in the integer
    identity: object = field(default_factory=object)  # which stays the same when the kinds change


class Integers(NamedTuple):
    """What is known of the integer behind each kind of element. The source computes `unit * (integer + shift)`."""

    low: Array
    high: Array
    unit: Array
    shift: Array
    spread: Array  # the standard deviation on random inputs
    fixed_error: Array  # of the source's float sum, in units
    relative_error: Array

    @classmethod
    def exact(cls, low: Array, high: Array) -> Self:
        """Describe integers that are spread evenly, and that the source has as they are."""
        zeros = np.zeros(low.shape)
        return cls(low, high, zeros + 1, zeros, even_spread(high.astype(float) - low), zeros, zeros)

    def take(self, kinds: Array) -> "Integers":
        return Integers(*(values[kinds] for values in self))


class Origin(NamedTuple):
    """A layer of the graph that is being built."""

    layer: int
    title: str  # of the node that it computes
    epsilon: float = 0  # of the type in which the source computes it
    per_bit: int = 0  # for a sum of bits: 2 if they stand for -1 and +1, and otherwise 1


class InputPooling(NamedTuple):
    """A max pooling of the source's input, which waits for the comparison that makes that input bits."""

    x: "Traced"  # with its channels last
    window: Window
    signs: Array  # for each channel, -1 if the least input wins


@dataclass(frozen=True, eq=False)
class Traced:
    """Element i is `steps` applied to the integer `owners[i]` of the source, with the parameters of `kinds[i]`.

    Elements of one kind behave alike, so the work on a convolution grows with its channels only. The source is None
    for the graph's input, whose floats are numbered in order. A value is monotone in its integer, unless there are
    `pieces`.
    """

    source: Origin | InputPooling | None
    shape: tuple[int, ...]
    dtype: np.dtype
    owners: Array
    kinds: Array
    integers: Integers
    steps: tuple[Step, ...]
    is_straight: bool = True  # whether each value is a line in its integer, but for rounding
    pieces: Array | None = None  # (pieces, kinds) where each stretch starts on which it is monotone
    quantizer: str = ""  # the last node that rounded it
    order_matters: bool = False  # whether frameworks arrange its steps' float operations in different ways
    is_noisy: bool = False  # whether the graph's own values are a last place off, after a straight-through estimator

    @classmethod
    def scaled(
        cls, origin: Origin, shape: tuple[int, ...], dtype: np.dtype, owners: Array, kinds: Array, integers: Integers
    ) -> Self:
        """Trace values that the source computes exactly and rounds once, to `dtype`."""
        line = Step(lambda numbers, unit, shift: unit * (numbers + shift), (integers.unit, integers.shift))
        if dtype.kind == "f":
            narrowing = Step(lambda values: values.astype(dtype), only_rounds=True)
        else:
            ends = run_steps([line], np.stack([integers.low, integers.high]))
            lowest, highest = integer_limits(dtype)
            fits = (is_integer(dtype) or dtype.kind == "b") and lowest <= ends.min() and ends.max() <= highest
            require(fits, f"its sums can wrap around in {dtype}", "Compute in a wider type.")
            narrowing = Step(lambda values: np.round(values).astype(dtype))
        return cls(origin, shape, dtype, owners, kinds, integers, (line, narrowing))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def low(self) -> Array:
        return self.integers.low

    @property
    def high(self) -> Array:
        return self.integers.high

    @property
    def origin(self) -> Origin:
        assert isinstance(self.source, Origin)
        return self.source

    def at(self, numbers: Array, kinds: Array | None = None) -> Array:
        """Return the values at these integers, in the graph's own arithmetic. By default each kind has a column."""
        return run_steps(self.steps, numbers, kinds)

    def ends(self) -> Array:
        """Return the values of each kind at its least and its greatest integer, in two rows."""
        return self.at(np.stack([self.low, self.high])).astype(float)

    def line(self) -> tuple[Array, Array]:
        """Return the slope of each kind of a straight tensor, and its value at 0, free of the source's rounding."""
        steps = [step for step in self.steps if not step.only_rounds]
        first, last = run_steps(steps, np.stack([self.low, self.high])).astype(float)
        slope = np.where(first == last, 0, (last - first) / (self.high - self.low))
        return slope, first - slope * self.low

    def errors(self, numbers: Array, kinds: Array) -> Array:
        """Return how far the source's float sum may be off at these integers, in their unit."""
        relative = self.integers.relative_error[kinds] + REORDERING * self.origin.epsilon * self.order_matters
        return np.asarray(self.integers.fixed_error[kinds] + relative * np.abs(numbers + self.integers.shift[kinds]))

    def first_change(self, start: Array, end: Array) -> Array:
        """Return the least integer above `start` at which each kind has another value, or else `end + 1`."""
        value = self.at(start)
        same = start
        other = end + 1
        while (is_open := same + 1 < other).any():
            middle = halfway(same, other)
            changed = self.at(middle) != value
            other = np.where(is_open & changed, middle, other)
            same = np.where(is_open & ~changed, middle, same)
        return other

    def with_step(self, step: Step, shape: tuple[int, ...], dtype: np.dtype) -> "Traced":
        steps = (*self.steps, replace(step, follows_line=self.is_straight))
        require_at_most(sum(each.operations for each in steps), _MAX_OPERATIONS, "operations between two linear layers")
        require_at_most(sum(array.size for each in steps for array in each.parameters), MAX_CONNECTIONS, "parameters")
        return replace(self, shape=shape, dtype=dtype, steps=steps)

    def take(self, places: Array) -> "Traced":
        """Return the elements at these places, in their shape."""
        flat = places.ravel()
        taken = replace(self, shape=places.shape, owners=self.owners[flat], kinds=self.kinds[flat])
        is_used = np.bincount(taken.kinds, minlength=len(self.low)) > 0
        if is_used.all():
            return taken
        return taken.with_kinds((np.cumsum(is_used) - 1)[taken.kinds], np.flatnonzero(is_used))

    def split_by(self, values: Array) -> "Traced":
        """Return the same tensor, with kinds whose elements also agree on these values, of which each has one."""
        if (per_kind(self.kinds, values)[self.kinds] == values).all():
            return self
        kinds = kinds_of(self.kinds, values)
        return self.with_kinds(kinds, per_kind(kinds, self.kinds))

    def with_kinds(self, kinds: Array, parents: Array) -> "Traced":
        """Number the kinds anew. The new kind k behaves as the old kind `parents[k]`."""
        steps = tuple(replace(step, parameters=_of_kinds(step.parameters, parents)) for step in self.steps)
        pieces = None if self.pieces is None else self.pieces[:, parents]
        return replace(self, kinds=kinds, integers=self.integers.take(parents), steps=steps, pieces=pieces)


def run_steps(steps: Sequence[Step], values: Array, kinds: Array | None = None) -> Array:
    for step in steps:
        values = step.function(values, *(step.parameters if kinds is None else _of_kinds(step.parameters, kinds)))
    return values


def _of_kinds(parameters: tuple[Array, ...], kinds: Array) -> tuple[Array, ...]:
    return tuple(array if array.size == 1 else array[kinds] for array in parameters)


def kinds_of(*columns: Array) -> Array:
    """Number the rows of a table from 0, so that two rows have the same number only if they are equal."""
    kinds = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if not (per_kind(kinds, column)[kinds] == column).all():
            numbers = np.unique(column, return_inverse=True)[1]
            kinds = np.unique(kinds * len(numbers) + numbers, return_inverse=True)[1]
    return kinds


def per_kind(kinds: Array, values: Array) -> Array:
    """Return the value of one element of each kind."""
    result = np.zeros(kinds.max() + 1, values.dtype)
    result[kinds] = values
    return result


def by_channel(values: Array, shape: tuple[int, ...]) -> Array | None:
    """Return one value for each channel of a tensor that has this shape, or None if its positions differ."""
    table = values.reshape(math.prod(shape[:-1]), shape[-1])
    return table[0] if (table == table[0]).all() else None


def halfway(low: Array, high: Array) -> Array:
    """Return the mean, rounded down, of integers whose sum may overflow."""
    return np.asarray((low >> 1) + (high >> 1) + (low & high & 1))


def even_spread(span: Array) -> Array:
    """Return the standard deviation of integers that are spread evenly from 0 to `span`."""
    return np.sqrt(span * (span + 2.0) / 12)
