"""Weighted sums over the rows, of signals and of pairs of them. Weights are rounded to bit planes, and then counted."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.prune import kernels

_PAIR_DEPTH = 2


def totals(values: Array, amounts: Array, depth: int, random: np.random.Generator) -> Array:
    """`(sets, nodes)`: each of the `(sets, rows)` amounts, to `depth` bits, over the rows in which a node is 1."""
    planes, worth = _planes(amounts, depth, random)
    counts = kernels.overlaps(values, planes.reshape(worth.size, -1)).reshape(len(values), *worth.shape)
    return np.asarray(np.einsum("nsp,sp->sn", counts, worth))


def gram(values: Array, weights: Array, means: Array, random: np.random.Generator) -> Array:
    """The products of the signals less their `means`, summed with these weights. Light rows are sampled."""
    (planes,), (worth,) = _planes(weights[None], _PAIR_DEPTH, random)
    samples = (kernels.selected(values, plane) for plane in planes)
    both = sum(each * kernels.overlaps(sample, sample) for each, sample in zip(worth, samples, strict=True))
    mixed = np.outer(means, np.diagonal(both) - means * (worth @ np.bitwise_count(planes).sum(axis=1)) / 2)
    return np.asarray(both - mixed - mixed.T)


def _planes(amounts: Array, depth: int, random: np.random.Generator) -> tuple[Array, Array]:
    """In two's complement, and what each plane is worth. Rounding is at random, so that it has no bias."""
    units = np.maximum(np.abs(amounts).max(axis=1, keepdims=True), 1e-9) / (2**depth - 1.001)
    rounded = np.floor(amounts / units + random.random(amounts.shape[1], np.float32)).astype(np.int8)
    places = np.arange(depth + (amounts.min() < 0))
    planes = np.packbits(rounded[:, None] & (1 << places[:, None]).astype(np.int8), axis=2, bitorder="little")
    return planes.view(np.uint64), units * np.where(places == depth, -1, 1) * 2.0**places
