"""Constant arrays in C."""

import textwrap
from collections.abc import Iterable

import numpy as np


def table(name: str, values: Iterable[float], kind: str = "") -> str:
    """Return a constant array, of the narrowest type that holds the values unless `kind` names one."""
    listed = list(values) or [0]
    if kind == "float":
        spelled = [f"{np.float32(value):.8e}f" for value in listed]
    else:
        dtype = np.result_type(
            *map(np.min_scalar_type, (min(listed), max(listed) if min(listed) >= 0 else ~max(0, int(max(listed)))))
        )
        kind = kind or f"{dtype.name}_t"
        spelled = [f"{value}{'u' * (value >= 2**31)}" for value in listed]
    body = textwrap.fill(", ".join(spelled), 116, initial_indent="    ", subsequent_indent="    ")
    return f"static const IN_FLASH {kind} {name}[] = {{\n{body}\n}};"
