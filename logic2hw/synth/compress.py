"""Adding up a heap with a family's carry chain.

Every full adder removes one bit, so their number is fixed. On a chain each costs one cell, and each ripple one more,
so the ripples are made as few and as long as the heap allows.
"""

import heapq

from logic2hw.netlist import FALSE, TRUE
from logic2hw.synth.families import Family
from logic2hw.synth.heap import Heap
from logic2hw.synth.logic import Logic, Ripple

_CARRY4 = 4


def compress(logic: Logic, family: Family, heap: Heap) -> list[int]:
    """The bits of the sum."""
    while family.shared_pins and max(map(len, heap.columns)) >= 6:
        _count_sixes(logic, heap)
    width = len(heap.columns)
    columns = [[(logic.arrival(bit), bit) for bit in bits] for bits in heap.columns] + [[]]
    adders = [0]  # that each column needs, after those of the column before
    for index, column in enumerate(columns[:width]):
        column += [(0.0, TRUE)] * (heap.constant >> index & 1)
        adders.append((len(column) + adders[-1]) // 2)
        column += [(0.0, FALSE)] * (2 * adders[-1] + 1 - len(column) - adders[-2])
        heapq.heapify(column)

    # The adders form a skyline. Each of its floors is a ripple, and the top floor goes first.
    for floor in range(max(adders), 0, -1):
        start = 0
        for end in range(width + 1):
            if end == width or adders[1 + end] < floor:
                if end > start:
                    _ripple(logic, columns[start : end + 1], end - start >= family.shortest_ripple)
                start = end + 1
    return [column[0][1] for column in columns[:width]]


def _ripple(logic: Logic, columns: list[list[tuple[float, int]]], on_chain: bool) -> None:
    """A full adder on the earliest bits of each column but the last, which takes the carry."""
    pairs = [[heapq.heappop(column)[1] for _ in range(2)] for column in columns[:-1]]
    *pairs[0], carry = sorted([*pairs[0], heapq.heappop(columns[0])[1]])  # the newest is least likely to be shared
    ripple = Ripple(carry, [])
    for column, (a, b) in zip(columns, pairs, strict=False):
        total, carry = logic.extend(ripple, a, b)[2:] if on_chain else logic.add((a, b, carry))
        heapq.heappush(column, (logic.arrival(total), total))
    heapq.heappush(columns[-1], (logic.arrival(carry), carry))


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
