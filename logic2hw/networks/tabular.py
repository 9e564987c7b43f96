"""The encoder of a table that has categories or missing values.

In a row of numbers, a category is its place in its feature's list, and a missing value is NaN.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_finite
from logic2hw.networks.encoders import Binary, Encoder, Thermometer

NUMBER = -2  # the role of a derived column that holds its feature's number
GAP = -1  # that of one which says whether the value is missing. Any other role is the category that it marks.
_UNSAFE = re.compile(r"[^A-Za-z0-9 .,:;+=<>()-]")


@dataclass(frozen=True)
class Schema:
    """What each feature of a table may hold, and the plain columns of numbers that are derived from them."""

    categories: tuple[tuple[str, ...], ...]  # none for a feature that is a number
    gaps: tuple[bool, ...]  # whether its value may be missing

    @classmethod
    def plain(cls, features: int) -> "Schema":
        """Make the schema of numbers that are all there."""
        return cls(((),) * features, (False,) * features)

    @property
    def is_plain(self) -> bool:
        return not any(self.categories) and not any(self.gaps)

    @cached_property
    def _derived(self) -> Array:
        pairs = []
        for feature, (names, has_gaps) in enumerate(zip(self.categories, self.gaps, strict=True)):
            pairs += [(feature, role) for role in range(len(names)) or [NUMBER]]
            if has_gaps:
                pairs.append((feature, GAP))
        return np.array(pairs)

    @property
    def sources(self) -> Array:
        """The feature of each derived column."""
        return self._derived[:, 0]

    @property
    def roles(self) -> Array:
        """For each derived column `NUMBER`, `GAP` or a category."""
        return self._derived[:, 1]

    @property
    def first_columns(self) -> Array:
        """The first derived column of each feature, which for a number is that number."""
        return np.searchsorted(self.sources, np.arange(len(self.gaps)))

    @cached_property
    def counts(self) -> Array:
        """How many categories each feature has."""
        return np.array(list(map(len, self.categories)))

    def when_missing(self, fills: Array) -> Array:
        """Return what each derived column holds where its feature is missing."""
        return np.where(self.roles == NUMBER, fills[self.sources], self.roles == GAP)

    def expand(self, rows: Array, fills: Array) -> Array:
        """Return the derived columns. A number that is no category counts as the nearest one."""
        values = rows.take(self.sources, axis=1).astype(np.float32 if rows.dtype == np.float32 else np.float64)
        nearest = np.rint(values).clip(0, np.maximum(self.counts[self.sources] - 1, 0))
        present = np.where(self.roles == NUMBER, values, nearest == self.roles)
        return np.where(np.isnan(values), self.when_missing(fills).astype(values.dtype), present)


@dataclass(frozen=True, eq=False)
class Tabular(Encoder):
    """Derives plain columns from each feature, and gives them to an `inner` encoder.

    A number is one column, which holds the feature's entry of `fills` where it is missing. A category is a column of
    0 and 1 for each of its names. A feature that has `gaps` gets one more, which is 1 where it is missing.
    """

    categories: tuple[tuple[str, ...], ...]
    gaps: tuple[bool, ...]
    fills: Array
    inner: Encoder

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = len(self.categories) == len(self.gaps) == self.features and self.fills.shape == (self.features,)
        require(fits, "each feature needs its categories, its gaps and its fill")
        require_finite(self.fills, "the encoder's fills")
        require(all(len(set(names)) == len(names) for names in self.categories), "a feature has a category twice")
        has_cuts = isinstance(self.inner, Thermometer) or (type(self.inner) is Binary and self.inner.edges is not None)
        require(has_cuts, "a table's columns need an encoder with thresholds or edges")
        require(self.inner.features == len(self.schema.roles), "the inner encoder does not fit the table's columns")

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.categories, self.gaps)

    @property
    def kind(self) -> str:
        return "table"

    @property
    def bits(self) -> int:
        return self.inner.bits

    @property
    def expects(self) -> str:
        kinds = "numbers, and categories by their place from 0" if any(self.categories) else "numbers"
        return f"{kinds}; NaN where training had missing values" if any(self.gaps) else kinds

    @property
    def remedy(self) -> str:
        return "`logic2hw info` lists the categories, and the features that may be missing."

    @property
    def span(self) -> tuple[float, float]:
        return self.inner.span

    @property
    def feature_of_bits(self) -> Array:
        return np.asarray(self.schema.sources[self.inner.feature_of_bits])

    def facts(self, names: Sequence[str]) -> dict[str, Any]:
        """Return what `info` says of the features, by their names or else by their numbers."""
        names = names or [f"x{feature}" for feature in range(self.features)]
        return {
            "categories": {name: list(own) for name, own in zip(names, self.categories, strict=True) if own},
            "may_be_missing": [name for name, has_gaps in zip(names, self.gaps, strict=True) if has_gaps],
        }

    @property
    def notes(self) -> list[str]:
        """Lines for a comment in source code, on the categories and the gaps. They hold only harmless characters."""
        lines = []
        for feature, (names, has_gaps) in enumerate(zip(self.categories, self.gaps, strict=True)):
            lines += [f"feature {feature} is {place} for {_UNSAFE.sub('_', name)}" for place, name in enumerate(names)]
            if has_gaps:
                lines.append(f"feature {feature} is NaN where it is missing")
        return lines

    def accepts(self, rows: Array) -> Array:
        counts = self.schema.counts
        values = rows.astype(np.float64, copy=False)
        is_category = (values >= 0) & (values < counts) & (values == np.floor(values))
        return np.asarray(np.where(counts > 0, is_category, np.isfinite(values)) | (np.isnan(values) & self.gaps))

    def expand(self, rows: Array) -> Array:
        """Return the columns that the inner encoder gets."""
        return self.schema.expand(rows, self.fills)

    def encode(self, rows: Array) -> Array:
        return self.inner.encode(self.expand(rows))


def schema_of(encoder: Encoder) -> Schema:
    return encoder.schema if isinstance(encoder, Tabular) else Schema.plain(encoder.features)
