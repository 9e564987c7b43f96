"""Making a graph, a layer at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, whole
from logic2hw.graph.graph import Graph, Layer
from logic2hw.graph.operator import Operator
from logic2hw.graph.operators.add import Add
from logic2hw.graph.operators.input import Input
from logic2hw.graph.operators.linear import Linear
from logic2hw.graph.operators.maximum import Maximum
from logic2hw.graph.operators.reshape import Reshape
from logic2hw.graph.operators.thresholds import Thresholds
from logic2hw.graph.operators.transpose import Transpose
from logic2hw.graph.operators.window import Window
from logic2hw.graph.tensor import Tensor, narrowed
from logic2hw.graph.unrolled import place_values
from logic2hw.netlist import MAX_SUM


class GraphBuilder:
    """Each method adds layers and returns the index of the last, by which later layers read it.

    A layer is checked as it is added, so its shape and range are known at once. `name` appears in refusals. The
    methods other than `apply` take whole numbers of any type, and store them in the narrowest.
    """

    input = 0  # the index of the first layer

    def __init__(self, shape: Sequence[int], width: int = 1, low: int = 0) -> None:
        self.layers: list[Layer] = []
        self.tensors: list[Tensor] = []  # the result of each layer
        self.apply(Input(tuple(map(int, shape)), width, low))

    def apply(self, operator: Operator, *sources: int, name: str = "") -> int:
        """Add any operator."""
        layer = Layer(operator, sources, name)
        self.tensors.append(layer.result(self.tensors))
        self.layers.append(layer)
        return len(self.layers) - 1

    def reshape(self, source: int, shape: Sequence[int]) -> int:
        """Reshape, unless the source has that shape already."""
        wanted = tuple(map(int, shape))
        if isinstance(self.layers[source].operator, Reshape):
            source = self.layers[source].sources[0]
        return source if self.tensors[source].shape == wanted else self.apply(Reshape(wanted), source)

    def flatten(self, source: int) -> int:
        """Make all values the channels of a tensor with no positions."""
        return self.reshape(source, [self.tensors[source].size])

    def transpose(self, source: int, axes: Sequence[int]) -> int:
        """Transpose, or only reshape where that moves no value."""
        operator = Transpose(tuple(map(int, axes)))
        shape = self.tensors[source].shape
        result_shape = operator.result_shape(shape)
        long_axes = [axis for axis in operator.axes if shape[axis] > 1]
        return self.reshape(source, result_shape) if long_axes == sorted(long_axes) else self.apply(operator, source)

    def window(self, source: int, window: Window, name: str = "") -> int:
        """Slide a window, unless it would give the source as it is."""
        changes_nothing = set(window.kernel + window.strides) == {1} and window.constant is None
        if changes_nothing and len(window.kernel) == len(self.tensors[source].positions):
            return source
        return self.apply(window, source, name=name)

    def dense(self, source: int, weights: ArrayLike, bias: ArrayLike = 0, name: str = "") -> int:
        """Apply `(outputs, channels)` weights at each position."""
        matrix = _integers(weights, name or "a layer's weights")
        require(matrix.ndim == 2, f"{name or 'a layer'} has weights of the wrong rank")
        return self.apply(Linear(matrix[None, :, None], _bias(bias, len(matrix), name)), source, name=name)

    def convolution(
        self, source: int, window: Window, weights: ArrayLike, bias: ArrayLike = 0, groups: int = 1, name: str = ""
    ) -> int:
        """Apply `(outputs, *kernel, channels // groups)` weights to each window."""
        filters = _integers(weights, name or "a layer's weights")
        fits = filters.shape[1:-1] == window.kernel and groups > 0 and len(filters) % groups == 0
        require(fits, f"{name or 'a layer'} has weights of shape {list(filters.shape)}, which do not fit its window")
        grouped = filters.reshape(groups, len(filters) // groups, window.taps, filters.shape[-1])
        linear = Linear(grouped, _bias(bias, len(filters), name))
        return self.apply(linear, self.window(source, window, name), name=name)

    def sum_pool(self, source: int, window: Window, name: str = "") -> int:
        """Add up each channel over each window."""
        channels = self.tensors[source].channels
        windows = self.window(source, window, name)
        ones = np.ones((channels, 1, window.taps, 1), np.int8)
        return self.apply(Linear(ones, np.zeros(channels, np.int8), trained=False), windows, name=name)

    def max_pool(self, source: int, window: Window, name: str = "") -> int:
        """Keep each channel's greatest value in each window. Padding never wins, whatever the window's `fill`."""
        windows = self.window(source, replace(window, fill=self.tensors[source].least), name)
        return self.apply(Maximum(window.taps), windows, name=name)

    def add(self, sources: Sequence[int], factors: ArrayLike = 1, bias: ArrayLike = 0, name: str = "") -> int:
        """Add tensors of one shape. `factors` is one number, one a source, or `(sources, channels)`."""
        table = _integers(factors, name or "a layer's factors")
        if table.ndim == 0:
            table = np.full(len(sources), table)
        offsets = np.atleast_1d(_integers(bias, name or "a layer's bias"))
        return self.apply(Add(table.reshape(len(table), -1), offsets), *sources, name=name)

    def thresholds(self, source: int, thresholds: ArrayLike = 0, low: int = 0, name: str = "") -> int:
        """Count the thresholds that each value reaches. They are one number, `(steps,)` or `(channels, steps)`."""
        table = np.atleast_2d(_integers(thresholds, name or "a layer's thresholds"))
        if (table == table[:1]).all():
            table = table[:1].copy()
        return self.apply(Thresholds(table, int(low)), source, name=name)

    def extend(self, graph: Graph, bits: int) -> int:
        """Add another graph's layers, with this flat layer of bits as its row."""
        shape, width, low = graph.input.shape, graph.input.width, graph.input.low
        numbers = self.reshape(bits, [*shape[:-1], shape[-1] * width])
        if width > 1 or low:
            worths = np.tile(place_values(width), (shape[-1], 1, 1, 1))
            numbers = self.apply(Linear(worths, np.full(shape[-1], low), trained=False), numbers)
        added = [numbers]
        for layer in graph.layers[1:]:
            added.append(self.apply(layer.operator, *(added[source] for source in layer.sources), name=layer.name))
        return added[-1]

    def finish(self, output: int) -> Graph:
        """Return the graph whose scores are this layer's values, without the layers that those do not depend on."""
        needed = {self.input, output}
        for index in range(output, 0, -1):
            if index in needed:
                needed.update(self.layers[index].sources)
        renumbered = {old: new for new, old in enumerate(sorted(needed))}
        layers = [
            replace(self.layers[old], sources=tuple(renumbered[source] for source in self.layers[old].sources))
            for old in renumbered
        ]
        return Graph(layers, [self.tensors[old] for old in renumbered])


def _integers(values: ArrayLike, what: str) -> Array:
    array = np.asarray(values)
    return narrowed(array if array.dtype.kind == "i" else whole(array, what, -MAX_SUM, MAX_SUM))


def _bias(bias: ArrayLike, channels: int, name: str) -> Array:
    """Return one bias a channel, unless the positions differ."""
    values = _integers(bias, name or "a layer's bias")
    if values.ndim == 0:
        return np.full(channels, values)
    by_position = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    return by_position[0].copy() if (by_position == by_position[0]).all() else values
