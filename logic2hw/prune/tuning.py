"""Winning back accuracy: a pruned net's gates are trained anew on the labels, which may let a smaller net do."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.prune.judging import Judge, Tried
from logic2hw.train.batches import Augmentation, Batches, Lessons
from logic2hw.train.calibration import best_tau
from logic2hw.train.descent import TUNING_CAUTION, TUNING_RATE, Schedule, descend
from logic2hw.train.lanes import LANES
from logic2hw.train.lut_graphs import is_trainable, net_of, network_of

_EPOCHS = 40
_MOST_STEPS = 2000
_BLOCKS = 4  # of a batch
_NOISE = Augmentation(noise=1 / 16)
_MOST_GATES = 20_000  # past which it would take longer than pruning does
_SHRINK = 0.7  # of the cells, from one net that is fine-tuned to the next


class Tuner:
    """Fine-tunes nets on rows with their classes. A MiniNet answers for the class `wanted`."""

    def __init__(self, bits: Array, labels: Array, wanted: int | None, judge: Judge, seed: int) -> None:
        self._bits = bits
        self._labels = labels
        self._wanted = wanted
        self._judge = judge
        self._seed = seed

    def ever_smaller(self, tried: list[Tried], cells: int, max_loss: float) -> Iterator[Tried]:
        """Fine-tune ever smaller ones of the nets that were tried, from below `cells`, until one loses too much."""
        for each in sorted(tried, key=lambda each: -each.trial.size.estimated_cells):
            if each.trial.size.estimated_cells > _SHRINK * cells:
                continue
            if (tuned := self.tuned(each.circuit)) is None:
                return
            yield tuned
            if tuned.loss > max_loss:
                return
            cells = each.trial.size.estimated_cells

    def tuned(self, circuit: Circuit) -> Tried | None:
        """Return a net with the same votes and no more gates, or None if this is no net to fine-tune.

        It may be right where its parent is wrong, so it is judged by the labels alone, at the top of their interval.
        """
        has_several_bits = circuit.scores_are_bits and circuit.network.outputs > 1
        if has_several_bits or circuit.simplified.gates > _MOST_GATES or not is_trainable(circuit):
            return None
        random = np.random.default_rng(self._seed)
        net = net_of(circuit, random)
        classes = np.arange(net.outputs) if net.outputs > 1 else [1 if self._wanted is None else self._wanted]
        lessons = Lessons(self._bits, (self._labels[:, None] == classes).astype(np.float32))
        net.tau = best_tau(net.row_scores(lessons.bits), lessons.targets, net.fires)
        steps = min(_EPOCHS * math.ceil(len(self._bits) / (_BLOCKS * LANES)), _MOST_STEPS)
        schedule = Schedule(steps, _BLOCKS, TUNING_RATE, _NOISE, caution=TUNING_CAUTION)
        with progress.task("Fine-tuning", steps) as advance:
            for _ in descend(net, Batches(lessons, random), schedule, range(steps), random):
                advance(1)

        source = circuit.network
        tuned = Circuit(replace(source, graph=network_of(net, source.encoder, source.legend).graph))
        trial, _ = self._judge.measure(tuned)
        return Tried(tuned, replace(trial, fine_tuned=True), trial.interval[1])
