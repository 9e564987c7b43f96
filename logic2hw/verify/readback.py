"""Reading a hardware file back through Yosys, as nets and what drives each. Nothing optimises it."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from logic2hw.errors import Logic2hwError
from logic2hw.tools import yosys
from logic2hw.verify.cells import CELLS, UNKNOWN, Driver, Instance

_SCRIPT = """
    read_{language} design
    hierarchy {top}
    proc -noopt
    flatten -noscopeinfo
    memory_collect
    memory_map
    simplemap
    techmap t:$* t:$_* t:$add %u %d
    write_blif -param design.blif
"""


class DesignError(Logic2hwError):
    """The design under test is not a circuit with the right ports. That fails its check."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Build it again.")


@dataclass
class Nets:
    inputs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by port, the lowest bit first
    outputs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    drivers: dict[str, tuple[list[str], int]] = field(default_factory=dict)
    registers: dict[str, tuple[str, str, str]] = field(default_factory=dict)  # their data, clock and initial value

    def drive(self, *drivers: Driver) -> None:
        for net, pins, table in drivers:
            if net in self.drivers:
                raise DesignError(f"{net} has two drivers")
            self.drivers[net] = pins, table


def read_back(source: bytes, language: str, top: str | None) -> Nets:
    """Elaborate `verilog` or `rtlil` source."""
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as name:
        folder = Path(name)
        (folder / "design").write_bytes(source)
        try:
            yosys.run(_SCRIPT.format(language=language, top=f"-top {top}" if top else "-auto-top"), folder)
        except yosys.ScriptError as error:
            raise DesignError(error.cause) from error
        return parse_blif((folder / "design.blif").read_text(errors="replace"))


def parse_blif(text: str) -> Nets:
    """The first model, as Yosys writes it."""
    nets = Nets()
    statements = text.partition("\n.end")[0].replace("\n.param ", "\n").split("\n.")[1:]
    for number, statement in enumerate(statements):
        head, *body = statement.splitlines()
        keyword, *words = head.split()
        if keyword == "names" and words[-1] != UNKNOWN:
            nets.drive((words[-1], words[:-1], _table(tuple(body), len(words) - 1)))
        elif keyword == "subckt":
            ports = dict(word.split("=", 1) for word in words[1:])
            kind = "LUT4/Z" if words[0] == "LUT4" and "Z" in ports else words[0]
            if kind not in CELLS:
                raise DesignError(f"it holds a cell of type {words[0]}, whose function is not known")
            try:
                nets.drive(*CELLS[kind](Instance(str(number), ports, dict(line.split(" ", 1) for line in body))))
            except ValueError as error:
                raise DesignError(f"a {kind} has a parameter that is no number") from error
        elif keyword == "latch":
            if words[2:3] != ["re"]:
                raise DesignError(f"{words[1]} is a latch, or is not clocked on a rising edge")
            nets.drive((words[1], [words[0]], 0b10))
            nets.registers[words[1]] = words[0], words[3], words[4]
        elif keyword in ("inputs", "outputs"):
            for net in words:
                (nets.inputs if keyword == "inputs" else nets.outputs)[net.partition("[")[0]].append(net)
    if driven := [net for bits in nets.inputs.values() for net in bits if net in nets.drivers]:
        raise DesignError(f"it drives its input {driven[0]}")
    return nets


@cache
def _table(cubes: tuple[str, ...], pins: int) -> int:
    """Each cube is a pattern of 0, 1 and - for which the result is 1."""
    return sum(
        1 << row
        for row in range(2**pins)
        if any(all(cube[pin] in ("-", str(row >> pin & 1)) for pin in range(pins)) for cube in cubes if cube)
    )
