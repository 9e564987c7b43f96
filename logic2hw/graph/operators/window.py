"""The sliding window, with which convolutions and pools begin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.graph.operator import ZERO, only
from logic2hw.graph.tensor import MAX_VALUES, signed_type
from logic2hw.graph.wiring import Wiring
from logic2hw.netlist import MAX_SUM


@dataclass(frozen=True, eq=False)
class Window(Wiring):
    """Each position of the result holds one window, as the channels `(*kernel, source channels)` in row-major order.

    Each tuple has an entry for every axis of positions. A window that would pass the padded edge is left out.
    """

    name = "window"

    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: tuple[int, ...]  # the padding at the start of each axis
    after: tuple[int, ...]  # the padding at its end
    fill: int = 0  # the value of the padding

    @classmethod
    def of(
        cls,
        kernel: Sequence[int],
        strides: Sequence[int] | None = None,
        dilations: Sequence[int] | None = None,
        padding: Sequence[Sequence[int]] | None = None,
        fill: int = 0,
    ) -> Self:
        """Make a window with `(before, after)` padding for each axis. By default it has steps of 1 and no padding."""
        ones = [1] * len(kernel)
        sides = [(0, 0)] * len(kernel) if padding is None else padding
        return cls(
            kernel=tuple(map(int, kernel)),
            strides=tuple(map(int, ones if strides is None else strides)),
            dilations=tuple(map(int, ones if dilations is None else dilations)),
            before=tuple(int(side[0]) for side in sides),
            after=tuple(int(side[1]) for side in sides),
            fill=int(fill),
        )

    @property
    def taps(self) -> int:
        """The number of positions in one window."""
        return math.prod(self.kernel)

    @property
    def spans(self) -> tuple[int, ...]:
        """How far one window reaches along each axis."""
        return tuple((size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations, strict=True))

    @property
    def constant(self) -> int | None:
        return self.fill if any(self.before + self.after) else None

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        *positions, channels = shape
        lengths = {len(each) for each in (self.kernel, self.strides, self.dilations, self.before, self.after)}
        require(positions and lengths == {len(positions)}, f"its window does not fit the positions {positions}")
        steps = self.kernel + self.strides + self.dilations
        require(min(steps) > 0, "it has a window or a stride of no size")
        require_at_most(max(steps), MAX_VALUES, "positions in a window or a stride")
        require(min(self.before + self.after) >= 0, "it has negative padding")
        require(abs(self.fill) < MAX_SUM, "its padding value is 2**53 or more")
        padded = [sum(parts) for parts in zip(self.before, positions, self.after, strict=True)]
        require_at_most(math.prod(padded) * channels, MAX_VALUES, "padded values")
        room = [length - span for length, span in zip(padded, self.spans, strict=True)]
        require(min(room) >= 0, f"its window of {list(self.spans)} is larger than its input of {padded}")
        counts = [spare // stride + 1 for spare, stride in zip(room, self.strides, strict=True)]
        return (*counts, self.taps * channels)

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        if self.constant is not None:
            if self.fill:
                values = values.astype(np.result_type(values, signed_type(self.fill, self.fill)))
            sides = [(0, 0), *zip(self.before, self.after, strict=True), (0, 0)]
            values = np.pad(values, sides, constant_values=self.fill)
        rank = len(self.kernel)
        windows = np.lib.stride_tricks.sliding_window_view(values, self.spans, tuple(range(1, 1 + rank)))
        steps = (1, *self.strides, 1, *self.dilations)
        windows = windows[tuple(slice(None, None, step) for step in steps)]
        channels_last = np.moveaxis(windows, 1 + rank, -1)
        return channels_last.reshape(*windows.shape[: 1 + rank], self.taps * values.shape[-1])

    def indices(self, shape: tuple[int, ...]) -> Array:
        result_shape = self.result_shape(shape)
        rank = len(self.kernel)
        grid = np.indices((*result_shape[:-1], *self.kernel, shape[-1]), sparse=True)
        position = np.zeros((), np.int64)
        inside = np.ones((), np.bool_)
        for axis in range(rank):
            coordinate = grid[axis] * self.strides[axis] + grid[rank + axis] * self.dilations[axis] - self.before[axis]
            inside = inside & (coordinate >= 0) & (coordinate < shape[axis])
            position = position * shape[axis] + coordinate
        return np.where(inside, position * shape[-1] + grid[-1], ZERO).reshape(result_shape)
