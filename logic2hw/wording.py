"""Amounts and options, as users type and read them."""

import re


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount_in(text: str) -> int | None:
    """The number that `32768`, `32k` or `1 MiB` stands for, if the text is one."""
    match = re.fullmatch(r"([0-9]{1,12})\s*(?:([km])i?)?b?", text.lower())
    return int(match[1]) << {None: 0, "k": 10, "m": 20}[match[2]] if match else None


def flag(option: str) -> str:
    """How the command line spells a keyword of the API."""
    return "--" + option.replace("_", "-")
