"""Finding the rule behind a table of thresholds, so that the table need not be stored. Each rule is checked exactly."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array

_LONGEST_PERIOD = 8  # thresholds
_SLOPE_BITS = 30
_MOST_FRACTION_BITS = 40
_UNBOUNDED = 2**62


@dataclass(frozen=True)
class Staircases:
    """Rows of thresholds, each for values from its `low` to its `high`. All are int64, and the bounds are columns."""

    rows: Array
    low: Array
    high: Array

    @property
    def deciding(self) -> Array:
        """Which thresholds have values on both sides."""
        return np.asarray((self.rows > self.low) & (self.rows <= self.high))

    def act_like(self, rows: Array) -> bool:
        return np.array_equal(self.rows.clip(self.low, self.high + 1), rows.clip(self.low, self.high + 1))


class Lines(NamedTuple):
    """Where a row `fits`, a value reaches `(value * slope + intercept) >> shift` thresholds, if it has that many."""

    slopes: Array
    intercepts: Array
    shift: int
    fits: Array


def common_row(stairs: Staircases) -> tuple[Array, Array] | None:
    """Return one row, and how far each channel's is moved from it, if they differ in no other way."""
    deciding = stairs.deciding
    gaps = np.where(deciding[:, 1:] & deciding[:, :-1], np.diff(stairs.rows), 0).max(axis=0)
    row = np.append(0, np.cumsum(gaps))
    # A channel that no threshold decides is placed by the last one that it reaches.
    reached = (stairs.rows <= stairs.low).sum(axis=1)
    anchors = np.where(deciding.any(axis=1), reached, np.maximum(reached - 1, 0))
    moves = stairs.rows[np.arange(len(anchors)), anchors] - row[anchors]
    reach = max(np.abs(stairs.low - moves[:, None]).max(), np.abs(stairs.high - moves[:, None]).max(), row[-1])
    return (row, moves) if reach < 2**31 and stairs.act_like(row + moves[:, None]) else None


def period_of(row: Array) -> int | None:
    """Return after how many thresholds their pattern repeats, if it does so at a distance that is a power of two.

    So it does for a quantizer whose scale is a power of two. Rounding ties to even doubles the period.
    """
    for period in range(1, min(_LONGEST_PERIOD + 1, len(row))):
        distances = row[period:] - row[:-period]
        if (distances == distances[0]).all() and int(distances[0]).bit_count() == 1:
            return period
    return None


def lines_of(stairs: Staircases) -> Lines:
    """Fit a line to each row, as a quantizer of any scale has one.

    The room that a slope leaves for the intercept is concave in the slope, so the best slope is found by halves.
    """
    rows = stairs.rows
    spans = rows.clip(stairs.low, stairs.high)
    steepest = (stairs.deciding.sum(axis=1) / (1 + spans[:, -1] - spans[:, 0])).max()
    shift = min(_MOST_FRACTION_BITS, _SLOPE_BITS - 2 - int(np.frexp(steepest)[1]))
    levels = np.arange(1, 1 + rows.shape[1]) << shift
    reaching = np.maximum(rows, stairs.low)
    short = np.minimum(rows - 1, stairs.high)

    def intercept_range(slopes: Array) -> tuple[Array, Array]:
        least = (levels - reaching * slopes[:, None]).max(axis=1, where=rows <= stairs.high, initial=-_UNBOUNDED)
        most = (levels - 1 - short * slopes[:, None]).min(axis=1, where=rows > stairs.low, initial=_UNBOUNDED - 1)
        return least, most

    def room(slopes: Array) -> Array:
        least, most = intercept_range(slopes)
        return most - least

    slopes = np.zeros(len(rows), np.int64)
    for place in reversed(range(_SLOPE_BITS)):
        steeper = slopes + (1 << place)
        slopes = np.where(room(steeper) > room(steeper - 1), steeper, slopes)
    least, most = intercept_range(slopes)
    return Lines(slopes, np.where(least > -_UNBOUNDED, least, most), shift, least <= most)
