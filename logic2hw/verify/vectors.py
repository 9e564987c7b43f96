"""The rows that a cross-check runs on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array, every_row
from logic2hw.networks.samples import Samples

EXHAUSTIVE_INPUTS = 20
RANDOM_ROWS = 4096
_MOST_SINGLE_BITS = 1024  # inputs that are tried alone on, and alone off
_CORNER_ROWS = 4  # all off, all on, and the two that alternate
_BATCH, _NARROW_BATCH = 2048, 16384


@dataclass(frozen=True)
class Vectors:
    """Every row of a small net. Otherwise the user's data, then corner rows, then seeded random ones."""

    inputs: int
    data: Samples | None = None
    hurried: bool = False  # then only a net that has fewer rows than a sample is small
    limit: int | None = None  # the most rows, of which the data may be half; at least 16

    @property
    def method(self) -> str:
        most = RANDOM_ROWS.bit_length() - 1 if self.hurried else EXHAUSTIVE_INPUTS
        if self.limit:
            most = min(most, self.limit.bit_length() - 1)
        return "exhaustive" if self.inputs <= most else "sampled"

    @property
    def data_rows(self) -> int:
        """How many of the data's rows are in a sample. They are its first."""
        rows = len(self.data or ())
        return min(rows, self.limit // 2) if self.limit else rows

    @property
    def _single_bits(self) -> int:
        most = min(self.inputs, _MOST_SINGLE_BITS)
        return min(most, self.limit // 16) if self.limit else most

    @property
    def _random_rows(self) -> int:
        others = self.data_rows + _CORNER_ROWS + 2 * self._single_bits
        return min(RANDOM_ROWS, self.limit - others) if self.limit else RANDOM_ROWS

    def __len__(self) -> int:
        if self.method == "exhaustive":
            return 1 << self.inputs
        return self.data_rows + _CORNER_ROWS + 2 * self._single_bits + self._random_rows

    def __iter__(self) -> Iterator[Array]:
        """Batches of uint8 bits."""
        if self.method == "exhaustive":
            yield from _batches(every_row(self.inputs), _NARROW_BATCH)
            return
        batch = max(8, min(_BATCH, 2**25 // self.inputs))
        if self.data:
            for start in range(0, self.data_rows, batch):
                yield self.data.bits(slice(start, min(start + batch, self.data_rows)))
        columns, random = np.arange(self.inputs), np.random.default_rng(0)
        yield np.array([columns < 0, columns >= 0, columns % 2, 1 - columns % 2], np.uint8)
        for chosen in _batches(random.permutation(self.inputs)[: self._single_bits], batch // 2):
            yield np.concatenate([chosen[:, None] == columns, chosen[:, None] != columns]).view(np.uint8)
        for part in _batches(np.arange(self._random_rows), batch):
            yield random_rows(random, len(part), self.inputs)

    def few(self, count: int) -> Array:
        """For slow checks: up to half from the user's data, and the rest random."""
        own = self.data.bits(slice(count // 2)) if self.data else np.empty((0, self.inputs), np.uint8)
        return np.concatenate([own, random_rows(np.random.default_rng(1), count - len(own), self.inputs)])


def random_rows(random: np.random.Generator, count: int, inputs: int) -> Array:
    """Fair coins keep every sum near its middle, so each row has a density of its own."""
    return (random.random((count, inputs), np.float32) < random.random((count, 1), np.float32)).view(np.uint8)


def _batches(values: Array, size: int) -> list[Array]:
    return np.split(values, range(size, len(values), size))
