"""The five ways in which operators compute, on plain arrays. A tracer overrides them to follow every input at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require_at_most
from logic2hw.formats.onnx.model import Node
from logic2hw.graph import Window
from logic2hw.networks.limits import MAX_CONNECTIONS

Tensor: TypeAlias = Any  # an array, or what a tracer puts in its place: anything with `shape`, `ndim` and `dtype`


@dataclass(frozen=True)
class Traits:
    """What is known of a function on single elements."""

    monotone: int = 1  # it is monotone in each of this many leading operands, while the others stay the same
    linear: bool = False  # it is a line in each of those, but for rounding
    signs: tuple[int, ...] = ()  # of its operands, if it only adds and subtracts them
    quantizes: bool = False
    may_overflow: bool = False  # on integers
    converts: bool = False  # to a type that may not hold its operand
    order_matters: bool = False  # frameworks arrange its float operations in different ways


MONOTONE = Traits()
LINEAR = Traits(linear=True)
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

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        """Join tensors along an axis."""
        return np.concatenate(parts, axis)

    def pool(self, x: Tensor, window: Window) -> Tensor:
        """Keep the greatest value in each window of a `(*positions, channels)` tensor. Padding never wins."""
        sides = [*zip(window.before, window.after, strict=True), (0, 0)]
        padded = np.pad(x, sides, constant_values=x.min())
        windows = Window.of(window.kernel, window.strides, window.dilations).forward([padded[None]])[0]
        return windows.reshape(*windows.shape[:-1], window.taps, -1).max(axis=-2)

    def products(self, x: Tensor, weights: Array, window: Window | None = None, trained: bool = True) -> Tensor:
        """Apply weights that are laid out as those of `Linear` to a `(*positions, channels)` tensor, or to its windows.

        A sum is taken in the widest type of its kind, and rounded once.
        """
        wide = np.float64 if weights.dtype.kind == "f" else np.int64
        return weighted_sums(x.astype(wide), weights.astype(wide), window).astype(weights.dtype)


def weighted_sums(x: Array, weights: Array, window: Window | None) -> Array:
    """Compute `Evaluator.products` in the type of the operands."""
    groups, filters, taps, inputs = weights.shape
    if window:
        x = window.forward([x[None]])[0]
    vectors = x.reshape(-1, taps, groups, inputs).transpose(2, 0, 1, 3).reshape(groups, -1, taps * inputs)
    sums: Array = vectors @ weights.reshape(groups, filters, taps * inputs).swapaxes(1, 2)
    return sums.swapaxes(0, 1).reshape(*x.shape[:-1], groups * filters)


def places_of(x: Tensor) -> Array:
    """The index of each element, in the tensor's own shape."""
    return np.arange(math.prod(x.shape)).reshape(x.shape)


def require_room(shape: Any) -> None:
    """Refuse a tensor of this shape before it is made, if it is too large."""
    require_at_most(math.prod(map(int, shape)), MAX_CONNECTIONS, "values")
