"""Operators that turn a graph's last sums into probabilities or into a class."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import Evaluator
from logic2hw.formats.onnx.operators.axes import axis_in, listed

_SOFTMAX_ON_ONE_AXIS = 13  # before this opset, it takes all the axes from the one given


def compared_axes(operator: str, opset: int, rank: int, axis: int | None) -> tuple[int, ...]:
    """The axes along which one of these operators compares values with each other."""
    if operator in ("Softmax", "LogSoftmax") and opset < _SOFTMAX_ON_ONE_AXIS:
        return tuple(range(axis_in(rank, 1 if axis is None else axis), rank))
    default = 0 if operator == "ArgMax" else -1
    return (axis_in(rank, default if axis is None else axis),)


def _log_softmax(on: Evaluator, x: Array, *, axis: int | None = None) -> Array:
    axes = compared_axes("LogSoftmax", on.opset, x.ndim, axis)
    shifted = x.astype(np.float64) - x.max(axes, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))).astype(x.dtype)


def _softmax(on: Evaluator, x: Array, *, axis: int | None = None) -> Array:
    return np.exp(_log_softmax(on, x, axis=axis))


def _arg_max(
    on: Evaluator, x: Array, *, axis: int | None = None, keepdims: int = 1, select_last_index: int = 0
) -> Array:
    (axis,) = compared_axes("ArgMax", on.opset, x.ndim, axis)
    if select_last_index:
        return np.asarray(x.shape[axis] - 1 - np.flip(x, axis).argmax(axis, keepdims=bool(keepdims)))
    return np.asarray(x.argmax(axis, keepdims=bool(keepdims)))


def _top_k(
    on: Evaluator,
    x: Array,
    k_input: Array | None = None,
    *,
    axis: int | None = None,
    k: int | None = None,
    largest: int = 1,
    sorted: int = 1,
) -> tuple[Array, Array]:
    (axis,) = compared_axes("TopK", on.opset, x.ndim, axis)
    (count,) = listed(k_input, None if k is None else [k]) or [0]
    require(0 < count <= x.shape[axis], f"has 'k' set to {count}, for {x.shape[axis]} values")
    require(sorted or count == 1, "has the attribute 'sorted' set to 0, which leaves the order open", "Set it to 1.")
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    indices = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(np.arange(count), axis)
    return np.take_along_axis(x, indices, axis), indices


OPERATORS = {"Softmax": _softmax, "LogSoftmax": _log_softmax, "ArgMax": _arg_max, "TopK": _top_k}
