"""Rows in which each feature has a number format of its own, and where an encoder's bits change along them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, segment_sums, starts_of
from logic2hw.networks.encoders import Encoder
from logic2hw.networks.number_formats import Float32, NumberFormat
from logic2hw.networks.tabular import schema_of

_CHUNK = 2**22  # bits that are encoded at a time


class Steps(NamedTuple):
    """Each key at which a feature's bits differ from those of the key before, by feature and then by key."""

    features: Array
    keys: Array


class RawLayout:
    """The features lie in a row's bits in order, from bit 0. Rows of keys are `(rows, features)` int64."""

    def __init__(self, encoder: Encoder, formats: Sequence[NumberFormat]) -> None:
        self.encoder = encoder
        self.formats = tuple(formats)
        self.starts = starts_of(np.array([form.bits for form in formats]))
        self.bits = int(self.starts[-1])
        self.has_gaps = np.array([form == Float32() for form in formats]) & schema_of(encoder).gaps  # held as NaN
        self.lowest = np.where(self.has_gaps, ~Float32.first_nan, [form.lowest for form in formats])
        self.highest = np.where(self.has_gaps, Float32.first_nan, [form.highest for form in formats])
        groups = defaultdict(list)
        for feature, form in enumerate(formats):
            groups[form].append(feature)
        self.groups = {form: np.array(features) for form, features in groups.items()}

    def places(self, form: NumberFormat, features: Array) -> Array:
        """Return the `(features, bits)` positions in a row of features that have this format."""
        positions: Array = self.starts[features, None] + np.arange(form.bits)
        return positions

    def keys_of(self, values: Array) -> Array:
        keys = np.empty(values.shape, np.int64)
        for form, features in self.groups.items():
            keys[:, features] = form.keys_of(values[:, features])
        return keys

    def to_bits(self, keys: Array) -> Array:
        bits = np.empty((len(keys), self.bits), np.uint8)
        for form, features in self.groups.items():
            bits[:, self.places(form, features)] = form.to_bits(keys[:, features])
        return bits

    def from_bits(self, bits: Array) -> Array:
        keys = np.empty((len(bits), len(self.formats)), np.int64)
        for form, features in self.groups.items():
            keys[:, features] = form.from_bits(bits[:, self.places(form, features)])
        return keys

    def encode(self, keys: Array) -> Array:
        """Return the encoder's own bits. It gets each float32 as a float32, and each other value as a float64."""
        values = np.empty(keys.shape)
        for form, features in self.groups.items():
            values[:, features] = form.values_of(keys[:, features])
        if self.has_gaps.any():
            values[self.has_gaps & ((keys <= self.lowest) | (keys >= self.highest))] = np.nan
        bits = self.encoder.encode(values)
        if Float32() in self.groups:
            single = np.isin(self.encoder.feature_of_bits, self.groups[Float32()])
            bits = np.where(single, self.encoder.encode(values.astype(np.float32)), bits)
        return bits.view(np.uint8)

    @cached_property
    def steps(self) -> Steps:
        """Bisect each feature's keys. An encoder never gives two values the same bits unless it gives all between.

        A feature with gaps is missing at both ends of its keys, so each half is searched by itself.
        """
        features = np.arange(len(self.formats)).repeat(1 + self.has_gaps)
        ends = np.column_stack([self.lowest, self.highest])[features]
        upper_halves = 1 + np.flatnonzero(np.diff(features) == 0)
        ends[upper_halves - 1, 1] = ends[upper_halves, 0] = 0
        codes = np.column_stack([self._codes(features, side) for side in ends.T])
        while True:
            changing = codes[:, 0] != codes[:, 1]
            features, ends, codes = features[changing], ends[changing], codes[changing]
            if (ends[:, 1] - ends[:, 0] == 1).all():
                return Steps(features, ends[:, 1])
            middles = ends.sum(axis=1) // 2
            codes = _halved(codes, self._codes(features, middles))
            ends = _halved(ends, middles)
            features = features.repeat(2)

    def rows_holding(self, features: Array, keys: Array) -> tuple[Array, Array]:
        """Return as few rows as hold each key at its feature, and the row of each. The features must be sorted."""
        row_of = np.arange(len(features)) - np.searchsorted(features, features)
        rows = np.zeros((row_of.max(initial=0) + 1, len(self.formats)), np.int64)
        rows[row_of, features] = keys
        return rows, row_of

    def spans(self, rows: int) -> Iterator[slice]:
        """Yield slices of as many rows as should be encoded at a time."""
        size = max(1, _CHUNK // max(self.encoder.bits, self.bits))
        return (slice(start, start + size) for start in range(0, rows, size))

    def by_feature(self, values: Array) -> Array:
        """Return the sum of each feature's entries, from rows that have an entry for each encoded bit."""
        owners = self.encoder.feature_of_bits
        order = np.argsort(owners, kind="stable")
        starts = starts_of(np.bincount(owners, minlength=len(self.formats)))
        return np.array([segment_sums(row[order], starts) for row in values])

    def _codes(self, features: Array, keys: Array) -> Array:
        """Return a hash of the bits that each key gives its feature."""
        rows, row_of = self.rows_holding(features, keys)
        weights = np.random.default_rng(0).integers(1, 2**62, self.encoder.bits)
        codes = [self.by_feature(self.encode(rows[span]) * weights) for span in self.spans(len(rows))]
        found: Array = np.concatenate(codes)[row_of, features]
        return found


def _halved(pairs: Array, middles: Array) -> Array:
    """Return each pair `(low, high)` as the two pairs `(low, middle)` and `(middle, high)`."""
    return np.column_stack([pairs[:, 0], middles, middles, pairs[:, 1]]).reshape(-1, 2)
