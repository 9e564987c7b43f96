from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import logic2hw
from logic2hw.cli.data_options import Reading
from logic2hw.cli.options import CheckData, Json, Timeout
from logic2hw.cli.printing import finish


def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `build` wrote.")],
    reading: Reading,
    data: CheckData = None,
    timeout: Timeout = 600,
    simulator: Annotated[str | None, Option(metavar="icarus|verilator", help="Also run the bench in this.")] = None,
    as_json: Json = False,
) -> None:
    """Prove that a built design, as it is now, equals its model. Targets that are not Verilog are sampled."""
    from logic2hw.deploy.names import MODEL

    rows = reading.rows(logic2hw.load(folder / MODEL), data) if data else None
    finish(logic2hw.verify_build(folder, data=rows, timeout=timeout, simulator=simulator), folder, as_json)
