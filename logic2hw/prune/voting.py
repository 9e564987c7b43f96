"""Choosing votes: any signal of the parent may vote for any class, with a small weight, if it is worth its cells.

The fit lowers cross-entropy plus a fee a cell. As the fee falls, the net grows from nothing towards its parent.
"""

from collections.abc import Iterator

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.netlist import Netlist
from logic2hw.passes.resynthesis import with_outputs
from logic2hw.prune import kernels, moments
from logic2hw.prune.size import node_sizes, vote_sizes
from logic2hw.simulate.signals import node_values, unpack_rows

_WEIGHTS = np.append(0, np.outer([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64], [1, -1]))
_UNIT = 0.125  # the logits that a weight of 1 is worth at first
_STALLED = 1.04  # growth in a round below which the weights are too coarse
_SHORTLIST = 160  # new signals that a class considers at a time
_REVIEWED = 320  # and the most of its votes
_ROUGH, _FINE = 4, 7  # bits that a residual is rounded to: for the shortlist, and for the fit
_SHARE_ROWS = 16384  # that tell the shortlist how often a signal is 1
_FALL = 0.8  # of the fee, from one net to the next
_FIRST_FEE, _LAST_FEE = 0.01, 5e-8  # in nats a row
_MOST_VOTES = 1200  # of a class
_CLASSES_AT_ONCE = 16  # whose arrays stay in the cache
_FARTHEST = 60  # logit, so that float32 holds its power


class Election:
    """`targets` is `(classes, rows)`, for a multiple of 64 rows. With `yes_no`, the first of two has no votes."""

    def __init__(self, pool: Netlist, bits: Array, targets: Array, yes_no: bool, random: np.random.Generator) -> None:
        self._pool, self._targets, self._random = pool, targets, random
        self._values = node_values(pool, bits)[: -pool.outputs]
        self._sizes = node_sizes(pool)[: -pool.outputs]
        self._classes = range(yes_no, len(targets))
        self._choices = np.zeros((len(targets), len(self._values)), np.int64)  # in `_WEIGHTS`
        self._voted = np.zeros(len(self._values), np.int64)  # the classes that each node votes for
        self._unit = _UNIT
        self._offsets = np.log(targets.mean(axis=1) + 1e-6)
        self._logits = np.repeat(self._offsets[:, None], len(bits), axis=1).astype(np.float32)
        self._powers = np.exp(self._logits)

    def nets(self) -> Iterator[Netlist]:
        """Ever larger nets. The one output of a yes-or-no net is at least 0 for yes."""
        fee = _FIRST_FEE
        while fee > _LAST_FEE and np.count_nonzero(self._choices, axis=1).max() < _MOST_VOTES:
            before = self._choices.copy()
            self._round(fee * self._logits.shape[1])
            changes = np.count_nonzero(before != self._choices)
            fee *= _FALL if changes else _FALL**2
            if changes or fee <= _LAST_FEE:
                yield self._netlist()
            if np.count_nonzero(self._choices) < _STALLED * np.count_nonzero(before) and self._refine():
                fee /= _FALL**5  # or the votes that were too weak for the old unit would all come at once

    def _refine(self) -> bool:
        """Halve the unit and double the weights, if most are as small as they can be."""
        sizes = np.abs(_WEIGHTS[self._choices[self._choices != 0]])
        if coarse := bool(len(sizes) and np.median(sizes) == 1 and 2 * sizes.max() in _WEIGHTS):
            self._choices = np.equal.outer(2 * _WEIGHTS, _WEIGHTS).argmax(axis=1)[self._choices]
            self._unit /= 2
        return coarse

    def _round(self, fee: float) -> None:
        """Improve each class in turn. No step for one class goes through all the others."""
        self._logits -= self._logits.max(axis=0)
        np.exp(self._logits, out=self._powers)
        blocks = self._blocks(self._classes.start)
        # Powers are only ever added up, as taking a large one from their total would leave no digits of the rest.
        earlier = self._powers[: self._classes.start].sum(axis=0)
        later = _sums_after(np.array([self._powers[block].sum(axis=0) for block in blocks]))
        for block, after_block in zip(blocks, later, strict=True):
            promises = self._promises(block, earlier + self._powers[block].sum(axis=0) + after_block)
            rest = after_block + _sums_after(self._powers[block])
            for label, promise, after in zip(range(block.start, block.stop), promises, rest, strict=True):
                prices = self._prices(label)
                nodes = self._shortlist(label, promise / (prices + vote_sizes(_WEIGHTS[1])))
                self._improve(label, nodes, prices[nodes], earlier + self._powers[label] + after, fee)
                earlier += self._powers[label]
        for _ in range(2):
            all_powers = self._powers.sum(axis=0)
            for block in self._blocks(0):
                slopes, curvatures = self._derivatives(block, all_powers)
                self._shift(block, np.clip(slopes.sum(axis=1) / curvatures.sum(axis=1) / 2, -1, 1))

    def _blocks(self, first: int) -> list[slice]:
        end = self._classes.stop
        return [slice(start, min(start + _CLASSES_AT_ONCE, end)) for start in range(first, end, _CLASSES_AT_ONCE)]

    def _shift(self, classes: slice, amounts: Array) -> None:
        self._offsets[classes] += amounts
        self._logits[classes] += amounts[:, None].astype(np.float32)
        np.exp(self._logits[classes].clip(-_FARTHEST, _FARTHEST), out=self._powers[classes])

    def _derivatives(self, classes: slice | int, all_powers: Array) -> tuple[Array, Array]:
        """Of the likelihood in each logit. A confident mistake is given some curvature, to keep the steps short."""
        chances = self._powers[classes] / all_powers
        slopes = self._targets[classes] - chances
        return slopes, np.maximum(chances * (1 - chances), np.abs(slopes) / 4) + np.float32(1e-6)

    def _prices(self, label: int) -> Array:
        """The cells that each node's vote for this class adds, or that dropping it would save."""
        starts = self._pool.starts[: -self._pool.outputs]
        readers, price = kernels.prices(starts, self._pool.pins, self._sizes, self._voted)
        return np.where(readers == (self._choices[label] != 0), price, 0)

    def _promises(self, classes: slice, all_powers: Array) -> Array:
        """About what each node's vote would gain, for each of these classes."""
        slopes, curvatures = self._derivatives(classes, all_powers)
        slopes -= curvatures * (slopes.sum(axis=1) / curvatures.sum(axis=1))[:, None]
        pull, some = moments.totals(self._values, slopes, _ROUGH, self._random), curvatures[:, :_SHARE_ROWS]
        share = np.clip(moments.totals(self._values, some, 2, self._random) / some.sum(axis=1)[:, None], 0.01, 0.99)
        return np.asarray(pull**2 / (share * (1 - share)))

    def _shortlist(self, label: int, promise: Array) -> Array:
        """The class's votes, and the signals that promise most for their price."""
        votes = self._random.permutation(np.flatnonzero(self._choices[label]))
        promise[votes[:_REVIEWED]], promise[votes[_REVIEWED:]] = np.inf, -np.inf
        count = min(len(promise), _SHORTLIST + len(votes[:_REVIEWED]))
        return np.argpartition(promise, -count)[-count:]

    def _improve(self, label: int, nodes: Array, prices: Array, all_powers: Array, fee: float) -> None:
        """One step of Newton's method on the integers, with the class's offset free."""
        slopes, curvatures = self._derivatives(label, all_powers)
        signals = self._values[nodes]
        pull, weight = moments.totals(signals, np.array([slopes, curvatures]), _FINE, self._random)
        means = (weight / curvatures.sum()).clip(0, 1)
        gram = moments.gram(signals, curvatures, means, self._random)
        np.fill_diagonal(gram, np.maximum(gram.diagonal(), weight * (1 - means)) + 1e-3)
        fees = fee * (prices[:, None] + vote_sizes(_WEIGHTS)) * (_WEIGHTS != 0)
        before, after = self._choices[label, nodes], self._choices[label, nodes]
        additions = 3 + int(np.count_nonzero(before)) // 4
        kernels.descend(gram, pull - means * slopes.sum(), after, self._unit * _WEIGHTS, fees, additions)
        self._choices[label, nodes] = after
        self._voted[nodes] += np.sign(after) - np.sign(before)
        moved = before != after
        change = self._unit * (_WEIGHTS[after] - _WEIGHTS[before])
        self._logits[label] += change[moved].astype(np.float32) @ unpack_rows(signals[moved], len(slopes))
        self._shift(slice(label, label + 1), np.array([-change @ means]))

    def _netlist(self) -> Netlist:
        weights = _WEIGHTS[self._choices[self._classes]]
        classes, nodes = np.nonzero(weights)
        if self._classes.start:
            offsets = np.floor(np.diff(self._offsets) / self._unit)
        else:  # the least that each class can score is 0 or more, which keeps the scores unsigned
            offsets = np.rint(self._offsets / self._unit)
            offsets -= (offsets + np.minimum(weights, 0).sum(axis=1)).min()
        return with_outputs(self._pool, np.count_nonzero(weights, axis=1), 2 * nodes, weights[classes, nodes], offsets)


def _sums_after(rows: Array) -> Array:
    """Return, for each row, the sum of those that follow it."""
    sums = np.zeros_like(rows)
    for index in reversed(range(len(rows) - 1)):
        np.add(sums[index + 1], rows[index + 1], out=sums[index])
    return sums
