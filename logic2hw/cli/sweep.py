import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from logic2hw.cli.options import Json
from logic2hw.cli.printing import INTERRUPTED, aligned
from logic2hw.common.wording import counted, printable
from logic2hw.errors import InputError

if TYPE_CHECKING:
    from logic2hw.sweep import Plan


def sweep(
    context: Context,
    path: Annotated[Path, Argument(metavar="PLAN", help="A TOML plan; docs/sweep.md describes it.")],
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="A sweep resumes from what this holds.")],
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Points at a time on this machine; one a core.")] = None,
    as_json: Json = False,
) -> None:
    """Run train, prune and build over every combination of options, into a table, a CSV and plots."""
    from logic2hw import sweep as sweeping

    plan = sweeping.read_plan(path)
    _check_options(plan, context.find_root().command)
    swept = sweeping.sweep(plan, folder, scheduler=scheduler, workers=workers)
    counts = {"points": swept.points, "resumed": swept.resumed, "failed": len(swept.failed)}
    written = list(map(str, swept.written))
    if as_json:
        print(json.dumps(counts | {"interrupted": swept.interrupted, "files": written, "rows": swept.rows}, indent=2))
    elif swept.rows:
        columns = [*swept.shown, "status"]
        print(aligned([columns, *([_cell(row.get(name, "")) for name in columns] for row in swept.rows)]))
        print(
            f"\n{counted(swept.points, 'point')}, {swept.resumed:,} from before; wrote {printable(', '.join(written))}"
        )
    if swept.interrupted:
        print("interrupted: the same command resumes it", file=sys.stderr)
        raise Exit(INTERRUPTED)
    if swept.failed:
        print(f"{counted(len(swept.failed), 'point')} failed: {_cell(swept.failed[0]['status'])}", file=sys.stderr)
        raise Exit(1)


def _check_options(plan: "Plan", program: Any) -> None:
    """Parse each value as its step would, so that a misspelt option is refused before anything runs."""
    first, places = {name: values[0] for name, values in plan.choices.items()}, dict.fromkeys(plan.inputs, "file")
    for point in [first, *(first | {axis: value} for axis in plan.axes for value in plan.choices[axis][1:])]:
        for step, *arguments in plan.commands(point, places):
            try:
                program.commands[step].make_context(step, arguments)
            except Exception as error:  # Typer does not export the type of a usage error
                if not hasattr(error, "format_message"):
                    raise
                cause = f"[{step}] cannot run: {error.format_message().rstrip('.')}"
                raise InputError(cause, f"See `logic2hw {step} --help`.", str(plan.path)) from error


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))
