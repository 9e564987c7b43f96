"""torchlogix's convolutions, which apply a tree of gates at every position, and the pooling that follows them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_indices
from logic2hw.formats.gates.functions import functions_of
from logic2hw.formats.gates.geometry import padded
from logic2hw.formats.gates.stack import GateStack
from logic2hw.graph import ZERO, Window


@dataclass(frozen=True)
class Pooling:
    """An OR over windows that are alike along every axis."""

    kernel: int
    stride: int
    padding: int

    def __str__(self) -> str:
        return f"pooling of {self.kernel} with stride {self.stride} and padding {self.padding}"


@dataclass(frozen=True)
class Stage:
    """What a state dict leaves out about one convolution."""

    padding: int
    pooling: Pooling | None

    def __str__(self) -> str:
        return f"padding {self.padding}, then {self.pooling or 'no pooling'}"


@dataclass(frozen=True, eq=False)
class Trees:
    name: str
    leaves: Array  # (pins, kernels, positions, gates, axes + 1): coordinates in the padded input, and then the channel
    children: Sequence[Array]  # for each later level, (pins, gates) indices into the level before
    weights: Sequence[Array]  # for each level, (gates, kernels, numbers)

    def __post_init__(self) -> None:
        is_whole = self.leaves.ndim == 5 and self.leaves.size and len(self.weights) == len(self.children) + 1
        require(is_whole, f"{self.name} does not wire every level of its trees")
        for indices in (self.leaves, *self.children):
            require_indices(indices, f"the wiring of {self.name}", 0, 2**31 - 1)

    @property
    def pins(self) -> int:
        return len(self.leaves)

    @property
    def kernels(self) -> int:
        return int(self.leaves.shape[1])

    @cached_property
    def starts(self) -> list[Array]:
        """For each axis, the rising coordinates at which a window starts."""
        first_leaf = self.leaves[0, 0, :, 0, :-1]
        return [np.unique(along) for along in (first_leaf - first_leaf[0]).T]

    @property
    def positions(self) -> tuple[int, ...]:
        return tuple(map(len, self.starts))

    @cached_property
    def reach(self) -> list[int]:
        """The least size of the padded input along each axis, and then the least number of channels."""
        return [int(last) + 1 for last in self.leaves[:, :, -1].max(axis=(0, 1, 2))]


def convolve(stack: GateStack, trees: Trees, padding: int, form: str) -> None:
    """Add the trees as one body over a window. Each level has the channels `(kernels, gates)`."""
    require(math.prod(trees.positions) == trees.leaves.shape[2], f"the positions of {trees.name} do not form a grid")
    require(padding >= 0, "a layer has negative padding")
    channels, *sides = stack.shape
    limits = [*(side + 2 * padding for side in sides), channels]
    fits = len(limits) == trees.leaves.shape[-1] and (trees.leaves.max(axis=(0, 1, 2, 3)) < limits).all()
    require(fits, f"the wiring of {trees.name} reaches beyond its input of {list(stack.shape)}")
    window = _window(trees, limits[:-1], padding)
    if window:
        stack.slide(window)
        first_position = np.moveaxis(trees.leaves[:, :, 0], -1, 0)
        wiring = np.moveaxis(np.ravel_multi_index(tuple(first_position), (*window.kernel, channels)), 0, -1)
    else:
        wiring = _gather_leaves(stack, trees, padding)
    for level, weights in enumerate(trees.weights):
        if level:
            width = wiring.shape[1]
            require_indices(trees.children[level - 1], f"the wiring of {trees.name}", 0, width - 1)
            wiring = width * np.arange(trees.kernels)[:, None, None] + trees.children[level - 1].T
        functions = np.broadcast_to(functions_of(weights, trees.pins, form, trees.name).T, wiring.shape[:2])
        stack.gates_at_each_position(wiring.reshape(-1, wiring.shape[-1]), functions.ravel())
    require(wiring.shape[1] == 1, f"the trees of {trees.name} do not end in one gate")


def _window(trees: Trees, padded_sides: Sequence[int], padding: int) -> Window | None:
    """Return the window in which every position reads the same leaves, if there is one."""
    strides = [
        int(starts[1]) if len(starts) > 1 else side for starts, side in zip(trees.starts, padded_sides, strict=True)
    ]
    corners = np.indices(trees.positions).reshape(len(strides), -1).T * strides
    shifts = np.pad(corners, [(0, 0), (0, 1)])[:, None]
    for leaves in trees.leaves.reshape(-1, *trees.leaves.shape[2:]):
        if min(strides) < 1 or not np.array_equal(leaves, leaves[0] + shifts):
            return None
    reached = trees.leaves[:, :, 0, :, :-1].max(axis=(0, 1, 2)) + 1
    # The leaves need not touch a window's far edge, but a smaller window would fit at more positions.
    kernel = np.maximum(reached, padded_sides - np.multiply(trees.positions, strides) + 1)
    return Window.of(kernel.tolist(), strides, padding=[(padding, padding)] * len(strides))


def _gather_leaves(stack: GateStack, trees: Trees, padding: int) -> Array:
    """Bring each position its own leaves, and return the `(kernels, gates, pins)` channels that they land in."""
    indices = padded(np.arange(stack.size).reshape(stack.shape), [(padding, padding)] * len(trees.positions), ZERO)
    *coordinates, channel = np.moveaxis(trees.leaves, -1, 0)
    by_position = indices[(channel, *coordinates)].transpose(2, 1, 3, 0)  # (positions, kernels, gates, pins)
    stack.gather(by_position.reshape(*trees.positions, -1), channels_last=True)
    return np.arange(by_position[0].size).reshape(by_position.shape[1:])
