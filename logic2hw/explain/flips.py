"""Our own map: few changes of features that alter the answer, found by trying every change on the simulator."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array, starts_of
from logic2hw.explain.answers import Answers
from logic2hw.explain.fanin import normalised
from logic2hw.explain.features import UNLISTED, Features
from logic2hw.passes.resynthesis import unfired
from logic2hw.simulate import Simulator

Moves: TypeAlias = dict[int, int]  # the new level of each feature that changes, in the order in which they were taken

_RIVALS = 3  # classes that are each tried as the new one
_MOST_MOVES = 256
_MOST_TRIED = 2**14  # changes in one step. Past that, each feature is tried at fewer of its levels.
_MOST_PAIR_WORK = 2**30  # steps, of which a row takes one for each bit and for each `_PINS_A_STEP` pins
_PINS_A_STEP = 32
_LEAST_ROW_WORK = 512
_FAR = 0.5  # the share of its levels that a change of category counts as


class Found(NamedTuple):
    values: Array  # the map for each bit, which the changes head
    strengths: Array  # how far each feature alone can lower the lead
    leanings: Array  # above 0 where it does so by falling, and below 0 where by rising
    moves: Moves  # none if the answer never changed


class _Start(NamedTuple):
    """The row that a search sets out from."""

    row: Array
    levels: Array
    answer: Array


class Flipper:
    def __init__(self, circuit: Circuit, features: Features, answers: Answers) -> None:
        self._circuit = circuit
        self._features = features
        self._answers = answers
        self._fires = circuit.scores_are_bits
        counts = features.counts
        tried = counts if counts.sum() <= _MOST_TRIED else counts.clip(max=max(2, _MOST_TRIED // len(counts)))
        self.tries_every_value = bool((tried == counts).all()) and all(each.is_complete for each in features.levels)
        self._owners = np.repeat(np.arange(len(counts)), tried)
        steps = np.arange(len(self._owners)) - starts_of(tried)[self._owners]
        self._targets = steps * (counts - 1)[self._owners] // np.maximum(tried - 1, 1)[self._owners]

    @cached_property
    def _simulator(self) -> Simulator:
        """Fired bits do not say how near they are to changing. Their totals do."""
        return Simulator(unfired(self._circuit.simplified)) if self._fires else self._circuit.simulator

    def search(self, row: Array, hint: Array) -> Found:
        """Find the map, and the fewest changes that give another answer. `hint` is a map of bits that breaks ties."""
        features = self._features
        scores = self._simulator.scores(row[None])
        start = self._start(row)
        tried = self._possible(start)
        tried = tried[np.argsort(-features.totals(np.abs(hint))[self._owners[tried]], kind="stable")]
        owners = self._owners[tried]
        targets = self._targets[tried]
        leads = self._leads(scores, start.answer)
        best: Moves = {}
        for lead in leads:
            best = self._descend(start, owners, targets, lead, len(best) - 1 if best else _MOST_MOVES) or best
        strengths = np.zeros(len(features))
        drops = leads[0](scores) - leads[0](self._scores(row, owners, targets))
        np.maximum.at(strengths, owners, drops)
        is_worst = (drops > 0) & (drops == strengths[owners])
        leanings = np.bincount(owners[is_worst], np.sign(start.levels[owners] - targets)[is_worst], len(features))
        ranking = normalised(strengths) / 2
        ranking[list(best)] = np.linspace(1, 0.9, len(best))
        return Found(np.where(row, 1, -1) * ranking[features.owners], strengths, leanings, best)

    def tidied(self, row: Array, moves: Moves) -> Moves:
        """Return changes that alter the answer as these do, with none to spare, and each as small as it can be."""
        return self._tidied(self._start(row), moves)

    def nearest_pair(self, row: Array) -> Moves | None:
        """Run every change of two features. Return the smallest that alters the answer, if any, or None if too many."""
        start = self._start(row)
        possible = self._possible(start)
        row_work = len(row) + len(self._circuit.simplified.pins) // _PINS_A_STEP
        if not self.tries_every_value or len(possible) ** 2 // 2 * max(row_work, _LEAST_ROW_WORK) > _MOST_PAIR_WORK:
            return None
        owners = self._owners[possible]
        targets = self._targets[possible]
        firsts, seconds = np.nonzero(owners[:, None] < owners)

        def rows(span: slice) -> Array:
            halfway = self._features.moved(row, owners[firsts[span]], targets[firsts[span]])
            return self._features.moved(halfway, owners[seconds[span]], targets[seconds[span]])

        switched = np.flatnonzero(self._simulator.map(len(firsts), rows, lambda scores: self._switched(scores, start)))
        if not len(switched):
            return {}
        distances = self._distances(start, owners, targets)
        best = switched[(distances[firsts[switched]] + distances[seconds[switched]]).argmin()]
        return {int(owners[change]): int(targets[change]) for change in (firsts[best], seconds[best])}

    def _start(self, row: Array) -> _Start:
        return _Start(row, self._features.levels_of(row), self._answers_of(self._simulator.scores(row[None]))[0])

    def _possible(self, start: _Start) -> Array:
        """Return which of the changes that are tried would move a feature from its level."""
        can_change = self._features.counts[self._owners] > 1
        return np.flatnonzero(can_change & (self._targets != start.levels[self._owners]))

    def applied(self, row: Array, moves: Moves) -> Array:
        row = row.copy()
        for feature, level in moves.items():
            bits = self._features.bits_of(feature)
            row[bits] = self._features.codes[level, bits]
        return row

    def _descend(
        self, start: _Start, owners: Array, targets: Array, lead: Callable[[Array], Array], most: int
    ) -> Moves:
        """Take the change that lowers the lead most, until one alters the answer. Return none if none does."""
        row = start.row
        moves: Moves = {}
        while len(moves) < most and len(owners):
            scores = self._scores(row, owners, targets)
            switched = self._switched(scores, start)
            distances = self._distances(start, owners, targets)
            best = np.lexsort((distances, lead(scores), np.where(switched, distances, np.inf)))[0]
            moves[int(owners[best])] = int(targets[best])
            if switched[best]:
                return self._tidied(start, moves)
            row = self._features.moved(row, owners[[best]], targets[[best]])[0]
            is_free = owners != owners[best]
            owners, targets = owners[is_free], targets[is_free]
        return {}

    def _tidied(self, start: _Start, moves: Moves) -> Moves:
        moves = dict(moves)
        while self._drop_one(start, moves) or self._shorten_one(start, moves):
            pass
        return moves

    def _drop_one(self, start: _Start, moves: Moves) -> bool:
        """Take out a change that the other answer does not need, if there is one."""
        changed = np.array(list(moves))
        undone = np.where(self._features.owners == changed[:, None], start.row, self.applied(start.row, moves))
        is_spare = self._switched(self._simulator.scores(undone), start)
        if is_spare.any():
            del moves[int(changed[is_spare.argmax()])]
        return bool(is_spare.any())

    def _shorten_one(self, start: _Start, moves: Moves) -> bool:
        """Bring a change nearer to the row's own value, if the answer then still differs."""
        for feature, level in moves.items():
            if (count := self._features.counts[feature]) <= 2:
                continue
            owners = np.full(count, feature)
            distances = self._distances(start, owners, np.arange(count))
            switched = self._switched(self._scores(self.applied(start.row, moves), owners, np.arange(count)), start)
            nearest = int(np.where(switched, distances, np.inf).argmin())
            if distances[nearest] < distances[level]:
                moves[feature] = nearest
                return True
        return False

    def _distances(self, start: _Start, owners: Array, targets: Array) -> Array:
        """Return how far each change goes, as a share of its feature's levels."""
        own = start.levels[owners]
        has_no_order = self._features.is_category[owners] | (own == UNLISTED)
        return np.where(has_no_order, _FAR, np.abs(targets - own) / self._features.counts[owners])

    def _scores(self, row: Array, owners: Array, targets: Array) -> Array:
        """Return the scores with each of these changes made alone."""
        return self._simulator.map(len(owners), lambda span: self._features.moved(row, owners[span], targets[span]))

    def _answers_of(self, scores: Array) -> Array:
        return self._answers.of((scores >= 0).astype(np.int64) if self._fires else scores)

    def _switched(self, scores: Array, start: _Start) -> Array:
        return np.asarray((self._answers_of(scores) != start.answer).any(axis=1))

    def _outputs(self, scores: Array) -> Array:
        return scores + 0.5 if self._fires else self._circuit.real_outputs(scores)

    def _leads(self, scores: Array, answer: Array) -> list[Callable[[Array], Array]]:
        """Return measures of how firmly the answer holds, against each of its nearest rivals in turn."""
        outputs = self._outputs(scores)[0]
        if self._answers.kind == "number":
            return [lambda others: -np.abs(self._outputs(others) - outputs)[:, 0]]
        if self._answers.kind == "bits" or len(outputs) == 1:
            weights = np.zeros((min(_RIVALS, len(outputs)), len(outputs)))
            nearest = np.argsort(np.abs(outputs), kind="stable")[:_RIVALS]
            weights[np.arange(len(nearest)), nearest] = 2 * answer[nearest] - 1
        else:
            order = np.argsort(-outputs, kind="stable")
            rivals = order[order != answer[0]][:_RIVALS]
            weights = np.zeros((len(rivals), len(outputs)))
            weights[:, answer[0]] = 1
            weights[np.arange(len(rivals)), rivals] = -1
        return list(map(self._weighed, weights))

    def _weighed(self, weights: Array) -> Callable[[Array], Array]:
        return lambda scores: self._outputs(scores) @ weights
