"""Random graphs of every operator, with several bits and branches."""

import numpy as np

from logic2hw.graph import ZERO, Concat, Gather, GraphBuilder, Luts, Votes, Window
from logic2hw.networks import Network

MOST_TERMS = 300


def random_window(random, positions):
    padding = random.integers(0, 3, (len(positions), 2)) * (random.random() < 0.6)
    lengths = padding.sum(axis=1) + positions
    dilations = random.integers(1, 3, len(positions))
    kernel = np.minimum(random.integers(1, 4, len(positions)), (lengths - 1) // dilations + 1)
    return Window.of(kernel, random.integers(1, 3, len(positions)), dilations, padding, random.choice([0, 0, 1, -2]))


def activate(builder, random, source, steps=None):
    tensor = builder.tensors[source]
    steps = steps or int(random.choice([1, 1, 2, 3, 7, 20]))
    rows = random.choice([1, tensor.channels])
    middle = (tensor.least + tensor.greatest) // 2
    spread = (tensor.greatest - tensor.least) // 6 + 1
    table = np.sort(random.integers(middle - spread, middle + spread + 1, (rows, steps)), axis=1)
    return builder.thresholds(source, table, 0 if steps == 1 else random.choice([0, -1, -(steps // 2)]))


def grow(builder, random, last):
    """Add one step after the layer `last`."""
    tensor = builder.tensors[last]
    if tensor.terms > MOST_TERMS // 10:
        return activate(builder, random, last)
    weight = random.choice([1, 3, 128])
    on_channels = ["dense", "add", "concat", "luts", "votes", "gather", "transpose", "flatten", "thresholds"]
    step = random.choice(on_channels + ["convolution", "convolution", "max", "sum"] * bool(tensor.positions))
    if step in ("luts", "votes") and not tensor.is_bits:
        last = activate(builder, random, last, steps=1)
    match step:
        case "dense":
            outputs = random.integers(1, 5)
            weights = random.integers(-weight, weight + 1, (outputs, tensor.channels))
            bias_shape = (*tensor.positions, outputs) if random.random() < 0.3 else outputs
            return builder.dense(last, weights, random.integers(-9, 10, bias_shape))
        case "convolution":
            window = random_window(random, tensor.positions)
            groups = random.choice([count for count in (1, 2, tensor.channels) if tensor.channels % count == 0])
            shape = (groups * random.integers(1, 3), *window.kernel, tensor.channels // groups)
            weights = random.integers(-weight, weight + 1, shape)
            return builder.convolution(last, window, weights, random.integers(-9, 10, len(weights)), groups)
        case "max":
            return builder.max_pool(last, random_window(random, tensor.positions))
        case "sum":
            return builder.sum_pool(last, random_window(random, tensor.positions))
        case "add":
            other = random.choice([i for i, each in enumerate(builder.tensors) if each.shape == tensor.shape])
            factors = random.integers(-3, 4, (2, random.choice([1, tensor.channels])))
            return builder.add([last, int(other)], factors, random.integers(-3, 4))
        case "concat":
            other = random.choice([i for i, each in enumerate(builder.tensors) if each.positions == tensor.positions])
            return builder.apply(Concat(), last, int(other))
        case "luts":
            gates, pins = random.integers(1, 7, 2).tolist()
            functions = random.integers(0, 2**2**pins - 1, gates, np.uint64, endpoint=True)
            return builder.apply(Luts(random.integers(ZERO, tensor.channels, (gates, pins)), functions), last)
        case "votes":
            counts = random.integers(0, 5, random.integers(1, 4))
            voters = random.integers(ZERO, tensor.channels, counts.sum())
            weights = random.integers(-weight, weight + 1, counts.sum())
            return builder.apply(Votes(counts, voters, weights, random.integers(-3, 4, len(counts))), last)
        case "gather":
            shape = random.integers(1, 5, random.integers(1, 4))
            return builder.apply(Gather(random.integers(ZERO, tensor.size, shape)), last)
        case "transpose":
            return builder.transpose(last, random.permutation(len(tensor.shape)))
        case "flatten":
            return builder.flatten(last)
    return activate(builder, random, last)


def residual_net(seed=0):
    """Two-bit inputs, a padded convolution, activations of three bits, a skip connection, both pools and a head."""
    random = np.random.default_rng(seed)
    builder = GraphBuilder((3, 4, 2), width=2, low=-2)
    window = Window.of((2, 2), padding=[(1, 0), (0, 1)])
    sums = builder.convolution(builder.input, window, random.integers(-3, 4, (2, 2, 2, 2)), name="conv")
    levels = builder.thresholds(sums, np.sort(random.integers(-8, 9, (2, 7))), low=-3, name="quantize")
    joined = builder.thresholds(builder.add([levels, builder.input], [1, 2], name="skip"), [-3, 0, 2])
    pool = Window.of((2, 2), strides=(1, 2))
    pooled = builder.apply(Concat(), builder.max_pool(joined, pool), builder.sum_pool(joined, pool))
    scores = builder.dense(builder.flatten(pooled), random.integers(-2, 3, (3, 16)), name="head")
    return Network(graph=builder.finish(scores))


def graph_of(seed, most_steps=7):
    random = np.random.default_rng(seed)
    width = int(random.choice([1, 1, 2, 3, 8]))
    shape = random.integers(1, 5, random.integers(1, 4))
    builder = GraphBuilder(shape, width, int(random.choice([0, 0, -(2 ** (width - 1))])))
    last = builder.input
    for _ in range(random.integers(1, most_steps + 1)):
        last = grow(builder, random, last)
    return builder.finish(last)
