"""A tensor as the signals of a netlist, and the cells that operators add to it.

A sum stays a list of terms until something compares it, so a linear map, an add and a threshold make one cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.graph.tensor import Tensor
from logic2hw.netlist import FALSE, MAX_LUT_PINS, MAX_SUM, Builder

# Tables of six pins. They serve for fewer too, with the other pins at 0.
ANY = 2**64 - 2
PARITY = 0x6996966996696996


@dataclass(frozen=True, eq=False)
class Unrolled:
    """Each value is its constant, plus the weight of each of its signals that is 1."""

    signals: Array  # (*shape, terms)
    weights: Array  # (*shape, terms) int64
    constants: Array  # (*shape,) int64

    @classmethod
    def of(cls, signals: Array, weights: ArrayLike, constants: ArrayLike) -> Self:
        """Make one from weights and constants that broadcast against the signals."""
        weights = np.broadcast_to(np.asarray(weights, np.int64), signals.shape)
        constants = np.broadcast_to(np.asarray(constants, np.int64), signals.shape[:-1])
        return cls(signals, weights, constants)

    @classmethod
    def of_digits(cls, digits: Array, low: ArrayLike = 0) -> Self:
        """Make the numbers that count up from `low` in these binary digits, the lowest first."""
        return cls.of(digits, place_values(digits.shape[-1]), low)

    @classmethod
    def of_bits(cls, signals: Array) -> Self:
        return cls.of_digits(signals[..., None])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.signals.shape[:-1]

    @property
    def terms(self) -> int:
        return int(self.signals.shape[-1])

    @cached_property
    def is_plain(self) -> bool:
        """Whether each value is just one signal."""
        return self.terms == 1 and bool((self.weights == 1).all()) and not self.constants.any()

    def take(self, index: Array, fill: int = 0) -> "Unrolled":
        """Return the values at these flat indices, and `fill` wherever an index is -1."""
        with_false = np.concatenate([self.signals.reshape(-1, self.terms), np.full((1, self.terms), FALSE, np.int32)])
        signals = with_false.take(index, axis=0)
        if self.is_plain and fill == 0:
            return Unrolled.of_digits(signals)
        weights = self.weights.reshape(-1, self.terms).take(index, axis=0)
        return Unrolled(signals, weights, np.where(index < 0, fill, self.constants.take(index)))

    def take_channels(self, channels: Array) -> "Unrolled":
        """Return these channels at every position, and 0 wherever a channel is -1."""
        positions = self.shape[:-1]
        if not positions:
            return self.take(channels)
        firsts = np.arange(0, math.prod(self.shape), self.shape[-1]).reshape(*positions, *[1] * channels.ndim)
        return self.take(np.where(channels < 0, -1, firsts + channels))

    def weighted_sum(self, factors: Array, bias: ArrayLike = 0) -> "Unrolled":
        """Multiply by `factors`, which broadcast against the values, and add up along the last axis."""
        weights = self.weights * factors[..., None]
        signals = np.broadcast_to(self.signals, weights.shape)
        constants = (self.constants * factors).sum(axis=-1) + np.asarray(bias, np.int64)
        shape = (*weights.shape[:-2], -1)
        return Unrolled.of(signals.reshape(shape), weights.reshape(shape), constants)

    def reshape(self, shape: tuple[int, ...]) -> "Unrolled":
        with_terms = (*shape, self.terms)
        return Unrolled(
            self.signals.reshape(with_terms), self.weights.reshape(with_terms), self.constants.reshape(shape)
        )


class Cells:
    """The cells of one layer. They get the origins `(layer, 0)`, `(layer, 1)` and so on."""

    def __init__(self, builder: Builder, layer: int, sources: Sequence[Tensor]) -> None:
        self.builder = builder
        self._layer = layer
        self.sources = sources  # the shapes and ranges of what the layer reads
        self.count = 0

    def luts(self, pins: Array, tables: ArrayLike) -> Array:
        """Add a LUT on the last axis of `pins`, pin 0 the lowest address bit, and return their signals."""
        shape = pins.shape[:-1]
        flat_tables = np.broadcast_to(np.asarray(tables, np.uint64), shape).ravel()
        signals = self.builder.luts(pins.reshape(-1, pins.shape[-1]), flat_tables, self._layer, self.count)
        self.count += len(signals)
        return signals.reshape(shape)

    def reduce(self, pins: Array, table: int) -> Array:
        """Combine the last axis of `pins` by `ANY` or `PARITY`, in a tree of LUTs."""
        while pins.shape[-1] > 1:
            width = min(pins.shape[-1], MAX_LUT_PINS)
            padding = [(0, 0)] * (pins.ndim - 1) + [(0, -pins.shape[-1] % width)]
            groups = np.pad(pins, padding, constant_values=FALSE).reshape(*pins.shape[:-1], -1, width)
            pins = self.luts(groups, table % 2**2**width)
        return pins[..., 0]

    def sums(self, values: Unrolled) -> Array:
        """Add a sum for each value, and return the signals that say whether it is at least 0."""
        _require_room(values, values.constants)
        signals = self.builder.sums(values.signals, values.weights, values.constants.ravel(), self._layer, self.count)
        self.count += len(signals)
        return signals.reshape(values.shape)

    def at_least(self, values: Unrolled, thresholds: Array) -> Array:
        """Compare each value with the thresholds along a last axis, and return `(*shape, thresholds)` signals.

        A value is summed once, for its first threshold. The others are steps that read that sum.
        """
        constants = values.constants[..., None] - thresholds
        first = self.sums(Unrolled(values.signals, values.weights, constants[..., 0]))[..., None]
        if constants.shape[-1] == 1:
            return first
        _require_room(values, np.abs(constants).max(axis=-1))
        offsets = constants[..., 1:] - constants[..., :1]
        sums = np.broadcast_to(first, offsets.shape)
        steps = self.builder.steps(sums.ravel(), offsets.ravel(), self._layer, self.count)
        self.count += len(steps)
        return np.concatenate([first, steps.reshape(offsets.shape)], axis=-1)

    def bits(self, values: Unrolled) -> Array:
        """Return one signal for each value, which must be 0 or 1."""
        if values.is_plain:
            return values.signals[..., 0]
        return self.at_least(values, np.ones(1, np.int64))[..., 0]

    def digits(self, values: Unrolled, low: int, width: int) -> Array:
        """Return the binary digits of `values - low`, the lowest first. That must lie from 0 to below `2**width`."""
        is_binary = values.terms == width and (values.weights == place_values(width)).all()
        if is_binary and (values.constants == low).all():
            return values.signals
        rest = Unrolled(values.signals, values.weights, values.constants - low)
        digits: list[Array] = []
        for place in reversed(range(width)):
            digit = self.at_least(rest, np.array([2**place]))
            digits.insert(0, digit)
            rest = added([rest, Unrolled.of(digit, -(2**place), 0)])
        return np.concatenate(digits, axis=-1)


def _require_room(values: Unrolled, constants: Array) -> None:
    reach = np.abs(values.weights).sum(axis=-1, dtype=np.float64) + np.abs(constants)
    cause = "its sums overflow when they are written as sums of bits"
    require(reach.max() <= 2 * MAX_SUM, cause, "Quantize the model to fewer bits.")


def place_values(width: int) -> Array:
    return 1 << np.arange(width, dtype=np.int64)


def added(parts: list[Unrolled]) -> Unrolled:
    """Return the sums of tensors of one shape."""
    signals = np.concatenate([part.signals for part in parts], axis=-1)
    weights = np.concatenate([part.weights for part in parts], axis=-1)
    return Unrolled(signals, weights, np.sum([part.constants for part in parts], axis=0))


def tree_size(pins: int) -> int:
    """Count the LUTs with which `Cells.reduce` combines this many signals."""
    gates = 0
    while pins > 1:
        pins = math.ceil(pins / MAX_LUT_PINS)
        gates += pins
    return gates
