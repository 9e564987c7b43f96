"""Matrix products and convolutions."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import LINEAR, Evaluator, Tensor, Traits, require_room
from logic2hw.formats.onnx.operators.windows import Sliding, as_image, from_image, with_channels_last
from logic2hw.formats.onnx.rounding import are_powers_of_two

_ARITHMETIC = Traits(linear=True, may_overflow=True)


def _mismatch(x: Tensor, weights: Array) -> str:
    return f"has weights of shape {list(weights.shape)} for an input of {list(x.shape)}"


def _mat_mul(on: Evaluator, x: Tensor, weights: Array) -> Tensor:
    require(weights.ndim <= 2, f"has a stack of matrices as weights, {list(weights.shape)}", "Export with one matrix.")
    require(x.ndim and weights.shape[:1] == x.shape[-1:], _mismatch(x, weights))
    require(weights.size, "has empty weights")
    filters = weights.reshape(len(weights), -1).T
    require_room([*x.shape[:-1], len(filters)])
    positions = [side for side in x.shape[:-1] if side != 1]
    vectors = on.move(lambda values: values.reshape(*positions, len(weights)), x)
    sums = on.products(vectors, filters[None, :, None])
    return on.move(lambda values: values.reshape((*x.shape[:-1], *weights.shape[1:])), sums)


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
        traits = Traits(linear=True, may_overflow=True, order_matters=not are_powers_of_two(factor))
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
    window = Sliding(kernel, strides, dilations, pads, auto_pad).over(x, filters)
    by_tap = weights.reshape(group, filters // group, channels, window.taps).swapaxes(2, 3)
    sums = on.products(as_image(on, x), by_tap, window)
    return from_image(on, sums if bias is None else on.map(np.add, sums, bias.reshape(filters), traits=LINEAR))


def _xnor_popcount(on: Evaluator, x: Tensor, weights: Array) -> Tensor:
    signs = on.map(lambda bits: 2 * bits.astype(np.float32) - 1, x, traits=LINEAR)
    sums = _mat_mul(on, signs, 2 * weights.astype(np.float32) - 1)
    return on.map(lambda dot: (dot + len(weights)) / 2, sums, traits=LINEAR)


STANDARD = {"MatMul": _mat_mul, "Gemm": _gemm, "Conv": _conv}
QONNX = {"XnorPopcountMatMul": _xnor_popcount}
CHANNELS_LAST = {"Conv": with_channels_last(_conv, images=2)}
