"""Data that has been read and checked for one model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from logic2hw import progress
from logic2hw.arrays import Array
from logic2hw.errors import about
from logic2hw.formats import Dataset, Wanted, read_data
from logic2hw.networks import Network, Thermometer
from logic2hw.networks.accuracy import class_numbers
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require

Data: TypeAlias = Any  # the path of a file, an array of rows, a pair of rows and labels, or `Rows`

_GLANCE = 4096  # rows that are looked at for data on the wrong scale


@dataclass(frozen=True)
class Rows:
    samples: Samples
    y: Array | None  # numbers
    path: Path | None

    def __len__(self) -> int:
        return len(self.samples)


def read_rows(network: Network, data: Data, encoded: bool = False, target_columns: int | None = None) -> Rows:
    if isinstance(data, Rows):
        return data
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    with about(path or "the data"):
        if path:
            dataset = read_data(
                path, Wanted(network.inputs if encoded else network.features, network.legend, target_columns)
            )
        else:
            dataset = Dataset(data[0], np.asarray(data[1])) if isinstance(data, tuple) else Dataset(data)
        samples = Samples(network, dataset.x, encoded, lines=dataset.lines)
        if path and not encoded and isinstance(network.encoder, Thermometer):
            _check_scale(network.encoder, np.atleast_1d(dataset.x)[:_GLANCE])
        return Rows(samples, None if dataset.y is None else class_numbers(network, dataset.y), path)


def _check_scale(encoder: Thermometer, x: Array) -> None:
    """Pixels come as 0 to 1 or as 0 to 255, and either runs without error where the other was meant."""
    if not x.size:
        return
    low, high = float(x.min()), float(x.max())
    require(
        not (0 <= low < high <= 1 < encoder.thresholds.min()),
        f"its values lie from 0 to 1, so every row would encode alike: the model takes {encoder.expects}",
        "Pass --encoded if they are bits, or scale them as in training.",
    )
    if high > 100 and 0 < encoder.thresholds.max() < 1:
        progress.note(f"note: the data reaches {high:g}, and the model takes {encoder.expects}. Should it be scaled?")
