"""How results display themselves in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape

_ROW = (
    '<tr><th style="text-align: left">{}</th>'
    '<td style="text-align: left; font-family: monospace; white-space: pre-wrap">{}</td></tr>'
)


class Summarised(ABC):
    """A notebook shows as a table what the command line prints."""

    @abstractmethod
    def summary(self) -> Mapping[str, str]:
        """A line for each title."""

    def _repr_html_(self) -> str:
        return (
            f"<table>{''.join(_ROW.format(escape(key), escape(text)) for key, text in self.summary().items())}</table>"
        )
