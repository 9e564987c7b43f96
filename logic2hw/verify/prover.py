"""Proving, by parts, that two circuits are equal for every input. docs/proofs.md explains the argument.

Both go into one graph. Two signals become one only when they are built alike or `Solver` shows them equal, and bits
stand for a sum only when identities that were checked cancel the difference.
"""

import random
from collections import defaultdict
from collections.abc import Callable

from logic2hw.netlist import Netlist
from logic2hw.verify.design import Design
from logic2hw.verify.graph import MAJORITY, PARITY, Graph, simulate
from logic2hw.verify.hints import Hints
from logic2hw.verify.linear import Form, Identities, binary, form_of, modulo, terms_of
from logic2hw.verify.meaning import Meaning
from logic2hw.verify.solver import Solver

_SIGNATURE_ROWS = 4096
_SHORT_SEARCH = 5  # rounds, for a step whose failure only makes the later ones harder
_FEW_TERMS = 64


class Prover:
    """Each method returns whether the two are equal, or raises `OutOfTimeError` while `open` says where it is."""

    def __init__(self, inputs: int, seconds: float, suspect: Callable[[dict[int, bool]], None]) -> None:
        self._graph = Graph(inputs)
        self._meaning, self._solver = Meaning(self._graph), Solver(self._graph, seconds, suspect)
        self._additions = Identities(self._graph.gates)
        self.open = "everything"
        self.unmatched: list[str] = []  # nets that are not what the hints say

    def design(self, model: Netlist, design: Design, hints: Hints, width: int, signed: bool) -> bool:
        named = self._take_hints(hints)
        forms = self._meaning.scores(model)
        ports = self._take_design(design, named)
        low, high = (-(2 ** (width - 1)), 2 ** (width - 1)) if signed else (0, 2**width)
        fit = all(low <= least and most < high for least, most in map(_bounds, forms))
        if not fit:
            self.open = f"that every score fits in {width} bits"
            return False
        for index, form in enumerate(forms if "scores" in ports else ()):
            self.open, bits = f"score {index} and all after it", ports["scores"][index * width :][:width]
            if not self._meaning.knows(form, width) and self._cancels(
                form_of(binary(bits) + terms_of(form, -1)), width, _FEW_TERMS
            ):
                self._meaning.know(form, bits)
            if not self._all_equal(bits, self._meaning.number(form, width)):
                return False
        self.open, scores = "the label", [self._meaning.number(form, width) for form in forms]
        return "label" not in ports or self._all_equal(
            ports["label"], self._meaning.label(scores, signed, model.readout)
        )

    def models(self, first: Netlist, second: Netlist) -> bool:
        firsts, seconds = self._meaning.scores(first), self._meaning.scores(second)
        width = max(abs(end) for form in firsts + seconds for end in _bounds(form)).bit_length() + 1
        for index, (a, b) in enumerate(zip(firsts, seconds, strict=True)):
            self.open = f"score {index} and all after it"
            if not self._cancels(form_of(terms_of(a) + terms_of(b, -1)), width):
                return False
        if first.readout.ranks is None and second.readout.ranks is None:
            return True
        self.open, scores = "the label", [self._meaning.number(form, width) for form in firsts]
        labels = [self._meaning.label(scores, True, each.readout) for each in (first, second)]
        longest = max(map(len, labels))  # a logit's class is one bit, and the label of another lone output its score
        return self._all_equal(*(bits + [0] * (longest - len(bits)) for bits in labels))

    def _all_equal(self, first: list[int], second: list[int]) -> bool:
        return all(self._solver.equal(a, b) for a, b in zip(first, second, strict=True))

    def _take_hints(self, hints: Hints) -> dict[str, int]:
        """Copy their circuit, and learn each of their numbers that holds. Returns the signals by name."""
        signals = list(range(0, 2 + 2 * self._graph.inputs, 2))

        def copied(signal: int) -> int:
            return signals[signal >> 1] ^ (signal & 1)

        for pins, table in hints.gates[len(signals) :]:
            signals.append(self._graph.gate([copied(pin) for pin in pins], table))
        identities = Identities(hints.gates)
        for terms, leaves in hints.balances:
            self._solver.check_time()
            identities.offer(terms, leaves)
        for terms, constant, bits in hints.numbers:
            rest = identities.reduce(form_of(binary(bits) + [(-weight, signal) for weight, signal in terms], -constant))
            if not modulo(form_of((weight, copied(signal)) for weight, signal in terms_of(rest)), len(bits)):
                form = form_of(((weight, copied(signal)) for weight, signal in terms), constant)
                self._meaning.know(form, [copied(bit) for bit in bits])
        return {name: copied(signal) for name, signal in hints.names.items()}

    def _take_design(self, design: Design, named: dict[str, int]) -> dict[str, list[int]]:
        """Copy it, putting in the place of each net the hinted signal that it is shown to equal."""
        graph, first_new = self._graph, len(self._graph.gates)
        guesses = {
            signal >> 1: (net, named[name] ^ (signal & 1))
            for net, signal in design.names.items()
            if (name := net.rpartition(".")[2]) in named
        }
        signals, doubtful = list(range(0, 2 + 2 * graph.inputs, 2)), set()
        for node in range(len(signals), len(design.graph.gates)):
            pins, table = design.graph.gates[node]
            signal = graph.gate([signals[pin >> 1] for pin in pins], table)
            downstream = any(pin >> 1 in doubtful for pin in pins)
            net, guess = guesses.get(node, ("", signal))
            self._solver.check_time()
            if signal == guess or self._solver.equal_nearby(signal, guess, first_new):
                signal, downstream = guess, downstream and not net
            elif not downstream:
                self.open = f"the net {net} and all after it"
                if self._solver.equal(signal, guess, _SHORT_SEARCH):
                    signal = guess
                else:
                    self.unmatched.append(net)
                    downstream = True
            if downstream:
                doubtful.add(node)
            signals.append(signal)
        for adder in design.adders if not named else ():
            bits = [signals[bit >> 1] ^ (bit & 1) for bit in adder]
            made = [(2, graph.gate(bits, MAJORITY)), (1, graph.gate(bits, PARITY))]
            self._additions.offer(made + [(-1, bit) for bit in bits], bits, made[1][1] >> 1)
        return {port: [signals[bit >> 1] ^ (bit & 1) for bit in bits] for port, bits in design.ports.items()}

    def _cancels(self, difference: Form, width: int, most_terms: int | None = None) -> bool:
        """Whether a sum is always a multiple of `2**width`."""
        rest = modulo(self._merge_equals(modulo(self._additions.reduce(difference), width)), width)
        if most_terms and len(rest) > most_terms:
            return False
        return self._all_equal(self._meaning.number(rest, width), [0] * width)

    def _merge_equals(self, form: Form) -> Form:
        """SAT sweeping: nodes that agree on random rows, or are constant there, are tried against each other."""
        rows, full = random.Random(0), 2**_SIGNATURE_ROWS - 1
        masks = {0: 0} | {
            node: rows.getrandbits(_SIGNATURE_ROWS) for node in range(1, 1 + self._graph.inputs * bool(form))
        }
        terms, alike = [], defaultdict[int, list[int]](list, {0: [0]})
        values = simulate(self._graph.gates, (2 * node for node in form), masks, full, len(self._graph.gates)) or ()
        for (node, weight), value in zip(form.items(), values, strict=True):
            inverted = value & 1
            signal, earlier = 2 * node + inverted, alike[value ^ full * inverted]
            twin = next((other for other in earlier[:4] if self._solver.equal(signal, other, _SHORT_SEARCH)), signal)
            earlier += [signal] * (twin == signal)
            terms.append((weight, twin ^ inverted if node else 1))
        return form_of(terms)


def _bounds(form: Form) -> tuple[int, int]:
    weights = [weight for node, weight in form.items() if node]
    return form.get(0, 0) + sum(min(weight, 0) for weight in weights), form.get(0, 0) + sum(
        max(weight, 0) for weight in weights
    )
