"""Operators that are supported only on what does not depend on the graph's input, such as weights and shapes."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import Evaluator, require_room


def _constant(
    on: Evaluator,
    *,
    value: Array | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Array:
    floats = [np.asarray(each, np.float32) for each in (value_float, value_floats) if each is not None]
    integers = [np.asarray(each, np.int64) for each in (value_int, value_ints) if each is not None]
    given = [each for each in (value, *floats, *integers) if each is not None]
    require(len(given) == 1, f"has {len(given)} values")
    return np.asarray(given[0])


def _constant_of_shape(on: Evaluator, shape: Array, *, value: Array | None = None) -> Array:
    require_room(shape)
    return np.full(shape.tolist(), np.float32(0) if value is None else value.reshape(()))


OPERATORS = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
}
