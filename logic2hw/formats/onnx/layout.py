"""Operators that move elements or tell of shapes, and max pooling."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.geometry import padded, windows
from logic2hw.formats.onnx.tracing import Node, Operator, Traced, apply
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most


def _moving(move: Callable[..., Array]) -> Operator:
    """An operator that does to a traced tensor what `move` does to its places."""

    def operator(node: Node, x: Any, *operands: Any) -> Any:
        require(not any(isinstance(each, Traced) for each in operands), "takes a computed index or shape")
        return x.take(move(node, x.places, *operands)) if isinstance(x, Traced) else move(node, x, *operands)

    return operator


def _listed(node: Node, name: str, operand: Array | None) -> Any:
    """Newer opsets make operands of what were attributes."""
    return node.attributes.get(name) if operand is None else operand.ravel().tolist()


def _reshape(node: Node, x: Array, shape: Array) -> Array:
    sides = [side or x.shape[axis] for axis, side in enumerate(shape.tolist())]
    if x.shape[:1] == (1,) and sides[:1] == [node.batch] and (-1 in sides or math.prod(sides) != x.size):
        sides[0] = 1
    return x.reshape(sides)


def _flatten(node: Node, x: Array) -> Array:
    return x.reshape(math.prod(x.shape[: node.attributes.get("axis", 1)]), -1)


def _squeeze(node: Node, x: Array, axes: Array | None = None) -> Array:
    listed = _listed(node, "axes", axes)
    return x.squeeze(listed and tuple(listed))


def _slice(node: Node, x: Array, *operands: Array | None) -> Array:
    names = ("starts", "ends", "axes", "steps")
    starts, ends, axes, steps = (_listed(node, *each) for each in zip(names, [*operands, *[None] * 4], strict=False))
    cuts = [slice(None)] * x.ndim
    for i, axis in enumerate(axes or range(len(starts))):
        cuts[axis] = slice(starts[i], ends[i], steps[i] if steps else 1)
    return x[tuple(cuts)]


def _gather(node: Node, x: Array, indices: Array) -> Array:
    axis = node.attributes.get("axis", 0)
    require_at_most(x.size // max(x.shape[axis], 1) * indices.size, MAX_CONNECTIONS, "values")
    return np.asarray(x.take(indices, axis))


def _concat(node: Node, *parts: Any) -> Array:
    require(not any(isinstance(part, Traced) for part in parts), "joins computed tensors", "Export a plain chain.")
    require_at_most(sum(part.size for part in parts), MAX_CONNECTIONS, "values")
    return np.concatenate(parts, node.attributes["axis"])


def _filled(node: Node, shape: Array) -> Array:
    require_at_most(math.prod(shape.tolist()), MAX_CONNECTIONS, "values")
    return np.full(shape.tolist(), node.attributes.get("value", np.zeros(1, np.float32)).ravel()[0])


def _constant(node: Node) -> Array:
    ((name, value),) = node.attributes.items()
    return np.asarray(value, np.float32 if "float" in name else None)


def _pad(node: Node, x: Any, pads: Array | None = None, value: Any = None) -> Any:
    require(node.attributes.get("mode", "constant") == "constant", "pads with other than a constant")
    sides = np.reshape(_listed(node, "pads", pads), (2, x.ndim)).T.tolist()
    fill = float(node.attributes.get("value", 0) if value is None else value.item())
    if not isinstance(x, Traced):
        return padded(x, sides, fill)
    places = padded(x.places, sides, -1)
    return apply(lambda values, outside: np.where(outside, values.dtype.type(fill), values), x.take(places), places < 0)


def sliding(node: Node, x: Array, kernel: Sequence[int], fill: float) -> Array:
    """The windows of a `Conv` or a `MaxPool`."""
    given, rank = node.attributes, len(kernel)
    strides, dilations = given.get("strides", [1] * rank), given.get("dilations", [1] * rank)
    sides = np.reshape(given.get("pads", [0] * 2 * rank), (2, rank)).T.tolist()
    for side, length, size, stride, dilation in zip(sides, x.shape[2:], kernel, strides, dilations, strict=True):
        span = (size - 1) * dilation + 1
        if (mode := given.get("auto_pad", "")).startswith("SAME"):
            total = max(0, (length - 1) // stride * stride + span - length)
            side[:] = [total // 2, total - total // 2][:: 1 if mode == "SAME_UPPER" else -1]
        elif given.get("ceil_mode"):
            extra = -(length + sum(side) - span) % stride
            side[1] += extra if side[1] + extra < span else 0  # a window may not start in the padding
    return windows(x, kernel, strides, sides, fill, dilations)


def _max_pool(node: Node, x: Any) -> Any:
    places = sliding(
        node, np.arange(math.prod(x.shape)).reshape(x.shape), node.attributes.get("kernel_shape", x.shape[2:]), -1
    )
    require((places.max(axis=-1) >= 0).all(), "has a window that holds only padding")
    places = np.where(places < 0, places.max(axis=-1, keepdims=True), places)
    return x.pooled(places) if isinstance(x, Traced) else x.ravel()[places].max(axis=-1)


OPERATORS: dict[str, Operator] = {
    "Identity": lambda node, x: x,
    "Dropout": lambda node, x, *_: x,
    "Constant": _constant,
    "ConstantOfShape": _filled,
    "Shape": lambda node, x: np.array(x.shape[node.attributes.get("start") : node.attributes.get("end")], np.int64),
    "Concat": _concat,
    "Reshape": _moving(_reshape),
    "Flatten": _moving(_flatten),
    "Transpose": _moving(lambda node, x: x.transpose(node.attributes.get("perm"))),
    "Squeeze": _moving(_squeeze),
    "Unsqueeze": _moving(lambda node, x, axes=None: np.expand_dims(x, tuple(_listed(node, "axes", axes)))),
    "Slice": _moving(_slice),
    "Gather": _moving(_gather),
    "Pad": _pad,
    "MaxPool": _max_pool,
    "GlobalMaxPool": _max_pool,
}
