"""Rows and their labels, and what a reader of data is told of the model."""

from dataclasses import dataclass, field

from logic2hw.arrays import Array
from logic2hw.networks import Legend

MAX_DATA_BYTES = 16 * 2**30  # unpacked into memory; an .npy is mapped, and has no limit


@dataclass(frozen=True)
class Dataset:
    x: Array
    y: Array | None = None  # numbers, or names of classes
    features: tuple[str, ...] = ()  # from a header
    lines: Array | None = None  # of each row, in a text file


@dataclass(frozen=True)
class Wanted:
    width: int | None = None  # of a row, or None for training, which takes a last column as the target
    legend: Legend = field(default_factory=Legend)
    target_columns: int | None = None
