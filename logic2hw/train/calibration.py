"""The probabilities that scores stand for, and the temperature at which they are most likely right."""

import numpy as np

from logic2hw.common.arrays import Array

_FAINTEST = -30  # logit, below which float32 arithmetic would slow down
_CALIBRATED_ROWS = 4096
_DOUBT = 0.01  # in each target, so that rows which are all right still give a temperature above 0
_TEMPERATURES = np.geomspace(0.02, 20, 46)  # as shares of the scores' spread


def chances(scores: Array, tau: float, fires: bool) -> Array:
    """The second axis holds the outputs: classes that compete or, if each `fires`, the bits `score >= 0`."""
    if fires:
        return np.asarray(1 / (1 + np.exp(((scores + 0.5) / -tau).clip(_FAINTEST, -_FAINTEST))))
    logits = (scores - scores.max(axis=1, keepdims=True)) / tau
    powers = np.exp(np.maximum(logits, _FAINTEST, out=logits), out=logits)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def cross_entropy(scores: Array, targets: Array, tau: float, fires: bool) -> float:
    """Return the mean loss of `(rows, outputs)` scores, in nats a row."""
    likely = chances(scores.astype(float), tau, fires)
    losses = -targets * np.log(likely)
    if fires:
        losses -= (1 - targets) * np.log1p(-likely)
    return float(losses.sum(axis=1).mean())


def best_tau(scores: Array, targets: Array, fires: bool) -> float:
    """Return what the scores are best divided by, to give these target probabilities."""
    some = slice(None, None, 1 + len(scores) // _CALIBRATED_ROWS)
    softened = (1 - _DOUBT) * targets[some] + _DOUBT / (2 if fires else targets.shape[1])
    temperatures = _TEMPERATURES * (float(scores[some].std(axis=0).mean()) or 1)
    return float(min(temperatures, key=lambda tau: cross_entropy(scores[some], softened, tau, fires)))
