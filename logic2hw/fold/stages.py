"""What one engine computes. Values travel between stages as unsigned codes, a position after another."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.graph import ZERO, Graph, Window


@dataclass(frozen=True)
class Codes:
    """The form of a stage's result. A value is `low` plus its code."""

    positions: int
    channels: int
    bits: int
    low: int


@dataclass(frozen=True, eq=False)
class Scan:
    """The positions of its sources that a stage reads for each of its own."""

    extent: tuple[int, ...]  # the source's positions along each axis
    window: Window
    fill: int = 0  # the code of the padding

    @classmethod
    def each(cls, extent: tuple[int, ...]) -> Self:
        """Read one position at a time."""
        return cls(extent or (1,), Window.of([1] * max(1, len(extent))))

    @classmethod
    def whole(cls, positions: int) -> Self:
        """Read all positions for a single one."""
        return cls((positions,), Window.of([positions]))

    @cached_property
    def grid(self) -> tuple[int, ...]:
        """The stage's own positions along each axis."""
        return self.window.result_shape((*self.extent, 1))[:-1]

    @property
    def positions(self) -> int:
        return math.prod(self.grid)

    @property
    def taps(self) -> int:
        return self.window.taps

    @cached_property
    def reads(self) -> Array:
        """The source's position for each `(position, tap)`, or `ZERO` in the padding."""
        return self.window.indices((*self.extent, 1)).reshape(self.positions, self.taps)

    @cached_property
    def is_padded(self) -> bool:
        return bool((self.reads == ZERO).any())

    @cached_property
    def is_whole(self) -> bool:
        return np.array_equal(self.reads, [np.arange(math.prod(self.extent))])


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    sources: tuple[int, ...]  # earlier stages
    scan: Scan
    result: Codes


@dataclass(frozen=True, eq=False)
class Feed(Stage):
    """The first stage, whose codes are the bits of the streamed row."""


@dataclass(frozen=True, eq=False)
class Sums(Stage):
    """A total is its `start` plus the weighted codes of a window. It always lies in `range(2**width)`."""

    weights: Array  # (channels, taps, the source's channels), or if `is_depthwise`, (channels, taps, sources)
    is_depthwise: bool  # whether a channel reads only the same channel of each source
    start: Array  # (positions or 1, channels)
    width: int
    thresholds: Array | None  # (channels or 1, steps). The code counts those that the total reaches, or is the total.

    @property
    def is_top_bit(self) -> bool:
        """Whether the code is simply the total's highest bit."""
        return self.thresholds is not None and self.thresholds.tolist() == [[2 ** (self.width - 1)]]

    @property
    def needs_search(self) -> bool:
        return self.thresholds is not None and not self.is_top_bit


@dataclass(frozen=True, eq=False)
class Pool(Stage):
    """Each channel's code is its greatest in a window."""


@dataclass(frozen=True, eq=False)
class Body(Stage):
    """Any function of a window's bits, which is unrolled. The last stage is one, and gives the scores."""

    graph: Graph  # its scores are the codes, or in the last stage the model's own


@dataclass(frozen=True, eq=False)
class Stages:
    """A whole model."""

    stages: tuple[Stage, ...]
    input_order: Array | None  # bit j of the streamed row is this input of the model, unless that is input j

    @property
    def inputs(self) -> int:
        feed = self.stages[0].result
        return feed.positions * feed.channels * feed.bits

    def operands(self, stage: Stage) -> list[Codes]:
        return [self.stages[source].result for source in stage.sources]

    def streamed(self, rows: Array) -> Array:
        """Return rows of the model's inputs in the order of the stream."""
        return rows if self.input_order is None else rows[:, self.input_order]


def parts(count: int, size: int) -> int:
    """Return how many parts of this size hold a count."""
    return -(-count // size)


def split(values: Array, size: int, fill: int, axis: int) -> Array:
    """Replace an axis, counted from the first, by two: parts, and this many places in each."""
    length = values.shape[axis]
    sides = [(0, -length % size if each == axis else 0) for each in range(values.ndim)]
    padded = np.pad(values, sides, constant_values=fill)
    return padded.reshape(*values.shape[:axis], parts(length, size), size, *values.shape[axis + 1 :])


def bits_of(numbers: Array, width: int) -> Array:
    """Return the digits of unsigned numbers along a new last axis, the lowest first."""
    digits: Array = numbers[..., None] >> np.arange(width) & 1
    return digits.astype(np.uint8)
