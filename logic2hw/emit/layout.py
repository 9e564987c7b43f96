"""Laying out generated source."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from logic2hw.emit.words import Wire

_COLUMNS = 116


def wrapped(statement: str, indent: int) -> str:
    """A statement in lines that people and Verilator can read. It breaks at spaces."""
    margin = " " * indent
    if indent + len(statement) <= _COLUMNS:
        return margin + statement
    return textwrap.fill(statement, _COLUMNS, initial_indent=margin, subsequent_indent=margin + "    ",
                         break_long_words=False, break_on_hyphens=False)  # fmt: skip


def sections(wires: Iterable[Wire], spell: Callable[[Wire], str], comment: str, indent: int) -> Iterator[str]:
    """A statement a wire, under a comment for each section."""
    for title, members in groupby(wires, lambda wire: wire.section):
        yield f"\n{' ' * indent}{comment} {title}"
        yield from (wrapped(spell(wire), indent) for wire in members)
