"""Operators that move elements."""

import math
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import LINEAR, Evaluator, Tensor, require_room
from logic2hw.formats.onnx.operators.axes import axis_in, listed, require_choice


def _identity(on: Evaluator, x: Tensor) -> Tensor:
    return x


def _dropout(
    on: Evaluator,
    x: Tensor,
    share: Array | None = None,
    training_mode: Array | None = None,
    *,
    ratio: float = 0.5,
    seed: int = 0,
) -> Tensor:
    """Outside training, the share that is dropped and the seed have no effect."""
    is_training = training_mode is not None and training_mode.any()
    require(not is_training, "is in training mode ('training_mode')", "Export after model.eval().")
    return x


def _shape(on: Evaluator, x: Tensor, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


def _reshape(on: Evaluator, x: Tensor, shape: Array, *, allowzero: int = 0) -> Tensor:
    sides = [side if side or allowzero else x.shape[axis] for axis, side in enumerate(shape.tolist())]
    size = math.prod(x.shape)
    names_the_batch = x.shape[:1] == (1,) and sides[:1] == [on.batch] and (-1 in sides or math.prod(sides) != size)
    if names_the_batch:
        sides[0] = 1
    return on.move(lambda values: values.reshape(sides), x)


def _flatten(on: Evaluator, x: Tensor, *, axis: int = 1) -> Tensor:
    split = axis if axis == x.ndim else axis_in(x.ndim, axis)
    return on.move(lambda values: values.reshape(math.prod(x.shape[:split]), math.prod(x.shape[split:])), x)


def _transpose(on: Evaluator, x: Tensor, *, perm: list[int] | None = None) -> Tensor:
    is_order = perm is None or sorted(perm) == list(range(x.ndim))
    require(is_order, f"has the attribute 'perm' set to {perm}, on a tensor of {x.ndim} axes")
    return on.move(lambda values: values.transpose(perm), x)


def _squeeze(on: Evaluator, x: Tensor, axes_input: Array | None = None, *, axes: list[int] | None = None) -> Tensor:
    dropped = tuple(axis_in(x.ndim, axis) for axis in listed(axes_input, axes) or ())
    return on.move(lambda values: values.squeeze(dropped or None), x)


def _unsqueeze(on: Evaluator, x: Tensor, axes_input: Array | None = None, *, axes: list[int] | None = None) -> Tensor:
    added = listed(axes_input, axes) or []
    require(added, "lacks its 'axes'")
    places = tuple(axis_in(x.ndim + len(added), axis) for axis in added)
    return on.move(lambda values: np.expand_dims(values, places), x)


def _expand(on: Evaluator, x: Tensor, shape: Array) -> Tensor:
    sides = np.broadcast_shapes(x.shape, tuple(shape.tolist()))
    require_room(sides)
    return on.move(lambda values: np.broadcast_to(values, sides), x)


def _slice(
    on: Evaluator,
    x: Tensor,
    starts_input: Array | None = None,
    ends_input: Array | None = None,
    axes_input: Array | None = None,
    steps_input: Array | None = None,
    *,
    starts: list[int] | None = None,
    ends: list[int] | None = None,
    axes: list[int] | None = None,
) -> Tensor:
    starts = listed(starts_input, starts) or []
    ends = listed(ends_input, ends) or []
    require(starts, "lacks its 'starts'")
    axes = listed(axes_input, axes) or list(range(len(starts)))
    steps = listed(steps_input, None) or [1] * len(starts)
    cuts = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        length = x.shape[axis_in(x.ndim, axis)]
        cuts[axis] = slice(max(start, -length), end, step)  # a start before the first element is that, either way
    return on.move(lambda values: values[tuple(cuts)], x)


def _gather(on: Evaluator, x: Tensor, indices: Array, *, axis: int = 0) -> Tensor:
    axis = axis_in(x.ndim, axis)
    require_room([*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])
    return on.move(lambda values: values.take(indices, axis), x)


def _pad(
    on: Evaluator,
    x: Tensor,
    pads_input: Array | None = None,
    constant_value: Array | None = None,
    axes: Array | None = None,
    *,
    mode: str = "constant",
    pads: list[int] | None = None,
    value: float = 0.0,
) -> Tensor:
    require_choice("mode", mode, ("constant", "edge", "reflect", "wrap"))
    amounts = listed(pads_input, pads) or []
    padded_axes = range(x.ndim) if axes is None else [axis_in(x.ndim, axis) for axis in axes.tolist()]
    require(len(amounts) == 2 * len(padded_axes), f"has {len(amounts)} 'pads' for {len(padded_axes)} axes")
    sides = [(0, 0)] * x.ndim
    for index, axis in enumerate(padded_axes):
        sides[axis] = (amounts[index], amounts[index + len(padded_axes)])
    added = [(max(before, 0), max(after, 0)) for before, after in sides]
    kept = tuple(slice(max(-before, 0), after if after < 0 else None) for before, after in sides)
    require_room([length + sum(side) for length, side in zip(x.shape, added, strict=True)])
    if mode != "constant":
        numpy_mode: Any = mode
        return on.move(lambda values: np.pad(values[kept], added, numpy_mode), x)
    fill = np.asarray(value if constant_value is None else constant_value).astype(x.dtype).reshape(())
    grown = on.move(lambda values: np.pad(values, added)[kept], x)
    is_padding = np.pad(np.zeros(x.shape, bool), added, constant_values=True)[kept]
    return on.map(lambda values, outside: np.where(outside, fill, values), grown, is_padding, traits=LINEAR)


def _concat(on: Evaluator, *parts: Tensor, axis: int) -> Tensor:
    require_room([sum(math.prod(part.shape) for part in parts)])
    return on.concatenate(parts, axis_in(parts[0].ndim, axis))


JOINS = {"Concat": _concat}
OPERATORS = {
    "Identity": _identity,
    "Dropout": _dropout,
    "Shape": _shape,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Transpose": _transpose,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Expand": _expand,
    "Slice": _slice,
    "Gather": _gather,
    "Pad": _pad,
}
