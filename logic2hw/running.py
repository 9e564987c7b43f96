"""Choosing how a network runs, and bringing it the user's rows by the shortest way."""

from collections.abc import Callable
from typing import Any

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.graph import Graph, Linear
from logic2hw.networks import Network
from logic2hw.networks.encoders import Binary, Encoder, Levels, Thermometer
from logic2hw.networks.samples import Samples
from logic2hw.simulate.batches import Batches
from logic2hw.simulate.layers.simulator import LayerSimulator, Quantizer
from logic2hw.simulate.stages import StageSimulator

# Rough costs of a row in a batch, in the time that a tape takes to add one bit.
_LOOPED_MULTIPLY_ADD = 0.3
_LOOPED_NEURON = 100
_LOOPED_LAYER = 3000

_GRID_SLACK = 1 / 128  # of a step. It is less than `Levels` allows, which has the last word on the rest.
_MOST_GRID_REACH = 2**13  # steps from 0, within which float32 measures that slack well enough


class Engine:
    """A simulator that is given each span of rows as bits."""

    def __init__(self, simulator: Batches[Any]) -> None:
        self.simulator = simulator

    def fill(self, samples: Samples, scores: Array, span: slice) -> None:
        self.simulator.fill(scores, samples.unchecked(span), samples.packed)


def engine_for(network: Network, unrolled: Callable[[], Batches[Any]]) -> Engine | None:
    """Choose the fastest way to run a network. None if only its reference can."""
    graph = network.graph
    has_loops = LayerSimulator.takes(graph)
    if network.unrolls_cheaply and not (has_loops and _loops_beat_tape(graph)):
        return Engine(unrolled())
    with progress.task("Preparing the simulator"):
        if StageSimulator.takes(graph):
            return Engine(StageSimulator(graph))
        return _Loops(network) if has_loops else None


def _loops_beat_tape(graph: Graph) -> bool:
    """A tape is best for gates, and for plain neurons with few or sparse weights."""
    layers = sum(isinstance(layer.operator, Linear) for layer in graph.layers)
    if not (layers and graph.is_flat):
        return layers > 0
    size = graph.size
    looped = _LOOPED_MULTIPLY_ADD * size.multiply_adds + _LOOPED_NEURON * size.units + _LOOPED_LAYER * layers
    return looped < size.summed_bits


class _Loops(Engine):
    """A network's layers, with the usual encoders done in the same kernel.

    Rows that the kernel has any doubt about go through the encoder itself, which also words the refusals.
    """

    def __init__(self, network: Network) -> None:
        encoder = network.encoder
        if encoder and encoder.features != network.graph.tensors[0].size:
            encoder = None  # its features are not the graph's numbers
        quantizer = _quantizer(encoder) if encoder else None
        cuts = encoder.byte_cuts if quantizer and isinstance(encoder, Thermometer) else None
        self._layers = LayerSimulator(network.graph, cuts, quantizer)
        super().__init__(self._layers)
        self._takes_floats = quantizer is not None
        self._takes_cuts = cuts is not None
        self._takes_numbers = type(encoder) is Binary and encoder.edges is None and encoder.width <= 8
        # Whether the encoder sees no more of a value than float32 holds. If not, only what it holds exactly will do.
        self._narrows = _compared_type(encoder) == np.float32
        self._only_float32 = isinstance(encoder, Thermometer) and not self._narrows

    def fill(self, samples: Samples, scores: Array, span: slice) -> None:
        if samples.encoded or not self._fill_from_features(scores, samples.values[span]):
            super().fill(samples, scores, span)

    def _fill_from_features(self, scores: Array, rows: Array) -> bool:
        if rows.dtype == np.uint8:
            if self._takes_numbers:
                return self._layers.fill_from_numbers(scores, rows)
            if self._takes_cuts:
                return self._layers.fill_from_bytes(scores, rows)
        if not self._takes_floats:
            return False
        if rows.dtype == np.float32:
            return self._layers.fill_from_floats(scores, rows)
        if self._only_float32:
            return False
        with np.errstate(over="ignore"):
            floats = rows.astype(np.float32)
        is_same = self._narrows or rows.itemsize <= 2 or np.array_equal(floats, rows)
        return is_same and self._layers.fill_from_floats(scores, floats)


def _compared_type(encoder: Encoder | None) -> np.dtype | None:
    if isinstance(encoder, Thermometer):
        return encoder.thresholds.dtype
    if isinstance(encoder, Binary) and encoder.edges is not None:
        return np.promote_types(encoder.edges.dtype, np.float32)
    return None


def _quantizer(encoder: Encoder) -> Quantizer | None:
    """Say what an encoder does to float32 features, if it makes one number of each."""
    features = np.arange(encoder.features)
    if type(encoder) is Thermometer:
        if encoder.thresholds.itemsize < 4 or not np.array_equal(encoder.sources, features):
            return None
        edges = _above(encoder.thresholds) if encoder.strict else _at_or_above(encoder.thresholds)
        return Quantizer(edges[:, None], features)
    if not isinstance(encoder, Binary) or type(encoder) not in (Binary, Levels):
        return None
    if encoder.edges is None or encoder.groups is None:
        top = 2**encoder.width - 1
        whole = np.tile([[0], [1], [top], [0]], encoder.features)
        return Quantizer(np.arange(top, dtype=np.float32)[None] + 0.5, np.zeros_like(features), whole)
    grid = None
    if isinstance(encoder, Levels):
        values = encoder.values.astype(np.float64)
        last = values.shape[1] - 1
        density = last / (values[:, -1] - values[:, 0])
        if (np.abs(values).max(axis=1) * density).max() > _MOST_GRID_REACH:
            return None
        grid = np.array(np.broadcast_arrays(values[encoder.groups, 0], density[encoder.groups], last, _GRID_SLACK))
    return Quantizer(_at_or_above(encoder.edges), encoder.groups.astype(np.int64), grid)


def _above(thresholds: Array) -> Array:
    """Return the next float32 after the one that is nearest to each threshold."""
    with np.errstate(over="ignore"):
        edges: Array = np.nextafter(thresholds.astype(np.float32), np.float32(np.inf))
    return edges


def _at_or_above(thresholds: Array) -> Array:
    """Return the least float32 that reaches each threshold."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest >= thresholds, nearest, _above(thresholds))
