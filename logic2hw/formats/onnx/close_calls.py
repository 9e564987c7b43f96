"""The comparisons of a traced layer that float rounding can decide."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx import rounding
from logic2hw.formats.onnx.tracing import Sums, Traced
from logic2hw.networks import ZERO
from logic2hw.networks.threshold import CloseCalls

_BY_CHANCE = 0.1  # of a layer's neurons, at the most


def is_chance_zero(sums: Sums, x: Traced, cuts: Array, has_third_value: Array) -> bool:
    """Whether a few elements have a third value only because a float happens to be 0 at `cuts`, as before a Sign.

    Another rounding gives one of the other two there, so these are close calls like any other.
    """
    errors = _errors(sums, x, cuts)
    vanishes = (errors < 1) & (x.at(cuts - errors) == x.at(x.low)) & (x.at(cuts + errors) == x.at(x.high))
    return bool(vanishes[has_third_value].all() and has_third_value.mean() <= _BY_CHANCE)


def close_calls(sums: Sums, x: Traced, cuts: Array, exact_arithmetic: bool) -> list[CloseCalls]:
    """`x` changes between its two values at `cuts`. Many close calls are refused, unless the user has accepted them."""
    if not (sums.error.fixed.any() or x.order_matters):
        return []
    errors = _errors(sums, x, cuts)
    lower = x.at(x.low)
    first, end = rounding.doubtful_sums(lambda numbers: x.at(numbers) != lower, cuts, errors)
    first = np.maximum(first, x.low)
    end = np.minimum(end, x.high + 1)
    is_close = (first < end) & (cuts <= x.high)
    if not is_close.any():
        return []
    firsts = np.zeros(sums.shift.shape, np.int64)
    ends = np.zeros(sums.shift.shape, np.int64)
    firsts.flat[x.owners[is_close]] = first[is_close]
    ends.flat[x.owners[is_close]] = end[is_close]
    if not exact_arithmetic:
        live = (sums.wiring != ZERO).swapaxes(1, 2).astype(float)
        spreads = np.sqrt(sums.weights.astype(float) ** 2 @ live) / 2
        rounding.require_rare(sums.title, ends - firsts, spreads)
    kept = (firsts < ends).any(axis=(0, 2))
    return [CloseCalls(sums.wiring, sums.weights[:, kept], firsts[:, kept], ends[:, kept])]


def _errors(sums: Sums, x: Traced, numbers: Array) -> Array:
    """How far the float sum of each member may be off at these integers, in their unit."""
    filters = x.owners // sums.shift.shape[2]
    unit = sums.unit.ravel()[filters]
    totals = unit * (numbers + sums.shift.ravel()[x.owners])
    return np.asarray(sums.error.of(totals, filters, x.order_matters) / unit)
