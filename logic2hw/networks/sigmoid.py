"""The float net that a threshold net was hardened from. It is kept for comparison, and never reaches hardware."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_finite


def sigmoid(sums: Array) -> Array:
    """By way of tanh, which cannot overflow."""
    values: Array = 0.5 + 0.5 * np.tanh(0.5 * sums)
    return values


@dataclass(frozen=True, eq=False)
class SigmoidNet:
    """Dense layers of sigmoid neurons on a sample's features, as they are before any encoder."""

    weights: Sequence[Array]  # [out, in] a layer
    biases: Sequence[Array]

    def __post_init__(self) -> None:
        require(0 < len(self.weights) == len(self.biases), "the float net needs weights and biases for each layer")
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            fits = weights.ndim == 2 and weights.size > 0 and bias.shape == weights.shape[:1]
            require(
                fits and (not depth or weights.shape[1] == len(self.biases[depth - 1])),
                f"the float weights of layer {depth} have the wrong shape",
            )
            require_finite(weights, f"the float weights of layer {depth}")
            require_finite(bias, f"the float bias of layer {depth}")

    @property
    def features(self) -> int:
        return int(self.weights[0].shape[1])

    @property
    def outputs(self) -> int:
        return len(self.biases[-1])

    def forward(self, x: Array) -> Array:
        """`(rows, outputs)`, each from 0 to 1."""
        for weights, bias in zip(self.weights, self.biases, strict=True):
            x = sigmoid(x @ weights.T + bias)
        return x


def decisions(outputs: Array, fires: bool) -> Array:
    """Float outputs as bits to set beside a hardened net's scores: each above a half, or else the greatest alone."""
    chosen = outputs >= 0.5 if fires else outputs.argmax(axis=1)[:, None] == np.arange(outputs.shape[1])
    return np.asarray(chosen, np.int64)
