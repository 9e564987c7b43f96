"""Matrix products and convolutions."""

import math

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx.evaluation import Evaluator, Tensor, Traits, places_of
from logic2hw.formats.onnx.operators.windows import Window, with_channels_last
from logic2hw.formats.onnx.rounding import are_powers_of_two
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most

_ARITHMETIC = Traits(may_overflow=True)


def _mismatch(x: Tensor, weights: Array) -> str:
    return f"has weights of shape {list(weights.shape)} for an input of {list(x.shape)}"


def _mat_mul(on: Evaluator, x: Tensor, weights: Array) -> Tensor:
    require(weights.ndim <= 2, f"has a stack of matrices as weights, {list(weights.shape)}", "Export with one matrix.")
    require(x.ndim and weights.shape[:1] == x.shape[-1:], _mismatch(x, weights))
    require(weights.size, "has empty weights")
    filters = weights.reshape(len(weights), -1).T
    require_at_most(math.prod(x.shape) * len(filters), MAX_CONNECTIONS, "connections")
    sums = on.products(x, places_of(x).reshape(1, -1, len(weights)), filters[None])
    return on.move(lambda values: values.swapaxes(1, 2).reshape((*x.shape[:-1], *weights.shape[1:])), sums)


def _gemm(
    on: Evaluator,
    x: Tensor,
    weights: Array,
    bias: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    if transA:
        require(x.ndim == 2, f"has the attribute 'transA' set, on a tensor of {x.ndim} axes")
        x = on.move(np.transpose, x)
    is_whole = weights.dtype.kind == "f" or (alpha % 1 == 0 and beta % 1 == 0)
    require(is_whole, "has a fraction as its 'alpha' or 'beta', with integer weights")
    sums = _mat_mul(on, x, weights.T if transB else weights)
    if alpha != 1:
        factor = np.asarray(alpha, weights.dtype)
        traits = Traits(may_overflow=True, order_matters=not are_powers_of_two(factor))
        sums = on.map(np.multiply, sums, factor, traits=traits)
    if bias is None or beta == 0:
        return sums
    return on.map(np.add, sums, np.asarray(bias * bias.dtype.type(beta)), traits=_ARITHMETIC)


def _conv(
    on: Evaluator,
    x: Tensor,
    weights: Array,
    bias: Array | None = None,
    *,
    group: int = 1,
    kernel_shape: list[int] | None = None,
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
    pads: list[int] | None = None,
    auto_pad: str = "NOTSET",
) -> Tensor:
    require(weights.ndim == x.ndim > 2, _mismatch(x, weights))
    filters, channels, *kernel = weights.shape
    fits = group > 0 and filters % group == 0 and x.shape[:2] == (1, group * channels)
    require(fits, f"{_mismatch(x, weights)}, with 'group' set to {group}")
    require(kernel_shape in (None, kernel), f"has the 'kernel_shape' {kernel_shape}, but weights of {kernel}")
    places = Window(kernel, strides, dilations, pads, auto_pad).places(x, uses=filters // group)
    positions = places.shape[2:-1]
    places = places.reshape(group, channels, math.prod(positions), -1).swapaxes(1, 2)
    sums = on.products(x, places.reshape(*places.shape[:2], -1), weights.reshape(group, filters // group, -1))
    sums = on.move(lambda values: values.reshape(1, filters, *positions), sums)
    return sums if bias is None else on.map(np.add, sums, bias.reshape(filters, *[1] * len(positions)))


def _xnor_popcount(on: Evaluator, x: Tensor, weights: Array) -> Tensor:
    signs = on.map(lambda bits: 2 * bits.astype(np.float32) - 1, x)
    sums = _mat_mul(on, signs, 2 * weights.astype(np.float32) - 1)
    return on.map(lambda dot: (dot + len(weights)) / 2, sums)


STANDARD = {"MatMul": _mat_mul, "Gemm": _gemm, "Conv": _conv}
QONNX = {"XnorPopcountMatMul": _xnor_popcount}
CHANNELS_LAST = {"Conv": with_channels_last(_conv, images=2)}
