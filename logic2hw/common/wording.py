"""Amounts, options and text, as users type and read them."""

import re
from collections.abc import Sequence

_MOST_SHOWN = 12  # names of a list

# What a terminal obeys, what turns the direction of a line, and what cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def named_columns(columns: Sequence[str | int]) -> str:
    """Columns of a table, by their names or their numbers."""
    return f"column{'' if len(columns) == 1 else 's'} {_some(list(map(repr, columns)))}"


def numbered_names(names: Sequence[str]) -> str:
    """Each class by the number that a model gives for it, and its name."""
    return _some([f"{number} is {name!r}" for number, name in enumerate(names)])


def _some(items: list[str]) -> str:
    shown = ", ".join(items[:_MOST_SHOWN])
    return shown if len(items) <= _MOST_SHOWN else f"{shown} and {len(items) - _MOST_SHOWN:,} more"


def amount_in(text: str) -> int | None:
    """The number that `32768`, `32k` or `1 MiB` stands for, if the text is one."""
    match = re.fullmatch(r"([0-9]{1,12})\s*(?:([km])i?)?b?", text.lower())
    return int(match[1]) << {None: 0, "k": 10, "m": 20}[match[2]] if match else None


def printable(text: str) -> str:
    """One line that a terminal shows as it is, with each control character spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def flag(option: str) -> str:
    """How the command line spells a keyword of the API."""
    return "--" + option.replace("_", "-")
