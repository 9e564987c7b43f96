"""Tensors that stand for every input at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from logic2hw.arrays import Array
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most

if TYPE_CHECKING:
    from logic2hw.formats.onnx.units import Units

Operator: TypeAlias = Callable[..., Any]  # of a `Node` and its operands

_LARGEST = 0x7E000000  # the bits of the largest float32 that is tried as an input, about 4e37


class Node(NamedTuple):
    title: str
    attributes: dict[str, Any]
    units: "Units"
    batch: int  # that the graph was exported with. It is run on one sample.


@dataclass(frozen=True, eq=False)
class Sums:
    """A linear layer that is waiting for its comparisons, laid out as a `ThresholdLayer`."""

    wiring: Array
    weights: Array  # integers


class Step(NamedTuple):
    function: Callable[..., Array]  # monotone in its first argument
    parameters: tuple[Array, ...]  # a value for each element


@dataclass(frozen=True, eq=False)
class Traced:
    """Each element is `steps` applied to an integer from `low` to `high`: that of unit `owners` of the source.

    The source is `Sums`, or None for the graph's input, whose floats are numbered in order. Arrays are
    `(members, elements)`. After a max pooling there are several members, and an element is the greatest of them,
    or the least once the later steps fall.
    """

    source: Sums | None
    shape: tuple[int, ...]
    owners: Array
    low: Array
    high: Array
    steps: tuple[Step, ...]
    greatest: Array  # an element
    quantizer: str = ""  # the last node that rounded it

    @classmethod
    def input(cls, shape: tuple[int, ...], dtype: np.dtype) -> Self:
        owners = np.arange(math.prod(shape))[None]
        if dtype.kind == "f":
            low, high, step = -_LARGEST, _LARGEST, Step(lambda number: nth_float(number).astype(dtype), ())
        else:
            low, high = (
                (0, 1) if dtype.kind == "b" else (max(np.iinfo(dtype).min, -(2**24)), min(np.iinfo(dtype).max, 2**24))
            )
            step = Step(lambda number: number.astype(dtype), ())
        ends = (np.full(owners.shape, end) for end in (low, high))
        return cls(None, shape, owners, next(ends), next(ends), (step,), np.ones(owners.size, bool))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def places(self) -> Array:
        """The index of each element, for layout operators to move."""
        return np.arange(math.prod(self.shape)).reshape(self.shape)

    def at(self, numbers: Array) -> Array:
        """The value of each member when its integer is `numbers`, in the graph's own arithmetic."""
        for function, parameters in self.steps:
            numbers = function(numbers, *parameters)
        return numbers

    def then(self, function: Callable[..., Array], *constants: Any, quantizer: str = "") -> "Traced":
        shape = np.broadcast_shapes(self.shape, *map(np.shape, constants))
        require(math.prod(shape) == math.prod(self.shape), "broadcasts its input", "Export without that node.")
        require(
            not any(np.isnan(each).any() for each in constants),
            "has NaN among its parameters",
            "Export an earlier checkpoint.",
        )
        parameters = tuple(np.broadcast_to(each, shape).reshape(1, -1) for each in constants)
        greatest = self.greatest
        if len(self.owners) > 1:
            ends = np.concatenate([self.at(self.low), self.at(self.high)])
            falls = function(ends.min(axis=0), *parameters) > function(ends.max(axis=0), *parameters)
            greatest = greatest ^ falls.ravel()
        steps = (*self.steps, Step(function, parameters))
        return replace(self, shape=shape, steps=steps, greatest=greatest, quantizer=quantizer or self.quantizer)

    def take(self, places: Array) -> "Traced":
        return self._moved(lambda array: array[:, places.ravel()], places.shape, self.greatest[places.ravel()])

    def pooled(self, windows: Array) -> "Traced":
        """The greatest of the elements listed along the last axis."""
        require(self.greatest.all(), "pools a falling function of an earlier pooling", "Binarize between the two.")
        members, places = len(self.owners), windows.reshape(-1, windows.shape[-1]).T
        require_at_most(members * places.size, MAX_CONNECTIONS, "connections")

        def spread(array: Array) -> Array:
            return np.broadcast_to(array, self.owners.shape)[:, places].reshape(-1, places.shape[1])

        return self._moved(spread, windows.shape[:-1], np.ones(places.shape[1], bool))

    def first_change(self, start: Array) -> Array:
        """The least integer above `start` at which each member has another value. `high + 1` if there is none."""
        same, other, value = start, self.high + 1, self.at(start)
        while (open_ := other - same > 1).any():
            middle = (same + other) // 2
            changed = self.at(middle) != value
            same, other = np.where(changed, same, middle), np.where(changed & open_, middle, other)
        return other

    def _moved(self, move: Callable[[Array], Array], shape: tuple[int, ...], greatest: Array) -> "Traced":
        steps = tuple(Step(function, tuple(map(move, parameters))) for function, parameters in self.steps)
        owners, low, high = map(move, (self.owners, self.low, self.high))
        return Traced(self.source, shape, owners, low, high, steps, greatest, self.quantizer)


def nth_float(numbers: Array) -> Array:
    """The float32 that is so many places from zero."""
    return np.copysign(np.abs(numbers).astype(np.int32).view(np.float32), numbers.astype(np.float32))


def apply(function: Callable[..., Array], x: Any, *constants: Any, quantizer: str = "") -> Any:
    """A monotone function of a real or a traced tensor."""
    require(
        not any(isinstance(each, Traced) for each in constants),
        "combines two computed tensors, as a skip connection or a straight-through estimator does",
        "Export a plain chain of layers, in evaluation mode.",
    )
    if isinstance(x, Traced):
        return x.then(function, *constants, quantizer=quantizer)
    require_at_most(math.prod(np.broadcast_shapes(*map(np.shape, (x, *constants)))), MAX_CONNECTIONS, "values")
    return function(x, *constants)
