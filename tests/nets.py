"""Random networks and netlists, for tests and benchmarks."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

from logic2hw.graph import Graph, GraphBuilder, Linear, Luts, Votes
from logic2hw.netlist import Builder, Readout
from logic2hw.networks import HexGrid, Network, dense_net
from logic2hw.networks.hexgrid import row_widths

seeds = st.integers(0, 2**32 - 1)


def gate_table(inputs, widths, classes, seed=0):
    random = np.random.default_rng(seed)
    table = {"n_inputs": np.int64(inputs), "n_classes": np.int64(classes)}
    for i, (before, width) in enumerate(pairwise([inputs, *widths])):
        table[f"a{i}"], table[f"b{i}"] = random.integers(0, before, (2, width))
        table[f"gate{i}"] = random.integers(1, 15, width)
    return table


def gate_net(inputs, widths, classes, seed=0, pins=2, weight=None, fires=False, **options):
    """With `weight`, the votes have weights and offsets of up to that size, of either sign."""
    random, layers = np.random.default_rng(seed), []
    for before, width in pairwise([inputs, *widths]):
        functions = random.integers(0, 2**2**pins - 1, width, np.uint64, endpoint=True)
        layers.append(Luts(random.integers(0, before, (width, pins)), functions))
    votes = Votes.group_sum(np.arange(widths[-1]), classes)
    if weight:
        weights, offsets = (random.integers(-weight, weight + 1, size) for size in (widths[-1], classes))
        votes = Votes(votes.counts, votes.voters, weights, offsets)
    return chain_of(inputs, *layers, votes, fires=fires, **options)


def chain_of(inputs, *operators, fires=False, **options):
    """The network in which each operator reads the one before."""
    builder = GraphBuilder([inputs])
    last = builder.input
    for operator in operators:
        last = builder.apply(operator, last)
    return Network(graph=builder.finish(builder.thresholds(last) if fires else last), **options)


def with_operator(network, index, **changes):
    """The network with other fields in the operator of one layer."""
    layers = list(network.graph.layers)
    layers[index] = replace(layers[index], operator=replace(layers[index].operator, **changes))
    return replace(network, graph=Graph(layers))


def weights_of(network):
    """The `[out, in]` weights of each dense layer."""
    operators = [layer.operator for layer in network.graph.layers]
    return [operator.weights[0, :, 0] for operator in operators if isinstance(operator, Linear)]


def threshold_net(widths, seed=0, weight=None, **options):
    """Weights of ±1, or of up to `weight`."""
    random = np.random.default_rng(seed)
    values = np.arange(-weight, weight + 1) if weight else [-1, 1]
    weights = [random.choice(values, (after, before)) for before, after in pairwise(widths)]
    return dense_net(weights, [-(w.sum(1) // 2) + random.integers(-2, 3, len(w)) for w in weights], **options)


def hex_grid(rows=6, columns=5, ramp=2, seed=0):
    cells = np.random.default_rng(seed).integers(0, 3, sum(row_widths(rows, columns, ramp)))
    return Network.of_grid(HexGrid(rows, columns, ramp, cells))


def ranked_net(seed=0):
    """Its classes have float scales, so that the greatest score need not win."""
    random = np.random.default_rng(seed)
    scale, offset = random.normal(size=(2, 3))
    readout = Readout.of(scale[:, None] * np.arange(9) + offset[:, None], 0, scale, offset)
    return gate_net(9, [24], 3, seed, readout=readout)


def network_of(seed):
    """A small net of any kind."""
    random = np.random.default_rng(seed)
    inputs, classes, depth = (int(random.integers(1, most)) for most in (30, 6, 4))
    hidden = random.integers(1, 24, depth - 1).tolist()
    weight = [None, 1, 3, 1000][random.integers(4)]
    match seed % 6:
        case 0 | 1:
            pins = 2 if seed % 6 else int(random.integers(1, 7))
            votes = classes * int(random.integers(1, 40))
            return gate_net(inputs, [*hidden, votes], classes, seed, pins, weight, fires=bool(random.random() < 0.2))
        case 2 | 3:
            return threshold_net([inputs, *hidden, classes], seed, weight, fires=seed % 6 == 2)
        case 4:
            return hex_grid(2 * depth + int(random.integers(4)), min(inputs, 12), depth, seed)
    return ranked_net(seed)


def netlist_of(seed):
    """LUTs, neurons and their steps, that read any earlier signal, constant, inverted or repeated."""
    random = np.random.default_rng(seed)
    builder = Builder(int(random.integers(1, 9)))
    signals = [0, *builder.inputs]

    def pins(count):
        return (random.choice(signals, count) ^ random.integers(0, 2, count))[None]

    def total():
        count, weight = int(random.integers(1, 20)), random.choice([1, 4, 2**40])
        return builder.sums(
            pins(count), random.integers(-weight, weight + 1, count), [random.integers(-weight, weight + 1)]
        )

    for _ in range(random.integers(0, 40)):
        size = int(random.choice([1, 2, 2, 2, 3, 4, 5, 6]))
        table = random.integers(0, 2**2**size - 1, 1, np.uint64, endpoint=True)
        if random.random() >= 0.2:
            signals.extend(builder.luts(pins(size), table))
            continue
        signals.extend(summed := total())
        steps = seed % 3
        signals.extend(builder.steps(np.repeat(summed, steps), random.integers(-4, 5, steps)))
    outputs = int(random.integers(1, 6))
    for _ in range(outputs):
        total()
    return builder.finish(outputs)


networks, netlists = seeds.map(network_of), seeds.map(netlist_of)


def bits(rows, width, seed=0):
    random = np.random.default_rng(seed)
    return (random.random((rows, width)) < random.random((rows, 1))).astype(np.uint8)


def all_rows(width):
    return (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(np.uint8)


def evaluate(netlist, x):
    """The meaning of a netlist, cell by cell."""
    values = [np.zeros(len(x), np.int64), *x.T.astype(np.int64)]
    totals = []
    for cell in netlist.cells():
        pins = [values[pin >> 1] ^ (pin & 1) for pin in cell.pins]
        if cell.kind == 0:
            address = sum((pin << i for i, pin in enumerate(pins)), values[0])
            values.append((np.uint64(cell.value) >> address.astype(np.uint64)).astype(np.int64) & 1)
        else:
            totals.append(sum((w * pin for w, pin in zip(cell.weights, pins, strict=True)), values[0] + cell.value))
            values.append((totals[-1] >= 0).astype(np.int64))
    return np.column_stack(totals[-netlist.outputs :])
