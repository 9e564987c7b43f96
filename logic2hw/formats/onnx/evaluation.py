"""The four ways in which operators compute, on plain arrays. A tracer overrides them to follow every input at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx.model import Node
from logic2hw.networks.validation import MAX_CONNECTIONS, require_at_most

Tensor: TypeAlias = Any  # an array, or what a tracer puts in its place: anything with `shape`, `ndim` and `dtype`

PADDING = -1  # the place of an element that lies outside its tensor


@dataclass(frozen=True)
class Traits:
    """What is known of a function on single elements."""

    monotone: int = 1  # it is monotone in each of this many leading operands, while the others stay the same
    quantizes: bool = False
    may_overflow: bool = False  # on integers
    converts: bool = False  # to a type that may not hold its operand
    order_matters: bool = False  # frameworks arrange its float operations in different ways


MONOTONE = Traits()
ARBITRARY = Traits(monotone=0)
QUANTIZER = Traits(quantizes=True)


class Evaluator:
    def __init__(self, opset: int, batch: int = 1) -> None:
        self.opset = opset
        self.batch = batch  # that the graph was exported with. It is run on one sample.

    def enter(self, node: Node, operands: list[Tensor], computed: int) -> None:
        """Called before each node, of whose operands the first `computed` may depend on the graph's input."""

    def map(self, function: Callable[..., Array], *operands: Tensor, traits: Traits = MONOTONE) -> Tensor:
        """Apply a function to each element of operands that broadcast."""
        require_room(np.broadcast_shapes(*(operand.shape for operand in operands)))
        return np.asarray(function(*operands))

    def move(self, arrange: Callable[[Array], Array], x: Tensor) -> Tensor:
        """Apply a function that only moves, drops or repeats elements."""
        return np.asarray(arrange(x))

    def pool(self, x: Tensor, windows: Array) -> Tensor:
        """The greatest of the elements whose places lie along the last axis of `windows`."""
        return x.ravel()[windows].max(axis=-1)

    def products(self, x: Tensor, places: Array, weights: Array) -> Tensor:
        """`(groups, filters, positions)` sums of `(groups, filters, k)` weights on `(groups, positions, k)` places.

        A sum is taken in the widest type of its kind, and rounded once.
        """
        wide = np.float64 if weights.dtype.kind == "f" else np.int64
        values = np.append(x.astype(wide), wide(0))[places]
        return (weights.astype(wide) @ values.swapaxes(1, 2)).astype(weights.dtype)


def places_of(x: Tensor) -> Array:
    """The index of each element, in the tensor's own shape."""
    return np.arange(math.prod(x.shape)).reshape(x.shape)


def require_room(shape: Any) -> None:
    """Refuse a tensor of this shape before it is made, if it is too large."""
    require_at_most(math.prod(map(int, shape)), MAX_CONNECTIONS, "values")
