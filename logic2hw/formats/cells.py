"""The cells of a table as numbers and as labels."""

import re

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.networks.validation import require

_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_REMEMBERED = 2**16


def _plain(cell: str) -> str:
    return cell.strip().lower().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    return _plain(cell) in _WORDS or _NUMBER.fullmatch(_plain(cell)) is not None


class Numbers(dict[str, float]):
    """The value of each cell that is looked up."""

    def __init__(self, separator: str) -> None:
        super().__init__()
        self.last = ""
        self._comma_is_decimal = separator == ";"
        self._examples: dict[str, str] = {}

    def __missing__(self, cell: str) -> float:
        self.last, text = cell, _plain(cell)
        require(text, "is empty", "Fill it in, or remove the row.")
        require(
            is_number(text),
            f"holds {cell.strip()[:40]!r}, which is no number",
            "Correct it. A column of labels needs the header 'label', or --target-columns.",
        )
        for mark in ".,":
            if mark in text:
                self._examples.setdefault(mark, text)
        self._comma_is_decimal |= "," in text and not _THOUSANDS.fullmatch(text)
        value = _WORDS[text] if text in _WORDS else float(text.replace(",", "."))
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


def label_values(cells: Array, lines: Array) -> Array:
    """`(rows, targets)` numbers, or a name a row."""
    distinct, inverse = np.unique(cells.astype(str), return_inverse=True)
    distinct, inverse = np.char.strip(distinct), inverse.reshape(cells.shape)
    numeric = np.array([is_number(cell) for cell in distinct])
    if numeric.all():
        numbers = Numbers(";")
        values: Array = np.array([numbers[cell] for cell in distinct])[inverse]
        return values
    odd = (distinct == "") | (~numeric if cells.shape[1] > 1 or numeric[inverse].mean() > 0.5 else False)
    if odd.any():
        row = int(odd[inverse].any(axis=1).argmax())
        found = str(distinct[inverse[row]][odd[inverse[row]]][0])
        cause = (
            f"the label {found[:40]!r} on line {lines[row]} is no number"
            if found
            else f"line {lines[row]} has no label"
        )
        raise InputError(cause, "Correct it, or remove the row.")
    names: Array = distinct[inverse[:, 0]]
    return names
