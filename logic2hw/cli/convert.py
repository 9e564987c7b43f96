from pathlib import Path
from typing import Annotated

from typer import Option

from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Json
from logic2hw.cli.printing import show
from logic2hw.common import files


def convert(
    model: Model,
    output: Annotated[Path, Option("-o", "--output", help="An .l2hw, or .safetensors for a dense threshold net.")],
    as_json: Json = False,
) -> None:
    """Save a model as .l2hw, which needs no options to read."""
    files.keep_inputs(output, model.inputs_read)
    files.require_suffix(output, ".l2hw", ".safetensors")
    model.load().save(output)
    show({"output": str(output)}, {"wrote": output}, as_json)
