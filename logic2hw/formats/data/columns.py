"""Which columns of a table are features and which are labels. Text files and data frames share these rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.data.cells import is_fraction
from logic2hw.formats.data.dataset import Dataset, Wanted
from logic2hw.formats.data.names import (
    columns_named,
    count_up,
    is_label,
    is_output,
    is_unnamed,
    match_features,
    may_be_id,
    name_key,
)
from logic2hw.formats.ordering import listing
from logic2hw.networks.labels import class_key

_MOST_SUGGESTED = 100  # columns too many that may still be labels


@dataclass(frozen=True)
class Table:
    """What is known of a table before all its rows are read."""

    width: int
    header: Sequence[str]  # a name for each column, or none at all
    sample: Callable[[int], list[str]]  # some cells of a column

    def is_id(self, column: int) -> bool:
        """Whether a column only tells the rows apart. A `sensor_id` whose values repeat says more than that."""
        name = self.header[column]
        if column == 0 and is_unnamed(name):
            return True
        if not may_be_id(name) or is_label(name):
            return False
        cells = self.sample(column)
        distinct = name_key(name) == "id" or len(set(cells)) == len(cells)
        return distinct and not any(map(is_fraction, cells))


@dataclass(frozen=True)
class Columns:
    """The columns of a table by their use, each counted from 0."""

    header: Sequence[str]
    features: list[int]  # in the model's order
    labels: list[int]

    def dataset(self, x: Array, y: Array | None, lines: Array | None = None) -> Dataset:
        header = self.header
        used = {*self.features, *self.labels}
        features = tuple(header[column] for column in self.features) if header else ()
        return Dataset(
            x,
            y,
            features=() if count_up(features) else features,
            lines=lines,
            label_columns=tuple(header[column] if header else column + 1 for column in self.labels),
            left_out=tuple(name for column, name in enumerate(header) if column not in used and name),
        )


def choose_columns(table: Table, wanted: Wanted, with_labels: bool = True) -> Columns:
    """Features are found by name where both the model and the table have names, and else are taken in order."""
    given = _given_labels(table, wanted)
    taken = set(given or ())
    free = [column for column in range(table.width) if column not in taken]
    if table.header and wanted.features:
        names = {column: table.header[column] for column in free}
        if features := match_features(names, wanted.features):
            if given is None and with_labels:
                given = _labels_among(_without_ids(table, _without(free, features)), table, wanted)
            return Columns(table.header, features, given or [])
    free = _without_ids(table, free)
    labels = _labels_by_header(free, table, wanted) if given is None else given
    columns = Columns(table.header, _without(free, labels), labels)
    _require_width(columns, table, wanted)
    if table.header and wanted.features:
        progress.note("note: no column has the name of a feature of the model, so they are taken in order")
    return columns


def _without(columns: list[int], others: list[int]) -> list[int]:
    excluded = set(others)
    return [column for column in columns if column not in excluded]


def _without_ids(table: Table, columns: list[int]) -> list[int]:
    return [column for column in columns if not table.header or not table.is_id(column)]


def _named(table: Table, columns: list[int], kind: Callable[[str], bool]) -> list[int]:
    return [column for column in columns if table.header and kind(table.header[column])]


def _given_labels(table: Table, wanted: Wanted) -> list[int] | None:
    """The columns of labels, if the user has said which they are."""
    count = wanted.layout.target_columns
    name = wanted.layout.label_column
    if count is not None:
        require(name is None, "--label-column takes the place of --target-columns", "Give one of them.")
        cause = f"it has {table.width} columns, too few for {count} targets"
        require(0 <= count < table.width, cause, "Lower --target-columns.")
        return list(range(table.width - count, table.width))
    if name is None:
        return None
    found = columns_named(table.header, name) if isinstance(name, str) else []
    require(len(found) < 2, f"{len(found)} columns are named {name!r}", "Give --label-column a number, from 1.")
    numbers = {str(column + 1): [column] for column in range(table.width)}
    remedy = f"Give --label-column a number from 1 to {table.width}"
    remedy += f", or one of {listing(table.header)}." if table.header else "."
    require(found or str(name) in numbers, f"it has no column {name!r}", remedy)
    return found or numbers[str(name)]


def _labels_among(others: list[int], table: Table, wanted: Wanted) -> list[int]:
    """The labels among the columns that are no feature of the model."""
    named = _named(table, others, is_label) or _named(table, others, is_output)
    candidates = named or others
    if len(candidates) < 2:
        return candidates
    classes = set(map(class_key, wanted.legend.classes))
    of_classes = [column for column in candidates if classes and classes >= set(map(class_key, table.sample(column)))]
    if len(of_classes) == 1:
        return of_classes
    require(
        named or len(candidates) == wanted.outputs,
        f"it is not clear which of {listing(table.header[column] for column in candidates)} holds the labels",
        "Name it with --label-column, or pass --target-columns 0 if none does.",
    )
    return candidates


def _labels_by_header(columns: list[int], table: Table, wanted: Wanted) -> list[int]:
    """The labels among all columns, where the model's names do not tell the features."""
    if named := _named(table, columns, is_label):
        return named
    outputs = _named(table, columns, is_output)
    if wanted.width is not None:
        return outputs if len(columns) - len(outputs) == wanted.width else []
    is_coordinate = bool(columns_named(table.header, "x"))
    return outputs if outputs == columns[:1] and not is_coordinate else columns[-1:]


def _require_width(columns: Columns, table: Table, wanted: Wanted) -> None:
    found = len(columns.features)
    if wanted.width is None or wanted.width == found:
        return
    beside = ["labels"] if columns.labels else []
    if found + len(columns.labels) < table.width:
        beside.append("ids")
    cause = f"rows have {found} values"
    if beside:
        cause += f" beside their {' and '.join(beside)}"
    extra = found + len(columns.labels) - wanted.width
    remedy = "Give the data that it was trained on. For bits that are already encoded, pass --encoded."
    if 0 < extra <= _MOST_SUGGESTED and found > wanted.width:
        remedy = f"If the last {extra} are labels, pass --target-columns {extra}; --label-column names any other."
    raise InputError(f"{cause}, but the model takes {wanted.width}", remedy)
