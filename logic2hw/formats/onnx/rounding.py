"""Where the rounding of float sums can decide a comparison.

Frameworks add a layer's products in different orders. If every partial sum is exact, the order does not matter.
Otherwise a sum that lands on its threshold falls on either side, and no circuit can follow that.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError

_REORDERING = 4  # last places by which a batch norm or a fused scale moves a sum
_DEVIATIONS = 3  # by which weights that lie off their integers move a sum, at the most that is reckoned with
_RARE = 0.002  # of a layer's comparisons. Chance puts a hundred times fewer so near their thresholds.


class SumError(NamedTuple):
    """A float sum `s` may be off by `fixed + relative * abs(s)`. Each array has a value for each filter."""

    fixed: Array
    relative: Array
    epsilon: float  # of the sum's type, or 0 for integers

    def of(self, sums: Array, filters: Array, order_matters: bool) -> Array:
        """`order_matters` if an operation that frameworks arrange differently lies before the comparison."""
        relative = self.relative.ravel()[filters] + _REORDERING * self.epsilon * order_matters
        return np.asarray(self.fixed.ravel()[filters] + relative * np.abs(sums))


def are_powers_of_two(values: Array) -> bool:
    """Whether multiplying by each is exact. That holds for 0 too."""
    return bool(np.isin(np.abs(np.frexp(values)[0]), (0, 0.5)).all())


def quantum(values: Array) -> Array:
    """The greatest power of two that divides each float64, or infinity for 0."""
    fractions, exponents = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return np.where(values == 0, np.inf, np.ldexp((digits & -digits).astype(float), exponents - 53))


def sum_error(weights: Array, peaks: Array, input_quantum: float, misfit: Array) -> SumError:
    """The error of sums of `(groups, filters, k)` weights, in their own type.

    The inputs are multiples of `input_quantum`, which is 0 if they carry rounding of their own, and are no larger
    than `peaks`. `misfit` is how far each product may lie from the one that the circuit adds in its place.
    The error is that of a random walk, with a wide margin. A bound for the worst order would be k times larger.
    """
    if weights.dtype.kind != "f":
        return SumError(np.zeros(weights.shape[:2]), np.zeros(weights.shape[:2]), 0)
    epsilon = float(np.finfo(weights.dtype).eps)
    products = np.abs(weights.astype(float)) * peaks
    finest = quantum(weights.astype(float)).min(axis=2) * input_quantum
    is_exact = products.sum(axis=2) * epsilon <= 2 * finest
    relative = np.where(is_exact, 0, epsilon * np.sqrt(np.count_nonzero(products, axis=2)))
    fixed = relative * np.linalg.norm(products, axis=2) + _DEVIATIONS * np.linalg.norm(misfit, axis=2)
    return SumError(fixed, relative, epsilon)


def doubtful_sums(is_past: Callable[[Array], Array], cuts: Array, errors: Array) -> tuple[Array, Array]:
    """The first integer sum whose side of a comparison rounding can change, and the first after it that is safe.

    `is_past` says whether a real sum has passed the comparison, which the integers do from `cuts` on.
    """
    whole = np.floor(errors).astype(np.int64)
    below = cuts - 1 - whole
    above = cuts + whole
    return below + ~is_past(below + errors), above + ~is_past(above - errors)


def require_rare(title: str, widths: Array, spreads: Array) -> None:
    """Refuse a layer in which many comparisons are left to rounding.

    Each neuron has `widths` doubtful sums, and its sum has the standard deviation `spreads` on random bits.
    """
    chances = np.minimum(widths / (math.sqrt(2 * math.pi) * np.maximum(spreads, 0.5)), 1)
    if chances.mean() >= _RARE:
        raise InputError(
            f"float rounding decides up to {chances.mean():.1%} of the comparisons after {title}: its sums can land "
            "on their thresholds, and frameworks round them to different sides",
            "Pass --exact-arithmetic (exact_arithmetic=True) to take the sums as exact, or train with a batch norm "
            "or with scales that are powers of two.",
        )
