"""The Adam optimiser (Kingma and Ba), on one array of parameters."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import inline_helper, kernel

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999


class Adam:
    def __init__(self, values: Array) -> None:
        """`values` are contiguous float32, and change in place."""
        self._values, self._steps = values.reshape(-1), 0
        self._mean, self._square = np.zeros((2, values.size), np.float32)

    def step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        _update(self._values, gradient.reshape(-1), self._mean, self._square, step_size(rate, self._steps))


def step_size(rate: float, step: int) -> np.float32:
    """Correct the rate of a step, counted from 1, for the averages' start at 0."""
    return np.float32(rate * (1 - _SQUARE_DECAY**step) ** 0.5 / (1 - _MEAN_DECAY**step))


@kernel
def _update(values: Array, gradient: Array, mean: Array, square: Array, size: np.float32) -> None:
    adam_update(values, gradient, mean, square, size)


@inline_helper
def adam_update(values: Array, gradient: Array, mean: Array, square: Array, size: np.float32) -> None:
    """Move the values and the two averages by one step."""
    for i in range(len(values)):
        slope = gradient[i] + np.float32(1e-17)  # so that neither average decays to a subnormal number, which is slow
        mean[i] += np.float32(1 - _MEAN_DECAY) * (slope - mean[i])
        square[i] += np.float32(1 - _SQUARE_DECAY) * (slope * slope - square[i])
        values[i] -= size * mean[i] / (np.sqrt(square[i]) + np.float32(1e-10))
