"""Rendering the source templates beside this file."""

from functools import cache
from typing import Any


def render(template: str, **fields: Any) -> str:
    return str(_environment().get_template(f"{template}.jinja").render(**fields))


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("logic2hw.emit"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
