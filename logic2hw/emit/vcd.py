"""Waveforms of every gate and neuron, a row to each time step."""

import io
from typing import BinaryIO

import numpy as np
from vcd import VCDWriter

from logic2hw.arrays import Array
from logic2hw.netlist import Netlist


def write_vcd(stream: BinaryIO, top: str, netlist: Netlist, values: Array, scores: Array) -> None:
    """`values` is `(nodes, rows)` bits. Names are those of the Verilog, in a scope for each layer."""
    text = io.TextIOWrapper(stream, "ascii", newline="\n")
    with VCDWriter(text, timescale="1 ns", date="") as writer:
        places = [("inputs", f"x{i}") for i in range(netlist.inputs)]
        places += ((f"layer{cell.origin[0]}", cell.name) for cell in netlist.cells())
        wires = [writer.register_var((top, scope), name, "wire", 1) for scope, name in places[: -netlist.outputs]]
        numbers = np.column_stack([scores, netlist.readout.labels(scores)])
        names = [*(f"score{k}" for k in range(netlist.outputs)), "label"]
        integers = [writer.register_var((top, "outputs"), name, "integer", 64) for name in names]
        before = np.full(len(wires), 2)
        for time, bits in enumerate(values[1 : 1 + len(wires)].T):
            for wire in np.flatnonzero(bits != before).tolist():
                writer.change(wires[wire], time, bool(bits[wire]))
            for variable, number in zip(integers, numbers[time].tolist(), strict=True):
                writer.change(variable, time, number)
            before = bits
        writer.close(len(scores))
    text.detach()
