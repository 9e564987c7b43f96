"""The Adam optimiser (Kingma and Ba), on one array of parameters."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.jit import kernel

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999


class Adam:
    def __init__(self, values: Array) -> None:
        """`values` are contiguous float32, and change in place."""
        self._values, self._steps = values.reshape(-1), 0
        self._mean, self._square = np.zeros((2, values.size), np.float32)

    def step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        size = rate * (1 - _SQUARE_DECAY**self._steps) ** 0.5 / (1 - _MEAN_DECAY**self._steps)
        _update(self._values, gradient.reshape(-1), self._mean, self._square, np.float32(size))


@kernel
def _update(values: Array, gradient: Array, mean: Array, square: Array, size: np.float32) -> None:
    for i in range(len(values)):
        slope = gradient[i] + np.float32(1e-17)  # so that neither average decays to a subnormal number, which is slow
        mean[i] += np.float32(1 - _MEAN_DECAY) * (slope - mean[i])
        square[i] += np.float32(1 - _SQUARE_DECAY) * (slope * slope - square[i])
        values[i] -= size * mean[i] / (np.sqrt(square[i]) + np.float32(1e-10))
