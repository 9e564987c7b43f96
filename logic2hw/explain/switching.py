"""SwitchDist: how far a row must move against its map before the prediction changes. Lower is better."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.notebook import Summarised
from logic2hw.common.validation import require
from logic2hw.common.wording import counted
from logic2hw.explain import gradients
from logic2hw.explain.explainer import Explainer

_STEP = 0.1
_FARTHEST = 100.0


@dataclass(frozen=True)
class Switching:
    """One method, with an entry a row: infinity where the prediction never changes."""

    flips: Array
    distances: Array

    def as_json(self) -> dict[str, Any]:
        """The means are over the rows that switch."""
        return {
            name: {
                "mean": float(ended.mean()) if len(ended := values[np.isfinite(values)]) else None,
                "median": float(np.median(ended)) if len(ended) else None,
                "never": 1 - len(ended) / len(values),
            }
            for name, values in (("flips", self.flips), ("distance", self.distances))
        }


@dataclass(frozen=True)
class Comparison(Summarised):
    rows: Array
    methods: dict[str, Switching]

    def as_json(self) -> dict[str, Any]:
        return {"rows": len(self.rows), "methods": {name: each.as_json() for name, each in self.methods.items()}}

    def summary(self) -> dict[str, str]:
        def cells(form: dict[str, Any]) -> str:
            return ("-" if form["mean"] is None else f"{form['mean']:.1f}").rjust(10) + f"{form['never']:8.1%}"

        lines = {
            f"SwitchDist, {counted(len(self.rows), 'row')}": f"{'flips':>10}{'never':>8}{'distance':>10}{'never':>8}"
        }
        return lines | {name: "".join(map(cells, each.as_json().values())) for name, each in self.methods.items()}


def against(row: Array, values: Array) -> Array:
    """The inputs that a map marks as mattering by the value that they have, the strongest first."""
    strength = np.where(row, values, -values)
    return np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > 0)]


def _labels_along(explainer: Explainer, row: Array, order: Array) -> Array:
    """Return the prediction after each flip of `order`, with those before it."""
    circuit = explainer.circuit
    turn = np.full(len(row), len(order))
    turn[order] = np.arange(len(order))
    turns = np.arange(len(order))[:, None]
    return circuit.simulator.map(len(order), lambda span: row ^ (turn <= turns[span]), circuit.network.readout.labels)


def switch_dist(explainer: Explainer, row: Array, label: int, values: Array) -> tuple[float, float]:
    """The flips, and the first t in steps of 0.1 at which `row + t * d > 0.5` is classed differently.

    d is the negated map, at unit length.
    """
    order = against(row, values)
    if not len(order):
        return np.inf, np.inf
    switched = _labels_along(explainer, row, order) != label
    values = values / np.abs(values).max()
    steps = np.round(0.5 * np.linalg.norm(values) / np.maximum(np.abs(values[order]), 1e-12) / _STEP, 9)
    times = _STEP * np.where(row[order], np.ceil(steps), np.floor(steps) + 1)
    by_time = np.argsort(times, kind="stable")
    reached = switched if (np.diff(by_time) > 0).all() else _labels_along(explainer, row, order[by_time]) != label
    times = times[by_time]
    visited = np.append(np.diff(times) > 0, True) & (times <= _FARTHEST)
    return float(switched.argmax() + 1 if switched.any() else np.inf), float(
        times[reached & visited].min(initial=np.inf)
    )


def compare(explainer: Explainer, rows: int = 200, label: int | None = None, seed: int = 0) -> Comparison:
    """Each method on a random choice of the rows, or of one class's, that are predicted correctly."""
    random, netlist = np.random.default_rng(seed), explainer.netlist
    right = (explainer.predicted == explainer.truth) & (label is None or explainer.truth == label)
    require(rows > 0 and right.any(), "no correctly predicted row is left to compare on", "Give other rows.")
    chosen, results = random.permutation(np.flatnonzero(right))[:rows], dict[str, list[tuple[float, float]]]()
    of_low_scores = 1 - cut.upper if (cut := netlist.readout.cut) else explainer.circuit.classes[0]
    with progress.task("Comparing maps", len(chosen)) as advance:
        for row, predicted in zip(explainer.bits[chosen], explainer.predicted[chosen].tolist(), strict=True):
            local, output = explainer.local_map(row, predicted), int(explainer.outputs_of(predicted)[0])
            sign = -1 if netlist.outputs == 1 and predicted == of_low_scores else 1
            maps = {
                "exact flips": explainer.flipper.search(row, local).values,
                "FanIn": local,
                "random": np.where(row, 1, -1) * np.abs(random.normal(size=len(row))),
                "vanilla gradients": sign * gradients.vanilla(netlist, row, output),
                "integrated gradients": sign * gradients.integrated(netlist, row, output),
            }
            for name, values in maps.items():
                results.setdefault(name, []).append(switch_dist(explainer, row, predicted, values))
            advance(1)
    return Comparison(chosen, {name: Switching(*np.array(pairs).T) for name, pairs in results.items()})
