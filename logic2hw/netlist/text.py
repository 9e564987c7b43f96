"""The netlist's text form, which prints and parses.

inputs 2
n0 = lut 0x8 x0 ~x1 @0.0
out0 = sum -1 +2*n0 +1*x1 @1.0
"""

import json
import re

import numpy as np

from logic2hw.errors import InputError, InvariantError
from logic2hw.netlist.builder import Builder
from logic2hw.netlist.ir import FALSE, LUT, TRUE, Netlist
from logic2hw.netlist.readout import Readout

_CELL = re.compile(r"(\w+) *= *(lut|sum|step) +(\S+)([^@]*)(?:@(-?\d+)\.(\d+))?")
_REMEDY = "Write `inputs N`, then a line `NAME = lut TABLE PIN...` or `NAME = sum CONSTANT WEIGHT*PIN...` a cell."


def to_text(netlist: Netlist) -> str:
    names = [
        "0",
        *(f"x{i}" for i in range(netlist.inputs)),
        *(f"n{i}" for i in range(len(netlist) - netlist.outputs)),
        *(f"out{i}" for i in range(netlist.outputs)),
    ]
    lines = [f"inputs {netlist.inputs}"]
    for cell in netlist.cells():
        pins = [str(pin) if pin in (FALSE, TRUE) else "~" * (pin & 1) + names[pin >> 1] for pin in cell.pins]
        if cell.kind == LUT:
            body = [f"lut {cell.value:#x}", *pins]
        elif cell.summed_in != cell.node:
            body = [f"step {netlist.values[cell.node - netlist.first_cell]}", names[cell.summed_in]]
        else:
            body = [f"sum {cell.value}", *(f"{weight:+}*{pin}" for weight, pin in zip(cell.weights, pins, strict=True))]
        lines.append(f"{names[cell.node]} = {' '.join(body)} @{cell.origin[0]}.{cell.origin[1]}")
    readout = netlist.readout
    if (readout.scale, readout.offset) != (Readout.scale, Readout.offset) or readout.ranks is not None:
        ranks = None if readout.ranks is None else readout.ranks.tolist()
        lines.append(f"readout {json.dumps([readout.scale, readout.offset, ranks, readout.lowest])}")
    return "\n".join(lines) + "\n"


def parse(text: str) -> Netlist:
    """Read the text form. Origins may be left out, `#` starts a comment, and the cells named `out...` are outputs."""
    lines = [(number, line.partition("#")[0].strip()) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line]
    header = re.fullmatch(r"inputs +(\d{1,8})", lines[0][1]) if len(lines) > 1 else None
    if not header:
        raise InputError("a netlist needs the number of inputs and at least one cell", _REMEDY)
    builder = Builder(int(header[1]))
    signals = {"0": FALSE, "1": TRUE} | {f"x{i}": int(signal) for i, signal in enumerate(builder.inputs)}
    readout = Readout()
    for number, line in lines[1:]:
        try:
            if line.startswith("readout ["):
                scale, offset, ranks, lowest = json.loads(line.removeprefix("readout"))
                readout = Readout(tuple(scale), tuple(offset), ranks and np.array(ranks), lowest)
            else:
                _parse_cell(line, builder, signals)
        except KeyError as error:
            raise InputError(f"line {number} reads {error}, which no earlier line defines", _REMEDY) from error
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"line {number} is no new cell: {line!r}", _REMEDY) from error
    try:
        return builder.finish(sum(name.startswith("out") for name in signals), readout)
    except InvariantError as error:
        raise InputError(str(error), _REMEDY) from error


def _parse_cell(line: str, builder: Builder, signals: dict[str, int]) -> None:
    match = _CELL.fullmatch(line)
    if not match or match[1] in signals:
        raise ValueError(line)
    name, kind, value, operands, layer, index = match.groups("0")
    terms = [operand.rpartition("*") for operand in operands.split()]
    pins = np.array([signals[pin.removeprefix("~")] ^ pin.startswith("~") for _, _, pin in terms], np.int32)
    if kind == "lut":
        made = builder.luts(pins[None], [int(value, 0)], int(layer), int(index))
    elif kind == "step":
        (pin,) = pins
        made = builder.steps(np.array([pin]), np.array([int(value)], np.int64), int(layer), int(index))
    else:
        weights = np.array([int(weight) for weight, _, _ in terms], np.int64)
        constant = np.array([int(value)], np.int64)
        made = builder.ragged_sums(np.array([len(pins)]), pins, weights, constant, int(layer), int(index))
    signals[name] = int(made[0])
