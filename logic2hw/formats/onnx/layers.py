"""Adding the layers that rearrange, rescale and compare integers, each in the plainest form that serves."""

from collections.abc import Callable, Hashable

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.formats.onnx.tracing import by_channel
from logic2hw.graph import Add, Gather, GraphBuilder, Linear, Maximum, Window
from logic2hw.graph.tensor import MAX_AXES, narrowed


class Layers(GraphBuilder):
    """A builder that gives the layer it has already, when two branches of the source ask for the same."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__(shape, width)
        self._made: dict[Hashable, int] = {}

    def arranged(self, source: int, index: Array) -> int:
        """Return a layer in the shape of `index`, which points into the flattened source or is `ZERO`."""
        return self._once(("arranged", source), index, lambda: self._arranged(source, index))

    def _arranged(self, source: int, index: Array) -> int:
        long = np.atleast_1d(index.squeeze())
        size = self.tensors[source].size
        if index.size == size and long.ndim <= MAX_AXES:
            strides = [long[(0,) * axis][:2].take(-1, axis=0).flat[0] for axis in range(long.ndim)]
            order = np.argsort(np.negative(strides))
            stored = long.transpose(order)
            if np.array_equal(stored.ravel(), np.arange(size)):
                turned = self.transpose(self.reshape(source, stored.shape), np.argsort(order).tolist())
                return self.reshape(turned, index.shape)
        return self.apply(Gather(narrowed(index)), source)

    def rescaled(self, source: int, factors: Array, offsets: Array, name: str = "") -> int:
        """Multiply each channel by its factor, and add its offset."""
        if (factors == 1).all() and not offsets.any():
            return source
        key = np.append(factors, offsets)
        return self._once(("rescaled", source), key, lambda: self.add([source], factors[None], offsets, name))

    def turned(self, source: int, signs: Array) -> int:
        """Multiply each channel by its sign."""
        return self.rescaled(source, signs, np.zeros(1, np.int64))

    def is_sum(self, layer: int) -> bool:
        """Whether a sign and an offset for each channel can be folded into this layer."""
        return isinstance(self.layers[layer].operator, Linear | Add)

    def compared(self, source: int, table: Array, rows: Array, signs: Array, name: str) -> int:
        """Count the thresholds `table[rows[i]]` that `signs[rows[i]]` times the value i of the source reaches."""
        shape = self.tensors[source].shape
        channel_rows = by_channel(rows, shape)
        if channel_rows is None:
            return self.reshape(self.compared(self.flatten(source), table, rows, signs, name), shape)
        oriented = self.turned(source, signs[channel_rows])
        thresholds = table[channel_rows]
        return self._once(("compared", oriented), thresholds, lambda: self._stepped(oriented, thresholds, name))

    def _stepped(self, source: int, thresholds: Array, name: str) -> int:
        layer = self.layers[source]
        if isinstance(layer.operator, Maximum):  # Comparing first gives the same, and leaves fewer bits to pool.
            windows = self.layers[layer.sources[0]]
            if isinstance(windows.operator, Window):
                compared = self._stepped(windows.sources[0], thresholds, name)
                return self.max_pool(compared, windows.operator, layer.name)
        if self.is_sum(source) and (shared := self._shared_row(source, thresholds)):
            row, offsets = shared
            return self.thresholds(self.rescaled(source, np.ones(1, np.int64), -offsets, name), row, name=name)
        return self.thresholds(source, thresholds, name=name)

    def _shared_row(self, source: int, thresholds: Array) -> tuple[Array, Array] | None:
        """Find one row, and an offset for each channel, that together act as these thresholds do."""
        if thresholds.shape[1] == 1:
            return np.zeros(1, np.int64), thresholds[:, 0]
        low, high = (bound[:, None] for bound in self.tensors[source].channel_ranges())
        is_within = (low < thresholds) & (thresholds <= high)
        row = thresholds[is_within.sum(axis=1).argmax()]
        middles = np.abs(np.cumsum(is_within, axis=1) * 2 - is_within.sum(axis=1, keepdims=True) - 1).argmin(axis=1)
        offsets = thresholds[np.arange(len(thresholds)), middles] - row[middles]
        acts_alike = (row + offsets[:, None]).clip(low, high + 1) == thresholds.clip(low, high + 1)
        return (row, offsets) if acts_alike.all() else None

    def _once(self, request: Hashable, table: Array, make: Callable[[], int]) -> int:
        key = (request, table.shape, table.astype(np.int64, copy=False).tobytes())
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


def border_of(is_padding: Array) -> list[tuple[int, int]]:
    """Return how much of each axis of positions, at its start and at its end, is all padding."""
    if is_padding.all() or not is_padding.any():
        return [(0, 0)] * (is_padding.ndim - 1)
    sides = []
    for axis in range(is_padding.ndim - 1):
        along = np.moveaxis(is_padding, axis, 0).reshape(is_padding.shape[axis], -1).all(axis=1)
        sides.append((int(np.argmin(along)), int(np.argmin(np.flip(along)))))
    return sides


def inner(shape: tuple[int, ...], sides: list[tuple[int, int]]) -> tuple[slice, ...]:
    """Return the slices that leave out a border."""
    return tuple(slice(before, length - after) for length, (before, after) in zip(shape, sides, strict=False))


def widened_window(window: Window, sides: list[tuple[int, int]]) -> Window:
    """Return the window with this much more padding."""
    padding = np.add(sides, np.transpose([window.before, window.after]))
    return Window.of(window.kernel, window.strides, window.dilations, padding.tolist())
