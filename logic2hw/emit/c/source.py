"""Filling the templates of the C source and its header."""

from typing import Any

import numpy as np

from logic2hw.emit.c import program as steps
from logic2hw.emit.c.branches import branches_of
from logic2hw.emit.c.encoding import Cuts
from logic2hw.emit.c.loops import loops_of
from logic2hw.emit.c.tables import table
from logic2hw.emit.names import check_name
from logic2hw.emit.templating import render
from logic2hw.errors import InputError
from logic2hw.graph import Graph
from logic2hw.graph.tensor import width_of
from logic2hw.netlist import Netlist, Readout

_KINDS = ("GATES", "LUTS", "ADD", "SUBTRACT", "FIRE", "SCORE", "DENSE")


def to_c(netlist: Netlist, name: str, optimize: str = "size", cuts: Cuts | None = None) -> dict[str, str]:
    """Return `name.c` and `name.h`, which go through the netlist's cells."""
    branches = branches_of(netlist) if optimize == "speed" else None
    program = steps.program_of(netlist, packed_weights=not branches)
    _require_32_bits(program.widest)
    fields = {
        "body": "steps.c.jinja",
        "bit_sliced": not program.dense,
        "program": program,
        "kinds": _KINDS,
        "uses": {_KINDS[kind] for kind, _, _ in program.steps},
        "branches": branches,
        "unrolled": optimize == "speed",
    }
    return _files(name, netlist, netlist.readout, cuts, fields)


def graph_to_c(graph: Graph, readout: Readout, name: str, cuts: Cuts | None = None) -> dict[str, str]:
    """Return `name.c` and `name.h`, which loop over each layer's positions and channels."""
    # A threshold that is never reached lies just above its tensor's range.
    _require_32_bits(max(width_of(min(tensor.least, -1), tensor.greatest + 1) for tensor in graph.tensors))
    return _files(name, graph, readout, cuts, {"body": "loops.c.jinja", "bit_sliced": False, "loops": loops_of(graph)})


def _require_32_bits(width: int) -> None:
    if width > 32:
        cause = f"a sum of the model needs {width} bits, and the C code adds in 32"
        raise InputError(cause, "Use smaller weights, or a Verilog target.")


def _files(
    name: str, model: Netlist | Graph, readout: Readout, cuts: Cuts | None, fields: dict[str, Any]
) -> dict[str, str]:
    common = {
        "name": check_name(name),
        "inputs": model.inputs,
        "outputs": model.outputs,
        "readout": readout,
        "cuts": cuts,
        "table": table,
        "np": np,
    }
    return {f"{name}.{suffix}": render(f"net.{suffix}", **common, **fields) for suffix in "ch"}
