from pathlib import Path
from typing import Annotated, Any

from typer import Option

from logic2hw.cli import printing
from logic2hw.cli.data_options import Reading, check_output
from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Json
from logic2hw.errors import InputError


def show(
    model: Model,
    output: Annotated[Path, Option("-o", "--output", help="The .svg, .png or .html to write.")],
    reading: Reading,
    data: Annotated[Path | None, Option(help="Rows for the target curve, or the points of a decision map.")] = None,
    values: Annotated[str | None, Option("--input", metavar="X,X,...", help="Light the paths of this input.")] = None,
    row: Annotated[int | None, Option(min=0, help="Light the paths of this row of --data, from 0.")] = None,
    as_json: Json = False,
) -> None:
    """Draw a model: its grid and curve, its circuit or its layers, and its decision map."""
    from logic2hw.views import model as picture

    check_output(output, picture.SUFFIXES, model, data)
    circuit = model.load()
    rows = reading.rows(circuit, data) if data else None
    sample: Any = None
    if row is not None:
        if values is not None or rows is None:
            raise InputError("--row picks an input from the data", "Give it with --data, and without --input.")
        if row >= len(rows):
            raise InputError(f"has no row {row}", f"Give --row below {len(rows):,}.", str(data))
        sample = rows.samples.values[row : row + 1]
    elif values is not None:
        try:
            sample = [[float(value) for value in values.replace(",", " ").split()]]
        except ValueError as error:
            raise InputError(f"--input cannot be {values!r}", "Give numbers, such as 0,1.") from error
    views = picture.show(circuit, output, data=rows, sample=sample, encoded=reading.encoded)
    printing.show({"output": str(output), "views": views}, {"wrote": output, "views": ", ".join(views)}, as_json)
