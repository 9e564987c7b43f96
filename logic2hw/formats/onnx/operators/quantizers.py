"""The quantizers of ONNX and of QONNX."""

import math
from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import LINEAR, QUANTIZER, Evaluator, Tensor
from logic2hw.formats.onnx.operators.axes import along, axis_in, require_choice
from logic2hw.formats.onnx.tensors import data_type, integer_limits, is_integer, widened

_MOST_BITS = 32
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "ROUND": np.round,
    "HALF_EVEN": np.round,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "DOWN": np.trunc,
    "UP": lambda x: np.sign(x) * np.ceil(np.abs(x)),
    "HALF_UP": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    "HALF_DOWN": lambda x: np.sign(x) * np.ceil(np.abs(x) - 0.5),
}
_LAYOUT_OF_RANK = {1: "C", 2: "NC", 3: "NWC", 4: "NCHW"}  # as qonnx takes a tensor whose layout is not stored


def _signs(values: Array) -> Array:
    return np.where(values >= 0, 1, -1).astype(values.dtype)


def _bipolar_quant(on: Evaluator, x: Tensor, scale: Array) -> Tensor:
    return on.map(lambda values, factor: _signs(values) * factor, x, scale, traits=QUANTIZER)


def _bits(bit_width: Array) -> int:
    widths = np.unique(bit_width).tolist()
    is_supported = len(widths) == 1 and widths[0] in range(1, _MOST_BITS + 1)
    require(is_supported, f"has the bit width {widths[:4]}", f"Quantize to one whole width, from 1 to {_MOST_BITS}.")
    return int(widths[0])


def _limits(bits: int, signed: int, narrow: int) -> tuple[int, int]:
    if signed:
        return bool(narrow) - 2 ** (bits - 1), 2 ** (bits - 1) - 1
    return 0, 2**bits - 1 - bool(narrow)


def _rounding(mode: str) -> Callable[[Array], Array]:
    require_choice("rounding_mode", mode.upper(), _ROUNDINGS)
    return _ROUNDINGS[mode.upper()]


def _quant(
    on: Evaluator,
    x: Tensor,
    scale: Array,
    zero_point: Array,
    bit_width: Array,
    *,
    signed: int = 1,
    narrow: int = 1,
    rounding_mode: str = "ROUND",
) -> Tensor:
    bits = _bits(bit_width)
    low, high = _limits(bits, signed, narrow)
    rounding = _rounding(rounding_mode)

    def quantize(values: Array, factor: Array, offset: Array) -> Array:
        levels = values / factor + offset
        levels = _signs(levels) if bits == 1 and signed else rounding(levels.clip(low, high))
        return np.asarray((levels - offset) * factor)

    return on.map(quantize, x, scale, zero_point, traits=QUANTIZER)


def _trunc(
    on: Evaluator,
    x: Tensor,
    scale: Array,
    zero_point: Array,
    input_bit_width: Array,
    output_scale: Array,
    output_bit_width: Array | None = None,
    *,
    signed: int = 1,
    narrow: int = 0,
    rounding_mode: str = "FLOOR",
) -> Tensor:
    """Its first version has no `output_scale`, and so gives the output's bit width in that place."""
    rounding = _rounding(rounding_mode)
    if output_bit_width is None:
        divisor = 2.0 ** (_bits(input_bit_width) - _bits(output_scale))

        def shifted(values: Array, factor: Array, offset: Array) -> Array:
            return np.asarray((rounding(np.round(values / factor + offset) / divisor) - offset) * factor)

        return on.map(shifted, x, scale, zero_point, traits=QUANTIZER)
    low, high = _limits(_bits(output_bit_width), signed, narrow)

    def clipped(values: Array, factor: Array, offset: Array, output_factor: Array) -> Array:
        divisors = 2 ** np.round(np.log2(output_factor / factor))
        levels = rounding((np.round(values / factor + offset) / divisors).clip(low, high))
        return np.asarray((levels - offset / divisors) * output_factor)

    return on.map(clipped, x, scale, zero_point, output_scale, traits=QUANTIZER)


def _multi_threshold(
    on: Evaluator,
    x: Tensor,
    thresholds: Array,
    *,
    out_dtype: str = "",  # a label for FINN's own passes, which changes no value
    out_scale: float = 1.0,
    out_bias: float = 0.0,
    data_layout: str = "",
) -> Tensor:
    require(thresholds.ndim == 2, f"has thresholds of shape {list(thresholds.shape)}, not one row a channel")
    axis = _channel_axis(x, len(thresholds), data_layout)
    require(thresholds.size, "has no thresholds")
    rising = np.sort(thresholds, axis=1)
    dtype = x.dtype if x.dtype.kind == "f" else np.dtype(np.float32)

    def count(values: Array, channel: Array) -> Array:
        reached = _reached(values, rising, channel).astype(dtype)
        return np.asarray(reached * dtype.type(out_scale) + dtype.type(out_bias))

    return on.map(count, x, along(axis, x.ndim, np.arange(len(thresholds))), traits=QUANTIZER)


def _reached(values: Array, rising: Array, rows: Array) -> Array:
    """Count the thresholds that each value reaches in its row, by a binary search."""
    steps = rising.shape[1]
    counts = np.zeros(np.broadcast_shapes(values.shape, rows.shape), np.int64)
    for place in reversed(range(steps.bit_length())):
        trial = np.minimum(counts + 2**place, steps)
        counts = np.where(values >= rising[rows, trial - 1], trial, counts)
    return counts


def _channel_axis(x: Tensor, channels: int, data_layout: str) -> int:
    """With no layout, qonnx takes the last of three axes. Its older releases took the second, which may alone fit."""
    layout = data_layout or _LAYOUT_OF_RANK.get(x.ndim, "NC")
    require("C" in layout, f"has the attribute 'data_layout' set to {layout!r}, which names no channels")
    candidates = [layout.index("C")] if data_layout and x.ndim != 2 else [layout.index("C"), 1]
    fitting = [axis for axis in candidates if channels == 1 or x.shape[axis : axis + 1] == (channels,)]
    cause = f"has thresholds for {channels} channels, but its input is {list(x.shape)} as {layout!r}"
    require(fitting, cause, "Set its attribute 'data_layout'.")
    return fitting[0]


def _spread(x: Tensor, values: Array, axis: int, block_size: int) -> Array:
    """A scale or a zero point for the whole tensor, for each index of an axis or for each block, to broadcast."""
    require(block_size >= 0, f"has the attribute 'block_size' set to {block_size}")
    if values.size == 1:
        return values.reshape(())
    axis = axis_in(x.ndim, axis)
    length = x.shape[axis]
    wanted = (*x.shape[:axis], math.ceil(length / block_size), *x.shape[axis + 1 :]) if block_size else (length,)
    cause = f"has parameters of shape {list(values.shape)}, where its 'axis' and 'block_size' need {list(wanted)}"
    require(values.shape == wanted, cause)
    return values.take(np.arange(length) // block_size, axis) if block_size else along(axis, x.ndim, values)


def _quantize_linear(
    on: Evaluator,
    x: Tensor,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,  # concerns only the 8-bit floats, which are refused
) -> Tensor:
    dtype = data_type(output_dtype or TensorProto.UINT8, "its attribute 'output_dtype'")
    if zero_point is None:
        zero_point = np.zeros((), dtype)
    require(not output_dtype or zero_point.dtype == dtype, "has an 'output_dtype' other than its zero point's type")
    require(is_integer(zero_point.dtype), f"quantizes to {zero_point.dtype}", "Quantize to integers.")
    dtype = zero_point.dtype
    division = data_type(precision, "its attribute 'precision'") if precision else scale.dtype
    require(division.kind == "f", f"divides with the 'precision' of {division}", "Give it a float scale.")

    def quantize(values: Array, factor: Array, offset: Array) -> Array:
        levels = np.round(values.astype(division) / factor.astype(division)).astype(np.float64) + offset
        return np.asarray(levels.clip(*integer_limits(dtype))).astype(dtype)

    parameters = [_spread(x, each, axis, block_size) for each in (scale, widened(zero_point))]
    return on.map(quantize, x, *parameters, traits=QUANTIZER)


def _dequantize_linear(
    on: Evaluator,
    x: Tensor,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    require(is_integer(x.dtype), f"dequantizes {x.dtype}", "Quantize to integers.")
    dtype = data_type(output_dtype, "its attribute 'output_dtype'") if output_dtype else scale.dtype
    require(dtype.kind == "f", f"has the 'output_dtype' {dtype}", "Dequantize to floats.")

    def dequantize(values: Array, factor: Array, offset: Array) -> Array:
        return np.asarray((widened(values).astype(np.int64) - offset).astype(dtype) * factor.astype(dtype))

    offsets = np.zeros((), np.int64) if zero_point is None else widened(zero_point).astype(np.int64)
    return on.map(dequantize, x, *(_spread(x, each, axis, block_size) for each in (scale, offsets)), traits=LINEAR)


STANDARD = {"QuantizeLinear": _quantize_linear, "DequantizeLinear": _dequantize_linear}
QONNX = {
    "BipolarQuant": _bipolar_quant,
    "Quant": _quant,
    "IntQuant": _quant,
    "Trunc": _trunc,
    "MultiThreshold": _multi_threshold,
}
