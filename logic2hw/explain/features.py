"""A model's inputs as its user knows them: named features, the levels of each, and the bits of each level."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from logic2hw import networks
from logic2hw.common.arrays import Array, starts_of
from logic2hw.explain.fanin import normalised
from logic2hw.explain.levels import Levels, Value, short_decimals
from logic2hw.networks import Binary, Encoder, Network, OneHot, Tabular, Thermometer
from logic2hw.networks.input_names import bit_names, feature_names

UNLISTED = -1  # the level of a missing value

_SAMPLED_ROWS = 4096
_FEWEST_WHOLE = 20  # rows of whole numbers, from which a column is taken to hold no others
_MOST_COLUMNS = 64  # past which features without names are pixels, all of one kind
_UNREACHED = 1e30  # an edge beyond this only fills its row


class Features:
    """`codes[level, bit]` is the bit's value where its own feature is at that level."""

    def __init__(self, names: Sequence[str], levels: Sequence[Levels], encoder: Encoder | None = None) -> None:
        self.names = names
        self.levels = levels
        self.encoder = encoder
        self.counts = np.array(list(map(len, levels)))
        self.owners = encoder.feature_of_bits if encoder else np.arange(len(names))
        self.is_category = np.array([bool(each.categories) for each in levels])
        values = np.empty((self.counts.max(), len(levels)))
        for feature, each in enumerate(levels):
            values[:, feature] = each.values.take(np.arange(len(values)), mode="clip")
        self.codes = self.encode(values)
        self._order = np.argsort(self.owners, kind="stable")
        self._widths = np.bincount(self.owners, minlength=len(names))
        self._starts = starts_of(self._widths)
        places = np.minimum(np.arange(self._widths.max()), self._widths[:, None] - 1)
        self._padded_bits = self._order[self._starts[:-1, None] + places]  # a feature's last bit fills its row

    @classmethod
    def of_bits(cls, network: Network) -> Self:
        """Take each encoded bit as a feature of its own."""
        return cls(bit_names(network), [Levels.listed(np.arange(2))] * network.inputs)

    @classmethod
    def of(cls, network: Network, rows: Array) -> Self:
        """Take the model's own features, with values like those of these rows."""
        if not network.encoder:
            return cls.of_bits(network)
        whole = _whole_columns(rows)
        if not network.legend.features and network.features > _MOST_COLUMNS:
            whole[:] = whole.all()
        sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
        return cls(feature_names(network), _levels(network.encoder, sample, whole), network.encoder)

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, values: Array) -> Array:
        return (self.encoder.encode(values) if self.encoder else values != 0).view(np.uint8)

    def bits_of(self, feature: int) -> Array:
        return self._order[self._starts[feature] : self._starts[feature + 1]]

    def totals(self, values: Array) -> Array:
        """Return the sum over each feature's bits, along the last axis."""
        sums = np.zeros((*values.shape[:-1], len(self)))
        has_bits = self._widths > 0
        sums[..., has_bits] = np.add.reduceat(values[..., self._order], self._starts[:-1][has_bits], -1, np.float64)
        return sums

    def levels_of(self, row: Array) -> Array:
        """Return the level of each feature in an encoded row, or `UNLISTED`."""
        if not self.encoder:
            return row.astype(np.int64)
        matches = self.totals(self.codes != row) == 0
        return np.where(matches.any(axis=0), matches.argmax(axis=0), UNLISTED)

    def moved(self, rows: Array, features: Array, levels: Array) -> Array:
        """Return a row for each pair of a feature and a level, in which that feature is at that level."""
        result = np.broadcast_to(rows, (len(features), len(self.owners))).copy()
        bits = self._padded_bits[features]
        result[np.arange(len(features))[:, None], bits] = self.codes[levels[:, None], bits]
        return result

    def numbers(self, values: Array, row: Array) -> Array:
        """Return a sample's values as float64 that give the same encoded `row`."""
        numbers = short_decimals(values)
        differs = self.totals(self.encode(numbers[None])[0] != row) > 0
        levels = self.levels_of(row)
        for feature in np.flatnonzero(differs).tolist():
            numbers[feature] = self.levels[feature].values[levels[feature]]
        return numbers

    def sample(self, numbers: Array) -> list[Value]:
        """Return a row of numbers as `predict` takes it from its user."""
        return [levels.value(number) for levels, number in zip(self.levels, numbers.tolist(), strict=True)]

    def favoured_levels(self, bit_map: Array) -> Array:
        """Return the level of each feature that agrees best with a map. Of several, it is the middle one."""
        agreement = self.totals(self.codes * bit_map)
        agreement[np.arange(len(agreement))[:, None] >= self.counts] = -np.inf
        is_best = agreement >= agreement.max(axis=0) - 1e-9
        middle = (is_best.cumsum(axis=0) > is_best.sum(axis=0) // 2).argmax(axis=0)
        return np.asarray(middle)

    @cached_property
    def rising_bits(self) -> Array:
        """Which bits belong to a thermometer: they come on as their feature rises, and none of its bits goes off."""
        falls = self.totals(np.sum(self.codes[1:] < self.codes[:-1], axis=0)) > 0
        return np.asarray((self.codes[-1] > self.codes[0]) & ~falls[self.owners])

    def signed(self, strengths: Array, levels: Array, leanings: Array | int = 0) -> Array:
        """Return a map in which a feature is negative if it leans low, or with no leaning, is in its lower half."""
        is_low = np.where(leanings, np.less(leanings, 0), 2 * levels + 1 < self.counts)
        is_low &= (levels != UNLISTED) & ~self.is_category
        return normalised(np.where(is_low, -strengths, strengths)) + 0.0


def _whole_columns(rows: Array) -> Array:
    whole = np.full(rows.shape[1], rows.dtype.kind != "f" or len(rows) >= _FEWEST_WHOLE)
    if rows.dtype.kind == "f":
        for start in range(0, len(rows), _SAMPLED_ROWS):
            part = rows[start : start + _SAMPLED_ROWS]
            whole &= ~(np.floor(part) < part).any(axis=0)
    return whole


def _levels(encoder: Encoder, rows: Array, whole: Array) -> list[Levels]:
    match encoder:
        case networks.Levels():
            groups = list(map(Levels.listed, encoder.values))
            return [groups[group] for group in np.asarray(encoder.groups)]
        case OneHot():
            return [Levels.listed(encoder.levels)] * encoder.features
        case Binary(edges=None):
            return [Levels.listed(np.arange(2**encoder.width))] * encoder.features
    inner = encoder.inner if isinstance(encoder, Tabular) else encoder
    cuts = _cuts(inner)
    strict = isinstance(inner, Thermometer) and inner.strict
    categories: Sequence[tuple[str, ...]] = [()] * encoder.features
    if isinstance(encoder, Tabular):
        cuts = [cuts[column] for column in encoder.schema.first_columns]
        categories = encoder.categories
    return [
        Levels.listed(np.arange(len(names)), names) if names else Levels.cut(own, strict, column, is_whole)
        for names, own, column, is_whole in zip(categories, cuts, rows.T, whole, strict=True)
    ]


def _cuts(encoder: Encoder) -> list[Array]:
    """Return the rising values at which each feature's bits change."""
    if isinstance(encoder, Thermometer):
        order = np.argsort(encoder.sources, kind="stable")
        starts = np.searchsorted(encoder.sources[order], np.arange(1, encoder.features))
        return list(map(np.unique, np.split(encoder.thresholds[order], starts)))
    assert isinstance(encoder, Binary) and encoder.edges is not None and encoder.groups is not None
    groups = [np.unique(edges[np.abs(edges.astype(float)) < _UNREACHED]) for edges in encoder.edges]
    return [groups[group] for group in encoder.groups]
