"""Maps of one row, of one class and of all data."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.errors import about
from logic2hw.explain import probability
from logic2hw.explain.fanin import FanIn
from logic2hw.explain.flips import Counterfactual, Flipper
from logic2hw.netlist import spelled_out
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require
from logic2hw.rows import Data, read_rows
from logic2hw.simulate.signals import node_values

_MOST_CLASS_MAPS = 100


@dataclass(frozen=True)
class Map:
    kind: str  # local, flips, class or global
    label: int | None
    title: str
    values: Array  # from -1 to 1 an input bit: above 0 if it matters by being on, and below by being off


@dataclass(frozen=True)
class Explanation:
    circuit: Circuit
    maps: list[Map]
    facts: dict[str, Any] = field(default_factory=dict)
    row: Array | None = None  # encoded
    counterfactual: Counterfactual | None = None

    def _repr_png_(self) -> bytes:
        from logic2hw.views.explain import explanation_png

        return explanation_png(self)

    def as_json(self) -> dict[str, Any]:
        maps = [{"kind": each.kind, "class": each.label, "values": each.values.tolist()} for each in self.maps]
        result = self.facts | {"maps": maps}
        if self.row is not None:
            found = self.counterfactual
            result["x"] = self.row.tolist()
            result["counterfactual"] = found and {
                "flips": found.flips.tolist(),
                "x": found.row.tolist(),
                "predicted": found.label,
            }
        return result


class Explainer:
    """A circuit and rows of data. Nodes are those of `netlist`, which has a cell for each of the model's units.

    A row is of the class of its label, or if there are no labels, of its prediction.
    """

    def __init__(self, circuit: Circuit, data: Data, encoded: bool = False) -> None:
        rows = read_rows(circuit.network, data, encoded)
        self.circuit = circuit
        self._source = rows.path or "the data"
        with about(circuit.path or "the model"):
            self.netlist = spelled_out(circuit.network.lower())
        with about(self._source):
            require(len(rows), "it has no rows", "Give at least one.")
            self.bits, self.scores = rows.samples.bits(), circuit.simulate(rows.samples)
            self.predicted, self.labelled = circuit.network.readout.labels(self.scores), rows.y is not None
            self.truth = self.predicted if rows.y is None else circuit.true_labels(rows.y, self.scores)
        self.fan_in, self.flipper = FanIn(self.netlist), Flipper(circuit)

    @cached_property
    def both_ways(self) -> bool:
        """Whether votes that are off are traced too: a lone score or a bit is explained, not a lead."""
        return self.netlist.outputs == 1 or self.circuit.scores_are_bits

    def outputs_of(self, label: int | None) -> Array:
        return np.arange(self.netlist.outputs) if label is None or self.netlist.outputs == 1 else np.array([label])

    def probabilities(self, label: int | None = None, analytic: bool = False) -> Array:
        """How often each node is 1, on the rows of a class or on all."""
        bits = self.bits if label is None else self.bits[self.truth == label]
        with about(self._source):
            require(len(bits), f"no row is of class {self.circuit.class_name(label or 0)}", "Choose another class.")
        if analytic:
            return probability.analytic(self.netlist, bits.mean(axis=0))
        return probability.empirical(self.netlist, bits)

    def trace(self, row: Array, label: int) -> Array:
        """`FanIn.paths` for one encoded row."""
        values = node_values(self.netlist, Samples(self.circuit.network, row, encoded=True).bits()[:1])
        return self.fan_in.paths((values[:, 0] & np.uint64(1)).astype(float), self.outputs_of(label), self.both_ways)

    def local_map(self, row: Array, label: int) -> Array:
        """With the inputs that it marks held, the votes that are on for `label` stay on whatever the others do."""
        return self.fan_in.inputs(self.trace(row, label))

    def class_map(self, label: int | None, analytic: bool = False) -> Array:
        """From a class's votes and rows. With no class it is the global map, from all of both."""
        return self.fan_in.averaged(self.probabilities(label, analytic), self.outputs_of(label), self.both_ways)

    def of_row(self, index: int) -> Explanation:
        """The evidence for the prediction, that for the true class if it differs, and the flips that change it."""
        with about(self._source):
            require(0 <= index < len(self.bits), f"there is no row {index}", f"Give 0 to {len(self.bits) - 1}.")
        row, predicted, true = self.bits[index], int(self.predicted[index]), int(self.truth[index])
        sides = {"predicted": predicted} | ({"true": true} if true != predicted and self.netlist.outputs > 1 else {})
        maps = [
            Map("local", label, f"FanIn for {self.circuit.class_name(label)} ({side})", self.local_map(row, label))
            for side, label in sides.items()
        ]
        values, counterfactual = self.flipper.search(row, maps[0].values)
        facts = {"row": index, "predicted": predicted, "true": true if self.labelled else None}
        maps.append(Map("flips", predicted, "Exact flips", values))
        return Explanation(self.circuit, maps, facts | {"scores": self.scores[index].tolist()}, row, counterfactual)

    def of_class(self, wanted: int | str, analytic: bool = False) -> Explanation:
        label = self.circuit.find_class(wanted)
        return Explanation(
            self.circuit, [self._map(label, analytic)], {"class": label, "rows": int((self.truth == label).sum())}
        )

    def of_all(self, analytic: bool = False) -> Explanation:
        """The global map, and that of each class in the data, up to the hundred with most rows."""
        labels, counts = np.unique(self.truth, return_counts=True)
        shown = np.sort(labels[np.argsort(-counts, kind="stable")[:_MOST_CLASS_MAPS]]).tolist()
        return Explanation(
            self.circuit, [self._map(label, analytic) for label in (None, *shown)], {"rows": len(self.bits)}
        )

    def _map(self, label: int | None, analytic: bool) -> Map:
        kind, title = ("global", "Global") if label is None else ("class", f"Class {self.circuit.class_name(label)}")
        return Map(kind, label, title, self.class_map(label, analytic))

    def signals(self, label: int | None = None) -> dict[str, list[Any]]:
        """Both probabilities of each input and unit, beside its layer and index. The layer of an input is -1."""
        n = self.netlist
        layers, indices = np.vstack([np.column_stack([np.full(n.inputs, -1), np.arange(n.inputs)]), n.origins]).T
        return {"layer": layers[: -n.outputs].tolist(), "index": indices[: -n.outputs].tolist()} | {
            name: self.probabilities(label, analytic)[1 : -n.outputs].round(6).tolist()
            for name, analytic in (("empirical", False), ("analytic", True))
        }
