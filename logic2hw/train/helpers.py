"""What the search kernels share. Random state (SplitMix64) is an array, so that runs on two threads stay apart."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, int64


def generator(seed: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@helper
def random_word(state: Array) -> np.uint64:
    """Draw 64 bits."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.uint64(mixed ^ mixed >> np.uint64(31))


@helper
def _draw(state: Array) -> int:
    """Draw 31 bits."""
    return int64(random_word(state) >> np.uint64(33))


@helper
def below(state: Array, limit: int) -> int:
    return _draw(state) * limit >> 31


@helper
def uniform(state: Array) -> float:
    return _draw(state) / 2147483648


@helper
def copy(source: Array, target: Array) -> None:
    """A plain loop compiles sooner than a slice assignment, and runs faster."""
    for i in range(len(target)):
        target[i] = source[i]
