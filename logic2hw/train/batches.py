"""The rows that a LUT net learns from, in blocks of 64, and the random changes that multiply them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import inline_helper, lean_kernel
from logic2hw.networks.scale import WHITE
from logic2hw.simulate.signals import pack_rows
from logic2hw.train.helpers import random_word, uniform
from logic2hw.train.lanes import LANES, exceeds, full, load, widened
from logic2hw.train.lut_net import FIRST_INPUT
from logic2hw.train.pictures import Pictures

_WHOLE = 256  # the sum of the weights of the four pixels round a point
_FEWEST_BLOCKS = 64  # so that a few rows meet in many groupings

# The greatest changes at strength 1.
_TURN = math.radians(12)
_STRETCH = 0.1
_SHIFT = 0.06  # of a side


class Lessons(NamedTuple):
    """The rows to learn from."""

    bits: Array  # (rows, inputs)
    targets: Array  # (rows, outputs) probabilities
    pictures: Pictures | None = None

    def take(self, rows: Array) -> "Lessons":
        return Lessons(self.bits[rows], self.targets[rows], self.pictures and self.pictures.take(rows))


@dataclass(frozen=True)
class Augmentation:
    """Random changes to the rows, each of which keeps its target."""

    warp: float = 0  # the strength of an image's turns, stretches and shifts
    noise: float = 0  # the share of bits that are taken from another row

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:.2g}" for name, value in vars(self).items() if value) or "no augmentation"


class Batches:
    """The lessons, shuffled into blocks."""

    def __init__(self, lessons: Lessons, random: np.random.Generator) -> None:
        rows = len(lessons.bits)
        self.blocks = max(_FEWEST_BLOCKS, math.ceil(rows / LANES))
        rounds = [random.permutation(rows) for _ in range(math.ceil(self.blocks * LANES / rows))]
        order = np.concatenate(rounds)[: self.blocks * LANES]
        self.targets = _in_blocks(lessons.targets[order].astype(np.float32))
        self._words = np.ascontiguousarray(pack_rows(lessons.bits[order]).T)
        if pictures := lessons.pictures:
            self._shades = _in_blocks(pictures.shades[order])
            self._bits_by_shade = np.argsort(pictures.sources, kind="stable").astype(np.uint32)
            self._starts = np.searchsorted(np.sort(pictures.sources), np.arange(pictures.shades[0].size + 1)).astype(
                np.uint32
            )
            self._levels = (pictures.cuts * _WHOLE).clip(0, WHITE * _WHOLE).astype(np.uint16)

    def fill(self, values: Array, blocks: Array, seeds: Array, changes: Augmentation, strength: float) -> None:
        """Set the inputs of `(blocks, nodes)` words from these blocks. Each has its own generator in `seeds`."""
        inputs = values[:, FIRST_INPUT : FIRST_INPUT + self._words.shape[1]]
        if changes.warp:
            warp = float(changes.warp * strength)
            _warp(self._shades, self._starts, self._bits_by_shade, self._levels, blocks, seeds, warp, values)
        else:
            inputs[:] = self._words[blocks]
        if changes.noise:
            _add_noise(values, inputs.shape[1], seeds, float(changes.noise))


def _in_blocks(rows: Array) -> Array:
    """Turn `(rows, ...)` into `(blocks, ..., 64)`."""
    return np.ascontiguousarray(np.moveaxis(rows.reshape(-1, LANES, *rows.shape[1:]), 1, -1))


@inline_helper
def _either_way(state: Array, most: float) -> float:
    return (2 * uniform(state) - 1) * most


@inline_helper
def _between_pixels(place: float, length: int) -> tuple[np.uint32, np.uint32, int]:
    """Return the pixels on each side of a place, and the second's weight in sixteenths. The edge goes on for ever."""
    sixteenths = min(max(int(16 * place + 0.5), 0), 16 * (length - 1))
    return np.uint32(sixteenths >> 4), np.uint32(sixteenths + 15 >> 4), sixteenths & 15


@lean_kernel
def _warp(
    shades: Array,
    starts: Array,
    bits: Array,
    levels: Array,
    blocks: Array,
    seeds: Array,
    strength: float,
    values: Array,
) -> None:
    """Encode each block's images after one random affine map, with bilinear interpolation."""
    _, height, width, channels, _ = shades.shape
    for index, block in enumerate(blocks):
        state = seeds[index]
        images = shades[block]
        words = values[index, FIRST_INPUT:]
        turn = _either_way(state, strength * _TURN)
        slant = turn + _either_way(state, strength * _STRETCH)
        tall = 1 + _either_way(state, strength * _STRETCH)
        wide = 1 + _either_way(state, strength * _STRETCH)
        y_by_y, y_by_x = tall * math.cos(turn), tall * math.sin(turn)
        x_by_y, x_by_x = -wide * math.sin(slant), wide * math.cos(slant)
        centre_y = (height - 1) / 2 + _either_way(state, strength * _SHIFT * height)
        centre_x = (width - 1) / 2 + _either_way(state, strength * _SHIFT * width)
        shade = 0
        for row in range(height):
            for column in range(width):
                y = row - (height - 1) / 2
                x = column - (width - 1) / 2
                top, bottom, down = _between_pixels(centre_y + y_by_y * y + y_by_x * x, height)
                left, right, across = _between_pixels(centre_x + x_by_y * y + x_by_x * x, width)
                for channel in range(channels):
                    mixed = widened(load(images[top, left, channel])) * full(np.uint16((16 - down) * (16 - across)))
                    mixed = mixed + widened(load(images[top, right, channel])) * full(np.uint16((16 - down) * across))
                    mixed = mixed + widened(load(images[bottom, left, channel])) * full(np.uint16(down * (16 - across)))
                    mixed = mixed + widened(load(images[bottom, right, channel])) * full(np.uint16(down * across))
                    for bit in bits[starts[shade] : starts[shade + 1]]:
                        words[bit] = exceeds(mixed, full(levels[bit]))
                    shade += 1


@lean_kernel
def _add_noise(values: Array, inputs: int, seeds: Array, share: float) -> None:
    """Replace a share of the input bits, rounded to 32nds, each by the same bit of another row of its block."""
    digits = round(32 * share)
    for index in range(len(values)):
        for node in range(FIRST_INPUT, FIRST_INPUT + inputs):
            chosen = np.uint64(0)
            for digit in range(5):
                coins = random_word(seeds[index])
                chosen = chosen | coins if digits >> digit & 1 else chosen & coins
            word = values[index, node]
            turn = random_word(seeds[index]) >> np.uint64(58) | np.uint64(1)
            others = word << turn | word >> np.uint64(LANES) - turn
            values[index, node] = word & ~chosen | others & chosen
