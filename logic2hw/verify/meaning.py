"""What a netlist means, as gates in the prover's graph. This is the specification, so it is kept plain."""

import math
from collections import deque

from logic2hw.netlist import LUT, Netlist, Readout
from logic2hw.verify.graph import AND, CHOICE, MAJORITY, OR, PARITY, Graph
from logic2hw.verify.linear import Form, form_of, modulo

_SMALL = 3  # inputs, up to which a neuron is written as its truth table


class Meaning:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._numbers: dict[object, list[int]] = {}

    def know(self, form: Form, bits: list[int]) -> None:
        """Record signals that have been proved to be the sum, modulo their range."""
        self._numbers.setdefault(_key(form, len(bits)), bits)

    def knows(self, form: Form, width: int) -> bool:
        return _key(form, width) in self._numbers

    def scores(self, netlist: Netlist) -> list[Form]:
        signals, scores = list(range(0, 2 * netlist.first_cell, 2)), []
        for cell in netlist.cells():
            pins = [signals[pin >> 1] ^ (pin & 1) for pin in cell.pins]
            if cell.kind == LUT:
                signals.append(self._graph.gate(pins, cell.value))
            elif cell.node < netlist.nodes - netlist.outputs:
                signals.append(self._fires(form_of(zip(cell.weights, pins, strict=True), cell.value)))
            else:
                scores.append(form_of(zip(cell.weights, pins, strict=True), cell.value))
        return scores

    def number(self, form: Form, width: int) -> list[int]:
        """The sum's lowest bits. If none are known, it is added up with full adders."""
        if not self.knows(form, width):
            terms = [(abs(weight), 2 * node + (weight < 0)) for node, weight in form.items() if node]
            terms.append((form.get(0, 0) + sum(-weight for weight, signal in terms if signal & 1), 1))
            bits, carries = [], list[int]()
            for place in range(width):
                column, carries = deque([*(signal for weight, signal in terms if weight >> place & 1), *carries]), []
                while len(column) > 1:
                    three = [column.popleft() if column else 0 for _ in range(3)]
                    column.append(self._graph.gate(three, PARITY))
                    carries.append(self._graph.gate(three, MAJORITY))
                bits.append(column[0] if column else 0)
            self.know(form, bits)
        return self._numbers[_key(form, width)]

    def label(self, scores: list[list[int]], signed: bool, readout: Readout) -> list[int]:
        """The lowest class of the greatest score, or rank. Of two neighbours, the second wins only if it is greater."""
        keys = [[*bits[:-1], bits[-1] ^ signed] for bits in scores]
        if cut := readout.cut:
            least_score = -(2 ** (len(keys[0]) - 1)) if signed else 0
            is_upper = self._reaches(keys[0], cut.score - least_score)
            return [is_upper if cut.upper else is_upper ^ 1]
        if len(scores) == 1:
            return scores[0]
        if (ranks := readout.rank_table(len(scores[0]), signed)) is not None:
            digits = range(max(1, int(ranks.max()).bit_length()))
            keys = [
                [self._look_up((row >> i & 1).tolist(), key) for i in digits]
                for row, key in zip(ranks, keys, strict=True)
            ]
        width = len(keys[0])
        entrants = [key + [k >> i & 1 for i in range((len(keys) - 1).bit_length())] for k, key in enumerate(keys)]
        while len(entrants) > 1:
            winners = []
            for first, second in zip(entrants[::2], entrants[1::2], strict=False):
                greater = 0
                for a, b in zip(first[:width], second[:width], strict=True):
                    greater = self._graph.gate((a ^ 1, b, greater), MAJORITY)
                winners.append([self._graph.gate((a, b, greater), CHOICE) for a, b in zip(first, second, strict=True)])
            entrants = winners + entrants[2 * len(winners) :]
        return entrants[0][width:]

    def _look_up(self, entries: list[int], address: list[int]) -> int:
        for bit in address:
            entries = [self._graph.gate((*pair, bit), CHOICE) for pair in zip(entries[::2], entries[1::2], strict=True)]
        return entries[0]

    def _fires(self, form: Form) -> int:
        """Whether the sum is at least 0."""
        weights = {node: weight for node, weight in form.items() if node}
        factor = math.gcd(*weights.values()) or 1
        weights, constant = {node: weight // factor for node, weight in weights.items()}, form.get(0, 0) // factor
        low, reach = sum(min(weight, 0) for weight in weights.values()), sum(map(abs, weights.values()))
        needed = -constant - low  # of the sum when counted from its least value
        if not 0 < needed <= reach:
            return int(needed <= 0)
        if len(weights) <= _SMALL:
            totals = [
                sum(weight * (row >> i & 1) for i, weight in enumerate(weights.values()))
                for row in range(2 ** len(weights))
            ]
            return self._graph.gate(
                [2 * node for node in weights], sum((total + constant >= 0) << row for row, total in enumerate(totals))
            )
        return self._reaches(self.number(weights | {0: -low}, reach.bit_length()), needed)

    def _reaches(self, bits: list[int], needed: int) -> int:
        """Whether an unsigned number is at least `needed`."""
        if not 0 < needed < 2 ** len(bits):
            return int(needed <= 0)
        reached = 1
        for place, bit in enumerate(bits):
            reached = self._graph.gate((bit, reached), AND if needed >> place & 1 else OR)
        return reached


def _key(form: Form, width: int) -> object:
    return width, frozenset((node, weight % (1 << width)) for node, weight in modulo(form, width).items())
