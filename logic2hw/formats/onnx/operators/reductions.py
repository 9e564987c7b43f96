"""Sums, means and products along axes. Of a computed tensor, the first two are global poolings."""

import math
from collections.abc import Callable

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import Evaluator, Tensor, require_room
from logic2hw.formats.onnx.operators.axes import axis_in, listed
from logic2hw.formats.onnx.operators.windows import window_means, window_sums
from logic2hw.graph import Window


def _reduction(function: Callable[..., Array]) -> Callable[..., Tensor]:
    def operator(
        on: Evaluator,
        x: Tensor,
        axes_input: Array | None = None,
        *,
        axes: list[int] | None = None,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Tensor:
        reduced = tuple(axis_in(x.ndim, axis) for axis in listed(axes_input, axes) or ())
        if not reduced and noop_with_empty_axes:
            return x
        require_room([length for axis, length in enumerate(x.shape) if reduced and axis not in reduced])
        if isinstance(x, np.ndarray):
            return np.asarray(function(x, axis=reduced or None, keepdims=bool(keepdims))).astype(x.dtype)
        return _pooled(on, x, sorted(reduced or range(x.ndim)), bool(keepdims), is_mean=function is _mean)

    return operator


def _pooled(on: Evaluator, x: Tensor, axes: list[int], keepdims: bool, is_mean: bool) -> Tensor:
    sides = [x.shape[axis] for axis in axes]
    image = on.move(lambda values: np.moveaxis(values, axes, range(len(axes))).reshape(*sides, -1), x)
    window = Window.of(sides)
    result = window_means(on, image, window, np.array(math.prod(sides))) if is_mean else window_sums(on, image, window)
    shape = [1 if axis in axes else side for axis, side in enumerate(x.shape) if keepdims or axis not in axes]
    return on.move(lambda values: values.reshape(shape), result)


def _mean(x: Array, axis: tuple[int, ...] | None, keepdims: bool) -> Array:
    require(x.size, "takes the mean of no values")
    return np.asarray(np.mean(x, axis, keepdims=keepdims))


OPERATORS = {"ReduceMean": _reduction(_mean), "ReduceSum": _reduction(np.sum)}
ON_CONSTANTS = {"ReduceProd": _reduction(np.prod)}
