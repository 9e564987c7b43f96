"""Truth tables as integers, pin 0 the lowest address bit."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

XOR3, MAJORITY, CHOICE = 0x96, 0xE8, 0xCA  # CHOICE is pin 1 if pin 2, else pin 0


class Function(NamedTuple):
    pins: tuple[int, ...]  # signals
    table: int

    def over(self, pins: Sequence[int]) -> int:
        """Its table on more pins, or on the same in another order."""
        return _spread(self.table, tuple(map(pins.index, self.pins)), len(pins))


def ones(pins: int) -> int:
    return (1 << (1 << pins)) - 1


@cache
def variables(pins: int) -> tuple[int, ...]:
    return tuple(sum((row >> pin & 1) << row for row in range(1 << pins)) for pin in range(pins))


def compose(table: int, masks: Sequence[int], full: int) -> int:
    """The table of a function whose pins have the tables `masks`."""
    if not masks or not table:
        return full if table else 0
    half = 1 << len(masks) - 1
    low, high = table & (1 << half) - 1, table >> half
    at_zero = compose(low, masks[:-1], full)
    return at_zero if low == high else at_zero ^ masks[-1] & (at_zero ^ compose(high, masks[:-1], full))


@cache
def _spread(table: int, places: tuple[int, ...], pins: int) -> int:
    return compose(table, [variables(pins)[place] for place in places], ones(pins))


def reduced(pins: Sequence[int], table: int) -> Function:
    """The same function, on distinct plain signals that it depends on."""
    nodes = [*dict.fromkeys(pin & ~1 for pin in pins if pin > 1)]
    kept, table = _reduced(table, tuple(2 * nodes.index(pin & ~1) + 2 + (pin & 1) if pin > 1 else pin for pin in pins))
    return Function(tuple(nodes[place] for place in kept), table)


@cache
def _reduced(table: int, pattern: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    count = max(pattern, default=0) >> 1
    full, masks = ones(count), (0, *variables(count))
    table = compose(table, [masks[pin >> 1] ^ full * (pin & 1) for pin in pattern], full)
    kept = tuple(pin for pin in range(count) if (table ^ table >> (1 << pin)) & ~masks[1 + pin] & full)
    fewer = [variables(len(kept))[kept.index(pin)] if pin in kept else 0 for pin in range(count)]
    return kept, compose(table, fewer, ones(len(kept)))
