"""Encoders: from a sample's real features to the bits that a network reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.arrays import Array
from logic2hw.networks.validation import MAX_INPUTS, require, require_at_most, require_finite, require_indices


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

    The comparison is in the thresholds' float type, as in the source model, or in float32 if the data is.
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
        if rows.dtype == np.uint8 and self._byte_cuts is not None:
            return values > self._byte_cuts
        dtype = np.float32 if rows.dtype == np.float32 and self.thresholds.itemsize > 4 else self.thresholds.dtype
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
    def _byte_cuts(self) -> Array | None:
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
    `edges[groups[feature]]` that the feature reaches, in float32.
    """

    width: int = 8
    edges: Array | None = None
    groups: Array | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.width <= 8, f"the encoder has numbers of {self.width} bits, not 1 to 8")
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
        if self.edges is None:
            numbers = rows.astype(np.uint8)
        else:
            numbers = np.empty(rows.shape, np.uint8)
            for group, edges in enumerate(self.edges):
                with np.errstate(over="ignore"):
                    values = rows[:, self.groups == group].astype(np.float32)
                numbers[:, self.groups == group] = np.searchsorted(edges, values, side="right")
        bits = np.unpackbits(numbers, axis=1, bitorder="little").reshape(len(rows), self.features, 8)
        return bits[:, :, : self.width].reshape(len(rows), self.bits).view(np.bool_)
