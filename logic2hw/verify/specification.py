"""What a netlist means, as gates in the prover's graph. This is the specification, so it is kept plain."""

import math
from collections import deque

from logic2hw.netlist import LUT, Netlist, Readout
from logic2hw.verify.graph import AND, CHOICE, FALSE, MAJORITY, OR, PARITY, TRUE, GateGraph, negated, translated
from logic2hw.verify.linear import CONSTANT, Form, bounds, form_of, modulo

_SMALL = 3  # inputs, up to which a neuron is written as its truth table


class _Terms:
    """A neuron's sum without its bias, which is `constant` plus `factor` times the sum of the `weights`."""

    def __init__(self, form: Form) -> None:
        weights = {node: weight for node, weight in form.items() if node != CONSTANT}
        self.constant = form.get(CONSTANT, 0)
        self.factor = math.gcd(*weights.values()) or 1
        self.weights = {node: weight // self.factor for node, weight in weights.items()}
        self.least, self.greatest = bounds(self.weights)
        self.above_least: list[int] = []  # the sum of the weights as a number, once a comparison has needed it


class Specification:
    """A number is a list of signals, the lowest bit first."""

    def __init__(self, graph: GateGraph) -> None:
        self._graph = graph
        self._numbers: dict[object, list[int]] = {}

    def know(self, form: Form, bits: list[int]) -> None:
        """Record signals that have been proved to be the sum, modulo their range."""
        self._numbers.setdefault(_key(form, len(bits)), bits)

    def knows(self, form: Form, width: int) -> bool:
        return _key(form, width) in self._numbers

    def scores(self, netlist: Netlist) -> list[Form]:
        """Add the netlist's gates and neurons to the graph, and return the sum of each output."""
        signals = self._graph.leaves()
        first_output = netlist.nodes - netlist.outputs
        scores = []
        neurons: dict[int, _Terms] = {}  # by node
        for cell in netlist.cells():
            if cell.summed_in != cell.node:
                signals.append(self._fires(neurons[cell.summed_in], cell.value))
                continue
            pins = [translated(pin, signals) for pin in cell.pins]
            if cell.kind == LUT:
                signals.append(self._graph.gate(pins, cell.value))
            elif cell.node < first_output:
                neurons[cell.node] = _Terms(form_of(zip(cell.weights, pins, strict=True)))
                signals.append(self._fires(neurons[cell.node], cell.value))
            else:
                scores.append(form_of(zip(cell.weights, pins, strict=True), cell.value))
        return scores

    def number(self, form: Form, width: int) -> list[int]:
        """Return the sum's lowest bits: those that are known, or else new ones."""
        key = _key(form, width)
        if key not in self._numbers:
            self._numbers[key] = self._added_up(form, width)
        return self._numbers[key]

    def label(self, scores: list[list[int]], signed: bool, readout: Readout) -> list[int]:
        """Return the lowest class of the greatest score, or rank. A lone output gives its class or its score."""
        width = len(scores[0])
        # With its sign bit inverted, a signed number counts up from its least value.
        keys = [[*bits[:-1], negated(bits[-1])] if signed else bits for bits in scores]
        if cut := readout.cut:
            least_score = -(2 ** (width - 1)) if signed else 0
            is_upper = self.reaches(keys[0], cut.score - least_score)
            return [is_upper if cut.upper else negated(is_upper)]
        if len(scores) == 1:
            return scores[0]
        ranks = readout.rank_table(width, signed)
        if ranks is not None:
            places = range(max(1, int(ranks.max()).bit_length()))
            keys = [
                [self._look_up((table >> place & 1).tolist(), key) for place in places]
                for table, key in zip(ranks, keys, strict=True)
            ]
        return self._first_greatest(keys)

    def _added_up(self, form: Form, width: int) -> list[int]:
        """Add the terms with full adders, a column of equal worth at a time."""
        least, _ = bounds(form)
        # A negative weight counts its node's complement, from the least value up.
        terms = [(abs(weight), 2 * node + (weight < 0)) for node, weight in form.items() if node != CONSTANT]
        terms.append((least, TRUE))
        bits = []
        carries: list[int] = []
        for place in range(width):
            column = deque([*(signal for weight, signal in terms if weight >> place & 1), *carries])
            carries = []
            while len(column) > 1:
                three = [column.popleft() if column else FALSE for _ in range(3)]
                column.append(self._graph.gate(three, PARITY))
                carries.append(self._graph.gate(three, MAJORITY))
            bits.append(column[0] if column else FALSE)
        return bits

    def _first_greatest(self, keys: list[list[int]]) -> list[int]:
        """Return the index of the greatest key, by a tournament. An entrant is a key's bits and then its index's."""
        width = len(keys[0])
        places = range((len(keys) - 1).bit_length())
        entrants = [key + [index >> place & 1 for place in places] for index, key in enumerate(keys)]
        while len(entrants) > 1:
            winners = []
            for first, second in zip(entrants[::2], entrants[1::2], strict=False):
                second_wins = self._less(first[:width], second[:width])
                winners.append([self._choice(a, b, second_wins) for a, b in zip(first, second, strict=True)])
            unpaired = entrants[2 * len(winners) :]
            entrants = winners + unpaired
        return entrants[0][width:]

    def _less(self, first: list[int], second: list[int]) -> int:
        less = FALSE
        for a, b in zip(first, second, strict=True):
            less = self._graph.gate((negated(a), b, less), MAJORITY)
        return less

    def _choice(self, if_clear: int, if_set: int, condition: int) -> int:
        return self._graph.gate((if_clear, if_set, condition), CHOICE)

    def _look_up(self, entries: list[int], address: list[int]) -> int:
        for bit in address:
            entries = [self._choice(even, odd, bit) for even, odd in zip(entries[::2], entries[1::2], strict=True)]
        return entries[0]

    def _fires(self, terms: _Terms, bias: int) -> int:
        """Return the signal that says that the terms and the bias add up to at least 0."""
        weights = terms.weights
        threshold = -((terms.constant + bias) // terms.factor)
        if threshold <= terms.least:
            return TRUE
        if threshold > terms.greatest:
            return FALSE
        if len(weights) <= _SMALL:
            return self._graph.gate([2 * node for node in weights], _table(list(weights.values()), threshold))
        if not terms.above_least:
            width = (terms.greatest - terms.least).bit_length()
            terms.above_least = self.number(weights | {CONSTANT: -terms.least}, width)
        return self.reaches(terms.above_least, threshold - terms.least)

    def reaches(self, bits: list[int], needed: int) -> int:
        """Return the signal that says that an unsigned number is at least `needed`."""
        if needed <= 0:
            return TRUE
        if needed >= 2 ** len(bits):
            return FALSE
        reached = TRUE
        for place, bit in enumerate(bits):
            reached = self._graph.gate((bit, reached), AND if needed >> place & 1 else OR)
        return reached


def _table(weights: list[int], threshold: int) -> int:
    """Return the truth table of whether the weights of the pins that are set reach the threshold."""
    table = 0
    for row in range(2 ** len(weights)):
        total = sum(weight for pin, weight in enumerate(weights) if row >> pin & 1)
        table |= (total >= threshold) << row
    return table


def _key(form: Form, width: int) -> object:
    """Return a value that two sums share if their weights are equal modulo `2**width`."""
    return width, frozenset((node, weight % (1 << width)) for node, weight in modulo(form, width).items())
