"""From a sigmoid net to a threshold net on fixed-point inputs.

Steps in place of sigmoids lose whatever the net computes with their slopes. So a copy is trained on while its sigmoids
are steepened, and its weights are then rounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks import Binary, Network, dense_net
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.train.dense import Dense
from logic2hw.train.running import Run

STEPS = 3000
_CHECK_EVERY = 100
_BATCH = 256
_STEEPEST = 60  # the final length of a hidden neuron's weights
_RATE = 0.02
_JITTER = 0.25  # in standard deviations of a feature


@dataclass(frozen=True)
class Rounding:
    """Input code c stands for `low + c * step`. Each neuron's weights are scaled to fill `weight_bits`, with sign."""

    encoder: Binary | None
    low: Array
    step: Array
    centre: Array  # of the features, at which rounding the weights moves no sum
    fires: bool  # else the last sums are the scores, and so share one scale

    def harden(self, net: SigmoidNet, weight_bits: int, **options: Any) -> Network:
        matrices, biases = [], []
        for depth, (weights, bias) in enumerate(zip(net.weights, net.biases, strict=True)):
            middle = np.full(weights.shape[1], 0.5) if depth else (self.centre - self.low) / self.step
            if not depth:
                weights, bias = weights * self.step, bias + weights @ self.low
            scored = depth == len(net.weights) - 1 and not self.fires
            largest = np.abs(weights).max(axis=None if scored else 1, keepdims=True)
            scale = (2 ** (weight_bits - 1) - 1) / np.maximum(largest, 1e-9)
            whole = np.rint(weights * scale)
            biases.append(np.floor(bias * scale[:, 0] + (weights * scale - whole) @ middle).astype(np.int64))
            if self.encoder and not depth:
                whole = np.kron(whole, 2 ** np.arange(self.encoder.width))
            matrices.append(whole.astype(np.int32))
        return dense_net(matrices, biases, self.fires, encoder=self.encoder, **options)


def steepened(
    net: Dense, x: Array, targets: Array, real: Array, random: np.random.Generator, run: Run
) -> Iterator[tuple[int, Dense]]:
    """A copy of the net at stages of its steepening, with the steps so far.

    It also learns the original's outputs on rows whose `real` features are jittered, which keeps it close to the
    original between the training rows.
    """
    copy = Dense(net.sizes)
    copy.parameters[:] = net.parameters
    first = _normalise(copy)
    for step in run.steps("Hardening", STEPS):
        done = (step + 1) / STEPS
        copy.gains[:-1] = [gain * np.maximum(_STEEPEST / gain, 1) ** done for gain in first]
        rows = random.integers(len(x), size=_BATCH)
        batch, wanted = x[rows], targets[rows]
        if real.any():
            near = batch + _JITTER * real * random.standard_normal(batch.shape, np.float32)
            batch, wanted = np.vstack([batch, near]), np.vstack([wanted, net.values(near)[-1]])
        copy.learn(batch, wanted, _RATE * 0.03**done)
        _normalise(copy)
        if (step + 1) % _CHECK_EVERY == 0:
            yield step + 1, copy


def _normalise(net: Dense) -> list[Array]:
    """Give each hidden neuron weights of length 1, so that its gain alone sets its steepness. Returns the lengths."""
    lengths = [np.maximum(np.linalg.norm(weights, axis=1), 1e-6) for weights in net.weights[:-1]]
    for weights, bias, length in zip(net.weights, net.biases, lengths, strict=False):
        weights /= length[:, None]
        bias /= length
    return lengths
