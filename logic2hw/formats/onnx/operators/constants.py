"""Operators that are supported only on what does not depend on the graph's input, such as weights and shapes."""

from collections.abc import Callable

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx.evaluation import Evaluator, require_room
from logic2hw.formats.onnx.operators.axes import axis_in, listed
from logic2hw.networks.validation import require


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


def _concat(on: Evaluator, *parts: Array, axis: int) -> Array:
    require_room([sum(part.size for part in parts)])
    return np.concatenate(parts, axis_in(parts[0].ndim, axis))


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    def operator(
        on: Evaluator,
        x: Array,
        axes_input: Array | None = None,
        *,
        axes: list[int] | None = None,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Array:
        reduced = tuple(axis_in(x.ndim, axis) for axis in listed(axes_input, axes) or ())
        if not reduced and noop_with_empty_axes:
            return x
        require_room([length for axis, length in enumerate(x.shape) if reduced and axis not in reduced])
        return np.asarray(function(x, axis=reduced or None, keepdims=bool(keepdims))).astype(x.dtype)

    return operator


def _mean(x: Array, axis: tuple[int, ...] | None, keepdims: bool) -> Array:
    require(x.size, "takes the mean of no values")
    return np.asarray(np.mean(x, axis, keepdims=keepdims))


OPERATORS = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Concat": _concat,
    "ReduceMean": _reduction(_mean),
    "ReduceSum": _reduction(np.sum),
    "ReduceProd": _reduction(np.prod),
}
