"""The command line. Each command has a small file, and imports the heavy parts only when it runs."""

import sys

import typer

from logic2hw import progress
from logic2hw.cli import build, convert, equiv, info, run, targets, verify
from logic2hw.cli.options import with_groups
from logic2hw.errors import Logic2hwError

app = typer.Typer(
    help="Take a trained gate net, threshold net or hex grid to hardware that computes the same thing.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (info.info, run.run, convert.convert, build.build, verify.verify, equiv.equiv, targets.targets):
    app.command()(with_groups(command))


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
    printable = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)
    print(f"error: {printable}", file=sys.stderr)
    sys.exit(2)
