"""Pruning from end to end: split the rows, fit nets on one part, and choose by the other."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError, about
from logic2hw.prune import candidates
from logic2hw.prune.exact import check_equal, equal_network
from logic2hw.prune.folds import FOLDS, cross_validated
from logic2hw.prune.judging import Judge, Tried
from logic2hw.prune.result import Estimate, Pruned
from logic2hw.prune.tuning import Tuner
from logic2hw.rows import Data, read_rows, with_labels
from logic2hw.train.budget import Budget

MAX_LOSS = 0.5
FEWEST_ROWS = 50
_ENOUGH_TO_HOLD_OUT = 500  # rows. Fewer are cross-validated.
_FEWEST_OF_A_CLASS = 10
_MOST_HELD_OUT = 20_000
_METHODS = ("votes", "cone")


def prune(
    circuit: Circuit,
    data: Data = None,
    y: Data = None,
    *,
    label: int | str | None = None,
    max_loss: float | None = None,
    fit: Budget | None = None,
    method: str = "votes",
    fine_tune: bool = True,
    encoded: bool = False,
    seed: int = 0,
) -> Pruned:
    """The smallest net found that loses at most `max_loss` points, or the most accurate one that `fit` has room for.

    With `label` it is a MiniNet, which answers yes or no for that class. With no data, the function stays the same.
    """
    require(method in _METHODS, f"there is no method {method!r}", f"Choose from {', '.join(_METHODS)}.")
    require(method == "votes" or label is not None, "a cone is that of one class", "Add --class.")
    require(max_loss is None or 0 <= max_loss <= 100, f"the loss cannot be {max_loss} points", "Give 0 to 100.")
    wanted = None if label is None else circuit.find_class(label)
    if fit and wanted is None and _fits_as_loops(circuit, fit):
        return Pruned(circuit, circuit, room=(fit.size(circuit), fit))
    if data is None:
        require(wanted is None and not max_loss, "--class and --max-loss need rows to fit to", "Add --data.")
        return _without_data(circuit, fit)
    if method == "cone":
        require(circuit.network.outputs > 1, "a model with one output is its own cone", "Leave out --method.")
    bits, labels, y = _read(circuit, with_labels(data, y), encoded, wanted)
    random = np.random.default_rng(seed)

    def series(rows: Array) -> list[Iterator[Circuit]]:
        if method == "cone" and wanted is not None:
            return [iter([candidates.fan_in_cone(circuit, bits[rows], _take(labels, rows), wanted)])]
        return candidates.series(circuit, bits[rows], _take(labels, rows), wanted, seed)

    folds = FOLDS if len(bits) < _ENOUGH_TO_HOLD_OUT else 0
    if folds:
        held = fitted = np.arange(len(bits))
    else:
        held, fitted = np.split(random.permutation(len(bits)), [min(len(bits) // 2, _MOST_HELD_OUT)])
    judge = Judge(circuit, bits[held], _take(y, held), wanted)
    if folds:
        nets = cross_validated(series, bits, judge, random)
    else:
        nets = (Tried(net, *judge.measure(net)) for net in chain.from_iterable(series(fitted)))
    if max_loss is None and not fit and method == "votes":
        max_loss = MAX_LOSS
    with about(circuit.path or "the model"):
        tried = _try(nets, None if fit else max_loss, fit)
        whole = [Tried(circuit, judge.parent, 0)] if wanted is None else []
        chosen, room = _choose([*tried, *whole], max_loss, fit)
        if fine_tune and method == "votes" and labels is not None and not folds:
            tuner = Tuner(bits[fitted], labels[fitted], wanted, judge, seed)
            tuned = _tuned(tuner, tried, chosen, max_loss, fit)
            tried += tuned
            chosen, room = _choose([chosen, *tuned], max_loss, fit)
        require(
            max_loss is None or chosen.loss <= max_loss,
            f"the best net that was found loses {chosen.loss:.2f} points, more than {max_loss}",
            "Allow more with --max-loss, or give more rows.",
        )
    curve = [each.trial for each in tried]
    found = Estimate(len(fitted), len(held), y is not None, judge.parent, chosen.trial, curve, folds)
    return Pruned(chosen.circuit, circuit, wanted, found, room=room)


def _fits_as_loops(circuit: Circuit, fit: Budget) -> bool:
    """Pruning unrolls a net, and so undoes the loops that make it small. One too large for that must fit as it is."""
    if not (fit.runs_as_loops and fit.runs_as_loops(circuit)):
        return False
    size = fit.size(circuit)
    cause = f"it needs {size:,} {fit.unit}, there is room for {fit.limit:,}, and it is too large to prune"
    remedy = "Choose a larger part, or train it with fewer weights or bits."
    with about(circuit.path or "the model"):
        require(size <= fit.limit or circuit.network.unrolls_cheaply, cause, remedy)
    return size <= fit.limit


def _without_data(circuit: Circuit, fit: Budget | None) -> Pruned:
    made = Circuit(equal_network(circuit))
    room = (fit.size(made), fit) if fit else None
    if room:
        cause = f"with its function kept it needs {room[0]:,} {room[1].unit}, and there is room for {room[1].limit:,}"
        with about(circuit.path or "the model"):
            require(room[0] <= room[1].limit, cause, "Add --data, so that pruning may trade accuracy for size.")
    return Pruned(made, circuit, check=check_equal(circuit, made), room=room)


def _read(circuit: Circuit, data: Data, encoded: bool, wanted: int | None) -> tuple[Array, Array | None, Array | None]:
    """Return the rows' bits and, if they have labels, their classes and those labels as given."""
    rows = read_rows(circuit.network, data, encoded)
    with about(rows.path or "the data"):
        cause = f"{len(rows):,} rows are too few to fit a net and estimate its loss"
        require(len(rows) >= FEWEST_ROWS, cause, f"Give {FEWEST_ROWS} or more, or leave out --data.")
        bits, scores = rows.samples.bits(), circuit.simulate(rows.samples)
        labels = circuit.network.readout.labels(scores) if rows.y is None else circuit.true_labels(rows.y, scores)
        if wanted is not None:
            count = int((labels == wanted).sum())
            cause = f"{count:,} of its {len(rows):,} rows are of class {circuit.class_name(wanted)}"
            remedy = f"Give at least {_FEWEST_OF_A_CLASS} that are, and as many that are not."
            require(min(count, len(rows) - count) >= _FEWEST_OF_A_CLASS, cause, remedy)
    return bits, None if rows.y is None else labels, rows.y


def _take(labels: Array | None, rows: Array) -> Array | None:
    return None if labels is None else labels[rows]


def _try(nets: Iterable[Tried], enough: float | None, fit: Budget | None) -> list[Tried]:
    """Until one is good enough, or too large. A budget's own measure is slow, so it is asked only near its limit."""
    tried: list[Tried] = []
    ask_at = 256.0
    with progress.task("Pruning"):
        for each in nets:
            cells = each.trial.size.estimated_cells
            tried.append(each)
            if enough is not None and each.loss <= enough:
                break
            if fit and cells >= ask_at:
                if (size := fit.size(each.circuit)) > fit.limit:
                    break
                ask_at = cells * max(1.1, fit.limit / max(size, 1))
    return tried


def _tuned(tuner: Tuner, tried: list[Tried], chosen: Tried, max_loss: float | None, fit: Budget | None) -> list[Tried]:
    """Return the fine-tuned nets that may take the chosen one's place: itself within a budget, or else smaller ones."""
    if not fit:
        return list(tuner.ever_smaller(tried, chosen.trial.size.estimated_cells, max_loss or 0))
    tuned = tuner.tuned(chosen.circuit)
    return [tuned] if tuned and fit.size(tuned.circuit) <= fit.limit else []


def _choose(tried: list[Tried], max_loss: float | None, fit: Budget | None) -> tuple[Tried, tuple[int, Budget] | None]:
    return _fitting(tried, fit) if fit else (_smallest(tried, max_loss), None)


def _smallest(tried: list[Tried], max_loss: float | None) -> Tried:
    """Or the best, if none is good enough."""
    return min(tried, key=lambda each: (max(each.loss, max_loss or 0), each.trial.size.estimated_cells))


def _fitting(tried: list[Tried], fit: Budget) -> tuple[Tried, tuple[int, Budget]]:
    size = cache(fit.size)
    tried = sorted(tried, key=lambda each: each.trial.size.estimated_cells)
    with progress.task("Measuring"):
        count = bisect_right(tried, fit.limit, key=lambda each: size(each.circuit))
        for each in sorted(tried[:count], key=lambda each: each.loss):
            if size(each.circuit) <= fit.limit:
                return each, (size(each.circuit), fit)
    cause = f"the smallest net needs {size(tried[0].circuit):,} {fit.unit}, and there is room for {fit.limit:,}"
    raise InputError(cause, "Choose a larger part.")
