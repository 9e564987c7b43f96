"""Filling the templates of the C source and its header."""

import textwrap
from collections.abc import Iterable

import numpy as np

from logic2hw.emit.c import program as steps
from logic2hw.emit.c.branches import branches_of
from logic2hw.emit.c.encoding import Cuts
from logic2hw.emit.names import check_name
from logic2hw.emit.templating import render
from logic2hw.errors import InputError
from logic2hw.netlist import Netlist

_KINDS = ("GATES", "LUTS", "ADD", "SUBTRACT", "FIRE", "SCORE", "DENSE")


def to_c(netlist: Netlist, name: str, optimize: str = "size", cuts: Cuts | None = None) -> dict[str, str]:
    """`name.c` and `name.h`."""
    branches = branches_of(netlist) if optimize == "speed" else None
    program = steps.program_of(netlist, packed_weights=not branches)
    if program.widest > 32:
        cause = f"a sum of the model needs {program.widest} bits, and the C code adds in 32"
        raise InputError(cause, "Use smaller weights, or a Verilog target.")
    fields = {
        "name": check_name(name),
        "netlist": netlist,
        "program": program,
        "kinds": _KINDS,
        "uses": {_KINDS[kind] for kind, _, _ in program.steps},
        "branches": branches,
        "unrolled": optimize == "speed",
        "cuts": cuts,
        "table": _table,
        "np": np,
    }
    return {f"{name}.{suffix}": render(f"net.{suffix}", **fields) for suffix in "ch"}


def _table(name: str, values: Iterable[float], kind: str = "") -> str:
    """A constant array, of the narrowest type that holds the values unless `kind` names one."""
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
