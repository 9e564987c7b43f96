"""The windows of convolutions and poolings, and the poolings themselves."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import QUANTIZER, Evaluator, Tensor, Traits, require_room, weighted_sums
from logic2hw.formats.onnx.operators.axes import channels_first, channels_last, require_choice
from logic2hw.formats.onnx.rounding import are_powers_of_two
from logic2hw.graph import Window


@dataclass(frozen=True)
class Sliding:
    """The attributes that say how a window slides, as ONNX names them."""

    kernel_shape: Sequence[int]
    strides: Sequence[int] | None = None
    dilations: Sequence[int] | None = None
    pads: Sequence[int] | None = None
    auto_pad: str = "NOTSET"
    ceil_mode: int = 0

    def over(self, x: Tensor, filters: int = 1) -> Window:
        """Return the window for a `(batch, channels, *positions)` tensor, which so many filters will read."""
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
        channels = math.prod(x.shape[:2])
        require_room([positions, max(channels * math.prod(kernel), filters)])
        require_room([channels, *(length + sum(side) for length, side in zip(x.shape[2:], sides, strict=True))])
        return Window.of(kernel, strides, dilations, sides)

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


def as_image(on: Evaluator, x: Tensor) -> Tensor:
    """Turn `(batch, channels, *positions)` into `(*positions, channels)`, with the channels of each sample in turn."""
    return on.move(lambda values: np.moveaxis(values.reshape(-1, *x.shape[2:]), 0, -1), x)


def from_image(on: Evaluator, x: Tensor, batch: int = 1) -> Tensor:
    """Undo `as_image`."""
    return on.move(lambda values: np.moveaxis(values, -1, 0).reshape(batch, -1, *x.shape[:-1]), x)


def window_means(on: Evaluator, image: Tensor, window: Window, counts: Array) -> Tensor:
    """Add up each channel over each window, and divide by `counts`."""
    require(image.dtype.kind == "f", f"takes the mean of {image.dtype} values", "Cast them to floats first.")
    traits = Traits(linear=True, order_matters=not are_powers_of_two(counts))
    return on.map(np.divide, window_sums(on, image, window), counts.astype(image.dtype), traits=traits)


def window_sums(on: Evaluator, image: Tensor, window: Window) -> Tensor:
    """Add up each channel over each window."""
    return on.products(image, np.ones((image.shape[-1], 1, window.taps, 1), image.dtype), window, trained=False)


def _counts(inside: Array, window: Window) -> Array:
    """Count the positions of each window at which `inside` is 1, or refuse a window that has none."""
    counts = weighted_sums(inside[..., None], np.ones((1, 1, window.taps, 1), np.float32), window)
    require(counts.all(), "has a window that holds only padding")
    return counts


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
    window = Sliding(kernel_shape, strides, dilations, pads, auto_pad, ceil_mode).over(x)
    _counts(np.ones(x.shape[2:], np.float32), window)
    return from_image(on, on.pool(as_image(on, x), window), x.shape[0])


def _global_max_pool(on: Evaluator, x: Tensor) -> Tensor:
    return _max_pool(on, x, kernel_shape=list(x.shape[2:]))


def _average_pool(
    on: Evaluator,
    x: Tensor,
    *,
    kernel_shape: list[int],
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
    pads: list[int] | None = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
) -> Tensor:
    sliding = Sliding(kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    window = sliding.over(x)
    if count_include_pad:
        overhangs = window.after != replace(sliding, ceil_mode=0).over(x).after
        cause = "has 'count_include_pad' and a window that passes the padding, on which runtimes differ"
        require(not overhangs, cause, "Export it without 'ceil_mode'.")
        counts = np.array(window.taps)
    else:
        counts = _counts(np.ones(x.shape[2:], np.float32), window)
    return from_image(on, window_means(on, as_image(on, x), window, counts), x.shape[0])


def _global_average_pool(on: Evaluator, x: Tensor) -> Tensor:
    return _average_pool(on, x, kernel_shape=list(x.shape[2:]))


def _quant_average_pool(
    on: Evaluator,
    x: Tensor,
    *,
    stride: int,
    kernel: int,
    ibits: int,
    obits: int,
    signed: int,
    data_layout: str = "NCHW",
) -> Tensor:
    """FINN's pooling keeps the top `obits` of the bits that a sum can need, whether or not it is `signed`."""
    require_choice("data_layout", data_layout, ("NCHW", "NHWC"))
    require_choice("ibits", ibits, range(1, 33))
    if data_layout == "NHWC":
        x = channels_first(on, x)
    window = Sliding([kernel] * 2, [stride] * 2).over(x)
    dropped_bits = max(((2**ibits - 1) * window.taps).bit_length() - obits, 0)
    sums = window_sums(on, as_image(on, x), window)
    result = from_image(
        on, on.map(lambda total: np.round(total) // 2**dropped_bits, sums, traits=QUANTIZER), x.shape[0]
    )
    return channels_last(on, result) if data_layout == "NHWC" else result


OPERATORS = {
    "MaxPool": _max_pool,
    "GlobalMaxPool": _global_max_pool,
    "AveragePool": _average_pool,
    "GlobalAveragePool": _global_average_pool,
}
QONNX = {"MaxPoolNHWC": with_channels_last(_max_pool), "QuantAvgPool2d": _quant_average_pool}
CHANNELS_LAST = {"MaxPool": with_channels_last(_max_pool), "AveragePool": with_channels_last(_average_pool)}
