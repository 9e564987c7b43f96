"""Columns that hold categories or have gaps: finding them in training, and reading their cells as numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.data.cells import Numbers, is_number, is_value
from logic2hw.formats.ordering import listing
from logic2hw.networks.labels import TRUTH, class_key
from logic2hw.networks.tabular import Schema

MOST_CATEGORIES = 256
_FEW_CATEGORIES = 20  # which are categories even if each is rare, or reads like "36 months"
_NO_VALUE = re.compile(r"|NA|(?i:n/a|[+-]?nan|<na>|null)|\?|#N/A")
_NO_NUMBER = re.compile(r"(?i:na|none)|[.-]+")  # missing among numbers, but a category among words
_TRUTH_KEYS = TRUTH | {"0": 0, "1": 1}


def _lacks_number(cell: str) -> bool:
    return bool(_NO_VALUE.fullmatch(cell) or _NO_NUMBER.fullmatch(cell))


def _category_key(name: str) -> str:
    """Return what the spellings of one category share."""
    return class_key(name) if is_number(name) else name.casefold()


class Survey:
    """Counts what the cells of one column hold, to tell whether it is one of categories."""

    def __init__(self, column: str) -> None:
        self._column = column  # as a message names it
        self._texts = Counter[str]()  # of a bounded number of kinds
        self._numbers = 0
        self._words = 0
        self.has_gaps = False

    def add(self, cells: Iterable[str]) -> None:
        for cell, count in Counter(map(str.strip, cells)).items():
            if _NO_VALUE.fullmatch(cell):
                self.has_gaps = True
                continue
            if is_number(cell) and cell.lower() not in TRUTH:
                self._numbers += count
            elif not _NO_NUMBER.fullmatch(cell):
                self._words += count
            if cell in self._texts or len(self._texts) <= 4 * MOST_CATEGORIES:
                self._texts[cell] += count

    @property
    def is_truth(self) -> bool:
        return bool(self._texts) and all(text.lower() in TRUTH for text in self._texts)

    def categories(self) -> tuple[str, ...]:
        """Return the sorted categories, each in its commonest spelling, or none if the column is mostly numbers."""
        if self._words <= self._numbers:
            return ()
        spellings: dict[object, str] = {}
        is_truth = self.is_truth
        for text, _ in self._texts.most_common():
            spellings.setdefault(TRUTH[text.lower()] if is_truth else _category_key(text), text)
        if is_truth:
            return (spellings.get(0, "false"), spellings.get(1, "true"))
        names = sorted(spellings.values())
        if len(names) > _FEW_CATEGORIES:
            if 2 * sum(map(is_value, names)) > len(names):  # amounts such as $5, which are then refused by their line
                return ()
            require(
                len(names) <= MOST_CATEGORIES and 2 * len(names) <= self._texts.total(),
                f"column {self._column} holds too many different texts to be categories, such as {names[0][:40]!r}",
                f"Remove it, write it as numbers, or group it into at most {MOST_CATEGORIES} values that repeat.",
            )
        return tuple(names)


def surveyed_schema(surveys: Sequence[Survey]) -> Schema:
    """Return how to read the cells for training, where any may be missing.

    True and false keep their names in a table that has other categories or gaps, and are otherwise 1 and 0.
    """
    categories = [survey.categories() for survey in surveys]
    has_words = any(names and not survey.is_truth for names, survey in zip(categories, surveys, strict=True))
    if not has_words and not any(survey.has_gaps for survey in surveys):
        categories = [()] * len(surveys)
    return Schema(tuple(categories), (True,) * len(surveys))


class _NumbersOrGaps(dict[str, float]):
    """The value of each cell that is looked up, which is NaN for a missing one."""

    def __init__(self, numbers: Numbers) -> None:
        super().__init__()
        self._numbers = numbers

    def __missing__(self, cell: str) -> float:
        if cell in self._numbers or not _lacks_number(cell.strip()):
            return self._numbers[cell]
        return self.setdefault(cell, math.nan)


class _Categories(dict[str, float]):
    """The place of each cell that is looked up among a feature's categories, or NaN for a missing one."""

    def __init__(self, names: Sequence[str], has_gaps: bool) -> None:
        super().__init__({name: place for place, name in enumerate(names)})
        self._names = names
        self._has_gaps = has_gaps
        self._places = {_category_key(name): place for place, name in enumerate(names)}
        if [TRUTH.get(key) for key in self._places] == [0, 1]:
            self._places = _TRUTH_KEYS

    def __missing__(self, cell: str) -> float:
        text = cell.strip()
        if (key := _category_key(text)) in self._places:
            return self.setdefault(cell, self._places[key])
        known = f"Give one of {listing(self._names)}, or train again with such rows."
        if not _NO_VALUE.fullmatch(text):
            raise InputError(f"holds {text[:40]!r}, a category that training did not see", known)
        require(self._has_gaps, "has no value, which it always had in training", known)
        return self.setdefault(cell, math.nan)


def cell_readers(schema: Schema, numbers: Numbers) -> list[Mapping[str, float]]:
    """Return, for each feature, what turns its cells into numbers and refuses those that it cannot hold."""
    numbers_or_gaps = _NumbersOrGaps(numbers)
    readers: list[Mapping[str, float]] = []
    for names, has_gaps in zip(schema.categories, schema.gaps, strict=True):
        if names:
            readers.append(_Categories(names, has_gaps))
        else:
            readers.append(numbers_or_gaps if has_gaps else numbers)
    return readers
