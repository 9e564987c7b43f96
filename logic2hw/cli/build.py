from pathlib import Path
from typing import Annotated

from typer import Option

import logic2hw
from logic2hw.cli.options import CheckData, Json, Model, Reading
from logic2hw.cli.printing import finish


def build(
    model: Model,
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")],
    reading: Reading,
    target: Annotated[str, Option(help="What to build; `logic2hw targets` lists them.")] = "verilog",
    name: Annotated[str | None, Option(help="The design's name. By default, the model file's.")] = None,
    outputs: Annotated[str, Option(metavar="scores|label|both", help="The output ports.")] = "both",
    data: CheckData = None,
    no_synth: Annotated[bool, Option("--no-synth", help="Stop once the sources are written and checked.")] = False,
    as_json: Json = False,
) -> None:
    """Write a design, and check the written file against the model."""
    circuit = model.load()
    report = logic2hw.build(circuit, folder, target=target, name=name, outputs=outputs, data=data, **vars(reading))
    finish(report, folder, as_json)
