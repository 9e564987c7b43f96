"""torchlogix's convolutions, which apply a tree of gates at every position, and the pooling that follows them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.gate_functions import functions_of
from logic2hw.formats.gate_stack import GateStack
from logic2hw.formats.geometry import padded
from logic2hw.networks import ZERO
from logic2hw.networks.validation import require, require_indices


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
    nodes = padded(stack.nodes, [(padding, padding)] * (stack.nodes.ndim - 1), ZERO)
    require(math.prod(trees.positions) == trees.leaves.shape[2], f"the positions of {trees.name} do not form a grid")
    *coordinates, channel = np.moveaxis(trees.leaves, -1, 0)
    pins = np.moveaxis(nodes[(channel, *coordinates)], 0, -1)  # (kernels, positions, gates, pins)
    for level, weights in enumerate(trees.weights):
        if level:
            pins = stack.nodes[..., trees.children[level - 1].T]
        stack.add(pins, functions_of(weights, trees.pins, form, trees.name).T[:, None])
    stack.nodes = stack.nodes.reshape(trees.kernels, *trees.positions)
