"""From a LUT net in training to a network, and from any net of gates back to one that can be trained."""

from dataclasses import replace

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import about
from logic2hw.graph import Graph, Luts, NodeBuilder
from logic2hw.netlist import LUT, Netlist, Readout
from logic2hw.networks import Encoder, Legend, Network, Thermometer
from logic2hw.passes import simplify
from logic2hw.passes.levels import levels_of
from logic2hw.passes.resynthesis import unfired
from logic2hw.train.lut_layer import LutLayer, lut_layer
from logic2hw.train.lut_net import FIRST_INPUT, LutNet, Tally

_TRAINED_ENTRY = 0.5  # the size that the entries of a finished table start at


def network_of(net: LutNet, encoder: Encoder | None, legend: Legend, drops_unread: bool = False) -> Network:
    """Return the net as it stands. With `drops_unread`, a thermometer loses the thresholds that no LUT reads."""
    inputs = np.arange(net.inputs.size)
    if drops_unread and isinstance(encoder, Thermometer) and encoder.bits > encoder.features and not net.windows:
        inputs = np.unique(net.layers[0].wiring) - FIRST_INPUT
        encoder = replace(encoder, sources=encoder.sources[inputs], thresholds=encoder.thresholds[inputs])
    readout = Readout() if net.fires else Readout(scale=(1 / net.tau,))
    return Network(graph=_graph(net, inputs), encoder=encoder, legend=legend, readout=readout)


def _graph(net: LutNet, inputs: Array) -> Graph:
    builder = NodeBuilder(len(inputs))
    numbers = np.arange(net.nodes) - FIRST_INPUT  # of each node in the builder
    numbers[FIRST_INPUT + inputs] = np.arange(len(inputs))
    if net.windows:
        last = _images(builder, net.inputs)
        for window, layer in zip(net.windows, net.layers, strict=False):
            by_node = np.argsort(layer.sources)
            channels = by_node[np.searchsorted(layer.sources[by_node], layer.wiring[:, ::-1])]
            last = builder.apply(Luts(channels.astype(np.int32), layer.functions), builder.window(last, window))
        numbers[layer.first : layer.end] = builder.add_bits(last)
    for layer in net.layers[len(net.windows) :]:
        numbers[layer.first : layer.end] = builder.add_gates(numbers[layer.wiring[:, ::-1]], layer.functions)
    starts, voters, weights, offsets = net.tally
    scores = builder.votes(np.diff(starts), numbers[voters], weights.astype(np.int64), offsets.astype(np.int64))
    return builder.finish(builder.thresholds(scores) if net.fires else scores)


def _images(builder: NodeBuilder, bits: Array) -> int:
    """Arrange a row's bits as `(height, width, channels)`."""
    if np.array_equal(bits.ravel(), np.arange(bits.size)):
        return builder.reshape(builder.input, bits.shape)
    return builder.gather(bits)


def is_trainable(circuit: Circuit) -> bool:
    """Whether it is gates and then votes, for classes or for bits."""
    return _obstacle(circuit) is None


def _obstacle(circuit: Circuit) -> str | None:
    network = circuit.network
    if network.outputs == 1 and not circuit.scores_are_bits:
        return "its output is a number"
    if network.readout.ranks is not None:
        return "its scores are on different scales"
    if network.kind == "threshold" and not network.graph.is_flat:
        return "it has layers of neurons"
    netlist = _votes_last(circuit)
    if (netlist.kinds[: -netlist.outputs] != LUT).any():
        return "it has layers of neurons"
    return None if netlist.gates else "it has no gates"


def _votes_last(circuit: Circuit) -> Netlist:
    return simplify(unfired(circuit.simplified)) if circuit.scores_are_bits else circuit.simplified


def net_of(circuit: Circuit, random: np.random.Generator) -> LutNet:
    """Return a net with the circuit's function and its simplified wiring. Its `tau` is 1."""
    with about(circuit.path or "the model"):
        obstacle = _obstacle(circuit)
        require(obstacle is None, f"it cannot be fine-tuned, as {obstacle}", "Give it as --teacher instead.")
    netlist = _votes_last(circuit)
    gates = np.arange(netlist.gates)
    levels = levels_of(netlist)[netlist.first_cell + gates]
    pin_counts = np.diff(netlist.starts)[gates]
    numbers = np.arange(netlist.nodes)  # of each of the netlist's nodes in the net
    layers: list[LutLayer] = []
    for level, pins in np.unique(np.column_stack([levels, pin_counts]), axis=0):
        cells = gates[(levels == level) & (pin_counts == pins)]
        first = layers[-1].end if layers else netlist.first_cell
        signals = netlist.pins[netlist.starts[cells, None] + np.arange(pins)]
        inverted = (signals & 1) @ (1 << np.arange(pins))
        results = netlist.values[cells, None] >> (np.arange(2**pins) ^ inverted[:, None]) & 1
        entries = np.where(results, _TRAINED_ENTRY, -_TRAINED_ENTRY)
        layers.append(lut_layer(first, np.zeros(1), np.arange(first), numbers[signals >> 1], entries, random))
        numbers[netlist.first_cell + cells] = first + np.arange(len(cells))
    return LutNet(np.arange(netlist.inputs), layers, _tally(netlist, numbers), circuit.scores_are_bits, 1)


def _tally(netlist: Netlist, numbers: Array) -> Tally:
    """Simplifying leaves no vote inverted."""
    starts = netlist.starts[netlist.gates :]
    voters = numbers[netlist.pins[starts[0] :] >> 1]
    return Tally.of(starts - starts[0], voters, netlist.weights[starts[0] :], netlist.values[netlist.gates :])
