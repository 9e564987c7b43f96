"""Rows that are images: their shape, their thresholds, and their shades."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks import Encoder, Thermometer
from logic2hw.networks.scale import WHITE
from logic2hw.train.examples import Examples

_SHORTEST_SIDE = 8
_MOST_CHANNELS = 4
_SAMPLED = 512  # rows that are looked at
_SMOOTH = 0.7  # the most by which neighbours differ, as a share of what pixels half an image apart do
_ROWS_AT_ONCE = 4096


class Pictures(NamedTuple):
    """Rows as images, and how the net's input bits follow from them."""

    shades: Array  # (rows, height, width, channels) uint8
    sources: Array  # (bits,): the shade that each bit reads, in row-major order
    cuts: Array  # (bits,): the bit is `shade > cut`

    def take(self, rows: Array) -> "Pictures":
        return self._replace(shades=self.shades[rows])


def pixel_features(x: Array, shape: tuple[int, ...]) -> Array | None:
    """Return the `(height, width, channels)` columns of rows that are images, or None for other rows.

    Flat rows are taken for images if they hold a square number of shades, and neighbours in that square are alike.
    """
    features = np.arange(x.shape[1])
    if not shape:
        side = math.isqrt(len(features))
        is_square = side >= _SHORTEST_SIDE and side**2 == len(features)
        return features.reshape(side, side, 1) if is_square and are_shades(x) and _is_smooth(x, side) else None
    pixels = np.atleast_3d(features.reshape([length for length in shape if length > 1]))
    if pixels.ndim == 3 and pixels.shape[0] <= _MOST_CHANNELS < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, -1)
    return pixels if pixels.ndim == 3 and min(pixels.shape[:2]) >= _SHORTEST_SIDE else None


def sample_of(x: Array) -> Array:
    """Return a few hundred evenly spaced rows, as floats."""
    return x[:: max(1, len(x) // _SAMPLED)].astype(float)


def are_shades(x: Array) -> bool:
    """Whether all columns lie on one scale of brightness: from 0 to 1, or whole numbers up to 255."""
    sample = sample_of(x)
    are_bytes = sample.max() <= WHITE and (sample == np.floor(sample)).all()
    return bool(sample.min() >= 0 and (sample.max() <= 1 or are_bytes))


def _is_smooth(x: Array, side: int) -> bool:
    images = sample_of(x).reshape(-1, side, side)
    images -= images.mean(axis=0)
    near, far = (np.square(images - np.roll(images, distance, axis=1)).mean() for distance in (1, side // 2))
    return bool(near < _SMOOTH * far)


def pictures_of(examples: Examples, pixels: Array | None, encoder: Encoder | None) -> Pictures | None:
    """Return None unless the rows are images whose bits each compare one pixel with a threshold."""
    if pixels is None or not isinstance(encoder, Thermometer | None):
        return None
    encoder = encoder or Thermometer.per_feature(np.full(pixels.size, 0.5))
    x = examples.x
    darkest = float(x.min())
    gain = WHITE / (float(x.max()) - darkest or 1)
    shades = np.empty((len(x), *pixels.shape), np.uint8)
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        shades[rows] = np.rint((x[rows].take(pixels, axis=1).astype(np.float32) - darkest) * gain)
    return Pictures(shades, np.argsort(pixels, axis=None)[encoder.sources], (encoder.thresholds - darkest) * gain)
