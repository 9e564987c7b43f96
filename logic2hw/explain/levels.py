"""The values that one feature can take, as the levels that the encoder tells apart, and how to say them."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from logic2hw.common.arrays import Array

Value: TypeAlias = float | str | None  # as a user gives it: a number, a category, or nothing where it is missing

MOST_LEVELS = 1025
_DECIMALS = range(-18, 46)


def number_text(number: float) -> str:
    """Return the shortest text that is this very number."""
    return repr(float(number)).removesuffix(".0")


def short_decimals(values: Array) -> Array:
    """Return float64 values, in which a float32 such as 0.1 is again the decimal that it stood for."""
    return (values.astype(str) if values.dtype in (np.float32, np.float16) else values).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Levels:
    """Level i holds the numbers from `lows[i]` to `highs[i]`, and `values[i]` is one of them."""

    values: Array
    lows: Array
    highs: Array
    has_low: bool = True  # whether a level holds its low end
    has_high: bool = True
    categories: tuple[str, ...] = ()
    seen: Array = field(default_factory=lambda: np.zeros(0))  # the sorted values of the data
    skips_fractions: bool = False  # whether levels that hold no whole number are left out
    is_complete: bool = True  # or else there were too many to keep

    @classmethod
    def listed(cls, values: Array, categories: tuple[str, ...] = ()) -> "Levels":
        """Make the levels of a feature that takes only these values."""
        values = short_decimals(values)
        return cls(values, values, values, categories=categories).thinned()

    @classmethod
    def cut(cls, cuts: Array, strict: bool, column: Array, whole: bool) -> "Levels":
        """Make the levels between rising `cuts`. Each is stood for by a value of the data's `column`, if it has one."""
        seen = np.unique(column[~np.isnan(column)]) if column.dtype.kind == "f" else np.unique(column)
        seen = short_decimals(seen)
        if whole and len(cuts) and np.isin(seen, (0, 1)).all() and 0 < cuts[0] <= cuts[-1] < 1:
            return replace(cls.listed(np.arange(2)), skips_fractions=len(cuts) > 1)
        ends = short_decimals(cuts)
        if whole:
            firsts = np.unique(np.floor(ends) + 1 if strict else np.ceil(ends))
            lows = np.append(-np.inf, firsts)
            highs = np.append(firsts - 1, np.inf)
            values = np.append(firsts[0] - 1 if len(firsts) else 0, firsts)
            levels = cls(values, lows, highs, seen=seen, skips_fractions=len(firsts) < len(cuts))
        else:
            lows = np.append(-np.inf, ends)
            highs = np.append(ends, np.inf)
            levels = cls(_round_numbers(ends, strict), lows, highs, not strict, strict, seen=seen)
        return levels._with_seen_values().thinned()

    def __len__(self) -> int:
        return len(self.values)

    def _with_seen_values(self) -> "Levels":
        starts = np.searchsorted(self.seen, self.lows, "right")
        stops = np.searchsorted(self.seen, self.highs, "left")
        values = self.values.copy()
        values[starts < stops] = self.seen[(starts + stops)[starts < stops] // 2]
        return replace(self, values=values)

    def thinned(self) -> "Levels":
        if len(self) <= MOST_LEVELS:
            return self
        kept = np.linspace(0, len(self) - 1, MOST_LEVELS).astype(int)
        return replace(self, values=self.values[kept], lows=self.lows[kept], highs=self.highs[kept], is_complete=False)

    def nearest(self, level: int, number: float) -> float:
        """Return the value of a level that is nearest to `number`, among those of the data if it has any there."""
        low = self.lows[level]
        high = self.highs[level]
        if np.isnan(number) or low == high:
            return float(self.values[level])
        if self.has_low and self.has_high:
            return float(np.clip(np.rint(number), low, high))
        inside = np.append(self.seen[(low < self.seen) & (self.seen < high)], self.values[level])
        return float(inside[np.abs(inside - number).argmin()])

    def value(self, number: float) -> Value:
        """Return a row's number as its user would write it."""
        if np.isnan(number):
            return None
        if self.categories:
            return self.categories[int(number)]
        return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)

    def text(self, number: float) -> str:
        if np.isnan(number):
            return "missing"
        return self.categories[int(number)] if self.categories else number_text(number)

    def range_text(self, first: int, last: int) -> str:
        """Say which values the levels from `first` to `last` hold, as in "below 16.8"."""
        low = self.lows[first]
        high = self.highs[last]
        if low == high:
            return self.text(low)
        if np.isinf(low) and np.isinf(high):
            return "any value"
        if np.isinf(low):
            return f"{'at most' if self.has_high else 'below'} {number_text(high)}"
        if np.isinf(high):
            return f"{'at least' if self.has_low else 'above'} {number_text(low)}"
        return f"between {number_text(low)} and {number_text(high)}"

    @property
    def are_ranges(self) -> bool:
        """Whether the levels leave out no value between them."""
        return self.is_complete and bool(np.isinf(self.lows[0]))


def _round_numbers(cuts: Array, strict: bool) -> Array:
    """Return a number of few digits in each level. The two outer levels are taken to be about as wide as the others."""
    if not len(cuts):
        return np.zeros(1)
    width = np.ptp(cuts) / (len(cuts) - 1) if len(cuts) > 1 else max(abs(cuts[0]), 1)
    lows = np.append(cuts[0] - width, cuts)
    highs = np.append(cuts, cuts[-1] + width)
    middles = lows / 2 + highs / 2
    values = np.full(len(middles), np.nan)
    coarsest = -int(np.log10(np.abs(middles).max() + 1)) - 1
    for decimals in range(max(coarsest, _DECIMALS.start), _DECIMALS.stop):
        rounded = middles.round(decimals) + 0.0  # which is never -0
        clear = np.abs(rounded - middles) < 0.45 * (highs - lows)
        values = np.where(np.isnan(values) & clear, rounded, values)
        if not np.isnan(values).any():
            return values
    return np.where(np.isnan(values), highs if strict else lows, values)
