"""From a pruned netlist to a graph, which can be saved and built like any other."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array, every_row, starts_of
from logic2hw.graph import ZERO, Gather, Graph, Linear, NodeBuilder
from logic2hw.netlist import LUT, STEP, SUM, Netlist, spelled_out
from logic2hw.networks import Network, Provenance
from logic2hw.networks.threshold import dense_graph
from logic2hw.passes import simplify
from logic2hw.passes.constant_folding import SMALL
from logic2hw.passes.levels import levels_of


def rebuild(netlist: Netlist, source: Network, fires: bool, chain: bool = False, **changes: Any) -> Network:
    """Return a network with the source's encoder and names. With `fires`, a score is the bit `total >= 0`.

    A net of neurons stays one. In a `chain` of neurons each layer is dense, and reads only the one before.
    """
    simplified = simplify(netlist)
    has_neurons = any(isinstance(layer.operator, Linear) for layer in source.graph.layers)
    if has_neurons:
        simplified = _as_neurons(simplified)
    if chain and not simplified.gates:
        graph = _chain(spelled_out(simplified), fires)
    else:
        graph = _Levels(simplified).graph(has_neurons, fires)
    kept: dict[str, Any] = {"encoder": source.encoder, "readout": source.readout, "legend": source.legend}
    kept["provenance"] = Provenance(assumed=source.provenance.assumed)  # What was assumed of the parent still is.
    return Network(graph=graph, **kept | changes)


def rewired(n: Netlist, signals: Array) -> Netlist:
    """Return the netlist in which those that read a node as a bit read its entry of `signals`."""
    reads_a_total = np.repeat(n.kinds == STEP, np.diff(n.starts))
    pins = np.where(reads_a_total, n.pins, signals[n.pins >> 1] ^ (n.pins & 1))
    return simplify(replace(n, pins=pins.astype(np.int32)))


class _Levels:
    """Makes layers of a simplified netlist's cells, a level at a time."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._builder = NodeBuilder(netlist.inputs)
        self._numbers = np.arange(netlist.nodes) + ZERO  # of each node in the builder, once it has been added
        self._sums_layer = 0  # the latest layer of sums
        self._summed_cells = np.zeros(0, np.int64)  # the cells that are its channels

    def graph(self, scores_are_neurons: bool, fires: bool) -> Graph:
        netlist = self._netlist
        *hidden, outputs = _cells_by_level(netlist)
        for cells in hidden:
            # Steps go first, while the latest sums are still those of the level before, which they read.
            for kind, add in ((STEP, self._add_steps), (LUT, self._add_gates), (SUM, self._add_neurons)):
                if len(chosen := cells[netlist.kinds[cells] == kind]):
                    self._numbers[netlist.first_cell + chosen] = add(chosen)
        totals = self._sums(outputs) if scores_are_neurons else self._votes(outputs)
        return self._builder.finish(self._builder.thresholds(totals) if fires else totals)

    def _add_gates(self, cells: Array) -> Array:
        nodes, _ = _padded(self._netlist, cells)
        entries = np.arange(2 ** nodes.shape[1], dtype=np.uint64)
        results = self._netlist.values[cells, None].view(np.uint64) >> entries & np.uint64(1)
        functions = (results << entries[::-1]).sum(axis=1, dtype=np.uint64)
        return self._builder.add_gates(self._numbers[nodes[:, ::-1]], functions)

    def _add_neurons(self, cells: Array) -> Array:
        self._sums_layer = self._sums(cells)
        self._summed_cells = cells
        return self._builder.add_bits(self._builder.thresholds(self._sums_layer))

    def _add_steps(self, cells: Array) -> Array:
        netlist = self._netlist
        channels = np.searchsorted(self._summed_cells, netlist.summing_cells[cells])
        totals = self._builder.apply(Gather(channels), self._sums_layer)
        return self._builder.add_bits(self._builder.thresholds(totals, -netlist.values[cells, None]))

    def _sums(self, cells: Array) -> int:
        nodes, weights = _padded(self._netlist, cells)
        bias = self._netlist.values[cells, None, None]
        return self._builder.sums(self._numbers[nodes][:, None], weights[:, None], bias)

    def _votes(self, outputs: Array) -> int:
        netlist = self._netlist
        starts = netlist.starts[outputs[0] :]
        voters = self._numbers[netlist.pins[starts[0] :] >> 1]
        return self._builder.votes(np.diff(starts), voters, netlist.weights[starts[0] :], netlist.values[outputs])


def _padded(n: Netlist, cells: Array) -> tuple[Array, Array]:
    """Return the nodes that each cell reads and their weights, filled out with the constant 0."""
    lengths = np.diff(n.starts)[cells, None]
    places = np.arange(max(1, lengths.max()))
    index = np.where(places < lengths, n.starts[cells, None] + places, -1)
    return np.append(n.pins >> 1, 0)[index], np.append(n.weights, 0)[index]


def _cells_by_level(n: Netlist) -> list[Array]:
    """Group the cells by their distance from the inputs. The outputs are the last group."""
    levels = np.unique(levels_of(n)[n.first_cell :], return_inverse=True)[1]
    return np.split(np.argsort(levels, kind="stable"), starts_of(np.bincount(levels))[1:-1])


def _as_neurons(n: Netlist) -> Netlist:
    """Simplifying makes LUTs of the neurons that have few pins. This makes sums of all LUTs that can be neurons."""
    kinds = n.kinds.copy()
    weights = n.weights.copy()
    values = n.values.copy()
    for cell in np.flatnonzero((n.kinds == LUT) & (np.diff(n.starts) <= SMALL)):
        start, end = n.starts[cell : cell + 2]
        if neuron := _small_neurons(int(end - start)).get(int(values[cell])):
            kinds[cell] = SUM
            weights[start:end] = neuron[:-1]
            values[cell] = neuron[-1]
    return replace(n, kinds=kinds, weights=weights, values=values)


@cache
def _small_neurons(pins: int) -> dict[int, tuple[int, ...]]:
    """Return the least weights and the bias for each table that a neuron can have."""
    neurons = sorted(product(*[range(-2, 3)] * pins, range(-5, 5)), key=lambda each: -sum(map(abs, each[:-1])))
    table = np.array(neurons)
    fired = table[:, :-1] @ every_row(pins).T + table[:, -1:] >= 0
    return dict(zip((fired @ (1 << np.arange(2**pins))).tolist(), neurons, strict=True))


def _chain(n: Netlist, fires: bool) -> Graph:
    """Make dense layers of a netlist of sums. A signal that skips a layer passes through a neuron that copies it."""
    levels = _cells_by_level(n)
    last_read = np.zeros(n.nodes, np.int64)
    for depth, cells in enumerate(levels):
        last_read[_padded(n, cells)[0]] = depth
    before = np.arange(1, n.first_cell)
    matrices = []
    biases = []
    for depth, cells in enumerate(levels):
        column = np.zeros(n.nodes, np.int64)
        column[before] = np.arange(len(before))
        copied = np.flatnonzero(last_read[before] > depth)
        nodes, weights = _padded(n, cells)
        matrix = np.zeros((len(cells) + len(copied), len(before)), np.int64)
        np.add.at(matrix, (np.arange(len(cells))[:, None], column[nodes]), weights)
        matrix[len(cells) + np.arange(len(copied)), copied] = 1
        matrices.append(matrix)
        biases.append(np.append(n.values[cells], np.full(len(copied), -1)))
        before = np.append(n.first_cell + cells, before[copied])
    return dense_graph(matrices, biases, fires)
