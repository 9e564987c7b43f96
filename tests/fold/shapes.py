"""Random networks of the shapes that fold."""

from dataclasses import replace

import numpy as np

from logic2hw.graph import GraphBuilder, Luts, Votes, Window
from logic2hw.networks import Network
from tests.graph.random_graphs import activate, random_window

# A layer is ("conv", filters), ("pool",) or ("dense", neurons). These are FINN's CNV, and a small net for MNIST.
CNV = (32, 32, 3), [
    ("conv", 64), ("conv", 64), ("pool",), ("conv", 128), ("conv", 128), ("pool",),
    ("conv", 256), ("conv", 256), ("dense", 512), ("dense", 512), ("dense", 10),
]  # fmt: skip
SMALL = (28, 28, 1), [("conv", 16), ("pool",), ("conv", 32), ("pool",), ("dense", 10)]


def binarized(shape, layers, seed=0):
    """Weights and activations of ±1, on an image of bytes."""
    random = np.random.default_rng(seed)
    builder = GraphBuilder(shape, 8)
    last = builder.input
    for depth, (kind, *sizes) in enumerate(layers):
        if kind == "pool":
            last = builder.max_pool(last, Window.of([2, 2], [2, 2]))
            continue
        if kind == "dense":
            last = builder.flatten(last)
        kernel = (3, 3) if kind == "conv" else ()
        signs = random.choice([-1, 1], (*sizes, *kernel, builder.tensors[last].channels))
        totals = signs.reshape(len(signs), -1).sum(axis=1)
        weights, bias = (2 * signs, -totals) if depth else (signs, -128 * totals)
        last = (
            builder.convolution(last, Window.of(kernel), weights, bias)
            if kernel
            else builder.dense(last, weights, bias)
        )
        if depth < len(layers) - 1:
            last = builder.thresholds(last, random.integers(0, int(signs[0].size ** 0.5) + 1, (len(signs), 1)))
    return Network(graph=builder.finish(last))


def weighed(random, shape):
    most = random.choice([1, 1, 3, 127])
    return random.choice([-2, 2], shape) if random.random() < 0.3 else random.integers(-most, most + 1, shape)


def convolve(builder, random, source, window, filters, groups=1):
    weights = weighed(random, (filters, *window.kernel, builder.tensors[source].channels // groups))
    positions = window.result_shape(builder.tensors[source].shape)[:-1]
    bias = random.integers(-9, 10, (*positions, filters) if random.random() < 0.2 else filters)
    return builder.convolution(source, window, weights, bias, groups)


def grow(builder, random, last):
    tensor = builder.tensors[last]
    window = random_window(random, tensor.positions)
    match random.choice(["convolution", "convolution", "depthwise", "max", "sum", "residual", "gates"]):
        case "convolution":
            return activate(builder, random, convolve(builder, random, last, window, random.integers(1, 12)))
        case "depthwise":
            return activate(builder, random, convolve(builder, random, last, window, tensor.channels, tensor.channels))
        case "max":
            return builder.max_pool(last, window)
        case "sum":
            return builder.sum_pool(last, window)
        case "residual":
            rank = len(tensor.positions)
            same = Window.of([3] * rank, padding=[(1, 1)] * rank)
            inner = activate(builder, random, convolve(builder, random, last, same, random.integers(1, 6)))
            branch = convolve(builder, random, inner, same, tensor.channels)
            factors = random.integers(-3, 9, (2, random.choice([1, tensor.channels])))
            return activate(builder, random, builder.add([branch, last], factors))
    last = builder.window(last if tensor.is_bits else activate(builder, random, last, steps=1), replace(window, fill=1))
    for gates in random.integers(1, 9, 2):
        wiring = random.integers(0, builder.tensors[last].channels, (gates, 2))
        last = builder.apply(Luts(wiring, random.integers(1, 15, gates).astype(np.uint8)), last)
    return last


def image_net(seed):
    """Windows of every form, skip connections and gates, and then dense layers or votes."""
    random = np.random.default_rng(seed)
    width = int(random.choice([1, 1, 2, 3, 8]))
    shape = random.integers(1, 8, random.integers(2, 4))
    builder = GraphBuilder(shape, width, int(random.choice([0, 0, -(2 ** (width - 1))])))
    last = builder.transpose(builder.input, np.roll(range(len(shape)), -random.integers(2)))
    for _ in range(random.integers(0, 4)):
        last = grow(builder, random, last)
    last = builder.flatten(builder.transpose(last, random.permutation(len(shape))))
    tensor = builder.tensors[last]
    if tensor.is_bits and random.random() < 0.2:
        return Network(
            graph=builder.finish(builder.apply(Votes.group_sum(random.integers(0, tensor.size, 12), 3), last))
        )
    if random.random() < 0.5:
        last = activate(builder, random, builder.dense(last, weighed(random, (random.integers(1, 14), tensor.size))))
    weights = weighed(random, (random.integers(1, 6), builder.tensors[last].size))
    return Network(graph=builder.finish(builder.dense(last, weights, random.integers(-9, 10, len(weights)))))


def every_engine():
    """A padded convolution with two-bit results, a skip connection, a pool, gates and a dense layer."""
    random = np.random.default_rng(0)
    builder = GraphBuilder([3, 5, 5], 2)
    image = builder.transpose(builder.input, [1, 2, 0])
    same = Window.of([3, 3], padding=[(1, 1), (1, 1)])
    sums = builder.convolution(
        image, same, random.integers(-2, 3, (3, 3, 3, 3)), random.integers(-4, 5, (5, 1, 3)).repeat(5, 1)
    )
    branch = builder.thresholds(sums, [[-8, 0, 7], [-9, -2, 5], [-3, 1, 9]])
    joined = builder.thresholds(builder.add([branch, image], [2, -1]), 3)
    pooled = builder.max_pool(joined, Window.of([2, 2], [2, 2]))
    gates = builder.apply(Luts(np.array([[0, 1], [1, 2], [0, 2]]), np.array([6, 1, 6], np.uint8)), pooled)
    return Network(graph=builder.finish(builder.dense(builder.flatten(gates), random.choice([-1, 1], (4, 12)))))
