"""The text of one stage's C function, as it is written."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.emit.c.loops.storage import Buffer
from logic2hw.emit.c.tables import table


class Dot(NamedTuple):
    """A form of the helper that multiplies packed weights by a patch."""

    bits: int  # of a weight
    pairs: int  # of weights in a word
    filters: int  # that are weighed at once

    @property
    def name(self) -> str:
        return f"weigh_{self.filters}x{2 * self.pairs}x{self.bits}"


@dataclass
class Helpers:
    """What the stages call. Only these are written, as compilers warn of a function that is not used."""

    get_widths: set[int] = field(default_factory=set)
    put_widths: set[int] = field(default_factory=set)
    dots: set[Dot] = field(default_factory=set)
    counts_ones: bool = False


class Code:
    def __init__(self, helpers: Helpers) -> None:
        self.helpers = helpers
        self.tables: list[str] = []
        self.lines: list[str] = []
        self.scratch_bytes = 0  # in the function's own arrays
        self._depth = 1

    def line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    def let(self, name: str, value: str) -> str:
        """Declare a variable, and return its name."""
        self.line(f"uint32_t {name} = {value};")
        return name

    def array(self, name: str, width: int, count: int) -> None:
        self.line(f"uint{width}_t {name}[{count}];")
        self.scratch_bytes += count * width // 8

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.line(f"{opening} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def loop(self, name: str, count: int) -> Iterator[str]:
        with self.block(f"for (uint32_t {name} = 0; {name} < {count}; {name}++)"):
            yield name

    @contextmanager
    def loops(self, prefix: str, counts: Sequence[int]) -> Iterator[list[str]]:
        """Open a loop for each axis, and yield the coordinates."""
        with ExitStack() as stack:
            yield [
                stack.enter_context(self.loop(f"{prefix}{axis}", count)) if count > 1 else "0"
                for axis, count in enumerate(counts)
            ]

    def table(self, name: str, values: Array, kind: str = "") -> str:
        """Add a constant array, and return its name."""
        self.tables.append(table(name, values.ravel().tolist(), kind))
        return name

    def lookup(self, name: str, values: Array, index: str) -> str:
        """Return `values[index]` as a `uint32_t`. Where all are equal, there is no table."""
        wrapped = values.astype(np.int32).ravel()
        if (wrapped == wrapped[0]).all():
            return literal(int(wrapped[0]))
        return f"(uint32_t){self.table(name, wrapped)}[{index}]"

    def get(self, buffer: Buffer, index: str, codes: int = 1) -> str:
        """Return a code, or element `index` of the buffer when it is read as runs of several codes."""
        width = buffer.width * codes
        if width == 8:
            return f"(uint32_t){buffer.name}[{index}]"
        self.helpers.get_widths.add(width)
        return f"get{width}({buffer.name}, {index})"

    def value(self, buffer: Buffer, index: str) -> str:
        return plus(self.get(buffer, index), buffer.zero)

    def put(self, buffer: Buffer, index: str, value: str) -> None:
        """Store a value. A buffer must be written in order."""
        self.helpers.put_widths.add(buffer.width)
        self.line(f"put{buffer.width}({buffer.name}, {index}, {plus(value, -buffer.zero)});")


def literal(number: int) -> str:
    """Return a number modulo 2**32."""
    wrapped = _wrapped(number)
    return f"{wrapped}u" if wrapped >= 0 else f"(uint32_t){wrapped}"


def plus(expression: str, number: int) -> str:
    wrapped = _wrapped(number)
    return f"{expression} {'+' if wrapped > 0 else '-'} {abs(wrapped)}u" if wrapped else expression


def times(factor: str, number: int) -> str:
    return factor if number == 1 or factor == "0" else f"{factor} * {literal(number)}"


def added(*terms: str) -> str:
    return " + ".join(term for term in terms if term not in ("0", "0u")) or "0"


def strides_of(shape: Sequence[int]) -> list[int]:
    return [int(np.prod(shape[axis + 1 :], dtype=np.int64)) for axis in range(len(shape))]


def flat_index(coordinates: Sequence[str], strides: Sequence[int]) -> str:
    return added(*map(times, coordinates, strides))


def _wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
