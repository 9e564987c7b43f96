"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from logic2hw.common.wording import amount_in

DataFile = Annotated[Path, Argument(metavar="DATA", help="A row a sample: CSV, .npy, .npz, IDX, PNG or a folder.")]
CheckData = Annotated[Path | None, Option("--data", help="Rows to check on, beside random and corner rows.")]
Timeout = Annotated[float, Option(min=0, metavar="SECONDS", help="How long the proof may take.")]
RawInputs = Annotated[bool, Option("--raw-inputs", help="The design has the encoder inside, and takes numbers.")]
RawFormat = Annotated[
    str | None, Option(metavar="u8/255|s12/16|f32", help="Their format: one for all, or one a feature with commas.")
]
Baud = Annotated[int | None, Option(min=300, help="Of the link to a board; 1000000 by default.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def byte_count(text: str) -> int:
    if (count := amount_in(text)) is None:
        raise BadParameter("give bytes, as in 32768, 32K or 1M")
    return count


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer takes it: each parameter that is a dataclass stands as that class's fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    flat = [
        inner.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for inner in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        made = {name: kind(*(given.pop(field.name) for field in fields(kind))) for name, kind in groups.items()}
        command(**made, **given)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
