"""CSV and TSV, as people and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.containers import decoding
from logic2hw.formats.data.categories import Survey, cell_readers, surveyed_schema
from logic2hw.formats.data.cells import Numbers, is_number, is_value, label_values
from logic2hw.formats.data.columns import Columns, Table, choose_columns
from logic2hw.formats.data.dataset import Dataset, Wanted
from logic2hw.formats.data.headers import Line, find_start
from logic2hw.networks.tabular import Schema

_SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may be a decimal mark beside any before it
_SAMPLED = 40  # lines, in which the header must stand
_MOST_JOINED = 100  # lines that one row may take, where a quoted cell has line breaks
_SURVEYED_CELLS = 2**18  # at a time
_FILLED = re.compile(r"""[^\s,;|"\x1a]""")
_OPEN_QUOTE = re.compile(r'(?:^|[\t;|,]) *"(?:[^"]|"")*+\Z')
_INPUT, _TARGET, _SKIPPED, _BLANK = "xy-_"


def read_table(path: Path, wanted: Wanted) -> Dataset:
    """The text is read again for each step, so that only the numbers are ever in memory."""
    numbers: list[int] = []
    bottom = deque[str](maxlen=_SAMPLED)
    for number, line in _filled_lines(path):
        numbers.append(number)
        bottom.append(line)
    require(numbers, "has no rows", "Give a row a sample.")
    with decoding("a table"):
        separator = _separator(list(bottom))

        def lines(first: int) -> Iterator[str]:
            rest = (line for _, line in islice(_filled_lines(path), first, len(numbers)))
            return (" ".join(line.split()) for line in rest) if separator == " " else rest

        top = [_line(number, text, separator) for number, text in zip(numbers[:_SAMPLED], lines(0), strict=False)]
        first, header = find_start(top, wanted)
        table = _table(header, top[first:])
        columns = choose_columns(table, wanted)
        if wanted.width is None and not wanted.features:
            columns = _without_remarks(columns, table, (_cells(line, separator) for line in lines(first)))
        roles = _roles(columns, table.width).ljust(len(top[first].cells), _BLANK)
        places = np.array(numbers[first:])
        schema = wanted.schema_for(len(columns.features))
        if not any(schema.categories) and (quick := _quickly(lambda: lines(first), len(places), separator, roles)):
            x, y = quick
            if columns.features != sorted(columns.features):
                x = x.take(np.argsort(np.argsort(columns.features)), axis=1)
        else:
            if wanted.is_open:
                schema = _surveyed(lines(first), separator, columns)
            x, y = _carefully(lines(first), places, separator, table.width, columns, schema)
    labels = label_values(y, places, wanted.legend.classes) if columns.labels else None
    return replace(columns.dataset(x, labels, places), categories=schema.categories)


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each row that is not empty, with the number of its first line."""
    try:
        with path.open(encoding="utf-8-sig") as stream:
            numbered = enumerate(stream, 1)
            for number, line in numbered:
                if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                    yield number, _joined(number, line, numbered).rstrip("\n")
                elif _FILLED.search(line):
                    yield number, line.rstrip("\n")
    except UnicodeDecodeError as error:
        remedy = 'Save a table as "CSV UTF-8". docs/data.md lists the other formats.'
        cause = f"is not data in a known format, nor UTF-8 text (it holds the byte {error.object[error.start]:#04x})"
        raise InputError(cause, remedy) from error


def _joined(number: int, text: str, following: Iterator[tuple[int, str]]) -> str:
    """A row with the lines that its quoted cells run on to."""
    for _, line in islice(following, _MOST_JOINED):
        text += line
        if text.count('"') % 2 == 0:
            return text
    cause = f"line {number} opens a quote that is not closed within {_MOST_JOINED} lines"
    raise InputError(cause, "Close it, or remove it.")


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [""])]


def _line(number: int, text: str, separator: str) -> Line:
    """One of the first lines. A comment may hold the header, as NumPy writes it."""
    is_comment = text.startswith(("# ", "sep="))
    return Line(number, _cells(text.removeprefix("# ").lstrip(" ") or "#", separator), is_comment)


def _separator(lines: list[str]) -> str:
    """The first that most of the last lines hold. Titles are at the top."""
    bare = [re.sub(r'"[^"]*"', "-", line).strip(" ") for line in lines]
    for separator in _SEPARATORS:
        share = sum(separator in line for line in bare) / len(bare)
        common = share > 0.5 or (share == 0.5 and separator in bare[-1])
        if common and (separator != " " or any(map(is_number, bare[-1].split()))):
            return separator
    return "\t"


def _table(header: list[str], rows: list[Line]) -> Table:
    """Empty cells at the end of the first row, under no name, are no columns: a separator may end each line."""
    first = rows[0]
    width = _filled_width(header)
    if not header:
        width = max(_filled_width(row.cells[: len(first.cells)]) for row in rows)
    elif len(first.cells) < width or _filled_width(first.cells) > width:
        cause = f"line {first.number} has {len(first.cells)} cells, but the header has {width}"
        raise InputError(cause, "Name every column, and give each row a cell for each.")

    def sample(column: int) -> list[str]:
        return [row.cells[column] for row in rows if column < len(row.cells)]

    return Table(width, header[:width], sample)


def _filled_width(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _without_remarks(columns: Columns, table: Table, rows: Iterator[list[str]]) -> Columns:
    """The columns to train on, less those that are empty or hold the same words in every row."""
    samples = {column: set(table.sample(column)) for column in columns.features if table.header}
    remarks = {column: cells.pop() for column, cells in samples.items() if len(cells) == 1}
    remarks = {column: text for column, text in remarks.items() if not is_value(text)}
    while remarks and (cells := next(rows, None)):
        remarks = {column: text for column, text in remarks.items() if cells[column : column + 1] == [text]}
    return replace(columns, features=[column for column in columns.features if column not in remarks])


def _roles(columns: Columns, width: int) -> str:
    """A letter for each column: an input, a target, or neither."""
    roles = dict.fromkeys(columns.features, _INPUT) | dict.fromkeys(columns.labels, _TARGET)
    return "".join(roles.get(column, _SKIPPED) for column in range(width))


def _quickly(body: Callable[[], Iterator[str]], rows: int, separator: str, roles: str) -> tuple[Array, Array] | None:
    """Plain numbers, by NumPy's parser. It reads bytes faster than floats."""
    runs = [(role, len(list(same))) for role, same in groupby(roles)]
    for number in (np.uint8, np.float64):
        fields = [
            (f"{role}{i}", number if role == _INPUT else object, (count,)) for i, (role, count) in enumerate(runs)
        ]
        try:
            table = np.loadtxt(body(), np.dtype(fields), comments=None, delimiter=separator, quotechar='"', ndmin=1)
        except (ValueError, OverflowError):
            continue
        x, y, blank = ([table[name] for name, _, _ in fields if name[0] == role] for role in (_INPUT, _TARGET, _BLANK))
        if len(table) == rows and not any(part.any() for part in blank):
            return _side_by_side(x, rows), _side_by_side(y, rows)
    return None


def _side_by_side(parts: list[Array], rows: int) -> Array:
    if len(parts) == 1:
        return parts[0]
    return np.hstack(parts) if parts else np.empty((rows, 0))


def _surveyed(body: Iterator[str], separator: str, columns: Columns) -> Schema:
    """Find the categories of a table to train on."""
    surveys = [Survey(_column_name(column, columns.header)) for column in columns.features]
    width = max(columns.features, default=0) + 1
    while lines := list(islice(body, max(1, _SURVEYED_CELLS // width))):
        rows = [cells for line in lines if len(cells := _split(line, separator)) >= width]
        for survey, column in zip(surveys, columns.features, strict=True):
            survey.add(cells[column] for cells in rows)
    return surveyed_schema(surveys)


def _split(line: str, separator: str) -> list[str]:
    return _cells(line, separator) if '"' in line else line.split(separator)


def _column_name(column: int, header: Sequence[str]) -> str:
    return repr(header[column]) if header else str(column + 1)


def _carefully(
    body: Iterator[str], places: Array, separator: str, width: int, columns: Columns, schema: Schema
) -> tuple[Array, Array]:
    """Cell by cell: categories, gaps, true and false, decimal commas, and a message for what is wrong."""
    x = np.empty((len(places), len(columns.features)))
    y = np.empty((len(places), len(columns.labels)), object)
    numbers = Numbers(separator)
    readers = list(zip(columns.features, cell_readers(schema, numbers), strict=True))
    for row, line in zip(range(len(places)), body, strict=True):
        cells = _split(line, separator)
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            cause = f"line {places[row]} has {len(cells)} cells, but the table has {width} columns"
            raise InputError(cause, "Mend or remove that line.")
        values: list[float] = []
        try:
            for column, reader in readers:
                values.append(reader[cells[column]])
        except InputError as error:
            remedy = error.remedy
            if row == 0 and not columns.header:
                remedy += " If that line names the columns, pass --header."
            place = f"line {places[row]}, column {column + 1}"
            if schema.categories[len(values)] and columns.header:
                place += f" ({columns.header[column]!r})"
            raise InputError(f"{place} {error.cause}", remedy) from error
        x[row] = values
        y[row] = [cells[column] for column in columns.labels]
    numbers.require_one_reading()
    return x, y
