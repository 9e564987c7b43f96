"""A convolution of logic trees becomes one body over a window."""

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.gates.trees import Trees, convolve
from tests.nets import bits

CHANNELS, KERNELS, FIELD = 2, 3, 3


def trees_on(side, stride, padding, reach=FIELD):
    """Trees of two levels, with leaves in the first `reach` rows and columns of each window."""
    random = np.random.default_rng(0)
    count = (side + 2 * padding - FIELD) // stride + 1
    corners = stride * np.indices((count, count, 1)).reshape(3, -1).T
    leaves = random.integers(0, [reach, reach, CHANNELS], (2, KERNELS, 1, 2, 3)) + corners[:, None]
    weights = [random.normal(size=(gates, KERNELS, 16)) for gates in (2, 1)]
    return Trees("conv", leaves, [np.array([[0], [1]])], weights)


def circuit_of(trees, side, padding):
    stack = GateStack((CHANNELS, side, side))
    convolve(stack, trees, padding, "raw")
    return Circuit(stack.group_sum(stack.size if side < 20 else KERNELS))


def plain(trees, images, padding):
    """Each tree at each position, channels first."""
    padded = np.pad(images, [(0, 0), (0, 0), (padding, padding), (padding, padding)]).astype(int)
    y, x, channel = np.moveaxis(trees.leaves, -1, 0)
    a, b = np.moveaxis(padded[:, channel, y, x], 1, 0)
    for weights in trees.weights:
        results = weights.argmax(axis=-1).T[:, None] >> (3 - 2 * a - b) & 1
        a, b = results[..., :1], results[..., 1:]
    return results.reshape(len(images), -1)


@pytest.mark.parametrize(("stride", "padding", "reach"), [(1, 0, 3), (2, 1, 3), (1, 1, 1), (3, 2, 2), (9, 0, 2)])
@pytest.mark.parametrize("is_regular", [True, False])
def test_the_trees_read_the_leaves_that_the_source_lists(stride, padding, reach, is_regular):
    trees = trees_on(7, stride, padding, reach)
    if not is_regular:
        trees.leaves[1, 1, -1, 0, 2] ^= 1
    circuit, x = circuit_of(trees, 7, padding), bits(30, CHANNELS * 49)
    assert np.array_equal(circuit.scores(x), plain(trees, x.reshape(-1, CHANNELS, 7, 7), padding))
    slides = "window" in [layer["operator"] for layer in circuit.info()["graph"]]
    assert slides == (is_regular or trees.positions == (1, 1))


def test_the_file_does_not_grow_with_the_image(tmp_path):
    sizes = []
    for side in (32, 256):
        circuit_of(trees_on(side, 1, 1), side, 1).save(tmp_path / "m.l2hw")
        sizes.append((tmp_path / "m.l2hw").stat().st_size)
    assert logic2hw.load(tmp_path / "m.l2hw").info()["source_gates"] == 3 * KERNELS * 256**2
    assert sizes[1] < sizes[0] + 40
