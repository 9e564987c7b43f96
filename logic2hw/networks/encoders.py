"""Encoders: from a sample's real features to the bits that a network reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, require_finite, require_indices
from logic2hw.networks.limits import MAX_INPUTS

MAX_WIDTH = 16  # bits of a number that stands for one feature
_LEVEL_SLACK = 1 / 64  # of a step, by which a value may miss its level, as one printed with four decimals does
_NAME_THE_LEVELS = (
    "If the model was trained on such values, read its ONNX file with --input-format (u8/255 for pixels / 255), or "
    "with --expect for normalised or ±1 values."
)


@dataclass(frozen=True, eq=False)
class Encoder(ABC):
    features: int

    def __post_init__(self) -> None:
        require(self.features > 0, "the encoder has no features")
        require_at_most(self.features, MAX_INPUTS, "features")

    @property
    @abstractmethod
    def kind(self) -> str: ...

    @property
    @abstractmethod
    def bits(self) -> int: ...

    @property
    @abstractmethod
    def expects(self) -> str:
        """The values that it takes, in words."""

    @property
    def remedy(self) -> str:
        """What to do about a value that it does not accept."""
        return "Give the data as it was in training, with no value missing."

    @property
    @abstractmethod
    def span(self) -> tuple[float, float]:
        """The least and the greatest value at which a bit changes."""

    @property
    def feature_of_bits(self) -> Array:
        return np.arange(self.bits) // (self.bits // self.features)

    @abstractmethod
    def accepts(self, rows: Array) -> Array:
        """Which entries of `(rows, features)` it can encode, in a shape that broadcasts to that."""

    @abstractmethod
    def encode(self, rows: Array) -> Array:
        """`(rows, bits)` booleans."""


@dataclass(frozen=True, eq=False)
class Thermometer(Encoder):
    """Bit i compares feature `sources[i]` with `thresholds[i]`. With one bit a feature it is a threshold encoder.

    The comparison is in the thresholds' float type, as in the source model. Only `>` on float32 data is always in
    float32, where the value 0.1 does not pass the threshold 0.1.
    """

    sources: Array
    thresholds: Array
    strict: bool  # `>` rather than `>=`

    @classmethod
    def per_feature(cls, thresholds: ArrayLike, strict: bool = True) -> Self:
        """From `(features, levels)` thresholds, or `(features,)`. A feature's bits lie side by side."""
        table = np.asarray(thresholds)
        table = table if table.dtype.kind == "f" else table.astype(np.float64)
        return cls(len(table), np.repeat(np.arange(len(table)), table[0].size), table.ravel(), strict)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.sources.ndim == 1 and self.sources.shape == self.thresholds.shape, "each bit needs one threshold")
        require(self.thresholds.dtype.kind == "f" and self.thresholds.size, "the encoder's thresholds must be floats")
        require_finite(self.thresholds, "the encoder's thresholds")
        require_indices(self.sources, "the encoder's wiring", 0, self.features - 1)

    @property
    def kind(self) -> str:
        return "threshold" if self.bits == self.features else "thermometer"

    @property
    def bits(self) -> int:
        return len(self.sources)

    @property
    def expects(self) -> str:
        (low, high), sign = self.span, ">" if self.strict else ">="
        if low == high:
            return f"numbers, each taken as 1 if {sign} {low:.9g}"
        return f"numbers, compared ({sign}) with thresholds from {low:.6g} to {high:.6g}"

    @property
    def span(self) -> tuple[float, float]:
        return float(self.thresholds.min()), float(self.thresholds.max())

    @property
    def feature_of_bits(self) -> Array:
        return self.sources

    def accepts(self, rows: Array) -> Array:
        finite: Array = np.isfinite(rows) if rows.dtype.kind == "f" else np.ones((1, 1), bool)
        return finite

    def encode(self, rows: Array) -> Array:
        values = rows if self._in_order else rows.take(self.sources, axis=1)
        if rows.dtype == np.uint8 and self.byte_cuts is not None:
            return values > self.byte_cuts
        is_narrowed = self.strict and rows.dtype == np.float32 and self.thresholds.itemsize > 4
        dtype = np.float32 if is_narrowed else self.thresholds.dtype
        with np.errstate(over="ignore"):
            values, thresholds = values.astype(dtype, copy=False), self.thresholds.astype(dtype, copy=False)
        return values > thresholds if self.strict else values >= thresholds

    @cached_property
    def first_integers(self) -> Array:
        """The least whole number that sets each bit, as float64."""
        thresholds = self.thresholds.astype(np.float64)
        return np.floor(thresholds) + 1 if self.strict else np.ceil(thresholds)

    @cached_property
    def _in_order(self) -> bool:
        return np.array_equal(self.sources, np.arange(self.features))

    @cached_property
    def byte_cuts(self) -> Array | None:
        """The greatest byte that leaves each bit clear, if every bit has one."""
        return (self.first_integers.clip(max=256) - 1).astype(np.uint8) if self.first_integers.min() > 0 else None


@dataclass(frozen=True, eq=False)
class OneHot(Encoder):
    """Each feature takes the nearest of the rising `levels`, the higher on a tie, and lights that level's bit.

    The first `dark` levels have no bit.
    """

    levels: Array
    dark: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite(self.levels, "the encoder's levels")
        require(self.levels.ndim == 1 and 0 <= self.dark < len(self.levels), "the encoder has no level with a bit")
        require((self.levels[1:] > self.levels[:-1]).all(), "the encoder's levels do not rise")

    @property
    def kind(self) -> str:
        return "one-hot"

    @property
    def bits(self) -> int:
        return self.features * (len(self.levels) - self.dark)

    @property
    def expects(self) -> str:
        return (
            f"numbers from {self.levels[0]:g} to {self.levels[-1]:g}, taken to the nearest of {len(self.levels)} levels"
        )

    @property
    def span(self) -> tuple[float, float]:
        return float(self.levels[0]), float(self.levels[-1])

    def accepts(self, rows: Array) -> Array:
        slack = 1e-6 * (float(self.levels[-1]) - float(self.levels[0]))  # 0.1 added ten times is not quite 1
        inside: Array = (rows >= self.levels[0] - slack) & (rows <= self.levels[-1] + slack)
        return inside

    @property
    def edges(self) -> Array:
        """In float32, where 0.35 is the same tie whether the data holds it as float32 or float64."""
        return (self.levels[1:] / 2 + self.levels[:-1] / 2).astype(np.float32)

    def encode(self, rows: Array) -> Array:
        nearest = np.searchsorted(self.edges, rows.astype(np.float32), side="right")
        bits: Array = nearest[:, :, None] == np.arange(self.dark, len(self.levels))
        return bits.reshape(len(rows), self.bits)


@dataclass(frozen=True, eq=False)
class Binary(Encoder):
    """Each feature becomes a number of `width` bits, the lowest first.

    Without `edges` it must be that number. With them, the number counts the entries of the rising row
    `edges[groups[feature]]` that the feature reaches, in float32 unless the edges are float64.
    """

    width: int = 8
    edges: Array | None = None
    groups: Array | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.width <= MAX_WIDTH, f"the encoder has numbers of {self.width} bits, not 1 to {MAX_WIDTH}")
        if self.edges is not None:
            require_finite(self.edges, "the encoder's edges")
            require(self.edges.ndim == 2 and 0 < self.edges.shape[1] < 2**self.width, "the edges do not fit the bits")
            require((self.edges[:, 1:] >= self.edges[:, :-1]).all(), "the encoder's edges do not rise")
            groups = np.zeros(0) if self.groups is None else self.groups
            require(groups.shape == (self.features,), "each feature needs a row of edges")
            require_indices(groups, "the encoder's groups", 0, len(self.edges) - 1)

    @property
    def kind(self) -> str:
        return "binary"

    @property
    def bits(self) -> int:
        return self.features * self.width

    @property
    def expects(self) -> str:
        if self.edges is None:
            return f"whole numbers from 0 to {2**self.width - 1}"
        return "numbers, quantized to {} bits between {:.6g} and {:.6g}".format(self.width, *self.span)

    @property
    def remedy(self) -> str:
        return f"{super().remedy} {_NAME_THE_LEVELS}" if self.edges is None else super().remedy

    @property
    def span(self) -> tuple[float, float]:
        return (1, 2**self.width - 1) if self.edges is None else (float(self.edges.min()), float(self.edges.max()))

    def accepts(self, rows: Array) -> Array:
        valid: Array = np.isfinite(rows)
        if self.edges is None:
            valid &= (rows >= 0) & (rows <= 2**self.width - 1)
            if rows.dtype.kind == "f":
                valid &= rows == np.floor(rows)
        return valid

    def encode(self, rows: Array) -> Array:
        whole = np.dtype(np.uint8 if self.width <= 8 else "<u2")
        if self.edges is not None:
            with np.errstate(over="ignore"):
                rows = self._edges_reached(rows.astype(np.promote_types(self.edges.dtype, np.float32)), self.edges)
        numbers = rows.astype(whole, order="C")
        bits = np.unpackbits(numbers.view(np.uint8), axis=1, bitorder="little")
        bits = bits.reshape(len(rows), self.features, 8 * whole.itemsize)
        return bits[:, :, : self.width].reshape(len(rows), self.bits).view(np.bool_)

    def _edges_reached(self, rows: Array, edges: Array) -> Array:
        counts = np.empty(rows.shape, np.uint16)
        for group, own in enumerate(edges):
            counts[:, self.groups == group] = np.searchsorted(own, rows[:, self.groups == group], side="right")
        return counts


@dataclass(frozen=True, eq=False, kw_only=True)
class Levels(Binary):
    """A `Binary` that takes only the evenly spaced `values[groups[feature]]`. Its edges lie halfway between them.

    It stands before a source that has no quantizer, and so gives other answers for anything in between.
    """

    values: Array

    @classmethod
    def of(cls, values: Array, groups: Array) -> Self:
        """From `(groups, levels)` rising values, and the group of each feature."""
        edges = (values[:, 1:] / 2 + values[:, :-1] / 2).astype(np.float32)
        return cls(len(groups), edges.shape[1].bit_length(), edges, groups, values=values)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite(self.values, "the encoder's levels")
        edges = np.zeros((0, 0)) if self.edges is None else self.edges
        fits = edges.size and self.values.shape == (len(edges), edges.shape[1] + 1)
        are_between = fits and ((self.values[:, :-1] < edges) & (edges < self.values[:, 1:])).all()
        require(are_between, "the encoder's edges do not lie between its levels")
        steps = np.diff(self.values.astype(float), axis=1)
        require(np.allclose(steps, steps[:, :1], 1e-6, 0), "the encoder's levels are not evenly spaced")

    @property
    def expects(self) -> str:
        each = " for each channel," if len(self.values) > 1 else ""
        return f"{self.values.shape[1]} evenly spaced values{each} from {self.values.min():g} to {self.values.max():g}"

    @property
    def remedy(self) -> str:
        return "Scale the data as in training. If it is, read the ONNX file with another --input-format or --expect."

    def nearest(self, rows: Array) -> Array:
        """The level that is nearest to each value."""
        first = self.values[self.groups, 0]
        return np.asarray(first + self._steps * np.rint((rows - first) / self._steps).clip(0, self.values.shape[1] - 1))

    def accepts(self, rows: Array) -> Array:
        misses = np.abs(rows - self.nearest(rows))
        own_rounding = np.finfo(np.float16).eps * np.abs(self.values).max() if rows.dtype == np.float16 else 0
        return np.asarray(misses <= _LEVEL_SLACK * self._steps + own_rounding)

    def _edges_reached(self, rows: Array, edges: Array) -> Array:
        """A value lies beside the level that dividing finds, so one edge settles it. That is faster than a search."""
        below = np.fmax(np.fmin((rows - self.values[self.groups, 0]) / self._steps, edges.shape[1] - 1), 0).astype(int)
        return np.asarray(below + (rows >= edges[self.groups, below]))

    @cached_property
    def _steps(self) -> Array:
        return np.asarray(np.ptp(self.values, axis=1)[self.groups] / (self.values.shape[1] - 1))
