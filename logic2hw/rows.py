"""Data that has been read and checked for one model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import named_columns
from logic2hw.errors import about
from logic2hw.formats import Dataset, Layout, Wanted, read_data
from logic2hw.formats.data.frames import features_of, read_memory
from logic2hw.networks import Network, Tabular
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


def with_labels(data: Data, y: Data) -> Data:
    """Return the data of a call that takes either `f(data)` or `f(x, y)`."""
    if y is None:
        return data
    cause = "labels were given beside data that is not plain rows"
    require(not isinstance(data, str | os.PathLike | Rows), cause, "Give a path alone, or rows and their labels.")
    return data, y


def read_source(data: Data, wanted: Wanted) -> tuple[Dataset, Path | None]:
    """The rows of a file or of an object in memory, and the path if it was a file."""
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    with about(path or "the data"):
        dataset = read_data(path, wanted) if path else read_memory(data, wanted)
    if dataset.left_out:
        progress.note(f"note: left out {named_columns(dataset.left_out)}, as neither feature nor label")
    return dataset, path


def read_rows(network: Network, data: Data, encoded: bool = False, layout: Layout | None = None) -> Rows:
    if isinstance(data, Rows):
        return data
    deep_pixels = network.encoder is not None and network.encoder.span[1] > WHITE + 1
    wanted = replace(_wanted(network, encoded), layout=layout or Layout(), deep_pixels=deep_pixels)
    dataset, path = read_source(data, wanted)
    with about(path or "the data"):
        samples = _on_scale(network, Samples(network, dataset.x, encoded, lines=dataset.lines))
        y = None if dataset.y is None else class_numbers(dataset.y, network.legend.classes, max(2, network.outputs))
        return Rows(samples, y, path, dataset)


def samples_of(network: Network, x: Any, encoded: bool = False, packed: bool = False) -> Samples:
    """The rows that a user passes to a model, read and checked as those of a file are."""
    is_plain = packed or (type(x) is np.ndarray and x.dtype.kind in "biuf")
    rows = x if is_plain else features_of(x, _wanted(network, encoded))
    return _on_scale(network, Samples(network, rows, encoded, packed))


def _wanted(network: Network, encoded: bool) -> Wanted:
    schema = network.encoder.schema if isinstance(network.encoder, Tabular) and not encoded else None
    width = network.inputs if encoded else network.features
    return Wanted(width, network.legend, outputs=network.outputs, schema=schema)


def _on_scale(network: Network, samples: Samples) -> Samples:
    if not samples.encoded:
        check_scale(network.encoder, samples.values)
    return samples
