"""Refusing what a user gave, with a cause and a remedy."""

import numpy as np

from logic2hw.common.arrays import Array, first_true
from logic2hw.errors import InputError

EXPORT_AGAIN = "Export the model again."


def require(holds: object, cause: str, remedy: str = EXPORT_AGAIN) -> None:
    if not holds:
        raise InputError(cause, remedy)


def require_at_most(count: int, limit: int, what: str) -> None:
    require(count <= limit, f"{count:,} {what} are more than the limit of {limit:,}", "Use a smaller model.")


def require_finite(values: Array, what: str) -> None:
    require(values.dtype.kind in "biuf", f"{what} holds {values.dtype} values, not numbers")
    if not (finite := np.isfinite(values)).all():
        place = first_true(~finite)
        raise InputError(
            f"{what} has {str(values[place]).replace('nan', 'NaN')} at {list(place)}",
            "Training may have diverged: export an earlier checkpoint.",
        )


def whole(values: Array, what: str, low: int, high: int) -> Array:
    """`values` as int64, if each is a whole number from `low` to `high`."""
    require_finite(values, what)
    values = values.astype(np.float64) if values.dtype.kind == "f" else values.astype(np.result_type(values, np.uint8))
    wrong = (values < low) | (values > high)
    if values.dtype.kind == "f":
        wrong |= values != np.floor(values)
    if wrong.any():
        place = first_true(wrong)
        where = f" at {list(place)}" if place else ""
        cause = f"{what} has {values[place]}{where}, out of range: it takes whole numbers from {low} to {high}"
        raise InputError(cause, EXPORT_AGAIN)
    return values.astype(np.int64, copy=False)


def require_indices(values: Array, what: str, low: int, high: int) -> None:
    require(values.dtype.kind == "i", f"{what} holds {values.dtype} values, not signed integers")
    if values.size and not low <= values.min() <= values.max() <= high:
        whole(values, what, low, high)
