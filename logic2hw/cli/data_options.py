"""The options with which every command reads data, and the check that no output harms it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import logic2hw
from logic2hw.cli.model_options import Model
from logic2hw.common import files

if TYPE_CHECKING:
    from logic2hw.rows import Rows

LabelColumn = Annotated[
    str | None, Option(metavar="NAME|N", help="The column of labels, by its name or by its number from 1.")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table's first row names its columns, if unclear.")
]


@dataclass(frozen=True)
class Reading:
    encoded: Annotated[bool, Option("--encoded", help="The data holds bits: skip the model's encoder.")] = False
    target_columns: Annotated[int | None, Option(min=0, metavar="N", help="The last N columns are labels.")] = None
    label_column: LabelColumn = None
    header: Header = None

    def rows(self, circuit: "logic2hw.Circuit", data: Path) -> "Rows":
        from logic2hw.formats import Layout
        from logic2hw.rows import read_rows

        layout = Layout(self.target_columns, self.label_column, self.header)
        return read_rows(circuit.network, data, self.encoded, layout)


def check_output(output: Path | None, suffixes: Sequence[str], model: Model | None, *data: Path | None) -> None:
    """Refuse an output of the wrong kind, or one that would replace or spoil anything that the command reads."""
    from logic2hw.formats.data.sources import keep_data

    if output:
        files.keep_inputs(output, model.inputs_read if model else [])
        keep_data(output, data)
        files.require_suffix(output, *suffixes)
