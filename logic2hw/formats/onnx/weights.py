"""Float weights as integers times a scale."""

from typing import NamedTuple

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError

ROUNDING = 2.0**-21  # how far, relative to its size, a float32 multiple of a scale may lie from the exact one
_ESTIMATOR_NOISE = 2.0**-16  # in scales: what `w + (sign(w) - w)` and its like leave on a weight
_MOST_STEPS = 256  # of the scale in a filter's smallest weight
_LARGEST_RATIO = 2**16
_SEARCHED_STEPS = 64  # different input steps, up to which the smallest multipliers are searched for


class Factored(NamedTuple):
    integers: Array  # (groups, filters, k), with no common factor in a filter
    unit: Array  # (groups, filters, 1), positive


def factored(weights: Array, steps: Array) -> Factored:
    """The products of `(groups, filters, k)` weights and the `(groups, 1, k)` steps between their inputs' levels."""
    if direct := _as_integers(weights * steps):
        return direct
    if alone := _as_integers(weights):
        multipliers, unit = _common_unit(steps)
        integers = alone.integers * multipliers
        common = np.maximum(np.gcd.reduce(integers, axis=2, keepdims=True), 1)
        return Factored(integers // common, alone.unit * unit * common)
    raise InputError(
        "its weights are not integers times one scale, as in a float layer, so no circuit equals it exactly",
        "Quantize the weights, and export again.",
    )


def _as_integers(weights: Array) -> Factored | None:
    sizes = np.abs(weights)
    unit = np.where(sizes > 0, sizes, np.inf).min(axis=2, keepdims=True)
    unit[np.isinf(unit)] = 1
    for filter_ in map(tuple, np.argwhere(~_are_whole(sizes / unit).all(axis=2))):
        distinct = np.unique(sizes[filter_])
        if (distinct == np.floor(distinct)).all() and distinct[-1] < 2**24:
            unit[filter_] = np.gcd.reduce(distinct.astype(np.int64))
            continue
        ratios = distinct / unit[filter_]
        count = next((count for count in range(1, _MOST_STEPS + 1) if _are_whole(ratios * count).all()), None)
        if count is None:
            return None
        unit[filter_] /= count
    integers = np.round(weights / unit)
    is_noisy = (integers * unit != weights).any(axis=2)
    if is_noisy.any():  # the smallest weight is then an outlier
        ratios = np.where(integers[is_noisy] == 0, np.nan, weights[is_noisy] / integers[is_noisy])
        unit[is_noisy] = np.nanmedian(ratios, axis=1, keepdims=True)
    return Factored(integers.astype(np.int64), unit)


def _are_whole(ratios: Array) -> Array:
    slack = np.maximum(ROUNDING * ratios, _ESTIMATOR_NOISE)
    return np.asarray((np.abs(ratios - np.round(ratios)) <= slack) & (ratios <= _LARGEST_RATIO))


def _common_unit(steps: Array) -> tuple[Array, float]:
    """Steps as multiples of one unit to within float32's rounding, as for channels that are normalised apart."""
    distinct = np.unique(np.abs(steps[steps != 0]))
    if distinct[-1] > _LARGEST_RATIO * distinct[0]:
        raise InputError(f"its inputs' scales differ more than {_LARGEST_RATIO:,}-fold", "Scale them alike.")
    count = round(0.5 / ROUNDING)  # this many units in the smallest step fit any others
    if len(distinct) <= _SEARCHED_STEPS:
        counts = np.arange(1, _LARGEST_RATIO + 1)
        ratios = counts[:, None] * distinct / distinct[0]
        fits = (np.abs(ratios - np.round(ratios)) <= ROUNDING * ratios).all(axis=1)
        count = int(counts[fits][0]) if fits.any() else count
    unit = float(distinct[0] / count)
    return np.round(steps / unit).astype(np.int64), unit
