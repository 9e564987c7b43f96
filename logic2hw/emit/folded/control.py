"""Counters and delays. Nothing here sees data or a handshake, so the schedule is the same for every row."""

import math
from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value


def delayed(m: Any, value: Any, clocks: int, name: str, is_strobe: bool = True) -> Any:
    """Return a value as it was some clocks ago. A reset clears strobes, and leaves data alone."""
    for clock in range(1, clocks + 1):
        register = Signal(len(value), name=f"{name}_q{clock}", reset_less=not is_strobe)
        m.d.sync += register.eq(value)
        value = register
    return value


def named(m: Any, value: Any, name: str) -> Any:
    """Return a signal for an expression, so that its readers share its logic."""
    signal = Signal(len(Value.cast(value)), name=name)
    m.d.comb += signal.eq(value)
    return signal


def selected(index: Any, options: Sequence[Any]) -> Any:
    """Return one of the options, by a tree of multiplexers."""
    for bit in index:
        pairs = [Mux(bit, odd, even) for even, odd in zip(options[::2], options[1::2], strict=False)]
        options = [*pairs, *options[2 * len(pairs) :]]
    return options[0]


class Loops:
    """Nested counters, the outermost first, that take a step at each clock at which `advance` is high."""

    def __init__(self, m: Any, sizes: Sequence[int], advance: Any, name: str) -> None:
        self.sizes = list(sizes)
        self.indices: list[Any] = []
        self.ends: list[Any] = [Const(1)]  # whether a loop and all inside it are at their last step, and then 1
        for level, size in reversed(list(enumerate(sizes))):
            index = Const(0, 1)
            end = self.ends[0]
            if size > 1:
                index = Signal(range(size), name=f"{name}{level}")
                # A counter first has all these bits set when it reaches its last value.
                is_last = (index & (size - 1)) == size - 1
                with m.If(advance & end):
                    m.d.sync += index.eq(index + 1 if size.bit_count() == 1 else Mux(is_last, 0, index + 1))
                end = named(m, end & is_last, f"{name}{level}_ends")
            self.indices.insert(0, index)
            self.ends.insert(0, end)


class Timer:
    """Counts the clocks of a slot, and the slots."""

    def __init__(self, m: Any, period: int, banks: int) -> None:
        self._m = m
        self._period = period
        self._slot, self._phase = Loops(m, [banks, period], Const(1), "time").indices
        self._strobes: dict[int, Any] = {}

    def at(self, clock: int) -> Any:
        """Return a strobe for this clock of every row."""
        phase = clock % self._period
        if phase not in self._strobes:
            self._strobes[phase] = Signal(name=f"at_{phase}", init=phase == 0)
            self._m.d.sync += self._strobes[phase].eq(self._phase == (phase - 1) % self._period)
        return self._strobes[phase]

    def by_row(self, clock: int, values: Sequence[int]) -> Any:
        """Return what at this clock of row r is `values[r % len(values)]`."""
        slots_later = clock // self._period
        return selected(self._slot, [Const(values[(slot - slots_later) % len(values)]) for slot in range(len(values))])


def run_loops(
    m: Any, trigger: Any, outer: Sequence[int], inner: Sequence[int], pitch: int, name: str
) -> tuple[Any, Loops]:
    """Run loops from the clock after a trigger, starting the inner ones every `pitch` clocks.

    Return the strobe of their steps, and the loops.
    """
    step = Signal(name=f"{name}_step")
    loops = Loops(m, [*outer, *inner], step, name)
    if pitch == math.prod(inner) or max(outer, default=1) == 1:
        m.d.sync += step.eq(trigger | (step & ~loops.ends[0]))
        return step, loops
    pace = Signal(range(pitch), name=f"{name}_pace")
    is_due = named(m, (pace & (pitch - 1)) == pitch - 1, f"{name}_due")
    m.d.sync += pace.eq(Mux(trigger | is_due, 0, pace + 1))
    is_under_way = Cat(loops.indices[: len(outer)]).any()
    m.d.sync += step.eq(trigger | (is_due & is_under_way) | (step & ~loops.ends[len(outer)]))
    return step, loops
