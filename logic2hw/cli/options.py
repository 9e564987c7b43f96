"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[Path, Argument(metavar="MODEL", help="A trained model; docs/formats.md lists the formats.")]
Classes = Annotated[int | None, Option(min=1, help="The number of classes, if the file does not store it.")]
Inputs = Annotated[int | None, Option(min=1, help="The number of inputs, if the file does not store it.")]
CheckData = Annotated[Path | None, Option("--data", help="Rows to check on, beside random and corner rows.")]
Encoded = Annotated[bool, Option("--encoded", help="The data holds bits: skip the model's encoder.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
