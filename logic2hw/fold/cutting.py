"""Cutting a graph into stages. What follows the last layer that has an engine is unrolled, as the last stage."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import printable
from logic2hw.errors import InputError
from logic2hw.fold.stages import Body, Codes, Feed, Pool, Scan, Stage, Stages, Sums
from logic2hw.graph import (
    ZERO,
    Add,
    Graph,
    GraphBuilder,
    Linear,
    Luts,
    Maximum,
    Reshape,
    Tensor,
    Thresholds,
    Transpose,
    Votes,
    Window,
    Wiring,
)
from logic2hw.graph.tensor import width_of

MAX_UNROLLED_PINS = 2**22  # of the layers that have no engine


class _NoEngineError(Exception):
    """No engine computes a layer from the results of the stages before it."""


def cut(graph: Graph) -> Stages:
    """Return stages that compute the graph, or refuse it if too much of it has no engine."""
    cutter = _Cutter(graph)
    stopped_at = cutter.cut_all()
    tail = next(cutter.tails())
    if stopped_at is not None:
        pins = tail.graph.size.pins
        cause = (
            f"{cutter.title(stopped_at)} cannot be folded, and unrolled, the layers from there on have {pins:,} pins, "
            f"more than the limit of {MAX_UNROLLED_PINS:,}"
        )
        require(pins <= MAX_UNROLLED_PINS, cause, "docs/folding.md lists the layers that fold.")
    return Stages((*cutter.stages[: tail.sources[0] + 1], tail), cutter.input_order)


class _Cutter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.stages: list[Stage] = []
        self._stage_of: dict[int, int] = {}  # by each layer whose values are a stage's result, in the same order
        self._last_layers: list[int] = []  # by stage
        self._absorbed: set[int] = set()  # the layers that are part of some stage
        self.input_order: Array | None = None
        self._add_feed()

    def title(self, index: int) -> str:
        layer = self._graph.layers[index]
        return printable(layer.name) or f"layer {index} ({layer.operator.name})"

    def cut_all(self) -> int | None:
        """Add stages until a layer has no engine, and return that layer."""
        for index, layer in enumerate(self._graph.layers):
            if isinstance(layer.operator, Reshape) and layer.sources[0] in self._stage_of:
                self._stage_of[index] = self._stage_of[layer.sources[0]]
            elif index not in self._absorbed and not isinstance(layer.operator, Wiring):
                try:
                    self._add_stage(index)
                except _NoEngineError:
                    return index
        return None

    def tails(self) -> Iterator[Body]:
        """Yield what could be the last stage, the shortest first. It reads one stage, and nothing before that."""
        layers = self._graph.layers
        for stage, last in reversed(list(enumerate(self._last_layers))):
            rest = range(last + 1, len(layers))
            if all(source >= last for index in rest for source in layers[index].sources):
                codes = self.stages[stage].result
                with suppress(InputError):  # the codes can stand for more values than the next layer takes
                    builder = GraphBuilder(self._graph.tensors[last].shape, codes.bits, codes.low)
                    graph = builder.finish(self._copy(builder, last, rest))
                    result = Codes(1, graph.outputs, graph.output.width, 0)
                    yield Body("result", (stage,), Scan.whole(codes.positions), result, graph)

    def _copy(self, builder: GraphBuilder, source: int, indices: Sequence[int]) -> int:
        """Add layers to a builder whose input stands for the layer `source`, and return the last."""
        copies = {source: builder.input}
        for index in indices:
            layer = self._graph.layers[index]
            copies[index] = builder.apply(layer.operator, *(copies[each] for each in layer.sources), name=layer.name)
        return max(copies.values())

    def _append(self, stage: Stage, layers: Sequence[int]) -> None:
        self._absorbed.update(layers)
        self._stage_of[layers[-1]] = len(self.stages)
        self._last_layers.append(layers[-1])
        self.stages.append(stage)

    def _followers(self, index: int, kinds: tuple[type, ...]) -> list[int]:
        """Return a layer, and the run of layers of these kinds that each alone read the one before."""
        run = [index]
        while len(readers := self._graph.readers[run[-1]]) == 1:
            if not isinstance(self._graph.layers[readers[0]].operator, kinds):
                break
            run.append(readers[0])
        return run

    def _add_feed(self) -> None:
        """An image is streamed in the order in which its first layer wants it."""
        graph = self._graph
        run = self._followers(0, (Reshape, Transpose))
        if math.prod(graph.tensors[run[-1]].positions) == 1:
            run = self._followers(0, (Reshape,))
        tensor = graph.tensors[run[-1]]
        is_image = graph.readers[run[-1]] and math.prod(tensor.positions) > 1 and not self._is_flattened(run[-1])
        channels = tensor.channels if is_image else tensor.size
        codes = Codes(tensor.size // channels, channels, graph.input.width, graph.input.low)
        values, _ = self._moved(run[-1], {0})
        if (np.diff(values.ravel()) != 1).any():
            self.input_order = (values.reshape(-1, 1) * codes.bits + np.arange(codes.bits)).ravel()
        self._append(Feed("input", (), Scan.each((codes.positions,)), codes), run)

    def _is_flattened(self, index: int) -> bool:
        run = self._followers(index, (Reshape, Transpose))
        return math.prod(self._graph.tensors[run[-1]].positions) == 1

    def _moved(self, index: int, origins: set[int]) -> tuple[Array, int]:
        """Follow wiring back to one of these layers. Return it, after each value's index in it or `ZERO`."""
        if index in origins:
            return np.arange(self._graph.tensors[index].size), index
        layer = self._graph.layers[index]
        if not isinstance(layer.operator, Wiring) or layer.operator.constant:
            raise _NoEngineError
        earlier, origin = self._moved(layer.sources[0], origins)
        indices = layer.operator.indices(self._graph.tensors[layer.sources[0]].shape).ravel()
        return np.append(earlier, ZERO)[indices], origin

    def _plain(self, index: int) -> int:
        """Return the stage that gives a layer's values, with the same channels."""
        stage = self._stage_of.get(index)
        if stage is None or self.stages[stage].result.channels != self._graph.tensors[index].channels:
            raise _NoEngineError
        return stage

    def _scanned(self, index: int) -> tuple[int, Scan]:
        """Return the stage and the scan that give a layer's values. The fill is the nearest code to the window's."""
        layer = self._graph.layers[index]
        if not isinstance(layer.operator, Window):
            return self._plain(index), Scan.each(self._graph.tensors[index].positions)
        stage = self._plain(layer.sources[0])
        codes = self.stages[stage].result
        fill = 0 if layer.operator.constant is None else min(max(layer.operator.fill - codes.low, 0), 2**codes.bits - 1)
        return stage, Scan(self._graph.tensors[layer.sources[0]].positions, layer.operator, fill)

    def _add_stage(self, index: int) -> None:
        layer = self._graph.layers[index]
        tensor = self._graph.tensors[index]
        operator = layer.operator
        if isinstance(operator, Linear):
            try:
                self._add_convolution(index, operator)
            except _NoEngineError:
                self._add_dense(index, operator)
        elif isinstance(operator, Add | Thresholds):
            add = operator if isinstance(operator, Add) else Add(np.ones((1, 1), int), np.zeros(1, int))
            sources = tuple(map(self._plain, layer.sources))
            weights = np.broadcast_to(add.factors.T[:, None], (tensor.channels, 1, len(sources)))
            self._add_sums(index, sources, Scan.each(tensor.positions), weights, add.bias, is_depthwise=True)
        elif isinstance(operator, Maximum):
            self._add_pool(index, operator)
        elif isinstance(operator, Luts | Votes) and math.prod(tensor.positions) > 1:
            self._add_body(index)
        else:
            raise _NoEngineError

    def _add_convolution(self, index: int, linear: Linear) -> None:
        source, scan = self._scanned(self._graph.layers[index].sources[0])
        groups, filters, taps, inputs = linear.weights.shape
        is_depthwise = groups > 1 and filters == inputs == 1 and taps == scan.taps
        weights = linear.weights if is_depthwise else _ungrouped(linear)
        weights = weights.reshape(groups * filters, scan.taps, -1)
        self._add_sums(index, (source,), scan, weights, linear.bias, is_depthwise)

    def _add_dense(self, index: int, linear: Linear) -> None:
        """Whatever wiring comes before the layer only moves its weights."""
        if math.prod(self._graph.tensors[index].positions) > 1:
            raise _NoEngineError
        indices, origin = self._moved(self._graph.layers[index].sources[0], set(self._stage_of))
        source = self._stage_of[origin]
        codes = self.stages[source].result
        matrix = _ungrouped(linear)
        by_input = np.zeros((codes.positions * codes.channels + 1, len(matrix)), np.int64)  # the last is for ZERO
        np.add.at(by_input, indices, matrix.T)
        weights = by_input[:-1].T.reshape(len(matrix), codes.positions, codes.channels)
        self._add_sums(index, (source,), Scan.whole(codes.positions), weights, linear.bias, is_depthwise=False)

    def _add_sums(
        self, index: int, sources: tuple[int, ...], scan: Scan, weights: Array, bias: Array, is_depthwise: bool
    ) -> None:
        """Add the stage of a weighted sum of values, and of any thresholds that alone read it."""
        graph = self._graph
        weights = weights.astype(np.int64)
        lows = np.array([self.stages[source].result.low for source in sources])
        start = bias.reshape(-1, bias.shape[-1]) + (weights * lows).sum(axis=(1, 2))
        if scan.is_padded and (missing := scan.window.fill - int(lows[0]) - scan.fill):
            start = start + missing * ((scan.reads == ZERO) @ weights.sum(axis=2).T)
        is_alone = isinstance(graph.layers[index].operator, Thresholds)
        run = [index] if is_alone else self._followers(index, (Thresholds,))[:2]
        tensor = graph.source_tensors(index)[0] if is_alone else graph.tensors[index]
        activation = graph.layers[run[-1]].operator
        thresholds = None
        if not isinstance(activation, Thresholds):
            result = _codes_of(tensor)
            width = result.bits
            start = start - result.low
        else:
            result = Codes(scan.positions, tensor.channels, activation.steps.bit_length(), activation.low)
            shift = _to_top_bit if activation.steps == 1 else _from_zero
            weights, start, width, thresholds = shift(weights, start, tensor, activation.thresholds.astype(np.int64))
        stage = Sums(self.title(index), sources, scan, result, weights, is_depthwise, start, width, thresholds)
        self._append(stage, run)

    def _add_pool(self, index: int, maximum: Maximum) -> None:
        source, scan = self._scanned(self._graph.layers[index].sources[0])
        codes = self.stages[source].result
        if maximum.taps != scan.taps or (scan.is_padded and scan.window.fill > codes.low + scan.fill):
            raise _NoEngineError
        if scan.is_padded and (scan.reads == ZERO).all(axis=1).any() and scan.window.fill < codes.low:
            raise _NoEngineError
        result = Codes(scan.positions, codes.channels, codes.bits, codes.low)
        self._append(Pool(self.title(index), (source,), scan, result), [index])

    def _add_body(self, index: int) -> None:
        operand = self._graph.layers[index].sources[0]
        source, scan = self._scanned(operand)
        codes = self.stages[source].result
        if (codes.bits, codes.low) != (1, 0):
            raise _NoEngineError
        run = self._followers(index, (Luts, Votes, Thresholds))
        result = _codes_of(self._graph.tensors[run[-1]])
        builder = GraphBuilder([scan.taps * codes.channels])
        graph = builder.finish(builder.add([self._copy(builder, operand, run)], bias=-result.low))
        self._append(Body(self.title(index), (source,), scan, result, graph), run)


def _codes_of(tensor: Tensor) -> Codes:
    """Return codes that are the values in binary, or with the top bit flipped, in two's complement."""
    low = -(2 ** (tensor.width - 1)) if tensor.signed else 0
    return Codes(math.prod(tensor.positions), tensor.channels, tensor.width, low)


def _ungrouped(linear: Linear) -> Array:
    """Return a row for each channel, with a weight for every channel of the source."""
    groups, filters, taps, inputs = linear.weights.shape
    weights = np.zeros((groups, filters, taps, groups, inputs), linear.weights.dtype)
    for group in range(groups):
        weights[group, :, :, group] = linear.weights[group]
    return weights.reshape(groups * filters, -1)


def _to_top_bit(weights: Array, start: Array, tensor: Tensor, thresholds: Array) -> tuple[Array, Array, int, Array]:
    """Scale and shift each sum so that its top bit says whether it reaches its one threshold."""
    low, high = tensor.channel_ranges()
    needed = np.clip(thresholds[:, 0], low, high + 1)
    factors = np.maximum(np.gcd.reduce(np.abs(weights), axis=(1, 2)), 1)
    width = width_of(min(int(((low - needed) // factors).min()), -1), int(((high - needed) // factors).max()))
    half = 2 ** (width - 1)
    return weights // factors[:, None, None], (start - needed) // factors + half, width, np.array([[half]])


def _from_zero(weights: Array, start: Array, tensor: Tensor, thresholds: Array) -> tuple[Array, Array, int, Array]:
    """Shift sums and thresholds so that the least sum is 0. The greatest number of the width is never reached."""
    never = tensor.greatest - tensor.least + 1
    return weights, start - tensor.least, never.bit_length(), np.clip(thresholds - tensor.least, 0, never)
