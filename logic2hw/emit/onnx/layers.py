"""A graph as ONNX, layer by layer, so that a convolution is a `Conv` and a max pool a `MaxPool`.

Values are whole numbers held in floats: in float32 if that is exact for every sum, and otherwise in float64.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array
from logic2hw.emit.onnx.model import EXACT_IN_FLOAT32, INPUT, Model
from logic2hw.emit.onnx.windows import MAX_AXES, convolution, max_pool, pools_natively, window_taps
from logic2hw.graph import (
    ZERO,
    Add,
    Concat,
    Gather,
    Graph,
    Input,
    Linear,
    Luts,
    Maximum,
    Reshape,
    Tensor,
    Thresholds,
    Transpose,
    Votes,
    Window,
)
from logic2hw.netlist import Readout

_FEW_STEPS = 3  # up to here, a value is compared with each threshold


def graph_to_onnx(graph: Graph, readout: Readout, name: str) -> bytes:
    layers = _Layers(graph)
    fits = max(-graph.output.least, graph.output.greatest) < 2**31
    dtype = np.dtype(np.int32 if fits else np.int64)
    scores = layers.model.cast(layers.reshaped(layers.last(len(graph.layers) - 1), [graph.outputs]), dtype)
    return layers.model.finish(name, graph.inputs, graph.outputs, scores, dtype, readout)


class _Layers:
    """ONNX slides windows over tensors with their channels first, and the graph has them last.

    Each layer's result is made in the order that suits its operator, and turned when a reader wants the other.
    """

    def __init__(self, graph: Graph) -> None:
        self.model = Model()
        self._graph = graph
        reach = max(_reach(graph, index) for index in range(len(graph.layers)))
        self._float = np.dtype(np.float32 if reach < EXACT_IN_FLOAT32 else np.float64)
        self._first: dict[int, str] = {}  # (rows, channels, *positions)
        self._last: dict[int, str] = {}  # (rows, *positions, channels)
        for index in range(len(graph.layers)):
            self._add_layer(index)

    def first(self, index: int) -> str:
        if index not in self._first:
            axes = len(self._graph.tensors[index].shape)
            self._first[index] = self._turned(self.last(index), [axes, *range(1, axes)])
        return self._first[index]

    def last(self, index: int) -> str:
        layer = self._graph.layers[index]
        if index not in self._last and isinstance(layer.operator, Window):  # made only if it is not looked through
            source = self._graph.tensors[layer.sources[0]]
            self._last[index] = window_taps(
                self.model, layer.operator, source, self.last(layer.sources[0]), self._float
            )
        if index not in self._last:
            axes = len(self._graph.tensors[index].shape)
            self._last[index] = self._turned(self._first[index], [*range(2, axes + 1), 1])
        return self._last[index]

    def reshaped(self, values: str, shape: Sequence[int]) -> str:
        return self.model.node("Reshape", values, np.array([-1, *shape]))

    def _turned(self, values: str, axes: list[int]) -> str:
        return values if axes == sorted(axes) else self.model.node("Transpose", values, perm=[0, *axes])

    def _floats(self, values: ArrayLike) -> Array:
        return np.asarray(values).astype(self._float)

    def _add_layer(self, index: int) -> None:
        layer = self._graph.layers[index]
        result = self._graph.tensors[index]
        if isinstance(layer.operator, Window):
            return
        match layer.operator:
            case Thresholds():
                self._first[index] = self._levels(layer.operator, layer.sources[0])
            case Add():
                self._first[index] = self._added(layer.operator, layer.sources, result)
            case Concat():
                self._first[index] = self.model.node("Concat", *map(self.first, layer.sources), axis=1)
            case Linear() | Maximum() if slid := self._slid(layer.operator, layer.sources[0]):
                self._first[index] = slid
            case _:
                self._last[index] = self._on_last_axis(index)

    def _slid(self, operator: Linear | Maximum, windows: int) -> str | None:
        """Return a window and its reader as one node, if ONNX has one for them."""
        window = self._graph.layers[windows].operator
        if not isinstance(window, Window) or len(window.kernel) > MAX_AXES:
            return None
        (source,) = self._graph.layers[windows].sources
        tensor = self._graph.tensors[source]
        if isinstance(operator, Maximum):
            is_native = operator.taps == window.taps and pools_natively(window, tensor)
            return max_pool(self.model, window, self.first(source)) if is_native else None
        groups, _, taps, _ = operator.weights.shape
        if groups > 1 and taps != window.taps:
            return None
        return convolution(self.model, window, operator, tensor, self.first(source), self._float)

    def _on_last_axis(self, index: int) -> str:
        layer = self._graph.layers[index]
        operator = layer.operator
        result = self._graph.tensors[index]
        if isinstance(operator, Input):
            return self._numbers(operator)
        source = self._graph.tensors[layer.sources[0]]
        values = self.last(layer.sources[0])
        match operator:
            case Reshape():
                return self.reshaped(values, result.shape)
            case Transpose():
                return self._turned(values, [1 + axis for axis in operator.axes])
            case Gather():
                return self._wired(self.reshaped(values, [source.size]), 1, operator.index)
            case Maximum():
                by_tap = self.reshaped(values, [*result.positions, operator.taps, result.channels])
                return self.model.node("ReduceMax", by_tap, axes=[-2], keepdims=0)
            case Linear():
                return self._products(operator, values, result)
            case Luts():
                return self._gates(operator, values, result)
        assert isinstance(operator, Votes), operator.name
        return self._votes(operator, values, result)

    def _numbers(self, operator: Input) -> str:
        values = self.model.cast(INPUT, self._float)
        if operator.width > 1:
            digits = self.model.node("Reshape", values, np.array([-1, operator.width]))
            values = self.model.node("MatMul", digits, self._floats(2 ** np.arange(operator.width)[:, None]))
        return self._plus(self.reshaped(values, operator.shape), np.array(operator.low))

    def _plus(self, values: str, constants: Array) -> str:
        return self.model.node("Add", values, self._floats(constants)) if constants.any() else values

    def _wired(self, values: str, axis: int, wiring: Array) -> str:
        """Gather along the last axis. As `ZERO` counts from the end, it finds a 0 that is put there."""
        if (wiring == ZERO).any():
            values = self.model.node("Pad", values, np.array([0] * (2 * axis + 1) + [1]))
        return self.model.node("Gather", values, wiring.astype(np.int32), axis=axis)

    def _weighed(self, values: str, weights: Array) -> str:
        products = self.model.node("Mul", values, self._floats(weights))
        return self.model.node("ReduceSum", products, np.array([-1]), keepdims=0)

    def _products(self, linear: Linear, values: str, result: Tensor) -> str:
        groups, filters, taps, inputs = linear.weights.shape
        matrices = self._floats(linear.weights.reshape(groups, filters, taps * inputs).swapaxes(1, 2))
        if groups == 1:
            return self._plus(self.model.node("MatMul", values, matrices[0]), linear.bias)
        by_group = self._turned(self.reshaped(values, [taps, groups, inputs]), [2, 1, 3])
        products = self.model.node("MatMul", self.reshaped(by_group, [groups, 1, taps * inputs]), matrices)
        return self._plus(self.reshaped(products, result.shape), linear.bias)

    def _gates(self, luts: Luts, values: str, result: Tensor) -> str:
        count, pins = luts.wiring.shape
        address = self._weighed(self._wired(values, len(result.shape), luts.wiring), 2 ** np.arange(pins)[::-1])
        entry = self.model.node("Add", self.model.cast(address, np.int64), np.arange(count) << pins)
        tables = luts.functions.astype(np.uint64)[:, None] >> np.arange(2**pins, dtype=np.uint64)[::-1] & 1
        return self.model.cast(self.model.node("Gather", tables.astype(np.uint8).ravel(), entry), self._float)

    def _votes(self, votes: Votes, values: str, result: Tensor) -> str:
        is_vote = np.arange(votes.counts.max(initial=1)) < votes.counts[:, None]
        voters = np.full(is_vote.shape, ZERO)
        voters[is_vote] = votes.voters
        weights = np.zeros(is_vote.shape, np.int64)
        weights[is_vote] = votes.weights
        return self._plus(self._weighed(self._wired(values, len(result.shape), voters), weights), votes.offsets)

    def _added(self, add: Add, sources: Sequence[int], result: Tensor) -> str:
        terms = [self.first(source) for source in sources]
        for number, factors in enumerate(add.factors):
            if (factors != 1).any():
                terms[number] = self.model.node("Mul", terms[number], self._floats(_by_channel(factors, result)))
        total = self.model.node("Sum", *terms) if len(terms) > 1 else terms[0]
        return self._plus(total, _by_channel(add.bias, result))

    def _levels(self, operator: Thresholds, source: int) -> str:
        tensor = self._graph.tensors[source]
        values = self.first(source)
        rows = operator.thresholds.astype(np.int64).clip(tensor.least, tensor.greatest + 1)
        if operator.steps > _FEW_STEPS:
            count = self._searched(rows, values, tensor)
        else:
            columns = (self._floats(_by_channel(column, tensor)) for column in rows.T)
            reached = [
                self.model.cast(self.model.node("GreaterOrEqual", values, each), self._float) for each in columns
            ]
            count = self.model.node("Sum", *reached) if len(reached) > 1 else reached[0]
        return self._plus(count, np.array(operator.low))

    def _searched(self, rows: Array, values: str, tensor: Tensor) -> str:
        """Count the thresholds that are reached by halves. Each round finds one more binary digit of the count."""
        digits = rows.shape[1].bit_length()
        padded = np.pad(rows, [(0, 0), (0, 2**digits - rows.shape[1])], constant_values=tensor.greatest + 1)
        channels = _by_channel(np.arange(len(rows)), tensor)
        found = self.model.constant(channels)  # the row, followed by the digits so far
        for digit in reversed(range(digits)):
            middles = self._floats(padded[:, 2**digit - 1 :: 2 ** (digit + 1)]).ravel()
            reached = self.model.node("GreaterOrEqual", values, self.model.node("Gather", middles, found))
            found = self.model.node("Add", self.model.node("Add", found, found), self.model.cast(reached, np.int64))
        return self.model.cast(self.model.node("Sub", found, channels << digits), self._float)


def _by_channel(values: Array, tensor: Tensor) -> Array:
    """Shape one entry a channel, or one for all, for a tensor with its channels first."""
    return values.reshape(-1, *itertools.repeat(1, len(tensor.positions)))


def _reach(graph: Graph, index: int) -> float:
    """Return a bound on the size of every number that comes up in a layer, in whatever order its terms are added."""
    operator = graph.layers[index].operator
    sizes = [source.magnitudes().max() for source in graph.source_tensors(index)]
    own = float(graph.tensors[index].magnitudes().max())
    match operator:
        case Linear():
            return float(_absolute(operator.weights).sum(axis=(2, 3)).max() * sizes[0] + _absolute(operator.bias).max())
        case Add():
            return float(_absolute(operator.factors).max(axis=1) @ sizes + _absolute(operator.bias).max())
        case Votes():
            return float(_absolute(operator.weights).sum() + _absolute(operator.offsets).max())
        case Input():
            return own + math.ldexp(1, operator.width)
    return own


def _absolute(values: Array) -> Array:
    magnitudes: Array = np.abs(values, dtype=np.float64)
    return magnitudes
