from pathlib import Path
from typing import Annotated

from typer import Argument

import logic2hw
from logic2hw.cli.options import CheckData, Json, Reading
from logic2hw.cli.printing import finish


def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `build` wrote.")],
    reading: Reading,
    data: CheckData = None,
    as_json: Json = False,
) -> None:
    """Check a built design, as it is now, against its model."""
    finish(logic2hw.verify_build(folder, data=data, **vars(reading)), folder, as_json)
