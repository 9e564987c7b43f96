"""Measuring a net against its parent, on rows that neither was fitted to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.prune import distillation
from logic2hw.prune.result import Size, Trial

_Z = 1.96


class Tried(NamedTuple):
    circuit: Circuit
    trial: Trial
    loss: float  # to choose by


class Judge:
    """Without `y`, the parent's own answers are the truth. With `wanted`, nets answer yes or no for that class."""

    def __init__(self, parent: Circuit, bits: Array, y: Array | None, wanted: int | None) -> None:
        self._parent, self._bits, self._y, self._wanted = parent, bits, y, wanted
        self._scores = parent.scores(bits, encoded=True)
        self._truth = parent.network.readout.labels(self._scores) if y is None else parent.true_labels(y, self._scores)
        self._answers = parent.network.readout.labels(self._scores)
        self._chances = None
        if y is not None and distillation.has_margins(parent):
            self._chances = distillation.chances(parent, bits, self._truth, wanted)
        if wanted is not None:
            self._truth, self._answers = self._truth == wanted, (self._answers == wanted).astype(np.int64)
        self._right = self._correct(self._scores, self._answers)

    @property
    def parent(self) -> Trial:
        return replace(self._trial(self._parent, self._right, self._answers), interval=(0.0, 0.0))

    def measure(self, circuit: Circuit, scores: Array | None = None) -> tuple[Trial, float]:
        """Also a steadier figure for the loss, by which to choose among nets.

        Of many nets, the first to pass on labels alone has mostly been lucky. So the figure is no less than the loss
        that the parent's probabilities predict, which varies far less, at the top of its 95% interval.

        For a net that was fitted to these rows, `scores` are those of stand-ins that were not.
        """
        if scores is None:
            scores = circuit.scores(self._bits, encoded=True)
        answers = circuit.network.readout.labels(scores)
        trial = self._trial(circuit, self._correct(scores, answers), answers)
        if self._chances is None:
            return trial, trial.loss
        rows = np.arange(len(answers))
        predicted = 100 * (self._chances[self._answers, rows] - self._chances[answers, rows])
        return trial, max(trial.loss, float(predicted.mean() + _Z * predicted.std() / np.sqrt(len(rows))))

    def _correct(self, scores: Array, answers: Array) -> Array:
        if self._wanted is not None or distillation.has_margins(self._parent) or scores.shape[1] == 1:
            return np.asarray(answers == self._truth)
        if self._y is None:
            return np.asarray((scores == self._scores).all(axis=1))
        return self._parent.correct_rows(scores, self._y)

    def _trial(self, circuit: Circuit, right: Array, answers: Array) -> Trial:
        lost, won, rows = int((self._right & ~right).sum()), int((~self._right & right).sum()), len(right)
        figures = (Size.of(circuit), float(right.mean()), 100 * (lost - won) / rows, _interval(lost, won, rows))
        if self._wanted is None:
            return Trial(*figures)
        hits, said, due = int((self._truth & (answers == 1)).sum()), int(answers.sum()), int(self._truth.sum())
        return Trial(*figures, hits / max(said, 1), hits / max(due, 1), 2 * hits / max(said + due, 1))


def _interval(lost: int, won: int, rows: int) -> tuple[float, float]:
    """For paired proportions. A row more of each kind keeps it wide where few differ (Bonett and Price)."""
    worse, better = (lost + 1) / (rows + 2), (won + 1) / (rows + 2)
    spread = _Z * float(np.sqrt((worse + better - (worse - better) ** 2) / (rows + 2)))
    return 100 * (worse - better - spread), 100 * (worse - better + spread)
