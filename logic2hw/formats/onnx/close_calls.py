"""The comparisons of a traced layer that float rounding can decide."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx import rounding
from logic2hw.formats.onnx.tracing import Sums, Traced
from logic2hw.networks import ZERO
from logic2hw.networks.threshold import CloseCalls


def close_calls(sums: Sums, x: Traced, cuts: Array, exact_arithmetic: bool) -> list[CloseCalls]:
    """`x` changes between its two values at `cuts`. Many close calls are refused, unless the user has accepted them."""
    if not (sums.error.fixed.any() or x.order_matters):
        return []
    filters = x.owners // sums.shift.shape[2]
    unit = sums.unit.ravel()[filters]
    errors = sums.error.of(unit * (cuts + sums.shift.ravel()[x.owners]), filters, x.order_matters) / unit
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
