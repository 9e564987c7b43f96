"""Choosing the layers of a LUT net: for the data, or to fill a budget."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import starts_of
from logic2hw.common.validation import require
from logic2hw.train.budget import Budget
from logic2hw.train.examples import Problem
from logic2hw.train.lut_design import Design
from logic2hw.train.lut_net import LutNet, Tally

Measure = Callable[[LutNet], int]  # a net's size, in a budget's unit

_HIDDEN_A_VOTE = 2.4
_MANY_ROWS = 5000  # from which a hidden layer pays
_USUAL_VOTES = 40  # of an output
_MOST_USUAL_VOTES = 4000  # of all outputs
_FEWEST_USUAL_VOTES = 10
_SURPLUS = 1.15  # of a random net over its budget, as training leaves some LUTs unread
_MEASURED_VOTES = 400  # of the net from which the size of a larger one is first guessed
_MOST_FITTED_VOTES = 4000  # in all, past which a larger net costs time and gains next to nothing
_GUESSES = 3


def usual_widths(problem: Problem, inputs: int, outputs: int, pins: int) -> tuple[int, ...]:
    """A table may need every input in each vote, and so depth. Samples gain more from width."""
    if pins == 2:
        width = math.ceil(min(2500, max(240, 2 * inputs, 100 * outputs)) / outputs) * outputs
        return (width,) * (4 if problem.exact else 2)
    votes = max(_FEWEST_USUAL_VOTES, min(_USUAL_VOTES, _MOST_USUAL_VOTES // outputs))
    return _widths(votes, outputs, has_hidden_layer(problem))


def has_hidden_layer(problem: Problem) -> bool:
    return problem.exact or len(problem.train) >= _MANY_ROWS


def _widths(votes: int, outputs: int, is_deep: bool) -> tuple[int, ...]:
    last = votes * outputs
    return (round(_HIDDEN_A_VOTE * last), last) if is_deep else (last,)


def fitted(design: Design, is_deep: bool, budget: Budget, measure: Measure) -> Design:
    """Return the design with dense layers that a little more than fill the budget. `trim` takes the rest off."""

    def with_votes(votes: int, is_deep: bool) -> tuple[Design, int]:
        sized = replace(design, widths=_widths(votes, design.outputs, is_deep))
        return sized, measure(sized.random_net(np.random.default_rng(0)))

    smallest, least = with_votes(1, False)
    cause = f"one vote for each of {design.outputs} outputs needs {least:,} {budget.unit}"
    require(least <= budget.limit, f"{cause}, and there is room for {budget.limit:,}", "Give a larger --fit.")
    wanted = least + _SURPLUS * (budget.limit - least)
    votes = math.ceil(min(_MEASURED_VOTES, budget.limit / 2) / design.outputs)
    for _ in range(_GUESSES):
        sized, size = with_votes(votes, is_deep)
        guess = round(votes * (wanted - least) / max(1, size - least))
        guess = min(guess, math.ceil(_MOST_FITTED_VOTES / design.outputs))
        if guess <= 1:
            return smallest
        if guess == votes:
            break
        votes = guess
    return sized


def trim(net: LutNet, limit: int, measure: Measure) -> bool:
    """Drop votes, from the outputs that have most, until the net fits or each has one. Return whether it fits."""
    while (size := measure(net)) > limit:
        starts, voters, weights, offsets = net.tally
        before = np.diff(starts)
        if before.max() == 1:
            return False
        counts = before.copy()
        for _ in range(min(math.ceil(len(voters) * (1 - limit / size)), len(voters) - net.outputs)):
            counts[counts.argmax()] -= 1
        kept = np.concatenate([start + np.arange(count) for start, count in zip(starts, counts, strict=False)])
        if net.fires:
            offsets = offsets + before // 2 - counts // 2
        net.tally = Tally.of(starts_of(counts), voters[kept], weights[kept], offsets)
    return True
