"""Reading a hardware file back, through Yosys, as a graph of AND gates."""

import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import Logic2hwError
from logic2hw.netlist import Builder
from logic2hw.tools import yosys


class DesignError(Logic2hwError):
    """The design under test is not a circuit with the right ports. That fails its check."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Build it again.")


@dataclass(frozen=True)
class Graph:
    """Signals are numbered as in a netlist: the constant, the bits of `x` in order, then the gates."""

    inputs: int
    gates: Array  # (gates, 2) signals
    ports: dict[str, Array]  # the signals of each output, the lowest bit first

    def builder(self) -> Builder:
        builder = Builder(self.inputs)
        builder.luts(self.gates, np.full(len(self.gates), 0b1000))
        return builder


def read_back(source: bytes, language: str, top: str) -> Graph:
    """Elaborate `verilog` or `rtlil` source. Nothing optimises it, so an undriven or unknown bit is an error."""
    script = f"""
        read_{language} design
        hierarchy -check -top {top}
        proc -noopt
        flatten
        check -assert
        aigmap
        techmap t:$_AND_ t:$_NOT_ %u %n
        aigmap
        write_aiger -ascii -symbols design.aag
    """
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as name:
        folder = Path(name)
        (folder / "design").write_bytes(source)
        try:
            yosys.run(script, folder)
        except yosys.ScriptError as error:
            raise DesignError(error.cause) from error
        return _parse((folder / "design.aag").read_text(errors="replace").splitlines())


def _parse(lines: list[str]) -> Graph:
    _, inputs, latches, outputs, gates = map(int, lines[0].split()[1:6])
    if latches:
        raise DesignError("it holds registers, but should be combinational")
    first_gate = 1 + inputs + outputs
    driven = np.array(lines[1 + inputs : first_gate], np.int64)
    pins = np.fromstring(" ".join(lines[first_gate : first_gate + gates]), np.int64, sep=" ").reshape(-1, 3)[:, 1:]

    places: dict[str, defaultdict[str, dict[int, int]]] = {"i": defaultdict(dict), "o": defaultdict(dict)}
    for line in lines[first_gate + gates :]:
        if symbol := re.fullmatch(r"([io])(\d+) (.*)", line):
            for name, bit in re.findall(r"([^\s\[]+)(?:\[(\d+)\])?", symbol[3]):
                places[symbol[1]][name][int(bit or 0)] = int(symbol[2])
    x = places["i"].get("x", {})
    if len(x) != inputs or not inputs:
        raise DesignError(f"its inputs are {', '.join(places['i']) or 'none'}, but should be x alone")
    renumbered = np.arange(2 * (1 + inputs + gates)).reshape(-1, 2)
    renumbered[[1 + x[bit] for bit in sorted(x)]] = renumbered[1 : 1 + inputs].copy()
    signals = renumbered.ravel()
    ports = {name: signals[driven[[bits[bit] for bit in sorted(bits)]]] for name, bits in places["o"].items()}
    return Graph(inputs, signals[pins], ports)
