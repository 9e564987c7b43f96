"""Float weights as integers times a scale."""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.errors import InputError
from logic2hw.graph.tensor import narrowed

ROUNDING = 2.0**-21  # how far, relative to its size, a float32 multiple of a scale may lie from the exact one
_FINE = round(0.5 / ROUNDING)  # This many units in the smallest of some scales fit all the others.
_ESTIMATOR_NOISE = 2.0**-16  # in scales: what `w + (sign(w) - w)` and its like leave on a weight
_MOST_STEPS = 256  # of the scale in a filter's smallest weight
_LARGEST_RATIO = 2**16
_FEW_UNITS = 16  # in the smaller of two scales. Beyond, they are unrelated, and a close fit costs few bits.
_CLOSE_FIT = 2.0**-26
_SCREENED = 4  # sizes on which every unit is tried at once


class FloatWeightsError(InputError):
    """A layer's weights are not integers times one scale."""


class Factored(NamedTuple):
    integers: Array  # (groups, filters, k), with no common factor in a filter
    unit: Array  # (groups, filters, 1), positive
    is_exact: bool = False  # whether their products are known to be the weights, with no rounding


def factored(weights: Array, steps: Array) -> Factored:
    """The products of `(groups, filters, k)` weights and the `(groups, 1, k)` steps between their inputs' levels."""
    sizes = np.abs(steps)
    are_alike = (sizes == sizes[..., :1]).all()
    if not are_alike and (direct := _as_integers(weights * steps)):
        return direct
    alone = _as_integers(weights)
    if alone is None:
        raise FloatWeightsError(
            "its weights are not integers times one scale, as in a float layer, so no circuit equals it exactly",
            "Quantize the weights and export again, or have them rounded with --round-weights 8 (round_weights=8).",
        )
    if are_alike:
        integers = alone.integers if (steps > 0).all() else narrowed(alone.integers * np.sign(steps).astype(np.int32))
        return Factored(integers, alone.unit * sizes[..., :1], alone.is_exact)
    if sizes.max() > _LARGEST_RATIO * sizes.min():
        raise InputError(f"its inputs' scales differ more than {_LARGEST_RATIO:,}-fold", "Scale them alike.")
    multipliers, unit = common_unit(steps)
    integers = alone.integers * multipliers
    common = np.maximum(np.gcd.reduce(integers, axis=2, keepdims=True), 1)
    return Factored(integers // common, alone.unit * unit * common)


def rounded(weights: Array, bits: int) -> Factored:
    """Round each filter to signed integers of so many bits, with its largest weight at their end."""
    unit = np.abs(weights).max(axis=2, keepdims=True) / (2 ** (bits - 1) - 1)
    unit[unit == 0] = 1
    return Factored(np.rint(weights / unit).astype(np.int64), unit)


def _as_integers(weights: Array) -> Factored | None:
    sizes = np.abs(weights)
    largest = sizes.max(axis=2, keepdims=True)
    if largest.all() and ((sizes == largest) | (sizes == 0)).all():
        return Factored((weights > 0).view(np.int8) - (weights < 0).view(np.int8), largest.astype(float), True)
    sizes = sizes.astype(float)
    unit = np.where(sizes > 0, sizes, np.inf).min(axis=2, keepdims=True)
    unit[np.isinf(unit)] = 1
    for filter_ in map(tuple, np.argwhere(~_are_whole(sizes / unit).all(axis=2))):
        if not (found := _unit_of(np.unique(sizes[filter_]))):
            return None
        unit[filter_] = found
    integers = np.rint(weights / unit)
    # The smallest weight can be an outlier, so the unit is the one that fits them all best.
    squares = np.einsum("gfk,gfk->gf", integers, integers)
    errors = np.einsum("gfk,gfk->gf", weights - integers * unit, integers)
    return Factored(narrowed(integers.astype(np.int64)), unit + (errors / np.maximum(squares, 1))[..., None])


def _unit_of(sizes: Array) -> float | None:
    """Find the largest number of which these rising sizes are all multiples, to within the rounding of float32."""
    if (sizes == np.floor(sizes)).all() and sizes[-1] < 2**24:
        return float(np.gcd.reduce(sizes.astype(np.int64)))
    smallest = sizes[sizes > 0][0]
    ratios = sizes / smallest
    counts = np.arange(1, _MOST_STEPS + 1)
    counts = counts[_are_whole(counts[:, None] * ratios[-_SCREENED:]).all(axis=1)]
    return next((float(smallest / count) for count in counts if _are_whole(ratios * count).all()), None)


def _are_whole(ratios: Array) -> Array:
    slack = np.maximum(ROUNDING * ratios, _ESTIMATOR_NOISE)
    return np.asarray((np.abs(ratios - np.round(ratios)) <= slack) & (ratios <= _LARGEST_RATIO))


def common_unit(steps: Array) -> tuple[Array, float]:
    """Steps as multiples of one unit to within float32's rounding, as for channels that are normalised apart."""
    distinct = np.unique(np.abs(steps[steps != 0]))
    counts = np.arange(1, _LARGEST_RATIO + 1)
    for ratio in distinct[1:] / distinct[0]:
        multiples = counts * ratio
        slack = np.where((counts > _FEW_UNITS) & (len(distinct) == 2), _CLOSE_FIT, ROUNDING)
        counts = counts[np.abs(multiples - np.round(multiples)) <= slack * multiples]
    unit = float(distinct[0] / (counts[0] if counts.size else _FINE))
    return np.round(steps / unit).astype(np.int64), unit
