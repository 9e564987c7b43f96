"""Operators on single elements. Those that may take a traced tensor are monotone in it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper

from logic2hw.arrays import Array
from logic2hw.formats.onnx.tracing import Node, Operator, Traced, apply
from logic2hw.networks.validation import require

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


def _unary(function: Callable[[Array], Array], rounds: bool = False) -> Operator:
    return lambda node, x: apply(function, x, quantizer=node.title if rounds else "")


def _binary(function: Callable[[Array, Array], Array], rounds: bool = False, either_side: bool = True) -> Operator:
    def operator(node: Node, a: Any, b: Any) -> Any:
        quantizer = node.title if rounds else ""
        if isinstance(b, Traced) and not isinstance(a, Traced):
            _require_monotone(either_side)
            return apply(lambda x, constant: function(constant, x), b, a, quantizer=quantizer)
        return apply(function, a, b, quantizer=quantizer)

    return operator


def _on_constants(function: Callable[..., Array]) -> Operator:
    def operator(node: Node, *operands: Any) -> Any:
        _require_monotone(not any(isinstance(each, Traced) for each in operands))
        return apply(function, *operands)

    return operator


def _require_monotone(holds: object) -> None:
    require(holds, "is unsupported on computed values, as it is not monotone", "Export the net without it.")


def _divide(a: Array, b: Array) -> Array:
    quotient: Array = a / b
    return quotient.astype(a.dtype)


def _cast(node: Node, x: Any, like: Any = None) -> Any:
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(node.attributes["to"])) if like is None else _dtype(like)
    if isinstance(x, Traced) and dtype.kind != "f":
        ends = np.array([x.at(x.low), x.at(x.high)], float)
        low, high = (0, np.inf) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        _require_monotone(low <= ends.min() and ends.max() <= high)
    return apply(lambda values: values.astype(dtype), x)


def _dtype(x: Any) -> np.dtype:
    dtype: np.dtype = (x.at(x.low) if isinstance(x, Traced) else x).dtype
    return dtype


def _clip(node: Node, x: Any, low: Any = None, high: Any = None) -> Any:
    for limit, bound, name in ((np.maximum, low, "min"), (np.minimum, high, "max")):
        if (bound := node.attributes.get(name, bound)) is not None:
            x = apply(limit, x, np.asarray(bound, _dtype(x)))
    return x


def _leaky(node: Node, x: Any, slope: Any = None) -> Any:
    slope = np.asarray(node.attributes.get("alpha", 0.01), _dtype(x)) if slope is None else slope
    _require_monotone((slope >= 0).all())
    return apply(lambda values, factor: np.where(values < 0, values * factor, values), x, slope)


def _along(x: Any, values: Array, axis: int = 1) -> Array:
    """A value a channel, shaped to broadcast against `x`."""
    return values.reshape(-1, *[1] * (x.ndim - 1 - axis))


def _batch_norm(node: Node, x: Any, *parameters: Array) -> Any:
    require(not node.attributes.get("training_mode"), "is in training mode", "Export after model.eval().")
    gamma, beta, mean, variance = (_along(x, each) for each in parameters)
    deviation = np.sqrt(variance + variance.dtype.type(node.attributes.get("epsilon", 1e-5)))
    return apply(lambda values, g, b, m, d: g * (values - m) / d + b, x, gamma, beta, mean, deviation)


def _signs(values: Array) -> Array:
    return np.where(values >= 0, 1, -1).astype(values.dtype)


def _bipolar(node: Node, x: Any, scale: Array) -> Any:
    return apply(lambda values, factor: _signs(values) * factor, x, scale, quantizer=node.title)


def _quant(node: Node, x: Any, scale: Array, zero: Array, width: Array) -> Any:
    bits, signed, narrow = int(width.item()), node.attributes.get("signed", 1), node.attributes.get("narrow", 1)
    require(1 <= bits <= 32, f"has {bits} bits")
    low, high = (narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1 - narrow)
    rounding = _ROUNDINGS[node.attributes.get("rounding_mode", "ROUND").upper()]

    def quantize(values: Array, factor: Array, offset: Array) -> Array:
        levels = values / factor + offset
        levels = _signs(levels) if bits == 1 and signed else rounding(levels.clip(low, high))
        result: Array = (levels - offset) * factor
        return result

    return apply(quantize, x, scale, zero, quantizer=node.title)


def _multi_threshold(node: Node, x: Any, thresholds: Array) -> Any:
    layout = node.attributes.get("data_layout") or "NCHW"
    channels = _along(x, np.arange(len(thresholds)), layout.index("C") if x.ndim > 2 else x.ndim - 1)
    scale, bias = node.attributes.get("out_scale", 1.0), node.attributes.get("out_bias", 0.0)

    def count(values: Array, channel: Array) -> Array:
        reached: Array = (values[..., None] >= thresholds[channel]).sum(axis=-1).astype(np.float32)
        return reached * np.float32(scale) + np.float32(bias)

    return apply(count, x, channels, quantizer=node.title)


def _quantize_linear(node: Node, x: Any, scale: Array, zero: Array | None = None) -> Any:
    zero, axis = np.zeros((), np.uint8) if zero is None else zero, node.attributes.get("axis", 1) % max(x.ndim, 1)
    limits = np.iinfo(zero.dtype)

    def quantize(values: Array, factor: Array, offset: Array) -> Array:
        return np.asarray(np.round(values / factor) + offset).clip(limits.min, limits.max).astype(offset.dtype)

    return apply(quantize, x, _along(x, scale, axis), _along(x, zero, axis), quantizer=node.title)


def _dequantize_linear(node: Node, x: Any, scale: Array, zero: Array | None = None) -> Any:
    zero, axis = np.zeros((), np.uint8) if zero is None else zero, node.attributes.get("axis", 1) % max(x.ndim, 1)
    parameters = (_along(x, scale, axis), _along(x, zero.astype(scale.dtype), axis))
    return apply(lambda values, factor, offset: (values.astype(factor.dtype) - offset) * factor, x, *parameters)


OPERATORS: dict[str, Operator] = {
    "Add": _binary(np.add),
    "Sub": _binary(np.subtract),
    "Mul": _binary(np.multiply),
    "Div": _binary(_divide, either_side=False),
    "Max": _binary(np.maximum),
    "Min": _binary(np.minimum),
    "Greater": _binary(np.greater, rounds=True),
    "GreaterOrEqual": _binary(np.greater_equal, rounds=True),
    "Less": _binary(np.less, rounds=True),
    "LessOrEqual": _binary(np.less_equal, rounds=True),
    "Where": lambda node, condition, a, b: apply(np.where, condition, a, b),
    "Not": _unary(np.logical_not),
    "Neg": _unary(np.negative),
    "Relu": _unary(lambda x: np.maximum(x, 0)),
    "Tanh": _unary(np.tanh),
    "Sigmoid": _unary(lambda x: 1 / (1 + np.exp(-x))),
    "Sign": _unary(np.sign, rounds=True),
    "Round": _unary(np.round, rounds=True),
    "Floor": _unary(np.floor, rounds=True),
    "Ceil": _unary(np.ceil, rounds=True),
    "Pow": _on_constants(lambda a, b: np.power(a, b).astype(a.dtype)),
    "Sqrt": _on_constants(np.sqrt),
    "Abs": _on_constants(np.abs),
    "Reciprocal": _on_constants(np.reciprocal),
    "Equal": _on_constants(np.equal),
    "Cast": _cast,
    "CastLike": _cast,
    "Clip": _clip,
    "LeakyRelu": _leaky,
    "PRelu": _leaky,
    "BatchNormalization": _batch_norm,
    "BipolarQuant": _bipolar,
    "Quant": _quant,
    "IntQuant": _quant,
    "MultiThreshold": _multi_threshold,
    "QuantizeLinear": _quantize_linear,
    "DequantizeLinear": _dequantize_linear,
}
