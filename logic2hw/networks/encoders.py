"""Encoders: from a sample's real features to the bits that a network reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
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

    @abstractmethod
    def accepts(self, rows: Array) -> Array:
        """Which entries of `(rows, features)` it can encode."""

    @abstractmethod
    def encode(self, rows: Array) -> Array:
        """`(rows, bits)` booleans."""


@dataclass(frozen=True, eq=False)
class Thermometer(Encoder):
    """Bit i compares feature `sources[i]` with `thresholds[i]`. With one bit a feature it is a threshold encoder.

    Features are first rounded to the thresholds' float type, as the source model would hold them.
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
        low, high, sign = self.thresholds.min(), self.thresholds.max(), ">" if self.strict else ">="
        if low == high:
            return f"numbers, each taken as 1 if {sign} {low:.9g}"
        return f"numbers, compared ({sign}) with thresholds from {low:.6g} to {high:.6g}"

    def accepts(self, rows: Array) -> Array:
        finite: Array = np.isfinite(rows)
        return finite

    def encode(self, rows: Array) -> Array:
        with np.errstate(over="ignore"):
            values = rows.astype(self.thresholds.dtype, copy=False).take(self.sources, axis=1)
        bits: Array = values > self.thresholds if self.strict else values >= self.thresholds
        return bits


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

    def accepts(self, rows: Array) -> Array:
        slack = 1e-6 * (float(self.levels[-1]) - float(self.levels[0]))  # 0.1 added ten times is not quite 1
        inside: Array = (rows >= self.levels[0] - slack) & (rows <= self.levels[-1] + slack)
        return inside

    def encode(self, rows: Array) -> Array:
        # In float32, 0.35 is the same tie whether the data holds it as float32 or float64.
        edges = (self.levels[1:] / 2 + self.levels[:-1] / 2).astype(np.float32)
        nearest = np.searchsorted(edges, rows.astype(np.float32), side="right")
        bits: Array = nearest[:, :, None] == np.arange(self.dark, len(self.levels))
        return bits.reshape(len(rows), self.bits)
