"""A stage with its parallelism chosen: how it reads, how many clocks it takes, and what its memories hold."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.fold.kernels import Accumulate, Dot
from logic2hw.fold.stages import Codes, Feed, Pool, Stage, Sums, parts, split

_NARROWEST_MULTIPLIED = 4  # bits of both factors, below which LUTs are the better multiplier
_MOST_MULTIPLIER_INPUTS = 20  # as the proof tries them all


class Coding(NamedTuple):
    """How a stage's weights are stored. See `Dot`."""

    magnitude_bits: int = 0
    has_sign: bool = False
    scale: int = 1
    fixed: tuple[int, ...] = ()


def coding_of(stage: Stage) -> Coding:
    if not isinstance(stage, Sums):
        return Coding()
    weights = stage.weights
    if stage.is_depthwise and (weights == weights[0, 0]).all() and weights.any():
        return Coding(fixed=tuple(weights[0, 0].tolist()))
    magnitudes = np.abs(weights)
    has_sign = bool(weights.min() < 0)
    if magnitudes.min() == magnitudes.max() > 0:
        return Coding(0, has_sign, int(magnitudes.max()))
    digits = int(np.bitwise_or.reduce(magnitudes, axis=None)) or 1
    scale = digits & -digits
    return Coding((digits // scale).bit_length(), has_sign, scale)


@dataclass(frozen=True, eq=False)
class Engine:
    """It gives `lanes` channels at once, a block of them after another, and then moves to the next position."""

    stage: Stage
    operands: tuple[Codes, ...]
    coding: Coding
    lanes: int
    read_width: int  # the channels that it reads from a source at a clock
    gathers: bool = False  # whether a window is collected in registers, and then weighed whole
    has_multipliers: bool = False

    @property
    def is_depthwise(self) -> bool:
        return isinstance(self.stage, Pool) or (isinstance(self.stage, Sums) and self.stage.is_depthwise)

    @property
    def is_direct(self) -> bool:
        """Whether it collects its source's results as they come, with no buffer between."""
        return self.gathers and self.stage.scan.is_whole

    @property
    def blocks(self) -> int:
        return parts(self.stage.result.channels, self.lanes)

    @property
    def chunks(self) -> int:
        """The reads for one tap."""
        return 1 if self.is_depthwise else parts(self.operands[0].channels, self.read_width)

    @property
    def reads(self) -> int:
        """The reads for one window."""
        return self.stage.scan.taps * self.chunks

    @property
    def steps(self) -> int:
        """The clocks of arithmetic for one block."""
        return 1 if self.gathers else self.reads

    @property
    def clocks_a_position(self) -> int:
        if self.is_direct:
            return self.blocks
        return max(self.reads, self.blocks) if self.gathers else self.blocks * self.reads

    @property
    def terms(self) -> int:
        """The operands that a lane takes at a clock."""
        if self.is_depthwise:
            return len(self.operands)
        return self.stage.scan.taps * self.operands[0].channels if self.gathers else self.read_width

    @property
    def masks_channels(self) -> bool:
        """Whether the last read of a tap holds places past the last channel, which must be given the fill."""
        return not (self.gathers or self.is_depthwise) and self.operands[0].channels % self.read_width > 0

    @property
    def dot(self) -> Dot:
        """What a lane makes of its operands."""
        bits = [codes.bits for codes in self.operands]
        return Dot(tuple(bits if self.is_depthwise else bits * self.terms), *self.coding)

    @property
    def suits_multipliers(self) -> bool:
        bits = {codes.bits for codes in self.operands}
        is_wide = min(self.coding.magnitude_bits, *bits) >= _NARROWEST_MULTIPLIED
        return is_wide and len(bits) == 1 and self.multiplier.inputs <= _MOST_MULTIPLIER_INPUTS

    @property
    def multiplier(self) -> Dot:
        return Dot((self.operands[0].bits,), self.coding.magnitude_bits, self.coding.has_sign)

    @property
    def mapped_dot(self) -> Dot:
        """The part of `dot` that is made of LUTs."""
        if not self.has_multipliers:
            return self.dot
        product_bits = self.operands[0].bits + self.coding.magnitude_bits
        return Dot((product_bits,) * self.terms, fixed=(self.coding.scale,) * self.terms)

    @property
    def accumulate(self) -> Accumulate:
        if isinstance(self.stage, Sums):
            return Accumulate(self.stage.width, keeps_greater=False)
        return Accumulate(self.stage.result.bits, keeps_greater=True)

    @cached_property
    def weight_rows(self) -> Array:
        """The bits of the weights, as `(blocks, steps, lanes, terms, weight_bits)`."""
        dot = self.dot
        weights = self._tiled_weights[..., None]
        magnitudes = np.abs(weights) // dot.scale >> np.arange(dot.magnitude_bits) & 1
        signs = (weights < 0)[..., : int(dot.has_sign)]
        return np.concatenate([magnitudes, signs], axis=-1).astype(np.uint8)

    @cached_property
    def start_rows(self) -> tuple[list[Array], Array]:
        """The class of each position along each axis, and each total's first value as `(*classes, blocks, lanes)`."""
        stage = self.stage
        assert isinstance(stage, Sums)
        factors, constants = self.dot.meaning(self.weight_rows)
        padding = (factors - self._tiled_weights).sum(axis=(1, 3)) * stage.scan.fill
        starts = split(stage.start, self.lanes, 0, axis=1) - constants.sum(axis=1) - padding
        grid = stage.scan.grid if len(starts) > 1 else (1,) * len(stage.scan.grid)
        starts = starts.reshape(*grid, self.blocks, self.lanes) % 2**stage.width
        classes = []
        for axis in range(len(grid)):
            starts, inverse = np.unique(starts, axis=axis, return_inverse=True)
            classes.append(inverse.ravel())
        return classes, starts

    @cached_property
    def threshold_rows(self) -> Array:
        """A full tree of thresholds for each total, as `(blocks or 1, lanes, 2**bits - 1)`."""
        stage = self.stage
        assert isinstance(stage, Sums) and stage.thresholds is not None
        never = 2**stage.width - 1
        full = split(stage.thresholds, 2**stage.result.bits - 1, never, axis=1)[:, 0]
        return split(full, self.lanes, never, axis=0) if len(full) > 1 else full[None].repeat(self.lanes, axis=1)

    @cached_property
    def _tiled_weights(self) -> Array:
        assert isinstance(self.stage, Sums)
        weights = self.stage.weights
        if not (self.gathers or self.is_depthwise):
            weights = split(weights, self.read_width, 0, axis=2)
        by_step = weights.reshape(len(weights), self.steps, self.terms)
        return split(by_step, self.lanes, 0, axis=0).swapaxes(1, 2)


class Gearbox(NamedTuple):
    """How the feed turns the words of a row into blocks. At each tick it takes a word, gives a block, or both."""

    word_bits: int
    block_bits: int
    words: int
    blocks: int

    @classmethod
    def of(cls, feed: Engine, word_width: int) -> "Gearbox":
        codes = feed.stage.result
        inputs = codes.positions * codes.channels * codes.bits
        word_bits = min(word_width, inputs)
        return cls(word_bits, feed.lanes * codes.bits, parts(inputs, word_bits), codes.positions * feed.blocks)

    @property
    def unit(self) -> int:
        return math.gcd(self.word_bits, self.block_bits)

    @property
    def ticks(self) -> int:
        return max(self.blocks, parts(self.blocks * self.block_bits, self.word_bits))

    @property
    def word_ticks(self) -> Array:
        return np.arange(self.words) * max(self.word_bits, self.block_bits) // self.block_bits

    @property
    def block_ticks(self) -> Array:
        return (np.arange(1, self.blocks + 1) * max(self.word_bits, self.block_bits) - 1) // self.word_bits


def busy_clocks(engine: Engine, word_width: int) -> int:
    """Return the clocks that an engine needs for a row."""
    if isinstance(engine.stage, Feed):
        return Gearbox.of(engine, word_width).ticks
    return engine.stage.scan.positions * engine.clocks_a_position


def word_channels(written: int, read: int, channels: int) -> int:
    """Return the channels in a word of the buffer between engines that write and read this many at a clock."""
    if read % written == 0:
        return read
    if written % read == 0 and (written // read).bit_count() == 1:
        return written
    return channels


def middles(trees: Array, level: int) -> Array:
    """Return the thresholds that a binary search may try after this many others, for each row of trees in turn."""
    spacing = (trees.shape[1] + 1) >> level
    return trees[:, spacing // 2 - 1 :: spacing].ravel()
