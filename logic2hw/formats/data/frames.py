"""Data in memory: arrays, and tables with named columns such as pandas' data frames. No such library is imported."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.data.categories import Survey, cell_readers, surveyed_schema
from logic2hw.formats.data.cells import Numbers, label_values
from logic2hw.formats.data.columns import Table, choose_columns
from logic2hw.formats.data.dataset import Dataset, Layout, Wanted
from logic2hw.formats.data.names import count_up, name_key
from logic2hw.networks.tabular import Schema

_SAMPLED = 40  # rows that show whether a column is an id


@dataclass(frozen=True)
class _Frame:
    names: list[str]
    rows: int
    column: Callable[[int], Any]
    block: Callable[[list[int]], Any] | None = None  # several columns at once, which is faster

    def features(self, columns: list[int], wanted: Wanted) -> tuple[Array, Schema]:
        """Return these columns as numbers, and the schema by which they were read."""
        schema = wanted.schema_for(len(columns))
        are_numbers = not any(schema.categories)
        if self.block and are_numbers and (block := np.asarray(self.block(columns))).dtype.kind in "biuf":
            return block, schema
        arrays = [np.asarray(self.column(column)) for column in columns]
        names = [self.names[column] for column in columns]
        if wanted.is_open and any(values.dtype.kind not in "iuf" for values in arrays):
            schema = surveyed_schema(list(map(_survey, arrays, names)))
        numbers = Numbers(",")
        parts = []
        for values, name, categories, reader in zip(
            arrays, names, schema.categories, cell_readers(schema, numbers), strict=True
        ):
            parts.append(values if values.dtype.kind in "biuf" and not categories else _numbers(values, name, reader))
        numbers.require_one_reading()
        return np.column_stack(parts) if parts else np.empty((self.rows, 0)), schema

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
        return _read_array(x, wanted)
    is_unnamed = count_up(frame.names) and not count_up(wanted.features)
    table = Table(len(frame.names), [] if is_unnamed else frame.names, frame.sample)
    columns = choose_columns(table, wanted, with_labels)
    y = None
    if columns.labels and with_labels:
        y = np.column_stack([_labels(frame.column(column), wanted) for column in columns.labels])
    rows, schema = frame.features(columns.features, wanted)
    return replace(columns.dataset(rows, y), categories=schema.categories)


def _read_array(x: Any, wanted: Wanted) -> Dataset:
    """Read rows without names. Where there may be categories or gaps, lists and text are read cell by cell."""
    cells = x
    if (wanted.is_open or wanted.schema) and isinstance(x, list | tuple | np.ndarray) and _has_text(x):
        cells = np.atleast_2d(np.array(x, object))
    if not (isinstance(cells, np.ndarray) and cells.dtype == object and cells.ndim == 2):
        return Dataset(x)
    width = cells.shape[1]
    names = wanted.features if len(wanted.features) == width else map(str, range(width))
    rows, schema = _Frame(list(names), len(cells), cells.T.__getitem__).features(list(range(width)), wanted)
    return Dataset(rows, categories=schema.categories)


def _has_text(x: Any) -> bool:
    try:
        return np.asarray(x).dtype.kind in "OU"
    except ValueError:  # rows of unequal length, which are refused later
        return False


def _is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT."""
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _text(value: object) -> str:
    """Return a cell as a file would hold it."""
    return "" if _is_missing(value) else str(value)


def _survey(values: Array, name: str) -> Survey:
    survey = Survey(repr(name))
    if values.dtype.kind == "f":
        survey.has_gaps = bool(np.isnan(values).any())
    elif values.dtype.kind not in "iumM":  # dates and durations are no categories
        survey.add(map(_text, values))
    return survey


def _numbers(values: Array, name: str, reader: Mapping[str, float]) -> Array:
    """A column of any type as numbers. Text is read as it is in a file."""
    result = np.empty(len(values))
    for row, value in enumerate(values):
        try:
            result[row] = reader[_text(value)]
        except InputError as error:
            raise InputError(f"row {row}, column {name!r} {error.cause}", error.remedy) from error
    return result


def _labels(labels: Any, wanted: Wanted) -> Array:
    """Labels of any type as numbers or names."""
    y = np.asarray(labels)
    if y.dtype != object or not y.size or not y.ndim:
        return y
    cells = np.array(list(map(_text, y.ravel()))).reshape(len(y), -1)
    return label_values(cells, None, wanted.legend.classes)
