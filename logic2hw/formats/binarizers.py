"""The binarizers of torchlogix and DWN as encoders."""

import math
from collections.abc import Sequence

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.saved import Foreign
from logic2hw.networks import Thermometer
from logic2hw.networks.validation import MAX_INPUTS, require, require_at_most


def is_binarizer(step: Foreign) -> bool:
    return isinstance(step.get("thresholds"), np.ndarray)


def binarizer(step: Foreign, shape: Sequence[int]) -> tuple[Thermometer, tuple[int, ...]]:
    """The encoder whose bits have `shape`, and the shape of its samples if that is known."""
    thresholds = step["thresholds"]
    if step.get("raw_diffs") is not None:
        steps, scale = step["raw_diffs"], np.float32(step["temperature_softplus"] + 1e-6)
        rises = scale * np.logaddexp(np.float32(0), steps[..., 1:] / scale)
        thresholds = np.concatenate([steps[..., :1], rises], axis=-1).cumsum(axis=-1, dtype=float).astype(steps.dtype)
    return thermometer(thresholds, shape, step.get("feature_dim", -2))


def thermometer(thresholds: Array, shape: Sequence[int], axis: int = -2) -> tuple[Thermometer, tuple[int, ...]]:
    """A last axis of levels is added to each batch, and then merged into `axis`."""
    thresholds = np.atleast_1d(thresholds if thresholds.dtype.kind == "f" else thresholds.astype(np.float32))
    levels, bits, sample = thresholds.shape[-1], math.prod(shape), list(shape)
    require_at_most(bits, MAX_INPUTS, "inputs")
    require(thresholds.size and bits % thresholds.size == 0, f"{thresholds.size} thresholds do not make {bits} inputs")
    if len(shape) > 1:
        sample[axis - 1 if axis >= 0 else axis + 1] //= levels
        if thresholds.ndim == 2 and len(shape) == 3:
            thresholds = thresholds[:, None, None]
    elif thresholds.size == bits:
        sample = list(thresholds.shape[:-1]) or [1]
    else:  # one row of thresholds for each channel, or for all
        known = axis == -2 or levels == 1 or (axis == 1 and thresholds.size > levels)
        require(
            known,
            f"its binarizer merges levels into axis {axis} of samples whose shape is not stored",
            "Leave the binarizer out of the model, and pass its bits as the data.",
        )
        thresholds = thresholds.reshape(-1, 1, levels)
        sample, axis = [len(thresholds), bits // thresholds.size], 1 if axis == 1 else -2
    features = np.arange(math.prod(sample)).reshape(*sample, 1)
    place = axis if axis >= 0 else axis + len(sample) + 2
    sources, cuts = (np.moveaxis(each, -1, place).ravel() for each in np.broadcast_arrays(features, thresholds))
    return Thermometer(features.size, sources, cuts, strict=True), tuple(sample) if len(sample) > 2 else ()
