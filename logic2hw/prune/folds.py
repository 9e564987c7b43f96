"""Cross-validation, for rows that are too few to hold half of them out."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import tee

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.prune.judging import Judge, Tried
from logic2hw.prune.size import estimate

FOLDS = 5

Series = Callable[[Array], Sequence[Iterator[Circuit]]]  # the nets of each method, fitted to some rows


def cross_validated(series: Series, bits: Array, judge: Judge, random: np.random.Generator) -> Iterator[Tried]:
    """Yield the nets that are fitted to all rows, each with the figures of its stand-ins.

    Each fold's rows are answered by a net of the same method that was fitted to the other folds: the largest that is
    no larger, or else the smallest.
    """
    rows = np.arange(len(bits))
    folds = np.array_split(random.permutation(rows), FOLDS)
    without_each = [series(np.setdiff1d(rows, fold)) for fold in folds]
    for nets, *fold_nets in zip(series(rows), *without_each, strict=True):
        replayable = [tee(each, 1)[0] for each in fold_nets]
        for net in nets:
            stand_ins = [_stand_in(copy(each), estimate(net.simplified)) for each in replayable]
            scores = [
                each.scores(bits[fold], encoded=True) for each, fold in zip(stand_ins, folds, strict=True) if each
            ]
            if len(scores) < FOLDS:
                break
            yield Tried(net, *judge.measure(net, np.concatenate(scores)[np.argsort(np.concatenate(folds))]))


def _stand_in(growing: Iterator[Circuit], cells: int) -> Circuit | None:
    chosen = next(growing, None)
    for net in growing:
        if estimate(net.simplified) > cells:
            break
        chosen = net
    return chosen
