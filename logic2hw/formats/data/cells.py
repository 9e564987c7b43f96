"""The cells of a table as numbers and as labels."""

import re
from collections.abc import Sequence

import numpy as np

from logic2hw.common.arrays import Array, first_true
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.networks.labels import TRUTH, class_key

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_MISSING = re.compile(r"NA|na|(?i:n/a|[+-]?nan|<na>|null|none|[+-]?inf(inity)?)|[?.-]+|#[A-Z/0]+[!?]?")
_AMOUNT = re.compile(r"[(<>~$€£+-]* ?\.?\d[\d.,' ]*([)%€-]| \S+)?")  # such as (5), $5, 5% or 5 kg
_REMEMBERED = 2**16


def _plain(cell: str) -> str:
    return cell.strip().lower().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    return _plain(cell) in TRUTH or _NUMBER.fullmatch(_plain(cell)) is not None


def is_value(cell: str) -> bool:
    """Whether a cell stands where a number would, be it missing or one that we do not read."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell) or _AMOUNT.fullmatch(cell))


def is_fraction(cell: str) -> bool:
    text = _plain(cell)
    return _NUMBER.fullmatch(text) is not None and not float(text.replace(",", ".")).is_integer()


class Numbers(dict[str, float]):
    """The value of each cell that is looked up."""

    def __init__(self, separator: str) -> None:
        super().__init__()
        self._comma_is_decimal = separator == ";"
        self._examples: dict[str, str] = {}

    def __missing__(self, cell: str) -> float:
        text = _plain(cell)
        require(text, "is empty", "Fill it in, or remove the row.")
        require(
            is_number(text),
            f"holds {cell.strip()[:40]!r}, which is no number",
            "Correct it. If that column holds the labels, name it with --label-column.",
        )
        for mark in ".,":
            if mark in text:
                self._examples.setdefault(mark, text)
        self._comma_is_decimal |= "," in text and not _THOUSANDS.fullmatch(text)
        value = TRUTH[text] if text in TRUTH else float(text.replace(",", "."))
        if len(self) < _REMEMBERED:
            self[cell] = value
        return value

    def require_one_reading(self) -> None:
        remedy = "Save it without thousands separators, and with one decimal mark."
        comma, point = self._examples.get(","), self._examples.get(".")
        require(not (comma and point), f"it has both {comma!r} and {point!r}, so one mark may group thousands", remedy)
        require(
            not comma or self._comma_is_decimal,
            f"the comma in {comma!r} may be a decimal mark or group thousands",
            remedy,
        )


def label_values(cells: Array, lines: Array | None, classes: Sequence[str]) -> Array:
    """`(rows, targets)` numbers, or a name a row. Yes and no stay names, as there may be a class beside them."""
    distinct, inverse = np.unique(cells.astype(str), return_inverse=True)
    distinct = np.char.strip(distinct)
    inverse = inverse.reshape(cells.shape)
    several = cells.shape[1] > 1
    numeric = np.array([is_number(cell) for cell in distinct])
    digits = numeric & [_plain(cell) not in TRUTH for cell in distinct]
    keys = set(map(class_key, distinct))
    are_classes = not several and keys <= set(map(class_key, classes))
    if numeric.all() and (several or digits.any()) and not are_classes:
        numbers = Numbers(";")
        values: Array = np.array([numbers[cell] for cell in distinct], float)[inverse]
        return values
    odd = distinct == ""
    if several or (digits[inverse].mean() > 0.5 and not are_classes):
        odd |= ~numeric
    if odd.any():
        row, column = first_true(odd[inverse])
        found = str(distinct[inverse[row, column]])
        place = f"row {row}" if lines is None else f"line {lines[row]}"
        cause = f"the label {found[:40]!r} on {place} is no number" if found else f"{place} has no label"
        raise InputError(cause, "Correct it, or remove the row.")
    names: Array = distinct[inverse[:, 0]]
    return names
