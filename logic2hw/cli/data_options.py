"""The options with which every command reads data."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import logic2hw

if TYPE_CHECKING:
    from logic2hw.rows import Rows


@dataclass(frozen=True)
class Reading:
    encoded: Annotated[bool, Option("--encoded", help="The data holds bits: skip the model's encoder.")] = False
    target_columns: Annotated[int | None, Option(min=0, metavar="N", help="The last N columns are labels.")] = None

    def rows(self, circuit: "logic2hw.Circuit", data: Path) -> "Rows":
        from logic2hw.rows import read_rows

        return read_rows(circuit.network, data, self.encoded, self.target_columns)
