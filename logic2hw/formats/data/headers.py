"""Where the data of a text table starts, and which line above it is the header. No row of data is taken for one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from logic2hw.common import progress
from logic2hw.errors import InputError
from logic2hw.formats.data.cells import is_number, is_value
from logic2hw.formats.data.dataset import Wanted
from logic2hw.formats.data.names import count_up, is_label, name_key

_LABEL_WORDS = {"label", "labels", "class", "classes"}  # which, unlike `class1` or `target`, no class is called
_UNIT = re.compile(r"[(\[]\D.*[)\]]")
_FEWEST_COUNTED = 4  # columns, below which 0, 1, 2 is a row like any other
_SURELY_COUNTED = 16  # columns, from which no measurement runs 0, 1, 2 and so on
_ENOUGH_BITS = 8  # rows of nothing but bits, above which a 3 is no data


@dataclass(frozen=True)
class Line:
    number: int
    cells: list[str]  # without the `#` of a comment
    is_comment: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def find_start(lines: Sequence[Line], wanted: Wanted) -> tuple[int, list[str]]:
    """The index of the first line of data among the first lines of a table, and the header, if it has one."""
    best = None if wanted.layout.header is False else _header_among(lines, wanted)
    if best is None:
        return _next_row(lines, 0, after_header=False), []
    header = lines[best].cells
    first = _next_row(lines, best + 1, after_header=True)
    if _gives_units(lines[first], header):
        progress.note(f"note: line {lines[first].number} is taken as the units of the columns")
        first = _next_row(lines, first + 1, after_header=True)
    return first, header


def _header_among(lines: Sequence[Line], wanted: Wanted) -> int | None:
    """The line that has a known name, or else the one above the data that is most like a header."""
    width = Counter(len(line.filled) for line in reversed(lines)).most_common(1)[0][0]
    features = set() if count_up(wanted.features) else set(map(name_key, wanted.features))
    likeness: dict[int, tuple[int, bool, bool, int]] = {}
    for index, line in enumerate(lines):
        below = lines[index + 1 :]
        is_wide = len(line.filled) >= width - 1 and len(line.cells) >= width
        if is_wide and _has_known_name(line, below, features):
            return index
        if _is_data(line, width):
            if not likeness and (wanted.layout.header or _numbers_the_columns(line, below)):
                return index
            break
        if is_wide and _recurs(line, below) and not wanted.layout.header:
            break
        if is_wide:
            order = index if line.is_comment else -index  # of two plain lines the later may be a row, so it stays
            likeness[index] = (len(set(line.filled)), not line.is_comment, not _stands_apart(line, below), order)
    return max(likeness, key=likeness.__getitem__, default=None)


def _next_row(lines: Sequence[Line], start: int, after_header: bool) -> int:
    """The first line from `start` that is no comment, and no title above a table without a header."""
    for index, line in enumerate(lines[start:], start):
        if not line.is_comment and (after_header or not _is_title(line, lines[index + 1 :])):
            return index
    raise InputError("has no row of numbers near its top", "Give a row a sample, under at most one header.")


def _is_title(line: Line, below: Sequence[Line]) -> bool:
    """Whether a line is words in a first cell alone, with no separator after them or an empty row below."""
    if not below or len(below[-1].cells) == 1 or line.filled != line.cells[:1] or is_value(line.cells[0]):
        return False
    return len(line.cells) == 1 or _stands_apart(line, below)


def _stands_apart(line: Line, below: Sequence[Line]) -> bool:
    """Whether an empty row follows a line, as one does a title."""
    return bool(below) and below[0].number > line.number + 1


def _has_known_name(line: Line, below: Sequence[Line], features: set[str]) -> bool:
    """Whether a line names the labels or the model's features. Its other names may be numbers, such as years."""
    keys = list(map(name_key, line.cells))
    if not any(map(is_number, line.cells)):
        return any(map(is_label, line.cells)) or not features.isdisjoint(keys)
    if features and features.issubset(keys):
        return True
    for column, key in enumerate(keys):
        if key == "id" or is_label(key):
            cells = [row.cells[column] for row in below if column < len(row.cells)]
            if (cells and all(map(is_number, cells))) or (key in _LABEL_WORDS and line.cells[column] not in cells):
                return True
    return False


def _is_data(line: Line, width: int) -> bool:
    """Whether a line is a row of data, even one whose values are missing or misspelt."""
    filled = line.filled
    if line.is_comment or not filled:
        return False
    if any(map(is_number, filled)):
        return is_number(filled[0]) or len(filled) >= width
    if len(filled) >= max(2, width) and len(set(filled)) == 1:
        return True
    return len(line.cells) >= width and 2 * sum(map(is_value, filled)) >= len(filled)


def _recurs(line: Line, below: Sequence[Line]) -> bool:
    """Whether half of a line's cells stand again in their columns, as categories do and the names of columns do not."""
    again = {
        column for row in below for column, cell in enumerate(row.cells) if line.cells[column : column + 1] == [cell]
    }
    return not line.is_comment and 2 * sum(bool(line.cells[column]) for column in again) >= max(1, len(line.filled))


def _numbers_the_columns(line: Line, below: Sequence[Line]) -> bool:
    """Whether a line is the header that pandas gives columns without names: 0, 1, 2 and so on."""
    cells = line.filled
    if not line.cells[0] or name_key(line.cells[0]) == "unnamed0":
        return count_up([cell for cell in line.cells[1:] if is_number(cell)])
    if count_up(cells[:-1]) and len(cells) > _FEWEST_COUNTED and not is_number(cells[-1]):
        cells = cells[:-1]  # the last one may name the labels
    from_zero = count_up(cells) and len(cells) >= _FEWEST_COUNTED
    if not from_zero and not (count_up(cells, 1) and len(cells) >= _SURELY_COUNTED):
        return False
    over_bits = len(below) >= _ENOUGH_BITS and all(set(row.cells[: len(cells)]) <= {"0", "1"} for row in below)
    if over_bits or (from_zero and len(cells) >= _SURELY_COUNTED):
        progress.note(f"note: line {line.number} is taken as a header that numbers the columns")
        return True
    cause = f"line {line.number} counts {', '.join(cells[:3])} and so on, so it may be a header or a row of data"
    raise InputError(cause, "Say which, with --header or --no-header.")


def _gives_units(line: Line, header: list[str]) -> bool:
    """Whether the line under a header holds units: they stand in brackets, or the line has no label."""
    cells = [cell for cell in line.filled if cell != "-"]
    if any(map(is_value, cells)):
        return False
    labels = [cell for name, cell in zip(header, line.cells, strict=False) if is_label(name)]
    return labels == [""] or (bool(cells) and all(map(_UNIT.fullmatch, cells)))
