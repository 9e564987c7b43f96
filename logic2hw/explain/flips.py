"""Our own map: few flips that change the prediction, found by trying every flip on the simulator."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.explain.fanin import normalised
from logic2hw.passes.resynthesis import unfired
from logic2hw.simulate import Simulator

_RIVALS = 3  # classes that are each tried as the new one
_MOST_FLIPS = 256


class Counterfactual(NamedTuple):
    flips: Array  # inputs, in order
    row: Array  # encoded
    label: int


class Flipper:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._fires = circuit, circuit.scores_are_bits

    @cached_property
    def _simulator(self) -> Simulator:
        """Fired bits do not say how near they are to changing. Their totals do."""
        return Simulator(unfired(self._circuit.simplified)) if self._fires else self._circuit.simulator

    def search(self, row: Array, hint: Array) -> tuple[Array, Counterfactual | None]:
        """The map, and the nearest row of another class that was found. `hint` is a map that breaks ties."""
        label, outputs = int(self._labels(scores := self._simulator.scores(row[None]))[0]), self._outputs(scores)[0]
        own = label if len(outputs) > 1 else 0
        rivals = [rival for rival in np.argsort(-outputs, kind="stable") if rival != own][:_RIVALS] or [own]
        best: list[int] = []
        for rival in rivals:
            best = self._descend(row, label, rival, hint, len(best) - 1 if best else _MOST_FLIPS) or best
        flipped = self._flipped(row, np.arange(len(row)))
        before, after = (self._lead(each, label, rivals[0])[:, None] for each in (scores, flipped))
        strength = normalised(np.maximum(before - after, 0)[:, 0]) / 2
        strength[best] = np.linspace(1, 0.9, len(best))
        values, changed = np.where(row, strength, -strength), row.copy()
        changed[best] ^= 1
        if not best:
            return values, None
        return values, Counterfactual(np.array(best), changed, int(self._circuit.predict(changed[None], True)[0]))

    def labels_along(self, row: Array, order: Array) -> Array:
        """The prediction after each flip of `order`, with those before it."""
        turn = np.full(len(row), len(order))
        turn[order] = np.arange(len(order))
        return self._circuit.simulator.map(
            len(order),
            lambda span: row ^ (turn <= np.arange(len(order))[span, None]),
            self._circuit.network.readout.labels,
        )

    def _descend(self, start: Array, label: int, rival: int, hint: Array, most: int) -> list[int]:
        """Take the flip that lowers the lead over `rival` most, until one switches. Empty if none does."""
        row, free, taken = start.copy(), np.argsort(-np.abs(hint), kind="stable"), list[int]()
        while len(taken) < most and len(free):
            scores = self._flipped(row, free)
            switched, leads = self._labels(scores) != label, self._lead(scores, label, rival)
            place = np.lexsort((leads, ~switched))[0]
            taken.append(int(free[place]))
            row[free[place]] ^= 1
            if switched[place]:
                return self._trimmed(row, label, taken)
            free = np.delete(free, place)
        return []

    def _trimmed(self, row: Array, label: int, taken: list[int]) -> list[int]:
        """Without the flips that the switch does not need."""
        while (spare := self._labels(self._flipped(row, np.array(taken))) != label).any():
            row[taken.pop(int(spare.argmax()))] ^= 1
        return taken

    def _flipped(self, row: Array, inputs: Array) -> Array:
        """The scores with each of these inputs flipped alone."""

        def rows(span: slice) -> Array:
            made = np.tile(row, (len(inputs[span]), 1))
            made[np.arange(len(made)), inputs[span]] ^= 1
            return made

        return self._simulator.map(len(inputs), rows)

    def _labels(self, scores: Array) -> Array:
        return self._circuit.network.readout.labels((scores >= 0).astype(np.int64) if self._fires else scores)

    def _outputs(self, scores: Array) -> Array:
        return scores.astype(float) if self._fires else self._circuit.real_outputs(scores)

    def _lead(self, scores: Array, label: int, rival: int) -> Array:
        outputs = self._outputs(scores)
        if outputs.shape[1] > 1:
            return np.asarray(outputs[:, label] - outputs[:, rival])
        if not self._fires and not self._circuit.network.readout.cut:
            return np.zeros(len(outputs))
        return np.asarray(outputs[:, 0] * (2 * label - 1))
