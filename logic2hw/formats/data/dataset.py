"""Rows and their labels, and what a reader of data is told of the model and of the table."""

from dataclasses import dataclass, field

from logic2hw.common.arrays import Array
from logic2hw.networks import Legend
from logic2hw.networks.tabular import Schema

MAX_DATA_BYTES = 16 * 2**30  # unpacked into memory; an .npy is mapped, and has no limit


@dataclass(frozen=True)
class Dataset:
    x: Array
    y: Array | None = None  # numbers, or names of classes
    features: tuple[str, ...] = ()  # from a header
    lines: Array | None = None  # of each row, in a text file
    files: tuple[str, ...] = ()  # of each row, in a folder of images
    label_columns: tuple[str | int, ...] = ()  # by name, or else by number from 1
    left_out: tuple[str, ...] = ()  # the columns that are neither features nor labels
    categories: tuple[tuple[str, ...], ...] = ()  # of each feature, where some hold a place in such a list


@dataclass(frozen=True)
class Layout:
    """What the user says of a table. What is None is found from the table itself."""

    target_columns: int | None = None  # how many of the last columns are labels
    label_column: str | int | None = None  # its name, or its number from 1
    header: bool | None = None


@dataclass(frozen=True)
class Wanted:
    width: int | None = None  # of a row, or None for training, which takes a last column as the target
    legend: Legend = field(default_factory=Legend)
    layout: Layout = field(default_factory=Layout)
    outputs: int | None = None  # of the model
    deep_pixels: bool = False  # whether the model compares pixels with values past 255
    schema: Schema | None = None  # of the model, if it has categories or gaps, or of the rows that it is trained on

    @property
    def is_open(self) -> bool:
        """Whether the data itself says which columns hold categories or have gaps, as it does in training."""
        return self.width is None and self.schema is None

    def schema_for(self, features: int) -> Schema:
        """Return what each of this many features may hold. Rows of another width are refused later."""
        return self.schema if self.schema and len(self.schema.gaps) == features else Schema.plain(features)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of a row's values. Bits that are already encoded do not have those of the features."""
        return self.legend.features if self.width in (None, len(self.legend.features)) else ()
