"""CSV and TSV, as people and spreadsheets save them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.cells import Numbers, is_number, label_values
from logic2hw.formats.containers import decoding
from logic2hw.formats.dataset import Dataset, Wanted
from logic2hw.networks.validation import require

_SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may be a decimal mark beside any before it
_SAMPLED = 40  # lines, in which the header must stand
_FILLED = re.compile(r"""[^\s,;|"\x1a]""")
_LABEL = re.compile(r"(class[ _]?)?(label|target|class)(s|es|[ _]?(\d+|name|id))?", re.IGNORECASE)
_MAYBE_LABEL = re.compile(r"(y|out|output)[ _]?\d*", re.IGNORECASE)
_INDEX = re.compile(r"|unnamed: \d+", re.IGNORECASE)
_INPUT, _TARGET, _SKIPPED = "xy_"


def read_table(path: Path, wanted: Wanted) -> Dataset:
    """The text is read again for each step, so that only the numbers are ever in memory."""
    numbers, bottom = list[int](), deque[str](maxlen=_SAMPLED)
    for number, line in _filled_lines(path):
        numbers.append(number)
        bottom.append(line)
    require(numbers, "has no rows", "Give a row a sample.")
    with decoding("a table"):
        separator = _separator(list(bottom))

        def lines(first: int) -> Iterator[str]:
            rest = (line for _, line in islice(_filled_lines(path), first, len(numbers)))
            return (" ".join(line.split()) for line in rest) if separator == " " else rest

        first, header = _start(top := list(islice(lines(0), _SAMPLED)), separator)
        body, places = partial(lines, first), np.array(numbers[first:])
        columns = len(_cells(top[first], separator))
        roles = _roles(header, _cells(top[first], separator), wanted)
        require(
            not header or len(header) >= len(roles.rstrip(_SKIPPED)),
            f"line {places[0]} has {columns} cells, but the header has {len(header)}",
            "Name every column.",
        )
        x, y = _quickly(body, len(places), separator, roles) or _carefully(body(), places, separator, roles)
    names = tuple(name for name, role in zip(header, roles, strict=False) if role == _INPUT)
    return _in_model_order(Dataset(x, label_values(y, places) if y.shape[1] else None, names, places), wanted)


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            yield from ((number, line.rstrip("\n")) for number, line in enumerate(stream, 1) if _FILLED.search(line))
    except UnicodeDecodeError as error:
        remedy = 'Save a table as "CSV UTF-8". docs/formats.md lists the other formats.'
        cause = f"is not data in a known format, nor UTF-8 text (it holds the byte {error.object[error.start]:#04x})"
        raise InputError(cause, remedy) from error


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _separator(lines: list[str]) -> str:
    """The first that most of the last lines hold. Titles are at the top."""
    bare = [re.sub(r'"[^"]*"', "-", line).strip(" ") for line in lines]
    for separator in _SEPARATORS:
        common = separator in bare[-1] and 2 * sum(separator in line for line in bare) >= len(bare)
        if common and (separator != " " or is_number(bare[-1].split()[0])):
            return separator
    return "\t"


def _start(lines: list[str], separator: str) -> tuple[int, list[str]]:
    """The first line of data, and the header above it. What stands above that is a title."""
    rows = [_cells(line.removeprefix("#").lstrip(" "), separator) for line in lines]
    width = Counter(sum(map(bool, row)) for row in reversed(rows)).most_common(1)[0][0]
    header: list[str] = []
    for index, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        numeric = [cell for cell in filled if is_number(cell)]
        if not header and _numbers_columns(row, numeric):
            header = row
        elif numeric and (is_number(filled[0]) or len(filled) >= width) and not lines[index].startswith("# "):
            return index, header
        elif len(filled) >= width - 1 and len(row) >= width and not lines[index].startswith("sep="):
            header = header if any(map(_LABEL.fullmatch, header)) else row  # a row of units may follow it
        elif header and index > 0 and len(row) >= len(header):
            return index, header
    raise InputError("has no row of numbers near its top", "Give a row a sample, under at most one header.")


def _numbers_columns(row: list[str], numeric: list[str]) -> bool:
    """Whether a row is the header that pandas gives columns without names: 0, 1, 2 and so on."""
    counts = any(numeric == [str(first + i) for i in range(len(numeric))] for first in (0, 1))
    return counts and bool(numeric) and (len(numeric) > 3 or not row[0] or any(map(_LABEL.fullmatch, row)))


def _roles(header: list[str], first_row: list[str], wanted: Wanted) -> str:
    """A letter for each column: an input, a target, or neither."""
    roles = [_INPUT] * len(first_row)
    for column in reversed(range(len(roles))):  # a separator may end each line
        if first_row[column] or any(header[column : column + 1]):
            break
        roles[column] = _SKIPPED
    if header and _INDEX.fullmatch(header[0]):
        roles[0] = _SKIPPED
    used = [column for column, role in enumerate(roles) if role == _INPUT]
    named = [
        [column for column in used if column < len(header) and kind.fullmatch(header[column])]
        for kind in (_LABEL, _MAYBE_LABEL)
    ]
    known = {name.casefold() for name in wanted.legend.features}
    if (count := wanted.target_columns) is not None:
        require(
            count < len(used), f"it has {len(used)} columns, too few for {count} targets", "Lower --target-columns."
        )
        targets = used[len(used) - count :]
    elif wanted.width is None:
        targets = named[0] or used[-1:]
    elif known and known <= {name.casefold() for name in header} and not named[0]:  # as the model was trained
        targets = [column for column, name in enumerate(header) if column in used and name.casefold() not in known]
    else:
        targets = named[0] or (named[1] if len(used) - len(named[1]) == wanted.width else [])
    if wanted.width not in (None, len(used) - len(targets)):
        extra = len(used) - (wanted.width or 0)
        raise InputError(
            f"rows have {len(used) - len(targets)} values{' beside their labels' * bool(targets)}, "
            f"but the model takes {wanted.width}",
            f"If the last {extra} are labels, pass --target-columns {extra}, or head a column 'label'."
            if 0 < extra <= 100
            else "Give the data that it was trained on. For bits that are already encoded, pass --encoded.",
        )
    return "".join(_TARGET if column in targets else role for column, role in enumerate(roles))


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
        x, y = ([table[name] for name, _, _ in fields if name[0] == role] for role in (_INPUT, _TARGET))
        if len(table) == rows and not any(
            part.any() for name, _, _ in fields[1:] if name[0] == _SKIPPED for part in [table[name]]
        ):
            return np.hstack(x) if x[1:] else x[0], np.hstack(y) if y else np.empty((rows, 0), object)
    return None


def _carefully(body: Iterator[str], places: Array, separator: str, roles: str) -> tuple[Array, Array]:
    """Cell by cell: true and false, decimal commas, and a message for what is wrong."""
    inputs, targets = ([column for column, each in enumerate(roles) if each == role] for role in (_INPUT, _TARGET))
    x, y = np.empty((len(places), len(inputs))), np.empty((len(places), len(targets)), object)
    numbers, width = Numbers(separator), len(roles.rstrip(_SKIPPED))
    for row, line in zip(range(len(places)), body, strict=True):
        cells = _cells(line, separator) if '"' in line else line.split(separator)
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            cause = f"line {places[row]} has {len(cells)} cells, but the table has {width} columns"
            raise InputError(cause, "Mend or remove that line.")
        try:
            x[row] = [numbers[cells[column]] for column in inputs]
        except InputError as error:
            column = next(column for column in inputs if cells[column] == numbers.last)
            raise InputError(f"line {places[row]}, column {column + 1} {error.cause}", error.remedy) from error
        y[row] = [cells[column] for column in targets]
    numbers.require_one_reading()
    return x, y


def _in_model_order(dataset: Dataset, wanted: Wanted) -> Dataset:
    """Where the model names its features and the header has those names, they say which column is which."""
    found, known = (
        [name.lstrip("$").casefold() for name in names] for names in (dataset.features, wanted.legend.features)
    )
    if found == known or sorted(found) != sorted(known) or len(set(found)) < len(found):
        return dataset
    return Dataset(
        dataset.x[:, [found.index(name) for name in known]], dataset.y, wanted.legend.features, dataset.lines
    )
