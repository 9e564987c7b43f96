"""Truth tables and lookup tables as expressions."""

from collections.abc import Sequence

from logic2hw.emit.words import Bits, Choice, Constant, Word, invert, operation


def truth_table(table: int, pins: Sequence[Word]) -> Word:
    """Split on the last pin. A gate of two pins comes out as one operator."""
    ones = 2**2 ** len(pins) - 1
    if table in (0, ones):
        return Constant(table & 1, 1)
    *rest, pin = pins
    half = 2 ** len(rest)
    ones >>= half
    low, high = table & ones, table >> half
    if low == high:
        return truth_table(low, rest)
    if {low, high} == {0, ones}:
        return pin if high else invert(pin)
    if low == high ^ ones:
        return operation("^", truth_table(low, rest), pin)
    for constant, other, selects_other in ((low, high, pin), (high, low, invert(pin))):
        if constant == 0:
            return operation("&", truth_table(other, rest), selects_other)
        if constant == ones:
            return operation("|", truth_table(other, rest), invert(selects_other))
    return Choice(pin, truth_table(high, rest), truth_table(low, rest))


def lookup(entries: dict[int, int], address: Bits, width: int) -> Word:
    """A tree of choices that gives `entries[address]`. Addresses that are not listed never occur."""
    if len(values := set(entries.values())) == 1:
        return Constant(values.pop(), width)
    top = address.width - 1
    halves = [{key % 2**top: value for key, value in entries.items() if key >> top == bit} for bit in (1, 0)]
    branches = [lookup(half, address.part(0, top), width) for half in halves if half]
    return Choice(address.part(top), *branches) if len(branches) == 2 else branches[0]
