"""Adding up a heap with a family's carry chain.

Every full adder removes one bit, so their number is fixed. On a chain each costs one cell, and each ripple one more,
so the ripples are made as few and as long as the heap allows.
"""

import heapq
from collections.abc import Sequence
from itertools import chain, repeat

from logic2hw.netlist import FALSE, TRUE
from logic2hw.synth.families import Family
from logic2hw.synth.heap import Heap
from logic2hw.synth.logic import Logic, Ripple

_CARRY4 = 4
_INVERTER = 4  # how many bits of the right polarity outweigh one of the wrong


class _Column:
    """The bits that wait in one column, the earliest first.

    A full adder's results are inverted with its operands. So where inverting costs a cell, a ripple may add the
    complements of its bits, and those that exist in only one polarity wait for a ripple that takes them that way.
    """

    def __init__(self, logic: Logic, family: Family, bits: list[int]) -> None:
        self._logic = logic
        self._family = family
        self._queues: dict[bool | None, list[tuple[float, int]]] = {None: [], False: [], True: []}
        for bit in bits:
            self.put(bit)

    def put(self, bit: int) -> None:
        heapq.heappush(self._queues[_must_invert(self._logic, self._family, bit)], (self._logic.arrival(bit), bit))

    def take(self, inverted: bool) -> int:
        queue = self._queues[inverted] or self._queues[None] or self._queues[not inverted]
        return heapq.heappop(queue)[1]

    def take_earliest(self) -> int:
        return heapq.heappop(min(filter(None, self._queues.values()), key=lambda queue: queue[0]))[1]

    def worth(self, inverted: bool, count: int) -> int:
        """Rate taking some bits in one polarity: it is good to use up those that have it, and bad to invert others."""
        suited = min(count, len(self._queues[inverted]))
        unsuited = max(0, count - suited - len(self._queues[None]))
        return suited - _INVERTER * unsuited


def compress(logic: Logic, family: Family, heap: Heap) -> list[int]:
    """Return the bits of the sum."""
    while family.shared_pins and max(map(len, heap.columns)) >= 6:
        _count_sixes(logic, heap)
    width = len(heap.columns)
    columns = []
    adders = [0]  # that each column needs, after those of the column before
    for index, signals in enumerate(heap.columns):
        bits = signals + [TRUE] * (heap.constant >> index & 1)
        adders.append((len(bits) + adders[-1]) // 2)
        bits += [FALSE] * (2 * adders[-1] + 1 - len(bits) - adders[-2])
        columns.append(_Column(logic, family, bits))
    columns.append(_Column(logic, family, []))

    # The adders form a skyline. Each of its floors is a ripple, and the top floor goes first.
    for floor in range(max(adders), 0, -1):
        start = 0
        for end in range(width + 1):
            if end == width or adders[1 + end] < floor:
                if end > start:
                    _ripple(logic, family, columns[start : end + 1])
                start = end + 1
    return [column.take_earliest() for column in columns[:width]]


def add_places(logic: Logic, family: Family, operands: Sequence[Sequence[int]], carry: int) -> list[int]:
    """Add a pair of bits in each of some columns. Return the total of each, and then the carry out."""
    if len(operands) < family.shortest_ripple:
        totals = []
        for a, b in operands:
            total, carry = logic.add((a, b, carry))
            totals.append(total)
        return [*totals, carry]
    needs = [_must_invert(logic, family, bit) for bit in chain([carry], *operands)]
    inverted = needs.count(True) > needs.count(False)
    ripple = Ripple(carry ^ inverted, [])
    places = [logic.extend(ripple, a ^ inverted, b ^ inverted) for a, b in operands]
    return [*(place.total ^ inverted for place in places), places[-1].carry ^ inverted]


def _must_invert(logic: Logic, family: Family, bit: int) -> bool | None:
    """Return whether a chain must read a bit's complement or the bit, to add no cell. None if either will do."""
    has_complement = bit ^ 1 in logic.on_chains
    if not family.inverts_in_luts or bit <= TRUE or has_complement == (bit in logic.on_chains):
        return None
    return has_complement


def _ripple(logic: Logic, family: Family, columns: list[_Column]) -> None:
    """Put a full adder on bits of each column but the last, which takes the carry."""
    counts = list(zip(columns[:-1], chain([3], repeat(2)), strict=False))
    if family.earliest_first or len(counts) < family.shortest_ripple:
        operands = [[column.take_earliest() for _ in range(count)] for column, count in counts]
    else:
        inverted = max((False, True), key=lambda way: sum(column.worth(way, count) for column, count in counts))
        operands = [[column.take(inverted) for _ in range(count)] for column, count in counts]
    *operands[0], carry = sorted(operands[0])  # the newest is least likely to be shared
    for column, bit in zip(columns, add_places(logic, family, operands, carry), strict=True):
        column.put(bit)


def _count_sixes(logic: Logic, heap: Heap) -> None:
    """One round of counters for six-input LUTs. Two places of a chain take six bits of a column, or four and one."""
    waiting = [sorted(bits, key=logic.arrival, reverse=True) for bits in heap.columns]
    heap.columns = [[] for _ in waiting]
    for first, bits in enumerate(waiting):
        while len(bits) >= 6:
            # A carry-in takes the bypass input that the first place would need for a sixth bit.
            with_carry = first + 1 < len(waiting) and len(waiting[first + 1]) % 6 > 0
            ripple = Ripple(bits.pop() if with_carry else FALSE, [])
            column = first
            while len(ripple.places) < _CARRY4 and column < len(waiting):
                pairs = _next_places(
                    logic, waiting[column:], _CARRY4 - len(ripple.places), with_carry and column == first
                )
                if not pairs:
                    break
                for pair in pairs:
                    heap.put(column, logic.extend(ripple, *pair).total)
                    column += 1
            heap.put(column, ripple.places[-1].carry)
        heap.columns[first] += bits


def _next_places(logic: Logic, columns: list[list[int]], room: int, no_bypass: bool) -> list[tuple[int, int]]:
    """What the next places add. The adders that are made here cost nothing: they share those places' LUTs."""
    bits, above = columns[0], columns[1] if len(columns) > 1 else []
    if room > 1 and len(bits) >= 6 and not no_bypass:
        last, *five = sorted((bits.pop() for _ in range(6)), key=lambda bit: bit & 1)  # the bypass cannot invert
        partial, first = logic.add(five[:3])
        total, second = logic.add((partial, *five[3:]), logic.plain(five))
        return [(last, total), (first, second)]
    if room > 1 and len(bits) >= 4 and above:
        total, carry = logic.add([bits.pop() for _ in range(3)])
        return [(bits.pop(), total), (above.pop(), carry)]
    return [(bits.pop(), bits.pop())] if len(bits) >= 2 else []
