"""Random graphs shaped like real nets, whose channels fill several vectors. Run as a program, it checks so many."""

import sys
from dataclasses import replace

import numpy as np

from logic2hw.graph import ZERO, Concat, GraphBuilder, Luts, Maximum, Votes, Window
from logic2hw.simulate.layers.simulator import LayerSimulator
from logic2hw.simulate.stages import StageSimulator
from tests import nets
from tests.graph.random_graphs import graph_of, random_window

BATCHES = (0, 1, 31, 63, 65, 513)


def random_weights(random, shape):
    kind = random.choice(["signs", "signs", "ternary", "small", "bytes", "large"])
    if kind in ("signs", "ternary"):
        scales = random.integers(1, 4, (shape[0], *[1] * (len(shape) - 1)))
        return random.choice([-1, 1] if kind == "signs" else [-1, 0, 1], shape) * scales
    most = {"small": 4, "bytes": 128, "large": random.choice([300, 30_000])}[kind]
    return random.integers(-most, most, shape)


def quantize(builder, random, last, steps=None):
    """Place the thresholds among values that occur, so that the levels vary."""
    graph = builder.finish(last)
    values = graph.forward(nets.bits(8, graph.inputs)).reshape(-1, graph.output.channels)
    steps = steps or random.choice([1, 1, 1, 2, 7, 255])
    if random.random() < 0.3:
        values = values.reshape(-1, 1)
    table = np.linspace(*np.quantile(values, [0.3, 0.7], axis=0), steps + 2, axis=1)[:, 1:-1]
    return builder.thresholds(last, np.rint(table), random.choice([0, 0, -(steps // 2) - 1]))


def grow(builder, random, last):
    tensor = builder.tensors[last]
    filters = random.choice([3, 8, 16, 24, 40, 64, 117])
    if not tensor.positions or random.random() < 0.15:
        last = builder.flatten(builder.transpose(last, random.permutation(len(tensor.shape))))
        return builder.dense(last, random_weights(random, (filters, tensor.size)))
    window = random_window(random, tensor.positions)
    groups = random.choice([count for count in (1, 1, 1, 2, tensor.channels) if tensor.channels % count == 0])
    shape = (max(1, filters // groups) * groups, *window.kernel, tensor.channels // groups)
    bias_shape = (*window.result_shape(tensor.shape)[:-1], shape[0]) if random.random() < 0.3 else shape[0]
    return builder.convolution(last, window, random_weights(random, shape), random.integers(-9, 9, bias_shape), groups)


def join(builder, random, last):
    """Sometimes add a second branch, or set one beside it."""
    channels = builder.tensors[last].channels
    if random.random() < 0.7:
        return last
    other = builder.dense(last, random_weights(random, (channels, channels)))
    if random.random() < 0.5:
        return builder.apply(Concat(), quantize(builder, random, other), last)
    return quantize(builder, random, builder.add([last, other], [random.choice([1, -3, 2**30]), 1]))


def pool(builder, random, last):
    positions = builder.tensors[last].positions
    if not positions or random.random() < 0.7:
        return last
    return random.choice([builder.max_pool, builder.max_pool, builder.sum_pool])(last, random_window(random, positions))


def wide_graph_of(seed):
    random = np.random.default_rng(seed)
    positions = random.integers(1, 9, random.integers(0, 3))
    width = int(random.choice([1, 1, 2, 8, 10]))
    builder = GraphBuilder([*positions, random.choice([1, 3, 16, 70])], width, int(random.choice([0, -2])))
    last = builder.input
    for _ in range(random.integers(0, 4)):
        for step in (grow, pool, quantize, pool, join):
            last = step(builder, random, last)
    return builder.finish(grow(builder, random, last))


def sign_graph_of(seed):
    """A binarized net whose sums are long enough to overflow a narrow total."""
    random = np.random.default_rng(seed)
    builder = GraphBuilder([3, random.choice([8, 152])])
    last = builder.input
    for filters in random.choice([32, 60, 64, 128, 232], 2):
        weights = random.choice([-1, 1], (filters, 2, builder.tensors[last].channels))
        weights[0] = -1
        sums = builder.convolution(last, Window.of([2]), weights)
        last = quantize(builder, random, sums, steps=1)
    return builder.finish(sums)


def gate_graph_of(seed):
    """Trees of gates over windows, with pools and branches."""
    random = np.random.default_rng(seed)
    builder = GraphBuilder([*random.integers(1, 8, random.integers(1, 3)), random.integers(1, 4)])

    def window(last):
        return replace(random_window(random, builder.tensors[last].positions), fill=int(random.integers(2)))

    def gates(last):
        for _ in range(random.integers(0, 4)):
            count, pins = int(random.integers(1, 20)), int(random.choice([1, 2, 2, 2, 4, 6]))
            functions = random.integers(0, 2**2**pins - 1, count, np.uint64, endpoint=True)
            wiring = random.integers(ZERO, builder.tensors[last].channels, (count, pins))
            last = builder.apply(Luts(wiring, functions), last)
        return last

    last = builder.input
    for _ in range(random.integers(1, 4)):
        last = gates(builder.window(last, window(last)))
        if random.random() < 0.3:
            last = builder.apply(Maximum(2), builder.apply(Concat(), *[gates(last)] * 2))
        if random.random() < 0.3:
            last = builder.apply(Concat(), gates(last), last)
        if random.random() < 0.7:
            rank = len(builder.tensors[last].positions)
            halves = Window.of([2] * rank, [2] * rank, padding=[(1, 1)] * rank, fill=random.random() < 0.2)
            pool = halves if random.random() < 0.5 else window(last)
            last = builder.apply(Maximum(pool.taps), builder.window(last, pool))
    if random.random() < 0.7:
        last = gates(builder.flatten(last))
        voters = random.integers(ZERO, builder.tensors[last].channels, 30)
        weights = random.integers(-2, 3, 30) * random.choice([1, 2**33])
        last = builder.apply(Votes(np.array([10, 0, 20]), voters, weights, np.arange(3)), last)
    return builder.finish(last)


def check(graph, batches, simulator_type=LayerSimulator):
    simulator = simulator_type(graph)
    rows = nets.bits(max(batches), graph.inputs)
    rows[-1] = 1
    expected = graph.forward(rows)
    for count in batches:
        np.testing.assert_array_equal(simulator.scores(rows[:count]), expected[:count])
    np.testing.assert_array_equal(simulator.scores(np.packbits(rows, 1, "little"), packed=True), expected)


if __name__ == "__main__":
    count = int(sys.argv[1])
    for seed in range(count):
        check(graph_of(seed), BATCHES)
        check(wide_graph_of(seed), BATCHES)
        check(gate_graph_of(seed), BATCHES, StageSimulator)
        check(sign_graph_of(seed), BATCHES)
    print(f"{4 * count} graphs agree")
