"""What a layer reads at one position: the taps of a window, or the position's own channels."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from logic2hw.emit.c.loops.code import Code, added, flat_index, literal, plus, strides_of, times
from logic2hw.emit.c.loops.storage import Buffer, code_range
from logic2hw.graph import Tensor, Window

WORD = 32


class Tap(NamedTuple):
    """The expressions for one position of a window."""

    start: str  # the index of its first channel in the buffer
    inside: str  # whether it is no padding, or "" if it never is


class Group(NamedTuple):
    """A share of the operand, whose channels are read as `(taps, groups, inputs)`."""

    number: str = "0"
    groups: int = 1
    taps: int = 1


@dataclass(frozen=True)
class Operand:
    tensor: Tensor  # the layer's source
    buffer: Buffer  # that holds it, or what the window slides over
    window: Window | None
    stored_shape: tuple[int, ...]  # of what the buffer holds

    @property
    def fill(self) -> int:
        return self.window.fill if self.window else 0

    @contextmanager
    def positions(self, code: Code) -> Iterator[list[str]]:
        """Loop over the positions `p`, and yield the coordinates that `taps` takes."""
        shape = self.tensor.positions if self.window else (math.prod(self.tensor.positions),)
        with code.loops("p", shape) as coordinates:
            code.let("p", flat_index(coordinates, strides_of(shape)))
            yield coordinates

    @contextmanager
    def taps(self, code: Code, position: list[str], count: int) -> Iterator[Tap]:
        """Loop over a window's taps. Without a window, the channels are cut into `count` taps."""
        window = self.window
        if not window:
            channels = self.tensor.channels
            with code.loops("t", [count]) as (tap,):
                yield Tap(code.let("start", added(times("p", channels), times(tap, channels // count))), "")
            return
        with code.loops("t", window.kernel) as taps:
            coordinates = []
            tests = []
            for axis, tap in enumerate(taps):
                padded = added(times(position[axis], window.strides[axis]), times(tap, window.dilations[axis]))
                # A coordinate before the start wraps round to a large one.
                coordinates.append(code.let(f"y{axis}", plus(padded, -window.before[axis])))
                if window.before[axis] or window.after[axis]:
                    tests.append(f"y{axis} < {self.stored_shape[axis]}")
            start = code.let("start", flat_index(coordinates, strides_of(self.stored_shape)))
            yield Tap(start, " && ".join(tests))

    def value(self, code: Code, tap: Tap, channel: str) -> str:
        """Return one value of a tap."""
        stored = code.value(self.buffer, added(tap.start, channel))
        return f"({tap.inside} ? {stored} : {literal(self.fill)})" if tap.inside else f"({stored})"

    def gather_codes(self, code: Code, position: list[str], group: Group, length: int) -> None:
        """Fill `patch`, of `length` halfwords, with one group's codes and then zeros. `total` is their sum."""
        zero, _ = code_range(self.tensor)
        code.array("patch", 16, length)
        code.line("uint16_t *next = patch;")
        code.let("total", "0")
        run = self.run(group)
        with self.taps(code, position, group.taps) as tap:
            stored = plus(
                code.get(self.buffer, added(tap.start, times(group.number, run), "i")), self.buffer.zero - zero
            )
            each = f"for (uint32_t i = 0; i < {run}; i++) total += *next++ = (uint16_t)"
            if tap.inside:
                code.line(f"if ({tap.inside}) {each}({stored});")
                code.line(f"else {each}{literal(self.fill - zero)};")
            else:
                code.line(f"{each}({stored});")
        if length > self.tensor.channels // group.groups:
            code.line(f"while (next < patch + {length}) *next++ = 0;")

    def gather_bits(self, code: Code, position: list[str], group: Group, words: int) -> None:
        """Fill `patch`, of `words` words, with one group's bits and then zeros."""
        run = self.run(group)
        are_packed = self.buffer.width == 1 and self.buffer.zero == 0
        at_once = math.gcd(run, 8) if are_packed else 1
        code.array("patch", WORD, words)
        code.line(f"for (uint32_t i = 0; i < {words}; i++) patch[i] = 0;")
        code.let("next", "0")
        with self.taps(code, position, group.taps) as tap, code.loops("i", [run // at_once]) as (index,):
            if at_once == 1:
                bits = self.value(code, tap, added(times(group.number, run), index))
            else:
                element = added(f"{tap.start} / {at_once}", times(group.number, run // at_once), index)
                bits = code.get(self.buffer, element, at_once)
                if tap.inside:
                    bits = f"({tap.inside} ? {bits} : {literal(self.fill * (2**at_once - 1))})"
            code.line(f"patch[next / 32] |= {bits} << next % 32;")
            code.line(f"next += {at_once};")

    def run(self, group: Group) -> int:
        """Count the channels that a group has in one tap."""
        return self.tensor.channels // (self.window.taps if self.window else group.taps) // group.groups
