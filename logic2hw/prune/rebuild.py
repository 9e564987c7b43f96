"""From a pruned netlist back to a network, which can be saved like any other."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from logic2hw.arrays import Array, every_row, starts_of
from logic2hw.netlist import LUT, SUM, Netlist
from logic2hw.networks import ZERO, GateLayer, GateNet, Network, ThresholdLayer, ThresholdNet, Votes
from logic2hw.passes import simplify
from logic2hw.passes.levels import levels_of


def rebuild(netlist: Netlist, source: Network, fires: bool, chain: bool = False, **changes: Any) -> Network:
    """A threshold net stays one, and any other becomes a gate net. With `fires`, a score is the bit `total >= 0`.

    In a `chain` each layer is dense, and reads only the one before.
    """
    n = simplify(netlist)
    common = {name: getattr(source, name) for name in ("inputs", "encoder", "readout", "legend")}
    common["provenance"] = replace(source.provenance, confirmed_by=())  # What was assumed of the parent still is.
    level = np.unique(levels_of(n), return_inverse=True)[1]
    if not isinstance(source, ThresholdNet):
        return _gate_net(n, level, fires, common | changes)
    n = _as_neurons(n)
    layers = _dense_layers(n, level) if chain else _sparse_layers(n, level)
    nodes = n.inputs + sum(layer.bias.size for layer in layers)
    return ThresholdNet(layers=layers, fired=np.arange(nodes - n.outputs, nodes) if fires else None, **common | changes)


def _numbers(level: Array) -> Array:
    """Each node's number in a network that has a layer a level."""
    return np.argsort(np.argsort(level, kind="stable")) + ZERO


def _padded(n: Netlist, cells: Array) -> tuple[Array, Array]:
    """The nodes that each cell reads and their weights, filled out with the constant 0."""
    lengths = np.diff(n.starts)[cells, None]
    places = np.arange(max(1, lengths.max()))
    index = np.where(places < lengths, n.starts[cells, None] + places, -1)
    return np.append(n.pins >> 1, 0)[index], np.append(n.weights, 0)[index]


def _cells_by_level(n: Netlist, level: Array) -> list[Array]:
    order = np.argsort(level[n.first_cell :], kind="stable")
    return np.split(order, starts_of(np.bincount(level)[1:])[1:-1])


def _gate_net(n: Netlist, level: Array, fires: bool, common: dict[str, Any]) -> GateNet:
    numbers, layers = _numbers(level), []
    for cells in _cells_by_level(n, level)[:-1]:
        assert (n.kinds[cells] == LUT).all()
        nodes = _padded(n, cells)[0]
        entries = np.arange(2 ** nodes.shape[1], dtype=np.uint64)
        results = n.values[cells, None].view(np.uint64) >> entries & np.uint64(1)
        layers.append(GateLayer(numbers[nodes[:, ::-1]], (results << entries[::-1]).sum(axis=1, dtype=np.uint64)))
    starts = n.starts[-n.outputs - 1 :]
    votes = Votes(np.diff(starts), numbers[n.pins[starts[0] :] >> 1], n.weights[starts[0] :], n.values[-n.outputs :])
    return GateNet(layers=layers, votes=votes, fires=fires, **common)


def _as_neurons(n: Netlist) -> Netlist:
    """Simplifying makes LUTs of the neurons that have up to three pins. This makes them sums again."""
    weights, values = n.weights.copy(), n.values.copy()
    for cell in np.flatnonzero(n.kinds == LUT):
        start, end = n.starts[cell : cell + 2]
        neuron = _small_neurons(int(end - start))[int(values[cell])]
        weights[start:end], values[cell] = neuron[:-1], neuron[-1]
    return replace(n, kinds=np.full_like(n.kinds, SUM), weights=weights, values=values)


@cache
def _small_neurons(pins: int) -> dict[int, tuple[int, ...]]:
    """The least weights and the bias for each table that a neuron can have."""
    neurons = sorted(product(*[range(-2, 3)] * pins, range(-5, 5)), key=lambda each: -sum(map(abs, each[:-1])))
    table = np.array(neurons)
    fired = table[:, :-1] @ every_row(pins).T + table[:, -1:] >= 0
    return dict(zip((fired @ (1 << np.arange(2**pins))).tolist(), neurons, strict=True))


def _sparse_layers(n: Netlist, level: Array) -> list[ThresholdLayer]:
    numbers, layers = _numbers(level), []
    for cells in _cells_by_level(n, level):
        nodes, weights = _padded(n, cells)
        layers.append(ThresholdLayer(numbers[nodes][:, None], weights[:, None], n.values[cells, None, None]))
    return layers


def _dense_layers(n: Netlist, level: Array) -> list[ThresholdLayer]:
    """A signal that skips a layer passes through it by a neuron that copies it."""
    last_read = np.zeros(n.nodes, np.int64)
    np.maximum.at(last_read, n.pins >> 1, np.repeat(level[n.first_cell :], np.diff(n.starts)))
    before, first, layers = np.arange(1, n.first_cell), 0, []
    for depth, cells in enumerate(_cells_by_level(n, level), 1):
        column, copied = np.zeros(n.nodes, np.int64), np.flatnonzero(last_read[before] > depth)
        column[before] = np.arange(len(before))
        matrix, (nodes, weights) = np.zeros((len(cells) + len(copied), len(before)), np.int64), _padded(n, cells)
        np.add.at(matrix, (np.arange(len(cells))[:, None], column[nodes]), weights)
        matrix[len(cells) + np.arange(len(copied)), copied] = 1
        bias = np.append(n.values[cells], np.full(len(copied), -1))
        layers.append(ThresholdLayer.dense(first + np.arange(len(before)), matrix, bias))
        before, first = np.append(n.first_cell + cells, before[copied]), first + len(before)
    return layers


def rewired(n: Netlist, signals: Array) -> Netlist:
    """With each node's readers reading its entry of `signals`."""
    return simplify(replace(n, pins=(signals[n.pins >> 1] ^ (n.pins & 1)).astype(np.int32)))
