from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import logic2hw
from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Json, Timeout
from logic2hw.cli.printing import conclude, show

_VERILOG = (".v", ".sv")


def equiv(
    model: Model,
    other: Annotated[Path, Argument(metavar="OTHER", help="Another model, or combinational Verilog.")],
    timeout: Timeout = 600,
    encoded: Annotated[bool, Option("--encoded", help="Compare two models after their encoders.")] = False,
    as_json: Json = False,
) -> None:
    """Prove two models, or a model and a Verilog file, equal, or show a row where they differ."""
    from logic2hw.deploy.report import check_json

    if model.path.suffix.lower() in _VERILOG:
        model, other = replace(model, path=other), model.path
    second = other if other.suffix.lower() in _VERILOG else replace(model, path=other).load()
    check = logic2hw.equivalent(model.load(), second, timeout, encoded)
    show(check_json(check), {"result": check}, as_json)
    conclude([check], check.passed)
