"""The protocol that every operator answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, TypeVar

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.tensor import Tensor, width_of
from logic2hw.graph.unrolled import Cells, Unrolled

Item = TypeVar("Item")

ZERO = -1  # in place of an index, it reads the constant 0

OPERATORS: dict[str, type["Operator"]] = {}  # every operator that files can hold, by its name


@dataclass(frozen=True)
class Size:
    """How large a layer is, worked out without unrolling it."""

    units: int = 0  # gates, neurons or pools, at all positions
    trained_units: int = 0
    parameters: int = 0  # trained choices: one function a gate, or each weight, bias and threshold
    stored_bits: int = 0  # of all that a loop over positions must keep in memory
    multiply_adds: int = 0  # for one row
    gates: int = 0  # at most, in the unrolled netlist
    sums: int = 0  # and steps, at most, in the unrolled netlist
    pins: int = 0  # at most, in the unrolled netlist with each step spelled out as a sum
    summed_bits: int = 0  # about how many bits the adders of unrolled hardware take in

    def __add__(self, other: "Size") -> "Size":
        return Size(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


class Operator(ABC):
    """A frozen dataclass whose fields are integers, flags, tuples of integers and arrays.

    `forward` and `lower` state its meaning twice, sharing no code, so that each checks the other.
    """

    name: ClassVar[str]  # in `info` and in `.l2hw` files

    def __init_subclass__(cls, stored: bool = True) -> None:
        if stored and "name" in vars(cls):
            OPERATORS[cls.name] = cls

    @abstractmethod
    def result(self, sources: Sequence[Tensor]) -> Tensor:
        """Return the shape and range of the result, or raise `InputError` if the fields do not fit the sources."""

    @abstractmethod
    def forward(self, sources: Sequence[Array]) -> Array:
        """Compute `(rows, *positions, channels)` integers. Both they and the sources may be of any integer type."""

    @abstractmethod
    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        """Add the cells for every position, and return the result in terms of their signals."""

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        """Count what the operator stores and what `lower` would add."""
        return Size()


def only(sources: Sequence[Item]) -> Item:
    """Return the source of an operator that takes one."""
    require(len(sources) == 1, f"it reads {len(sources)} layers, and takes one")
    return sources[0]


def stored_bits(*arrays: Array) -> int:
    """Count the bits of arrays that are each packed as tightly as their range allows. Two values take one bit."""
    total = 0
    for values in arrays:
        least = int(values.min(initial=0))
        greatest = int(values.max(initial=0))
        is_two_valued = ((values == least) | (values == greatest)).all()
        total += values.size * (1 if is_two_valued else width_of(least, greatest))
    return total
