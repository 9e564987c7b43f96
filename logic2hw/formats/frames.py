"""Data in memory: arrays, and tables with named columns such as pandas' data frames. No such library is imported."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.cells import Numbers, label_values
from logic2hw.formats.columns import Table, choose_columns
from logic2hw.formats.dataset import Dataset, Layout, Wanted
from logic2hw.formats.names import count_up, name_key

_SAMPLED = 40  # rows that show whether a column is an id


@dataclass(frozen=True)
class _Frame:
    names: list[str]
    rows: int
    column: Callable[[int], Any]
    block: Callable[[list[int]], Any] | None = None  # several columns at once, which is faster

    def numbers(self, columns: list[int]) -> Array:
        if self.block and (block := np.asarray(self.block(columns))).dtype.kind in "biuf":
            return block
        parts = [_numbers(np.asarray(self.column(column)), self.names[column]) for column in columns]
        return np.column_stack(parts) if parts else np.empty((self.rows, 0))

    def sample(self, column: int) -> list[str]:
        return list(map(str, np.asarray(self.column(column))[:_SAMPLED]))


def _frame_of(x: Any, wanted: Wanted) -> _Frame | None:
    """From a data frame, one row of it, an Arrow table or an array of records. Anything else has no names."""
    if isinstance(x, np.ndarray):
        fields = x.dtype.names
        return _Frame(list(fields), x.size, lambda column: x[fields[column]].ravel()) if fields else None
    if hasattr(x, "iloc") and x.ndim == 2:
        names = list(map(str, x.columns))
        return _Frame(names, len(x), lambda column: x.iloc[:, column], lambda columns: x.iloc[:, columns])
    if hasattr(x, "iloc"):
        is_row = wanted.width != 1 or not set(map(name_key, wanted.features)).isdisjoint(map(str, x.index[:_SAMPLED]))
        return _frame_of(x.to_frame().T, wanted) if is_row and wanted.width is not None else None
    if hasattr(x, "columns"):
        names = list(getattr(x, "column_names", x.columns))
        return _Frame(names, len(x), lambda column: x[names[column]])
    return None


def read_memory(data: Any, wanted: Wanted) -> Dataset:
    """From rows, or from a pair of rows and labels. A table that comes alone may have a column of labels."""
    if isinstance(data, tuple) and len(data) == 2:
        x, y = data
        rows = _read(x, replace(wanted, layout=Layout(target_columns=0)))
        return replace(rows, y=_labels(y, wanted))
    return _read(data, wanted)


def features_of(x: Any, wanted: Wanted) -> Any:
    """The rows that a model takes, without any other columns of a table."""
    return _read(x, wanted, with_labels=False).x


def _read(x: Any, wanted: Wanted, with_labels: bool = True) -> Dataset:
    if (frame := _frame_of(x, wanted)) is None:
        if isinstance(x, np.ndarray) and x.dtype == object and x.ndim == 2:
            x = _Frame(list(map(str, range(x.shape[1]))), len(x), x.T.__getitem__).numbers(list(range(x.shape[1])))
        return Dataset(x)
    is_unnamed = count_up(frame.names) and not count_up(wanted.features)
    table = Table(len(frame.names), [] if is_unnamed else frame.names, frame.sample)
    columns = choose_columns(table, wanted, with_labels)
    y = None
    if columns.labels and with_labels:
        y = np.column_stack([_labels(frame.column(column), wanted) for column in columns.labels])
    return columns.dataset(frame.numbers(columns.features), y)


def _is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT."""
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _numbers(values: Array, name: str) -> Array:
    """A column of any type as numbers. Text is read as it is in a file."""
    if values.dtype.kind in "biuf":
        return values
    numbers = Numbers(",")
    result = np.empty(len(values))
    for row, value in enumerate(values):
        try:
            result[row] = numbers["" if _is_missing(value) else str(value)]
        except InputError as error:
            raise InputError(f"row {row}, column {name!r} {error.cause}", error.remedy) from error
    numbers.require_one_reading()
    return result


def _labels(labels: Any, wanted: Wanted) -> Array:
    """Labels of any type as numbers or names."""
    y = np.asarray(labels)
    if y.dtype != object or not y.size or not y.ndim:
        return y
    cells = np.array(["" if _is_missing(value) else str(value) for value in y.ravel()]).reshape(len(y), -1)
    return label_values(cells, None, wanted.legend.classes)
