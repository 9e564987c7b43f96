"""Merging the last gates of a net into its first adders.

A vote that nothing else reads need not have a LUT of its own. Where votes together read few enough signals, one LUT
holds two that exclude each other, and two LUTs hold three and their adder.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

from logic2hw.netlist import FALSE, TRUE
from logic2hw.synth.families import Family
from logic2hw.synth.heap import Heap
from logic2hw.synth.logic import Balance, Logic
from logic2hw.synth.tables import ones

_NEIGHBOURS = 8  # that are tried for each vote


def absorb(logic: Logic, family: Family, heap: Heap, reads: Counter[int]) -> None:
    for column in range(len(heap.columns) - 1):
        bits = heap.columns[column]
        loose = {bit for bit in bits if bit & ~1 in logic.cuts and 0 < reads[bit & ~1] <= 2}
        if loose and len(set(bits)) == len(bits):
            _Column(logic, family, heap, column, reads).merge(loose)


class _Column:
    def __init__(self, logic: Logic, family: Family, heap: Heap, column: int, reads: Counter[int]) -> None:
        self._logic, self._family, self._heap, self._column = logic, family, heap, column
        self._reads = reads
        self._room = family.shared_pins or family.lut_pins
        self._leaves: dict[int, frozenset[int]] = {}  # of each bit that is left
        self._readers: defaultdict[int, list[int]] = defaultdict(list)
        self._by_size: defaultdict[int, dict[int, None]] = defaultdict(dict)

    def merge(self, loose: set[int]) -> None:
        for bit in self._heap.columns[self._column]:
            self._enter(bit, frozenset(self._logic.cuts[bit & ~1] if bit in loose else [bit & ~1]))
        for bit in list(self._leaves):
            while bit in self._leaves and (merged := self._join_exclusive(bit)):
                bit = merged
        for bit in list(self._leaves)[:: self._family.votes_a_chain] if self._family.votes_a_chain else ():
            self._set_apart(bit)  # to start a chain
        if self._heap.constant >> self._column & 1:  # the constant takes no pin
            self._heap.constant -= 1 << self._column
            self._enter(TRUE, frozenset())
        if self._column == 0 and len(self._leaves) % 2 == 0:  # nor does the 0 that makes a half adder, if one is due
            self._enter(FALSE, frozenset())
        # A quarter of the bits' adders would be of two LUTs anyway. Any more must save a LUT to pay for themselves.
        spare = len(self._leaves) // 4 if not self._family.link else 0
        for least in (2.0, 1.5, 1.0, 0.5):
            for bit in sorted(self._leaves, key=lambda bit: -len(self._leaves[bit])):
                if (self._family.shared_pins or least > 1 or spare > 0) and bit in self._leaves:
                    spare -= self._add_three(bit, least)
            for bit in [bit for bit, leaves in self._leaves.items() if least < 2 and len(leaves) > self._room - 2]:
                self._set_apart(bit)
            # A LUT takes either polarity, so it is the place for a bit that another sum may want inverted.
            self._by_size[1] = dict.fromkeys(sorted(self._by_size[1], key=lambda bit: self._reads[bit & ~1] < 2))
        self._heap.columns[self._column] = []
        for bit in self._leaves:
            self._heap.put(self._column, bit)

    def _set_apart(self, bit: int) -> None:
        """Let a vote keep its own LUT, so that it takes one pin."""
        self._remove(bit)
        self._enter(bit, frozenset([bit & ~1]))

    def _enter(self, bit: int, leaves: frozenset[int]) -> None:
        self._leaves[bit] = leaves
        self._by_size[len(leaves)][bit] = None
        for leaf in leaves:
            self._readers[leaf].append(bit)

    def _remove(self, *bits: int) -> None:
        for bit in bits:
            del self._by_size[len(self._leaves.pop(bit))][bit]

    def _neighbours(self, bit: int, room: int) -> list[int]:
        leaves = self._leaves[bit]
        near = (other for leaf in leaves for other in islice(reversed(self._readers[leaf]), 8 * _NEIGHBOURS))
        fitting = [other for other in dict.fromkeys(near) if other != bit and other in self._leaves]
        return [other for other in fitting if len(leaves | self._leaves[other]) <= room][:_NEIGHBOURS]

    def _join_exclusive(self, bit: int) -> int | None:
        """Two votes that are never both 1 count as their OR, and two that are never both 0 as 1 and their AND."""
        logic = self._logic
        for other in self._neighbours(bit, self._family.lut_pins):
            leaves = sorted(self._leaves[bit] | self._leaves[other])
            first, second = logic.table(bit, leaves), logic.table(other, leaves)
            always = first | second == ones(len(leaves))
            if bit != other ^ 1 and (always or not first & second):
                merged = logic.gate((bit, other), 0b1000 if always else 0b1110)
                logic.cuts[merged] = tuple(leaves)
                logic.balances.append(Balance(((1, bit), (1, other), (-1, merged), (-always, TRUE)), tuple(leaves)))
                self._heap.constant += always << self._column
                self._remove(bit, other)
                self._enter(merged, frozenset(leaves))
                return merged
        return None

    def _add_three(self, bit: int, least: float) -> bool:
        if len(self._leaves[bit]) < 2:
            return False
        options = list(self._triples(bit))
        gain, _, triple, leaves = max(options, default=(0, 0, (), frozenset[int]()))
        if gain < least:
            return False
        self._remove(*triple)
        total, carry = self._logic.add(triple, sorted(leaves))
        self._heap.put(self._column + 1, carry)
        self._enter(total, frozenset([total & ~1]))
        return True

    def _triples(self, bit: int) -> Iterator[tuple[float, int, tuple[int, ...], frozenset[int]]]:
        """Each way to fill an adder, after the area that it saves."""
        others = self._neighbours(bit, self._room)
        for size in range(self._room - len(self._leaves[bit]) + 1):
            others += (other for other in islice(self._by_size[size], 3) if other != bit and other not in others)
        for pair in combinations(others, 2):
            leaves = self._leaves[bit] | self._leaves[pair[0]] | self._leaves[pair[1]]
            if len(leaves) <= self._room:
                merged = (each for each in (bit, *pair) if len(self._leaves[each]) > 1)
                gain = sum(
                    self._family.cost(len(self._leaves[each])) / (self._reads[each & ~1] or 1) for each in merged
                )
                yield gain, -len(leaves), (bit, *pair), leaves
