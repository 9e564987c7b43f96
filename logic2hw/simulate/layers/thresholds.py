"""Tables for counting the thresholds that a sum reaches.

A few are compared one by one. Many usually lie close to a line, as a quantizer's do, so the line gives a guess, and a
binary search covers the most by which that can be wrong. That is worked out here, with the kernel's own arithmetic.
"""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.simulate.layers.memory import Memory, by_vector
from logic2hw.simulate.loops.program import FEW_LEVELS, Mode, Step, Storage

_PROBE_COST = 15  # in comparisons


class Levels(NamedTuple):
    """Rows of rising thresholds, in the type of the sums."""

    thresholds: Array  # (rows, steps)
    rows: Array  # that of each channel
    least: Array  # (rows, 1): the least sum that meets each row
    greatest: Array


class _Line(NamedTuple):
    slopes: Array  # float32, (rows, 1)
    intercepts: Array
    least: Array  # guess
    greatest: Array

    def guess(self, sums: Array) -> Array:
        with np.errstate(over="ignore"):
            along = sums.astype(np.float32) * self.slopes + self.intercepts
        guesses: Array = np.rint(along.clip(self.least, self.greatest))
        return guesses


def with_levels(memory: Memory, step: Step, levels: Levels) -> Step:
    """Make a step add to its results the number of thresholds that its sums reach."""
    thresholds = levels.thresholds
    steps = thresholds.shape[1]
    if steps > FEW_LEVELS:
        repeats = _repeats(thresholds)
        distinct = levels._replace(thresholds=thresholds[:, ::repeats])
        line, under, probes = _best_line(distinct)
        if probes * _PROBE_COST < steps:
            return _searching(memory, step._replace(repeats=repeats, steps=steps), distinct, line, under, probes)
    mode = Mode.BIT if step.storage == Storage.BITS else Mode.FEW if steps <= FEW_LEVELS else Mode.COUNT
    if mode == Mode.FEW:
        thresholds = np.pad(thresholds, [(0, 0), (0, FEW_LEVELS - steps)], constant_values=_extremes(thresholds)[1])
    table = memory.constant(by_vector(thresholds[levels.rows].T, thresholds.dtype))
    return step._replace(mode=mode, levels=steps, table=table)


def _extremes(thresholds: Array) -> tuple[float, float]:
    """Return a threshold of this type that is always reached, and one that never is."""
    dtype = thresholds.dtype
    return (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _repeats(thresholds: Array) -> int:
    """Return how often every threshold is repeated, as when a coarse quantizer comes before a finer one."""
    steps = np.arange(thresholds.shape[1])
    return next(count for count in (8, 4, 2, 1) if (thresholds == thresholds[:, steps // count * count]).all())


def _searching(memory: Memory, step: Step, levels: Levels, line: _Line, under: int, probes: int) -> Step:
    """Entry `i` of a row is the threshold of the level `i - under`. Before the first, all are reached."""
    always, never = _extremes(levels.thresholds)
    rows, steps = levels.thresholds.shape
    table = np.full((rows, under + 1 + steps + 2**probes), never, levels.thresholds.dtype)
    table[:, : under + 1] = always
    table[:, under + 1 :][:, :steps] = levels.thresholds
    fields = [field[levels.rows, 0].view(np.int32) for field in line]
    return step._replace(
        mode=Mode.SEARCH,
        levels=probes,
        table=memory.constant(table),
        guesses=memory.constant(by_vector([*fields, levels.rows * table.shape[1]], np.int32)),
        under=under,
    )


def _best_line(levels: Levels) -> tuple[_Line, int, int]:
    """Return a line, how far the true level can lie under its guess, and the probes that cover all its errors."""
    thresholds = levels.thresholds
    is_float = thresholds.dtype.kind == "f"
    before = np.nextafter(thresholds, -np.inf) if is_float else thresholds.astype(np.int64) - 1
    level = np.arange(1, thresholds.shape[1] + 1)
    decides = (thresholds > levels.least) & (thresholds <= levels.greatest)
    least = (thresholds <= levels.least).sum(axis=1, keepdims=True)
    greatest = (thresholds <= levels.greatest).sum(axis=1, keepdims=True)

    candidates = []
    for slopes, intercepts in _fits(thresholds.astype(np.float64), before.astype(np.float64), level, decides):
        usable = (np.abs(slopes) < 2**100) & (np.abs(intercepts) < 2**100) & (slopes >= 0)
        fields = (np.where(usable, slopes, 0), np.where(usable, intercepts, 0), least, greatest)
        line = _Line(*(field.astype(np.float32) for field in fields))
        # A guess never falls as the sum rises, so it is furthest out on either side of a threshold.
        over = int((level - line.guess(thresholds)).max(where=decides, initial=0))
        under = int((line.guess(before) - (level - 1)).max(where=decides, initial=0))
        candidates.append((line, under, (over + under).bit_length()))
    return min(candidates, key=lambda candidate: candidate[2])


def _fits(thresholds: Array, before: Array, level: Array, decides: Array) -> list[tuple[Array, Array]]:
    """Return slopes and intercepts by least squares, and those of a shift that rounds ties to even."""

    def mean(values: Array) -> Array:
        means: Array = np.where(decides, values, 0).sum(axis=1, keepdims=True) / decides.sum(axis=1, keepdims=True)
        return means

    with np.errstate(all="ignore"):  # a row with too few thresholds gets NaN, and then a flat line
        centred = thresholds - mean(thresholds)
        slopes = mean(centred * (level - mean(level))) / mean(centred * centred)
        needed = (level - 0.5 - slopes * thresholds).max(axis=1, keepdims=True, where=decides, initial=-np.inf)
        allowed = (level - 0.5 - slopes * before).min(axis=1, keepdims=True, where=decides, initial=np.inf)
        margins = (allowed - needed) % 1 / 2
        powers = 2 ** np.rint(np.log2(slopes))
        grain = np.minimum(powers, 1) / 2
        centres = mean(level - 0.5 - powers * (thresholds + before) / 2)
        return [(slopes, needed + margins), (powers, np.rint(centres / grain) * grain)]
