"""Where the rounding of float sums can decide a comparison.

Frameworks add a layer's products in different orders. If every partial sum is exact, the order does not matter.
Otherwise a sum that lands on its threshold falls on either side, and no circuit can follow that.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.errors import InputError

REORDERING = 4  # last places by which a batch norm or a fused scale moves a sum
_DEVIATIONS = 3  # by which weights that lie off their integers move a sum, at the most that is reckoned with
RARE = 0.002  # of a layer's comparisons. Chance puts a hundred times fewer so near their thresholds.


class SumError(NamedTuple):
    """A float sum `s` may be off by `fixed + relative * abs(s)`. Each array has a value for each sum."""

    fixed: Array
    relative: Array


def epsilon_of(dtype: np.dtype) -> float:
    """Return the relative size of a type's last place, which is 0 for integers."""
    return float(np.finfo(dtype).eps) if dtype.kind == "f" else 0


def are_powers_of_two(values: Array) -> bool:
    """Whether multiplying by each is exact. That holds for 0 too."""
    return bool(np.isin(np.abs(np.frexp(values)[0]), (0, 0.5)).all())


def quantum(values: Array) -> Array:
    """The greatest power of two that divides each float64, or infinity for 0."""
    fractions, exponents = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return np.where(values == 0, np.inf, np.ldexp((digits & -digits).astype(float), exponents - 53))


def sum_error(terms: Array, reach: Array, norm: Array, finest: Array, misfit: Array, dtype: np.dtype) -> SumError:
    """Estimate the error of sums of so many `terms`, whose sizes add up to `reach` and have this Euclidean `norm`.

    The terms are multiples of `finest`, which is 0 if they carry rounding of their own. `misfit` is the norm of how
    far they may lie from those that the circuit adds in their place. The error is that of a random walk, with a wide
    margin. A bound for the worst order would be `terms` times larger.
    """
    epsilon = epsilon_of(dtype)
    relative = np.where(reach * epsilon <= 2 * finest, 0, epsilon * np.sqrt(terms))
    return SumError(relative * norm + _DEVIATIONS * misfit, relative)


def doubtful_sums(is_past: Callable[[Array], Array], cuts: Array, errors: Array) -> tuple[Array, Array]:
    """The first integer sum whose side of a comparison rounding can change, and the first after it that is safe.

    `is_past` says whether a real sum has passed the comparison, which the integers do from `cuts` on.
    """
    whole = np.floor(errors).astype(np.int64)
    below = cuts - 1 - whole
    above = cuts + whole
    return below + ~is_past(below + errors), above + ~is_past(above - errors)


def chances(widths: Array, spreads: Array) -> Array:
    """Bound the chance that a sum with the standard deviation `spreads` is one of `widths` given integers."""
    return np.asarray(np.minimum(widths / (math.sqrt(2 * math.pi) * np.maximum(spreads, 0.5)), 1))


def require_rare(title: str, share: float) -> None:
    """Refuse a layer that leaves this share of its comparisons to rounding, if that is many."""
    if share >= RARE:
        raise InputError(
            f"float rounding decides up to {share:.1%} of the comparisons after {title}: its sums can land "
            "on their thresholds, and frameworks round them to different sides",
            "Pass --exact-arithmetic (exact_arithmetic=True) to take the sums as exact, or train with a batch norm "
            "or with scales that are powers of two.",
        )
