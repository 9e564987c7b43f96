"""Matrix products and convolutions, as integer sums of bits."""

import math
from typing import Any

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.onnx.layout import sliding
from logic2hw.formats.onnx.tracing import Node, Operator, Step, Sums, Traced, apply
from logic2hw.networks import ZERO
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most, require_finite

_ROUNDING = 2.0**-21  # how far, relative to its size, a float32 multiple of a scale may lie from the exact one
_MOST_STEPS = 256  # of the scale in a filter's smallest weight


def _products(node: Node, x: Any, places: Array, weights: Array) -> Any:
    """`(groups, filters, positions)` sums of `(groups, filters, k)` weights on `(groups, positions, k)` places of `x`.

    A place of -1 is zero padding. A sum is exact, and rounded once.
    """
    require_finite(weights, "its weights")
    require_at_most(places.size * weights.shape[1], MAX_CONNECTIONS, "connections")
    dtype, exact = weights.dtype if weights.dtype.kind == "f" else np.dtype(np.int32), weights.astype(float)
    if not isinstance(x, Traced):
        return (exact @ np.append(x.astype(float), 0)[places].swapaxes(1, 2)).astype(dtype)

    digits = node.units.digits(x)
    base, steps = np.append(digits.base, 0)[places], np.append(digits.step, 0)[places]
    step = np.take_along_axis(steps, np.abs(steps).argmax(axis=1, keepdims=True), axis=1)
    alike = (steps == 0) | np.isclose(steps, step, _ROUNDING, 0)
    require(alike.all(), "its input has another scale at each position", "Scale by channel only.")
    integers, unit = _as_integers(exact * step)
    nodes = np.where(steps[..., None] == 0, ZERO, digits.nodes[places])
    sums = Sums(
        nodes.reshape(*places.shape[:2], -1),
        (integers[..., None] << np.arange(nodes.shape[-1])).reshape(*unit.shape[:2], -1),
    )

    # The sum of the graph is `unit * (integer + shift)`.
    shift = exact @ base.swapaxes(1, 2) / unit
    halves = np.round(2 * shift) / 2
    shift = np.where(np.abs(shift - halves) <= _ROUNDING * np.abs(integers).sum(axis=2, keepdims=True), halves, shift)
    live = (sums.wiring != ZERO).swapaxes(1, 2).astype(float)
    low, high = ((side(sums.weights, 0) @ live).astype(np.int64).reshape(1, -1) for side in (np.minimum, np.maximum))
    bipolar = (digits.step != 0).any() and (digits.step == -2 * digits.base)[digits.step != 0].all()
    parameters = tuple(np.broadcast_to(each, shift.shape).reshape(1, -1) for each in (unit, shift, 1 + bipolar))
    scaled = Step(lambda integer, unit, shift, _: (unit * (integer + shift)).astype(dtype), parameters)
    return Traced(sums, shift.shape, np.arange(shift.size)[None], low, high, (scaled,), np.ones(shift.size, bool))


def _as_integers(weights: Array) -> tuple[Array, Array]:
    """Each filter as integers with no common factor, and its positive scale."""
    sizes = np.abs(weights)
    unit = np.where(sizes > 0, sizes, np.inf).min(axis=2, keepdims=True)
    unit[np.isinf(unit)] = 1
    for filter_ in map(tuple, np.argwhere(~_whole(sizes / unit).all(axis=2))):
        distinct = np.unique(sizes[filter_])
        if (distinct == np.floor(distinct)).all() and distinct[-1] < 2**24:
            unit[filter_] = np.gcd.reduce(distinct.astype(np.int64))
            continue
        fitting = _whole(distinct / unit[filter_] * np.arange(1, _MOST_STEPS + 1)[:, None]).all(axis=1)
        if not fitting.any():
            raise InputError(
                "its weights are not integers times one scale, so no circuit equals it exactly",
                "Quantize the weights, and export again.",
            )
        unit[filter_] /= 1 + fitting.argmax()
    return np.round(weights / unit).astype(np.int64), unit


def _whole(ratios: Array) -> Array:
    near: Array = (np.abs(ratios - np.round(ratios)) <= _ROUNDING * ratios) & (ratios <= 2**16)
    return near


def _arranged(sums: Any, shape: tuple[int, ...], transposed: bool = False) -> Any:
    places = sums.places if isinstance(sums, Traced) else sums
    places = (places.swapaxes(1, 2) if transposed else places).reshape(shape)
    return sums.take(places) if isinstance(sums, Traced) else places


def _mat_mul(node: Node, x: Any, weights: Any) -> Any:
    require(not isinstance(weights, Traced), "has computed weights", "Put the input first in each product.")
    require(
        weights.ndim in (1, 2) and len(weights) == x.shape[-1],
        f"has weights of shape {list(weights.shape)} for an input of {list(x.shape)}",
    )
    places = np.arange(math.prod(x.shape)).reshape(1, -1, len(weights))
    sums = _products(node, x, places, weights.reshape(len(weights), -1).T[None])
    return _arranged(sums, (*x.shape[:-1], *weights.shape[1:]), transposed=True)


def _gemm(node: Node, x: Any, weights: Any, bias: Array | None = None) -> Any:
    given = node.attributes
    require(not given.get("transA") and not isinstance(weights, Traced), "has its input second or transposed")
    sums = _mat_mul(node, x, weights.T if given.get("transB") else weights)
    if given.get("alpha", 1) != 1:
        sums = apply(np.multiply, sums, weights.dtype.type(given["alpha"]))
    return sums if bias is None else apply(np.add, sums, bias * bias.dtype.type(given.get("beta", 1)))


def _conv(node: Node, x: Any, weights: Any, bias: Array | None = None) -> Any:
    require(not isinstance(weights, Traced), "has computed weights")
    groups = node.attributes.get("group", 1)
    require(
        x.shape[:2] == (1, groups * weights.shape[1]),
        f"has weights of shape {list(weights.shape)} for an input of {list(x.shape)}",
    )
    places = sliding(node, np.arange(math.prod(x.shape)).reshape(x.shape), weights.shape[2:], -1)
    positions = places.shape[2:-1]
    places = places.reshape(groups, weights.shape[1], math.prod(positions), -1).swapaxes(1, 2)
    sums = _products(
        node, x, places.reshape(*places.shape[:2], -1), weights.reshape(groups, len(weights) // groups, -1)
    )
    sums = _arranged(sums, (1, len(weights), *positions))
    return sums if bias is None else apply(np.add, sums, bias.reshape(-1, *[1] * len(positions)))


def _xnor_popcount(node: Node, x: Any, weights: Array) -> Any:
    sums = _mat_mul(node, apply(lambda bits: 2 * bits - 1, x), 2 * weights - 1)
    return apply(lambda dot: (dot + len(weights)) / 2, sums)


OPERATORS: dict[str, Operator] = {
    "MatMul": _mat_mul,
    "Gemm": _gemm,
    "Conv": _conv,
    "XnorPopcountMatMul": _xnor_popcount,
}
