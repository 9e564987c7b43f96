from pathlib import Path
from typing import Annotated

from typer import Option

import logic2hw
from logic2hw import files
from logic2hw.cli.options import Classes, Inputs, Json, Model
from logic2hw.cli.printing import show


def convert(
    model: Model,
    output: Annotated[Path, Option("-o", "--output", help="The .l2hw file to write.")],
    classes: Classes = None,
    inputs: Inputs = None,
    as_json: Json = False,
) -> None:
    """Save a model as .l2hw, which needs no options to read."""
    files.keep_inputs(output, [model])
    files.require_suffix(output, ".l2hw")
    logic2hw.load(model, classes, inputs).save(output)
    show({"output": str(output)}, {"wrote": output}, as_json)
