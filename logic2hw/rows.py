"""Data that has been read and checked for one model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from logic2hw import progress
from logic2hw.arrays import Array
from logic2hw.errors import about
from logic2hw.formats import Dataset, Layout, Wanted, read_data
from logic2hw.formats.frames import features_of, read_memory
from logic2hw.formats.ordering import listing
from logic2hw.networks import Network
from logic2hw.networks.labels import class_numbers
from logic2hw.networks.samples import Samples
from logic2hw.networks.scale import WHITE, check_scale

Data: TypeAlias = Any  # the path of a file, an array of rows, a data frame, a pair of rows and labels, or `Rows`


@dataclass(frozen=True)
class Rows:
    samples: Samples
    y: Array | None  # numbers
    path: Path | None
    source: Dataset | None = None  # as it was read

    def __len__(self) -> int:
        return len(self.samples)


def read_source(data: Data, wanted: Wanted) -> tuple[Dataset, Path | None]:
    """The rows of a file or of an object in memory, and the path if it was a file."""
    if isinstance(data, str | os.PathLike):
        return read_data(Path(data), wanted), Path(data)
    with about("the data"):
        return read_memory(data, wanted), None


def read_rows(network: Network, data: Data, encoded: bool = False, layout: Layout | None = None) -> Rows:
    if isinstance(data, Rows):
        return data
    deep_pixels = network.encoder is not None and network.encoder.span[1] > WHITE + 1
    wanted = replace(_wanted(network, encoded), layout=layout or Layout(), deep_pixels=deep_pixels)
    dataset, path = read_source(data, wanted)
    if dataset.left_out:
        progress.note(f"note: columns that are left out: {listing(dataset.left_out)}")
    with about(path or "the data"):
        samples = _on_scale(network, Samples(network, dataset.x, encoded, lines=dataset.lines))
        y = None if dataset.y is None else class_numbers(dataset.y, network.legend.classes, max(2, network.outputs))
        return Rows(samples, y, path, dataset)


def samples_of(network: Network, x: Any, encoded: bool = False, packed: bool = False) -> Samples:
    """The rows that a user passes to a model, read and checked as those of a file are."""
    rows = x if packed else features_of(x, _wanted(network, encoded))
    return _on_scale(network, Samples(network, rows, encoded, packed))


def _wanted(network: Network, encoded: bool) -> Wanted:
    return Wanted(network.inputs if encoded else network.features, network.legend, outputs=network.outputs)


def _on_scale(network: Network, samples: Samples) -> Samples:
    if not samples.encoded:
        check_scale(network.encoder, samples.values)
    return samples
