"""Maps of one row, of one class and of all data."""

from functools import cached_property
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import about
from logic2hw.explain import probability
from logic2hw.explain.answers import Answers
from logic2hw.explain.certificate import certify
from logic2hw.explain.counterfactual import counterfactual
from logic2hw.explain.explanation import Explanation, Map
from logic2hw.explain.fanin import FanIn
from logic2hw.explain.features import Features
from logic2hw.explain.flips import Flipper
from logic2hw.netlist import spelled_out
from logic2hw.networks.samples import Samples
from logic2hw.rows import Data, read_rows, with_labels
from logic2hw.simulate.signals import node_values

_MOST_CLASS_MAPS = 100


class Explainer:
    """A circuit and rows of data. Nodes are those of `netlist`, which has a cell for each of the model's units.

    A row is of the class of its label, or if there are no labels, of its prediction. Explanations are in the model's
    features, or in its encoded bits if `bits` is set or the data is `encoded`.
    """

    def __init__(self, circuit: Circuit, data: Data, y: Data = None, encoded: bool = False, bits: bool = False) -> None:
        self.rows = rows = read_rows(circuit.network, with_labels(data, y), encoded)
        self.circuit = circuit
        self.in_bits = bits or rows.samples.encoded
        self._source = rows.path or "the data"
        with about(circuit.path or "the model"):
            self.netlist = spelled_out(circuit.network.lower())
        with about(self._source):
            require(len(rows), "it has no rows", "Give at least one.")
            self.bits = rows.samples.bits()
            self.scores = circuit.simulate(rows.samples)
            self.predicted = circuit.network.readout.labels(self.scores)
            self.truth = self.predicted if rows.y is None else circuit.true_labels(rows.y, self.scores)
        self.labelled = rows.y is not None
        self.answers = Answers.of_rows(circuit, rows, self.scores)
        self.fan_in = FanIn(self.netlist)

    @cached_property
    def features(self) -> Features:
        network = self.circuit.network
        return Features.of_bits(network) if self.in_bits else Features.of(network, self.rows.samples.values)

    @cached_property
    def flipper(self) -> Flipper:
        """The search for flips of single bits that change the class."""
        return Flipper(self.circuit, Features.of_bits(self.circuit.network), Answers(self.circuit))

    @cached_property
    def changer(self) -> Flipper:
        """The search for changes of whole features that alter the answer."""
        return Flipper(self.circuit, self.features, self.answers)

    @cached_property
    def true_answers(self) -> Array:
        """The answer that each row should get, or without labels, that it gets."""
        if self.answers.kind != "bits":
            return self.truth[:, None]
        return self.scores if self.rows.y is None else (self.rows.y.reshape(self.scores.shape) > 0).astype(int)

    @cached_property
    def both_ways(self) -> bool:
        """Whether votes that are off are traced too: a lone score or a bit is explained, not a lead."""
        return self.netlist.outputs == 1 or self.circuit.scores_are_bits

    def outputs_of(self, label: int | None) -> Array:
        return np.arange(self.netlist.outputs) if label is None or self.netlist.outputs == 1 else np.array([label])

    def members(self, label: int) -> Array:
        """Return which rows are of a class. Where the answer is several bits, those in which this one is set."""
        return np.asarray(self.true_answers[:, label] == 1 if self.answers.kind == "bits" else self.truth == label)

    def probabilities(self, label: int | None = None, analytic: bool = False) -> Array:
        """How often each node is 1, on the rows of a class or on all."""
        bits = self.bits if label is None else self.bits[self.members(label)]
        with about(self._source):
            require(len(bits), f"no row is of class {self.circuit.class_name(label or 0)}", "Choose another class.")
        if analytic:
            return probability.analytic(self.netlist, bits.mean(axis=0))
        return probability.empirical(self.netlist, bits)

    def trace(self, row: Array, label: int | None) -> Array:
        """`FanIn.paths` for one encoded row."""
        values = node_values(self.netlist, Samples(self.circuit.network, row, encoded=True).bits()[:1])
        return self.fan_in.paths((values[:, 0] & np.uint64(1)).astype(float), self.outputs_of(label), self.both_ways)

    def local_map(self, row: Array, label: int | None) -> Array:
        """With the inputs that it marks held, the votes that are on for `label` stay on whatever the others do."""
        return self.fan_in.inputs(self.trace(row, label))

    def class_map(self, label: int | None, analytic: bool = False) -> Array:
        """From a class's votes and rows. With no class it is the global map, from all of both."""
        return self.fan_in.averaged(self.probabilities(label, analytic), self.outputs_of(label), self.both_ways)

    def numbers(self, index: int) -> Array:
        """Return a row's value for each of `features`."""
        row = self.bits[index]
        return self.features.numbers(row if self.in_bits else self.rows.samples.values[index], row)

    def of_row(self, index: int, timeout: float | None = None) -> Explanation:
        """The evidence for the prediction, that for the true class if it differs, and the changes that alter it.

        SAT has `timeout` seconds to find fewer changes, or prove that there are none: by default 5, on a small model.
        """
        require(timeout is None or timeout >= 0, f"the timeout cannot be {timeout}", "Give 0 or more seconds.")
        with about(self._source):
            require(0 <= index < len(self.bits), f"there is no row {index}", f"Give 0 to {len(self.bits) - 1}.")
        circuit = self.circuit
        features = self.features
        row = self.bits[index]
        numbers = self.numbers(index)
        levels = features.levels_of(row)
        facts = self._facts(index)
        maps = [self._evidence(row, levels, label, title) for label, title in self._sides(facts).items()]
        found = self.changer.search(row, maps[0].values)
        effects = features.signed(found.strengths, levels, found.leanings)
        maps.append(Map("flips", maps[0].label, "Most sensitive to", found.values, effects, levels))
        moves = found.moves
        exhausted = int(self.changer.tries_every_value)
        if timeout != 0 and len(moves) not in (1, 2) and (pair := self.changer.nearest_pair(row)) is not None:
            moves = pair or moves
            exhausted = 2
        certificate, moves = certify(circuit, features, self.answers, row, moves, exhausted, timeout)
        other = None
        if moves:
            other = counterfactual(circuit, features, self.answers, numbers, self.changer.tidied(row, moves))
        return Explanation(circuit, features, maps, facts, row, numbers, other, certificate)

    def _facts(self, index: int) -> dict[str, Any]:
        return {
            "row": int(index),
            "answer": self.answers.text(self.answers.of(self.scores[index : index + 1])[0]),
            "true_answer": self.answers.text(self.true_answers[index]) if self.labelled else None,
            "predicted": int(self.predicted[index]),
            "true": int(self.truth[index]) if self.labelled else None,
            "scores": self.scores[index].tolist(),
        }

    def _sides(self, facts: dict[str, Any]) -> dict[int | None, str]:
        """Return the title of each label whose evidence is traced. Several bits are traced together."""
        if self.answers.kind == "bits":
            return {None: "Evidence for the answer"}
        sides = {facts["predicted"]: f"Evidence for {facts['answer']}"}
        if self.labelled and self.netlist.outputs > 1:
            sides.setdefault(facts["true"], f"Evidence for {facts['true_answer']} (true)")
        return sides

    def _evidence(self, row: Array, levels: Array, label: int | None, title: str) -> Map:
        values = self.local_map(row, label)
        strengths = self.features.totals(np.abs(values))
        leanings = self.features.totals(values * self.features.rising_bits).round(9)
        return Map("local", label, title, values, self.features.signed(strengths, levels, leanings), levels)

    def of_class(self, wanted: int | str, analytic: bool = False) -> Explanation:
        names = self.answers.bit_names
        label = names.index(wanted) if wanted in names else self.circuit.find_class(wanted)
        facts = {"class": label, "rows": int(self.members(label).sum())}
        return Explanation(self.circuit, self.features, [self.map_of(label, analytic)], facts)

    def of_all(self, analytic: bool = False) -> Explanation:
        """The global map, and that of each class in the data, up to the hundred with most rows."""
        maps = [self.map_of(label, analytic) for label in (None, *self.commonest_labels(_MOST_CLASS_MAPS))]
        return Explanation(self.circuit, self.features, maps, {"rows": len(self.bits)})

    def commonest_labels(self, most: int) -> list[int]:
        """Return the classes that have the most rows, in their own order."""
        found = self.true_answers.nonzero()[1] if self.answers.kind == "bits" else self.truth
        labels, counts = np.unique(found, return_counts=True)
        return sorted(labels[np.argsort(-counts, kind="stable")[:most]].tolist())

    def map_of(self, label: int | None, analytic: bool = False) -> Map:
        """Return `class_map` with its title, and in the model's features."""
        values = self.class_map(label, analytic)
        levels = self.features.favoured_levels(values)
        features = self.features.signed(self.features.totals(np.abs(values)), levels)
        if label is None:
            return Map("global", None, "All rows", values, features, levels)
        name = self.answers.label_text(label)
        title = {"class": f"Class {name}", "number": f"Answer {name}", "bits": f"{name} = 1"}[self.answers.kind]
        return Map("class", label, title, values, features, levels)

    def signals(self, label: int | None = None) -> dict[str, list[Any]]:
        """Both probabilities of each input and unit, beside its layer and index. The layer of an input is -1."""
        n = self.netlist
        layers, indices = np.vstack([np.column_stack([np.full(n.inputs, -1), np.arange(n.inputs)]), n.origins]).T
        return {"layer": layers[: -n.outputs].tolist(), "index": indices[: -n.outputs].tolist()} | {
            name: self.probabilities(label, analytic)[1 : -n.outputs].round(6).tolist()
            for name, analytic in (("empirical", False), ("analytic", True))
        }
