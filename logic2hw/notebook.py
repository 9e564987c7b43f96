"""How results display themselves in a notebook."""

from collections.abc import Mapping
from html import escape


def html_table(lines: Mapping[str, object]) -> str:
    cell = '<{0} style="text-align: left">{1}</{0}>'.format
    return (
        "<table>"
        + "".join(f"<tr>{cell('th', escape(key))}{cell('td', escape(str(text)))}</tr>" for key, text in lines.items())
        + "</table>"
    )
