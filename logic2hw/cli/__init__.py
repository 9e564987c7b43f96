"""The command line. Each command has a small file, and imports the heavy parts only when it runs."""

import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from logic2hw.cli.options import with_groups
from logic2hw.common import progress
from logic2hw.common.wording import printable
from logic2hw.errors import Logic2hwError

app = typer.Typer(
    help="Take a trained gate net, threshold net or hex grid to hardware that computes the same thing.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# A module here is a command if it has a function of its own name.
for module in iter_modules(__path__):
    if command := getattr(import_module(f"{__name__}.{module.name}"), module.name, None):
        app.command()(with_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"logic2hw {version('logic2hw')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a check failed, and 2 on bad input or usage."""
    try:
        with progress.shown():
            app(arguments, prog_name="logic2hw")
    except (Logic2hwError, OSError) as error:
        _refuse(str(error))
    except MemoryError:
        _refuse("there is not enough memory. Use a smaller model, or less data at a time.")


def _refuse(message: str) -> None:
    lines = map(printable, f"error: {message}".split("\n"))
    print(*lines, sep="\n", file=sys.stderr)
    sys.exit(2)
