"""Graphs of real nets' shapes, which small random ones do not reach."""

import numpy as np

from logic2hw.graph import GraphBuilder, Linear, Luts, Maximum, Votes, Window

SAME = Window.of([3, 3], padding=[(1, 1)] * 2)
POOL = Window.of([2, 2], [2, 2])


def fire(builder, random, sums):
    """Compare each channel with a value that it takes on a random row, so that both results occur."""
    graph = builder.finish(sums)
    sample = graph.forward(random.integers(0, 2, (1, graph.inputs), np.uint8))
    return builder.thresholds(sums, sample[0, : graph.output.channels, None])


def requantized(builder, sums, shift, low=0, high=255):
    """Divide by a power of two, round ties to even, and clip."""
    levels = np.arange(low + 1, high + 1)
    return builder.thresholds(sums, (levels << shift) - (1 << shift - 1) + levels % 2, low)


def binarized(side=12):
    random = np.random.default_rng(0)
    builder = GraphBuilder([side, side, 1], 8)
    x = builder.convolution(builder.input, Window.of([3, 3]), random.choice([-1, 1], (16, 3, 3, 1)))
    x = builder.max_pool(fire(builder, random, x), POOL)
    x = builder.convolution(x, Window.of([3, 3]), random.choice([-2, 2], (32, 3, 3, 16)), random.integers(-9, 9, 32))
    x = builder.flatten(builder.max_pool(fire(builder, random, x), POOL))
    return builder.finish(builder.dense(x, random.choice([-2, 2], (10, builder.tensors[x].size)), -3))


def residual(side=6, channels=6):
    random = np.random.default_rng(0)
    builder = GraphBuilder([3, side, side], 8, -128)

    def convolve(source):
        weights = random.integers(-127, 128, (channels, 3, 3, builder.tensors[source].channels))
        return builder.convolution(source, SAME, weights, random.integers(-999, 999, channels))

    skip = requantized(builder, convolve(builder.transpose(builder.input, [1, 2, 0])), 8)
    for _ in range(2):
        branch = requantized(builder, convolve(requantized(builder, convolve(skip), 9)), 9, -128, 127)
        skip = requantized(builder, builder.add([skip, branch], [1, 2]), 1)
    x = builder.flatten(builder.sum_pool(skip, Window.of([side, side])))
    return builder.finish(builder.dense(x, random.integers(-127, 128, (5, channels))))


def scaled_channels():
    """Each channel has a scale of its own, and one of them no even steps. The second layer is depthwise."""
    random = np.random.default_rng(0)
    builder = GraphBuilder([5, 5, 4], 5)
    x = builder.convolution(builder.input, SAME, random.integers(-7, 8, (9, 3, 3, 4)))
    table = np.ceil(random.uniform(0.3, 40, (9, 1)) * np.arange(-99.5, 155) + random.normal(0, 50, (9, 1)))
    table[4] = np.sort(random.integers(-900, 900, 255))
    x = builder.thresholds(x, table, -100)
    return builder.finish(builder.convolution(x, SAME, random.integers(-99, 99, (9, 3, 3, 1)), groups=9))


def moved_channels():
    """Each channel has the same steps at a place of its own, and cut off at its own range."""
    random = np.random.default_rng(0)
    builder = GraphBuilder([3, 4], 6)
    sums = builder.dense(builder.input, random.integers(-20, 21, (7, 4)))
    levels = np.arange(-127, 128)
    low, high = (bound[:, None] for bound in builder.tensors[sums].channel_ranges())
    table = 16 * levels + levels % 2 + random.integers(-300, 300, (7, 1))
    return builder.finish(builder.thresholds(sums, table.clip(low, high + 1)))


def logic_trees():
    random = np.random.default_rng(0)
    builder = GraphBuilder([6, 6, 8])
    x = builder.window(builder.input, Window.of([3, 3], padding=[(1, 1)] * 2, fill=1))
    for gates in (48, 24):
        wiring = random.integers(builder.tensors[x].channels, size=(gates, 2))
        x = builder.apply(Luts(wiring, random.integers(16, size=gates, dtype=np.uint8)), x)
    x = builder.convolution(x, SAME, random.integers(-1, 2, (8, 3, 3, 12)), groups=2)
    x = builder.flatten(fire(builder, random, x))
    return builder.finish(builder.apply(Votes.group_sum(np.arange(288), 4), x))


def stored_window():
    """Its window's readers cut the channels into other taps than the window's own."""
    random = np.random.default_rng(0)
    builder = GraphBuilder([5, 4], 3, -4)
    windows = builder.window(builder.input, Window.of([3], padding=[(1, 0)], fill=9))
    sums = builder.apply(Linear(random.integers(-9, 9, (3, 2, 2, 2)), np.arange(6)), windows)
    return builder.finish(builder.add([sums, builder.apply(Maximum(2), windows)]))


def wide(weight=2**17, width=8):
    """Its weights take more than half a word, and its sums more bits than float32 holds."""
    random = np.random.default_rng(0)
    builder = GraphBuilder([4, 4, 3], width, -(2 ** (width - 1)))
    window = Window.of([3, 3], padding=[(1, 1)] * 2, fill=-3)
    return builder.finish(builder.convolution(builder.input, window, random.integers(-weight, weight, (2, 3, 3, 3))))


GRAPHS = {
    each.__name__: each
    for each in (binarized, residual, scaled_channels, moved_channels, logic_trees, stored_window, wide)
}
