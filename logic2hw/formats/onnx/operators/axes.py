"""Reading the attributes that many operators share."""

from collections.abc import Collection, Sequence

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import Evaluator, Tensor


def axis_in(rank: int, axis: int) -> int:
    """An axis that may count from the end, counted from the start."""
    require(-rank <= axis < rank, f"has the axis {axis}, on a tensor of {rank} axes")
    return axis % rank


def along(axis: int, rank: int, values: Array) -> Array:
    """One value, or one for each index of an axis, shaped to broadcast."""
    return values.reshape(()) if values.size == 1 else values.reshape(-1, *[1] * (rank - 1 - axis_in(rank, axis)))


def listed(operand: Array | None, attribute: Sequence[int] | None) -> list[int] | None:
    """A list that older opsets have as an attribute, and newer ones as an input."""
    require(operand is None or attribute is None, "has the same list as an input and as an attribute")
    if operand is not None:
        return [int(value) for value in operand.ravel()]
    return None if attribute is None else list(attribute)


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    remedy = f"Export it with {' or '.join(map(repr, choices))}."
    require(value in choices, f"has the attribute {name!r} set to {value!r}, which is unsupported", remedy)


def channels_first(on: Evaluator, x: Tensor) -> Tensor:
    return on.move(lambda values: np.moveaxis(values, -1, 1), x)


def channels_last(on: Evaluator, x: Tensor) -> Tensor:
    return on.move(lambda values: np.moveaxis(values, 1, -1), x)
