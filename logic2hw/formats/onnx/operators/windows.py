"""The windows of convolutions and poolings, and max pooling."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.geometry import windows
from logic2hw.formats.onnx.evaluation import PADDING, Evaluator, Tensor, places_of
from logic2hw.formats.onnx.operators.axes import channels_first, channels_last, require_choice
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most


@dataclass(frozen=True)
class Window:
    """The attributes that say how a window slides, as ONNX names them."""

    kernel_shape: Sequence[int]
    strides: Sequence[int] | None = None
    dilations: Sequence[int] | None = None
    pads: Sequence[int] | None = None
    auto_pad: str = "NOTSET"
    ceil_mode: int = 0

    def places(self, x: Tensor, uses: int = 1) -> Array:
        """`(batch, channels, *positions, window)` places in `x`, of which each will be read `uses` times."""
        rank = x.ndim - 2
        require(rank > 0, f"takes a tensor of shape {list(x.shape)}, which has no axis to slide along")
        kernel = _checked("kernel_shape", self.kernel_shape, rank, least=1)
        strides = _checked("strides", self.strides or [1] * rank, rank, least=1)
        dilations = _checked("dilations", self.dilations or [1] * rank, rank, least=1)
        pads = _checked("pads", self.pads or [0] * 2 * rank, 2 * rank, least=0)
        require_choice("auto_pad", self.auto_pad or "NOTSET", ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))
        require(self.auto_pad != "VALID" or not any(pads), "has both 'pads' and the 'auto_pad' VALID")
        sides = []
        positions = 1
        for axis, length in enumerate(x.shape[2:]):
            span = (kernel[axis] - 1) * dilations[axis] + 1
            sides.append(self._padding(length, span, strides[axis], pads[axis], pads[rank + axis]))
            require(span <= length + sum(sides[-1]), f"has a window of {span} on an axis of {length}")
            positions *= (length + sum(sides[-1]) - span) // strides[axis] + 1
        require_at_most(math.prod([*x.shape[:2], positions, *kernel, uses]), MAX_CONNECTIONS, "connections")
        return windows(places_of(x), kernel, strides, sides, PADDING, dilations)

    def _padding(self, length: int, span: int, stride: int, before: int, after: int) -> tuple[int, int]:
        if self.auto_pad.startswith("SAME"):
            total = max(0, (length - 1) // stride * stride + span - length)
            before = total // 2 if self.auto_pad == "SAME_UPPER" else total - total // 2
            return before, total - before
        extra = -(before + length + after - span) % stride if self.ceil_mode else 0
        is_ambiguous = extra and self.auto_pad == "VALID"
        require(not is_ambiguous, "has 'ceil_mode' with the 'auto_pad' VALID, on which runtimes differ", "Give 'pads'.")
        starts_in_padding = after + extra >= span
        return before, after if starts_in_padding else after + extra


def _checked(name: str, values: Sequence[int], count: int, least: int) -> Sequence[int]:
    cause = f"has the attribute {name!r} set to {list(values)}, where it needs {count} values of {least} or more"
    require(len(values) == count and min(values) >= least, cause)
    return values


def with_channels_last(operator: Callable[..., Tensor], images: int = 1) -> Callable[..., Tensor]:
    """The operator as qonnx wraps it: its first `images` inputs and its result have their channels last."""

    @wraps(operator)
    def wrapped(on: Evaluator, *operands: Tensor, **attributes: Any) -> Tensor:
        moved = [channels_first(on, operand) for operand in operands[:images]]
        return channels_last(on, operator(on, *moved, *operands[images:], **attributes))

    return wrapped


def _max_pool(
    on: Evaluator,
    x: Tensor,
    *,
    kernel_shape: list[int],
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
    pads: list[int] | None = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    storage_order: int = 0,  # of its second output, which is refused
) -> Tensor:
    places = Window(kernel_shape, strides, dilations, pads, auto_pad, ceil_mode).places(x)
    inside = places.max(axis=-1, keepdims=True)
    require((inside != PADDING).all(), "has a window that holds only padding")
    return on.pool(x, np.where(places == PADDING, inside, places))


def _global_max_pool(on: Evaluator, x: Tensor) -> Tensor:
    return _max_pool(on, x, kernel_shape=list(x.shape[2:]))


OPERATORS = {"MaxPool": _max_pool, "GlobalMaxPool": _global_max_pool}
CHANNELS_LAST = {"MaxPool": with_channels_last(_max_pool)}
