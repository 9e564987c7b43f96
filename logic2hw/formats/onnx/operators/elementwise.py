"""Operators on single elements."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import ARBITRARY, MONOTONE, QUANTIZER, Evaluator, Tensor, Traits
from logic2hw.formats.onnx.operators.axes import along, require_choice
from logic2hw.formats.onnx.rounding import are_powers_of_two
from logic2hw.formats.onnx.tensors import data_type, widened

_SUM = Traits(monotone=2, linear=True, signs=(1, 1), may_overflow=True)
_DIFFERENCE = Traits(monotone=2, linear=True, signs=(1, -1), may_overflow=True)
_PRODUCT = Traits(monotone=2, linear=True, may_overflow=True)
_COMPARISON = Traits(monotone=2, quantizes=True)
_IN_BOTH = Traits(monotone=2)


def _unary(function: Callable[[Array], Array], traits: Traits = MONOTONE) -> Callable[..., Tensor]:
    def operator(on: Evaluator, x: Tensor) -> Tensor:
        return on.map(function, x, traits=traits)

    return operator


def _binary(function: Callable[[Array, Array], Array], traits: Traits = MONOTONE) -> Callable[..., Tensor]:
    def operator(on: Evaluator, a: Tensor, b: Tensor) -> Tensor:
        return on.map(function, a, b, traits=traits)

    return operator


def _variadic(function: Callable[[Array, Array], Array], traits: Traits = _IN_BOTH) -> Callable[..., Tensor]:
    def operator(on: Evaluator, *operands: Tensor) -> Tensor:
        return reduce(lambda a, b: on.map(function, a, b, traits=traits), operands)

    return operator


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _divide(a: Array, b: Array) -> Array:
    """Integers are divided towards zero."""
    return np.asarray(a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b).astype(a.dtype)


def _quotient(on: Evaluator, a: Tensor, b: Tensor) -> Tensor:
    return on.map(_divide, a, b, traits=Traits(linear=a.dtype.kind == "f"))


def _where(on: Evaluator, condition: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    return on.map(np.where, condition, chosen, otherwise, traits=Traits(monotone=3))


def _converted(on: Evaluator, x: Tensor, dtype: np.dtype) -> Tensor:
    if dtype == x.dtype:
        return x
    if dtype.kind == "b":
        return on.map(lambda values: values != 0, x, traits=Traits(monotone=0, quantizes=True))
    truncates = x.dtype.kind == "f" and dtype.kind != "f"
    return on.map(lambda values: widened(values).astype(dtype), x, traits=Traits(linear=not truncates, converts=True))


def _cast(on: Evaluator, x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    """`saturate` and `round_mode` concern only the 8-bit floats, which are refused."""
    return _converted(on, x, data_type(to, "its attribute 'to'"))


def _cast_like(on: Evaluator, x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return _converted(on, x, like.dtype)


def _clip(
    on: Evaluator,
    x: Tensor,
    low: Array | None = None,
    high: Array | None = None,
    *,
    min: float | None = None,
    max: float | None = None,
) -> Tensor:
    for limit, operand, attribute in ((np.maximum, low, min), (np.minimum, high, max)):
        require(operand is None or attribute is None, "has the same bound as an input and as an attribute")
        bound = attribute if operand is None else operand
        if bound is not None:
            x = on.map(limit, x, np.asarray(bound, x.dtype))
    return x


def _parametric_relu(on: Evaluator, x: Tensor, slope: Array) -> Tensor:
    traits = MONOTONE if (slope >= 0).all() else ARBITRARY
    return on.map(lambda values, factor: np.where(values < 0, values * factor, values), x, slope, traits=traits)


def _leaky_relu(on: Evaluator, x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return _parametric_relu(on, x, np.asarray(alpha, x.dtype))


def _hard_sigmoid(on: Evaluator, x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return on.map(lambda values: np.clip(alpha * values + beta, 0, 1), x)


def _batch_norm(channel_axis: int) -> Callable[..., Tensor]:
    def operator(
        on: Evaluator,
        x: Tensor,
        gamma: Array,
        beta: Array,
        mean: Array,
        variance: Array,
        *,
        epsilon: float = 1e-5,
        momentum: float = 0.9,  # only training uses it
        spatial: int = 1,
        training_mode: int = 0,
    ) -> Tensor:
        require(not training_mode, "is in training mode ('training_mode')", "Export after model.eval().")
        require_choice("spatial", spatial, [1])
        deviation = np.sqrt(variance + variance.dtype.type(epsilon))
        parameters = [along(channel_axis, x.ndim, each) for each in (gamma, beta, mean, deviation)]
        traits = Traits(linear=True, order_matters=not are_powers_of_two(deviation) or not are_powers_of_two(gamma))
        return on.map(_normalise, x, *parameters, traits=traits)

    return operator


def _normalise(x: Array, gamma: Array, beta: Array, mean: Array, deviation: Array) -> Array:
    return np.asarray(gamma * (x - mean) / deviation + beta).astype(x.dtype, copy=False)


OPERATORS = {
    "Add": _binary(np.add, _SUM),
    "Sum": _variadic(np.add, _SUM),
    "Sub": _binary(np.subtract, _DIFFERENCE),
    "Mul": _binary(np.multiply, _PRODUCT),
    "Div": _quotient,
    "Pow": _binary(lambda base, exponent: np.power(base, exponent).astype(base.dtype), ARBITRARY),
    "Max": _variadic(np.maximum),
    "Min": _variadic(np.minimum),
    "Greater": _binary(np.greater, _COMPARISON),
    "GreaterOrEqual": _binary(np.greater_equal, _COMPARISON),
    "Less": _binary(np.less, _COMPARISON),
    "LessOrEqual": _binary(np.less_equal, _COMPARISON),
    "Equal": _binary(np.equal, Traits(monotone=0, quantizes=True)),
    "And": _binary(np.logical_and, _IN_BOTH),
    "Or": _binary(np.logical_or, _IN_BOTH),
    "Where": _where,
    "Not": _unary(np.logical_not),
    "Neg": _unary(np.negative, Traits(linear=True, may_overflow=True)),
    "Relu": _unary(lambda x: np.maximum(x, 0)),
    "Tanh": _unary(np.tanh),
    "Sigmoid": _unary(sigmoid),
    "Sign": _unary(np.sign, QUANTIZER),
    "Round": _unary(np.round, QUANTIZER),
    "Floor": _unary(np.floor, QUANTIZER),
    "Ceil": _unary(np.ceil, QUANTIZER),
    "Sqrt": _unary(np.sqrt, ARBITRARY),
    "Abs": _unary(np.abs, ARBITRARY),
    "Reciprocal": _unary(np.reciprocal, ARBITRARY),
    "Cast": _cast,
    "CastLike": _cast_like,
}
WITH_PARAMETERS = {
    "Clip": _clip,
    "LeakyRelu": _leaky_relu,
    "PRelu": _parametric_relu,
    "HardSigmoid": _hard_sigmoid,
    "BatchNormalization": _batch_norm(channel_axis=1),
}
CHANNELS_LAST = {"BatchNormalization": _batch_norm(channel_axis=-1)}
