"""Proving, by parts, that two circuits are equal for every input. docs/proofs.md explains the argument.

Both go into one graph. Two signals become one only when they are built alike or `Solver` shows them equal, and bits
stand for a sum only when identities that were checked cancel the difference.
"""

import random
from collections import defaultdict
from collections.abc import Callable

from logic2hw.netlist import Netlist
from logic2hw.verify.design import Design
from logic2hw.verify.graph import FALSE, MAJORITY, PARITY, TRUE, GateGraph, is_inverted, node_of, simulate, translated
from logic2hw.verify.hints import ProofHints
from logic2hw.verify.linear import CONSTANT, Form, Identities, Terms, binary, bounds, form_of, modulo, terms_of
from logic2hw.verify.solver import Solver
from logic2hw.verify.specification import Specification

_SIGNATURE_ROWS = 4096
_SHORT_SEARCH = 5  # rounds, for a step whose failure only makes the later ones harder
_FEW_TERMS = 64
_MOST_TWINS = 4  # that a node is tried against


class Prover:
    """Each method returns whether the two are equal, or raises `OutOfTimeError` while `open` says where it is."""

    def __init__(self, inputs: int, seconds: float, suspect: Callable[[dict[int, bool]], None]) -> None:
        self._graph = GateGraph(inputs)
        self._specification = Specification(self._graph)
        self._solver = Solver(self._graph, seconds, suspect)
        self._additions = Identities(self._graph.gates)
        self.open = "everything"
        self.unmatched: list[str] = []  # nets that are not what the hints say

    def design(self, model: Netlist, design: Design, hints: ProofHints, width: int, signed: bool) -> bool:
        """Compare a design, whose scores have this width and sign, with a model."""
        named = self._take_hints(hints)
        forms = self._specification.scores(model)
        ports = self._take_design(design, named)

        self.open = f"that every score fits in {width} bits"
        lowest = -(2 ** (width - 1)) if signed else 0
        if not all(lowest <= least and greatest < lowest + 2**width for least, greatest in map(bounds, forms)):
            return False

        if "scores" in ports:
            for index, form in enumerate(forms):
                self.open = f"score {index} and all after it"
                if not self._is_sum(ports["scores"][index * width : (index + 1) * width], form):
                    return False

        self.open = "the label"
        if "label" not in ports:
            return True
        scores = [self._specification.number(form, width) for form in forms]
        return self._all_equal(ports["label"], self._specification.label(scores, signed, model.readout))

    def models(self, first: Netlist, second: Netlist) -> bool:
        """Compare two models."""
        firsts = self._specification.scores(first)
        seconds = self._specification.scores(second)
        width = max(abs(end) for form in firsts + seconds for end in bounds(form)).bit_length() + 1
        for index, (a, b) in enumerate(zip(firsts, seconds, strict=True)):
            self.open = f"score {index} and all after it"
            if not self._cancels(form_of(terms_of(a) + terms_of(b, -1)), width):
                return False

        readouts = first.readout, second.readout
        if all(readout.ranks is None and readout.cut is None for readout in readouts):
            return True
        self.open = "the label"
        scores = [self._specification.number(form, width) for form in firsts]
        labels = [self._specification.label(scores, True, readout) for readout in readouts]
        longest = max(map(len, labels))  # a logit's class is one bit, and the label of another lone output its score
        return self._all_equal(*(bits + [FALSE] * (longest - len(bits)) for bits in labels))

    def _is_sum(self, bits: list[int], form: Form) -> bool:
        width = len(bits)
        if not self._specification.knows(form, width):
            difference = form_of(binary(bits) + terms_of(form, -1))
            if self._cancels(difference, width, _FEW_TERMS):
                self._specification.know(form, bits)
        return self._all_equal(bits, self._specification.number(form, width))

    def _all_equal(self, first: list[int], second: list[int]) -> bool:
        return all(self._solver.equal(a, b) for a, b in zip(first, second, strict=True))

    def _take_hints(self, hints: ProofHints) -> dict[str, int]:
        """Copy their circuit, learn each of their numbers that holds, and return the signals by name."""
        signals = self._graph.leaves()
        for pins, table in hints.gates[len(signals) :]:
            signals.append(self._graph.gate([translated(pin, signals) for pin in pins], table))

        def copied(terms: Terms) -> Terms:
            return ((weight, translated(signal, signals)) for weight, signal in terms)

        identities = Identities(hints.gates)
        for terms, leaves in hints.balances:
            self._solver.check_time()
            identities.offer(terms, leaves)
        for terms, constant, bits in hints.numbers:
            difference = form_of(binary(bits) + [(-weight, signal) for weight, signal in terms], -constant)
            rest = form_of(copied(terms_of(identities.reduce(difference))))
            if not modulo(rest, len(bits)):
                self._specification.know(form_of(copied(terms), constant), [translated(bit, signals) for bit in bits])
        return {name: translated(signal, signals) for name, signal in hints.names.items()}

    def _take_design(self, design: Design, named: dict[str, int]) -> dict[str, list[int]]:
        """Copy it, putting in the place of each net the hinted signal that it is shown to equal. Return its ports."""
        graph = self._graph
        first_new = len(graph.gates)
        guesses = _guesses(design, named)
        signals = graph.leaves()
        doubtful: set[int] = set()  # the nodes after a net that did not match, on which no more time is spent
        for node in range(len(signals), len(design.graph.gates)):
            self._solver.check_time()
            pins, table = design.graph.gates[node]
            signal = graph.gate([translated(pin, signals) for pin in pins], table)
            net, guess = guesses.get(node, (None, signal))
            after_doubt = any(node_of(pin) in doubtful for pin in pins)
            if net is None:
                is_doubtful = after_doubt
            elif signal == guess or self._solver.equal_nearby(signal, guess, first_new):
                is_doubtful = False
            else:
                is_doubtful = after_doubt or not self._matches(net, signal, guess)
            if is_doubtful:
                doubtful.add(node)
            signals.append(signal if is_doubtful else guess)
        if not named:
            for adder in design.adders:
                self._offer_full_adder([translated(bit, signals) for bit in adder])
        return {port: [translated(bit, signals) for bit in bits] for port, bits in design.ports.items()}

    def _matches(self, net: str, signal: int, guess: int) -> bool:
        self.open = f"the net {net} and all after it"
        equal = self._solver.equal(signal, guess, _SHORT_SEARCH)
        if not equal:
            self.unmatched.append(net)
        return equal

    def _offer_full_adder(self, bits: list[int]) -> None:
        carry = self._graph.gate(bits, MAJORITY)
        total = self._graph.gate(bits, PARITY)
        balance = [(2, carry), (1, total), *((-1, bit) for bit in bits)]
        self._additions.offer(balance, bits, removes=node_of(total))

    def _cancels(self, difference: Form, width: int, most_terms: int | None = None) -> bool:
        """Return whether a sum is shown to be always a multiple of `2**width`."""
        rest = modulo(self._additions.reduce(difference), width)
        rest = modulo(self._merge_equals(rest), width)
        if most_terms and len(rest) > most_terms:
            return False
        return self._all_equal(self._specification.number(rest, width), [FALSE] * width)

    def _merge_equals(self, form: Form) -> Form:
        """SAT sweeping: nodes that agree on random rows, or are constant there, are tried against each other."""
        if not form:
            return form
        rows = random.Random(0)
        full = 2**_SIGNATURE_ROWS - 1
        masks = {0: 0} | {node: rows.getrandbits(_SIGNATURE_ROWS) for node in range(1, 1 + self._graph.inputs)}
        nodes = [node for node in form if node != CONSTANT]
        values = simulate(self._graph.gates, (2 * node for node in nodes), masks, full, len(self._graph.gates)) or ()

        terms = [(form.get(CONSTANT, 0), TRUE)]
        alike = defaultdict[int, list[int]](list, {0: [FALSE]})  # by their mask, once that is 0 in the first row
        for node, value in zip(nodes, values, strict=True):
            inverted = value & 1
            signal = 2 * node + inverted
            earlier = alike[value ^ full if inverted else value]
            twins = (other for other in earlier[:_MOST_TWINS] if self._solver.equal(signal, other, _SHORT_SEARCH))
            twin = next(twins, signal)
            if twin == signal:
                earlier.append(signal)
            terms.append((form[node], twin ^ inverted))
        return form_of(terms)


def _guesses(design: Design, named: dict[str, int]) -> dict[int, tuple[str, int]]:
    """Return, for each node of the design that has a hinted name, its net and the signal that it may equal."""
    guesses = {}
    for net, signal in design.names.items():
        name = net.rpartition(".")[2]
        if name in named:
            guesses[node_of(signal)] = net, named[name] ^ is_inverted(signal)
    return guesses
