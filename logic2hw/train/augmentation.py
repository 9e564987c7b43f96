"""Choosing the random changes to the rows, by short trials on rows that each trial has not seen."""

import math
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np

from logic2hw.train.batches import Augmentation, Batches, Lessons
from logic2hw.train.calibration import best_tau, cross_entropy
from logic2hw.train.descent import Schedule, descend
from logic2hw.train.lut_net import LutNet
from logic2hw.train.running import Run

_FOR_IMAGES = (Augmentation(), Augmentation(0.4), Augmentation(0.4, 1 / 16), Augmentation(1))
_FOR_TABLES = (Augmentation(), Augmentation(noise=1 / 8), Augmentation(noise=5 / 16))
_TRIAL_SHARE = 1 / 8  # of the steps of the run itself
_FEWEST_STEPS = 300
FOLDS = 5
_ENOUGH_JUDGED = 1000  # rows, for which a small sample takes more than one fold
_MOST_JUDGED = 10_000


def choose_augmentation(
    start: LutNet, lessons: Lessons, schedule: Schedule, run: Run, random: np.random.Generator
) -> tuple[Augmentation, LutNet]:
    """Return the choice with the least loss on the rows that were set aside, and its net, to go on from."""
    choices = _FOR_IMAGES if lessons.pictures else _FOR_TABLES
    steps = max(round(_TRIAL_SHARE * schedule.steps), min(_FEWEST_STEPS, schedule.steps))
    order = random.permutation(len(lessons.bits))
    fold_rows = min(math.ceil(len(order) / FOLDS), _MOST_JUDGED)
    nets: dict[Augmentation, LutNet] = {}
    losses: dict[Augmentation, list[float]] = defaultdict(list)
    for first in range(0, min(len(order), _ENOUGH_JUDGED), fold_rows):
        aside = order[first : first + fold_rows]
        batches = Batches(lessons.take(np.setdiff1d(order, aside)), random)
        for changes in choices:
            if nets and run.stopped:
                break
            nets[changes] = start.copy()
            trial = replace(schedule, steps=steps, changes=changes)
            for step in descend(nets[changes], batches, trial, run.steps(f"Trying {changes}", steps), random):
                run.tell(f"trial step {step + 1:,} of {steps:,}")
            losses[changes].append(_loss(nets[changes], lessons.take(aside)))
    best = min(losses, key=lambda changes: fmean(losses[changes]))
    return best, nets[best]


def _loss(net: LutNet, lessons: Lessons) -> float:
    """Return the cross-entropy at the net's own best temperature, since noise makes a net less sure."""
    scores = net.row_scores(lessons.bits)
    return cross_entropy(scores, lessons.targets, best_tau(scores, lessons.targets, net.fires), net.fires)
