"""A sample that can exist and that gets another answer, with how far each of its changes may go."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.explain.answers import Answers
from logic2hw.explain.features import Features
from logic2hw.explain.flips import Moves
from logic2hw.explain.levels import Value
from logic2hw.networks.samples import Samples

_MOST_RANGES = 8  # changes, past which each is given as one value
_MOST_COMBINATIONS = 2**14  # of levels that are run to confirm the ranges
_MOST_SAID = 12


class Change(NamedTuple):
    feature: int
    name: str
    before: Value
    after: Value
    text: str  # such as "worst radius from 19.8 to below 16.8"


class Counterfactual(NamedTuple):
    flips: Array  # the encoded bits that differ, in the order of the changes
    row: Array  # encoded
    label: int  # as `predict` gives it
    answer: str
    sample: list[Value]  # the whole row, as `predict` takes it
    changes: list[Change]

    @property
    def text(self) -> str:
        said = [change.text for change in self.changes[:_MOST_SAID]]
        if len(self.changes) > _MOST_SAID:
            said.append(f"{len(self.changes) - _MOST_SAID:,} more")
        listed = f"{', '.join(said[:-1])}, and {said[-1]}" if len(said) > 1 else said[0]
        return f"changing {listed} gives the answer {self.answer}"

    def as_json(self) -> dict[str, Any]:
        return {
            "answer": self.answer,
            "predicted": self.label,
            "changes": [change._asdict() for change in self.changes],
            "sample": self.sample,
            "flips": self.flips.tolist(),
            "x": self.row.tolist(),
        }


def counterfactual(
    circuit: Circuit, features: Features, answers: Answers, before: Array, moves: Moves
) -> Counterfactual:
    """Make the sample with these changes from the numbers `before`. Its answer is that of the model on its values."""
    after = before.copy()
    for feature, level in moves.items():
        after[feature] = features.levels[feature].nearest(level, before[feature])
    samples = Samples(circuit.network, after[None], encoded=not features.encoder)
    scores = circuit.simulate(samples)
    answer = answers.of(scores)[0]
    row = samples.bits()[0]
    ranges = _ranges(circuit, features, answers, row, moves) if len(moves) <= _MOST_RANGES else {}
    changes = []
    for feature in moves:
        levels = features.levels[feature]
        name = features.names[feature]
        target = levels.range_text(*ranges[feature]) if feature in ranges else levels.text(after[feature])
        text = f"{name} from {levels.text(before[feature])} to {target}"
        changes.append(Change(feature, name, levels.value(before[feature]), levels.value(after[feature]), text))
    differs = row != features.encode(before[None])[0]
    flips = np.concatenate([bits[differs[bits]] for bits in map(features.bits_of, moves)])
    label = int(circuit.network.readout.labels(scores)[0])
    return Counterfactual(flips, row, label, answers.text(answer), features.sample(after), changes)


def _ranges(
    circuit: Circuit, features: Features, answers: Answers, row: Array, moves: Moves
) -> dict[int, tuple[int, int]]:
    """Return the first and last level of each changed number, such that every combination gives the row's answer."""
    answer = answers.of(circuit.simulator.scores(row[None]))
    ranges = {feature: (level, level) for feature, level in moves.items() if features.levels[feature].are_ranges}
    for feature in ranges:
        choices = {other: range(first, last + 1) for other, (first, last) in ranges.items() if other != feature}
        choices[feature] = range(features.counts[feature])
        if math.prod(map(len, choices.values())) > _MOST_COMBINATIONS:
            continue
        combinations = np.array(list(product(*choices.values())))
        rows = row
        for changed, levels in zip(choices, combinations.T, strict=True):
            rows = features.moved(rows, np.full(len(levels), changed), levels)
        holds = (answers.of(circuit.simulator.scores(rows)) == answer).all(axis=1)
        failing = np.unique(combinations[~holds, -1])
        first = failing[failing < moves[feature]].max(initial=-1) + 1
        last = failing[failing > moves[feature]].min(initial=features.counts[feature]) - 1
        ranges[feature] = (int(first), int(last))
    return ranges
