"""Threshold nets saved as `<layer>.weight` and `<layer>.bias`."""

from itertools import pairwise

from logic2hw.formats.saved import Hints, Saved, natural
from logic2hw.networks import ThresholdNet
from logic2hw.networks.validation import require, require_finite


def read(saved: Saved, hints: Hints) -> ThresholdNet | None:
    layers = sorted((name.removesuffix("weight") for name in saved.tensors if name.endswith("weight")), key=natural)
    if not layers:
        return None
    weights = [saved.tensor(f"{layer}weight") for layer in layers]
    biases = [saved.tensor(f"{layer}bias").ravel() for layer in layers]
    for layer, matrix in zip(layers, weights, strict=True):
        require_finite(matrix, f"{layer}weight")
    weights = [matrix.reshape(-1, matrix.shape[-1]) for matrix in weights]
    require(all(len(a) == b.shape[1] for a, b in pairwise(weights)), "the layers do not form a chain")
    return ThresholdNet.dense(weights, biases)
