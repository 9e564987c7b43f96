"""Dense sigmoid layers while they are trained."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks.sigmoid import SigmoidNet, sigmoid
from logic2hw.train.adam import Adam
from logic2hw.train.products import product


class Dense:
    """A neuron gives `sigmoid(gain * (w . x + b))`. All parameters are views of one array, for one optimiser."""

    def __init__(self, sizes: Sequence[int], gains: Sequence[Array] | None = None) -> None:
        self.sizes = list(sizes)
        self.parameters, self.gradient = np.zeros((2, sum((a + 1) * b for a, b in pairwise(sizes))), np.float32)
        self.weights, self.biases = self._views(self.parameters)
        self._slopes = list(zip(*self._views(self.gradient), strict=True))
        self.gains = list(gains or (np.ones(size, np.float32) for size in sizes[1:]))
        self._adam = Adam(self.parameters)

    def _views(self, flat: Array) -> tuple[list[Array], list[Array]]:
        shapes = [(neurons, below) for below, neurons in pairwise(self.sizes)]
        parts = np.split(flat, np.cumsum([size for shape in shapes for size in (shape[0] * shape[1], shape[0])])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts[::2], shapes, strict=True)], parts[1::2]

    def values(self, x: Array) -> list[Array]:
        """The inputs, and then each layer's outputs."""
        values = [x]
        for weights, bias, gain in zip(self.weights, self.biases, self.gains, strict=True):
            values.append(sigmoid((product(values[-1], weights.T) + bias) * gain))
        return values

    def backward(self, x: Array, targets: Array) -> None:
        """Set `gradient` to that of the cross-entropy, summed over outputs and averaged over rows."""
        values = self.values(x)
        errors = (values[-1] - targets) / len(x)
        for depth in reversed(range(len(self.weights))):
            errors, below = errors * self.gains[depth], values[depth]
            self._slopes[depth][0][:], self._slopes[depth][1][:] = product(errors.T, below), errors.sum(axis=0)
            if depth:
                errors = product(errors, self.weights[depth]) * below * (1 - below)

    def learn(self, x: Array, targets: Array, rate: float) -> None:
        self.backward(x, targets)
        self._adam.step(self.gradient, rate)

    def on_features(self, centre: Array, spread: Array) -> SigmoidNet:
        """The same function of raw features, where this one reads `(features - centre) / spread`."""
        weights = [each.astype(float) * gain[:, None] for each, gain in zip(self.weights, self.gains, strict=True)]
        biases = [each.astype(float) * gain for each, gain in zip(self.biases, self.gains, strict=True)]
        weights[0] /= spread
        biases[0] -= weights[0] @ centre
        return SigmoidNet(weights, biases)


def cross_entropy(outputs: Array, targets: Array) -> float:
    return float(-np.log(np.maximum(np.where(targets, outputs, 1 - outputs), 1e-7)).sum(axis=1).mean())
