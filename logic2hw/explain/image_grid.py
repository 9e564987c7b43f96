"""Where each input of an explanation lies in a picture, if the inputs are an image."""

import math
import re

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks import Network, Tabular

_INDEX = re.compile(r"[0-9]{1,6}")
_LEAST_SIDE = 8  # of a square of numbered inputs that is taken for an image
_MOST_CHANNELS = 4


def image_grid(network: Network, in_bits: bool = False) -> Array | None:
    """Return the feature at each place, or with `in_bits` the encoded bit. Channels and bits lie side by side."""
    pixels = _pixels(network)
    if pixels is None:
        return None
    if in_bits and network.encoder:
        owners = network.encoder.feature_of_bits
        if np.ptp(np.bincount(owners, minlength=network.features)):
            return None
        bits = np.argsort(owners, kind="stable").reshape(network.features, -1)
        pixels = bits[pixels].transpose(0, 3, 1, 2).reshape(-1, *pixels.shape[1:])
    return np.hstack(list(pixels))


def _pixels(network: Network) -> Array | None:
    """Return the feature at each channel, row and column."""
    features = np.arange(network.features)
    shape = [size for size in network.legend.shape if size > 1]
    if len(shape) == 3 and shape[2] <= _MOST_CHANNELS < shape[0]:
        return features.reshape(shape).transpose(2, 0, 1)
    if len(shape) >= 2:
        return features.reshape(-1, *shape[-2:])
    are_numbered = len({_INDEX.sub("0", name) for name in network.legend.features}) < 2
    if not are_numbered or isinstance(network.encoder, Tabular):
        return None
    if (named := _named_pixels(network.legend.features)) is not None:
        return named[None]
    side = math.isqrt(len(features))
    return features.reshape(1, side, side) if side**2 == len(features) and side >= _LEAST_SIDE else None


def _named_pixels(names: tuple[str, ...]) -> Array | None:
    """The feature at each place, where names such as `r0c4`, `pixel_0_4` or `1x5` fill a rectangle."""
    places = {tuple(map(int, _INDEX.findall(name))): feature for feature, name in enumerate(names)}
    axes = [sorted(set(axis)) for axis in zip(*places, strict=True)]
    if len(axes) != 2 or min(map(len, axes)) < 2 or not len(axes[0]) * len(axes[1]) == len(places) == len(names):
        return None
    return np.array([[places[row, column] for column in axes[1]] for row in axes[0]])
