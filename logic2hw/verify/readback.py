"""Reading a hardware file back through Yosys, as nets and what drives each. Nothing optimises it."""

import tempfile
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from logic2hw.errors import Logic2hwError
from logic2hw.tools import yosys
from logic2hw.verify.cells import BUFFER, CELLS, UNKNOWN, Driver, Instance, Register
from logic2hw.verify.dialect import ambiguity

_SCRIPT = """
    read_{language} design
    {preparation}
    hierarchy {top}
    proc -noopt
    {flatten}
    opt_expr t:$meminit*
    memory_collect
    memory_map {mapped}
    alumacc t:$mul
    maccmap
    simplemap
    techmap t:$* t:$_* t:$add %u %d
    write_blif -param -cname design.blif
"""
_FLATTEN = "flatten -noscopeinfo"
_MEMORY = "$mem_v2"


class DesignError(Logic2hwError):
    """The design under test is not a circuit with the right ports. That fails its check."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Build it again.")


class Box(NamedTuple):
    """An instance of a module, or a memory, that is not opened."""

    module: str
    ports: dict[str, list[str]]
    parameters: dict[str, str]


@dataclass
class Nets:
    inputs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by port, the lowest bit first
    outputs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    drivers: dict[str, tuple[list[str], int]] = field(default_factory=dict)
    registers: dict[str, Register] = field(default_factory=dict)
    black_boxes: dict[str, Box] = field(default_factory=dict)  # by the name of the instance
    memories: list[Box] = field(default_factory=list)

    def drive(self, *drivers: Driver) -> None:
        for net, pins, table in drivers:
            if net in self.drivers:
                raise DesignError(f"{net} has two drivers")
            self.drivers[net] = pins, table


def read_back(
    source: bytes,
    language: str,
    top: str | None,
    black_box: str | None = None,
    parameters: Mapping[str, int] | None = None,
) -> Nets:
    """Elaborate `verilog`, `rtlil` or `aiger` source. Instances of the module `black_box` are listed, not opened."""
    settings = "".join(f" -chparam {name} {value}" for name, value in (parameters or {}).items())
    preparation = f"blackbox {black_box}" if black_box else ""
    text = _blif(source, language, preparation, f"-top {top}{settings}" if top else "-auto-top")
    return parse_blif(text, [black_box])


def read_synthesized(rtlil: bytes, library: str, kinds: Iterable[str]) -> Nets:
    """Elaborate a netlist of these kinds of cell. Those that `cells` lacks are as Yosys's `library` models them."""
    others = " ".join(f"t:{kind}" for kind in kinds if kind not in CELLS)
    preparation = f"techmap -wb -autoproc -D EQUIV -map +/{library}/cells_sim.v {others}" if others else ""
    return parse_blif(_blif(rtlil, "rtlil", preparation, "-auto-top"))


def _blif(source: bytes, language: str, preparation: str, top: str, flatten: str = _FLATTEN, mapped: str = "") -> str:
    """`mapped` selects the memories that become registers and gates, which by default are all."""
    script = _SCRIPT.format(language=language, preparation=preparation, top=top, flatten=flatten, mapped=mapped)
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as name:
        folder = Path(name)
        (folder / "design").write_bytes(source)
        try:
            yosys.run(script, folder)
        except yosys.ScriptError as error:
            raise DesignError(error.cause) from error
        return (folder / "design.blif").read_text(errors="replace")


def read_verilog(source: bytes, top: str | None, black_box: str | None = None, flags: str = "") -> Nets:
    """Elaborate Verilog that every tool reads alike."""
    _require_one_reading(source)
    return read_back(source, f"verilog {flags}", top, black_box)


def read_modules(source: bytes, top: str, mapped: str) -> dict[str, Nets]:
    """Elaborate each module of Verilog by itself. Only the memories in Yosys's selection `mapped` are opened."""
    _require_one_reading(source)
    _, *models = _blif(source, "verilog", "", f"-top {top}", flatten="", mapped=mapped).split("\n.model ")
    by_name = {model.partition("\n")[0]: model for model in models}
    return {name: parse_blif(model, by_name) for name, model in by_name.items()}


def read_with_memories(source: bytes, top: str) -> Nets:
    """Elaborate Verilog as a whole, but leave its memories as they are."""
    _require_one_reading(source)
    return parse_blif(_blif(source, "verilog", "", f"-top {top}", mapped="* %n"))


def _require_one_reading(source: bytes) -> None:
    if found := ambiguity(source):
        raise DesignError(found)


def parse_blif(text: str, black_boxes: Container[str | None] = ()) -> Nets:
    """The first model, as Yosys writes it."""
    nets = Nets()
    statements = (
        text.partition("\n.end")[0].replace("\n.param ", "\n").replace("\n.cname ", "\n$name ").split("\n.")[1:]
    )
    for number, statement in enumerate(statements):
        head, *body = statement.splitlines()
        keyword, *words = head.split()
        if keyword == "names" and words[-1] != UNKNOWN:
            nets.drive((words[-1], words[:-1], _table(tuple(body), len(words) - 1)))
        elif keyword == "subckt" and words[0] == _MEMORY:
            nets.memories.append(Box(_MEMORY, _buses(words[1:]), _parameters(body)))
        elif keyword == "subckt" and words[0] in black_boxes:
            parameters = _parameters(body)
            nets.black_boxes[parameters.pop("$name")] = Box(words[0], _buses(words[1:]), parameters)
        elif keyword == "subckt":
            ports = dict(word.split("=", 1) for word in words[1:])
            kind = next((named for port in ports if (named := f"{words[0]}/{port}") in CELLS), words[0])
            if kind not in CELLS:
                raise DesignError(f"it holds a cell of type {words[0]}, whose function is not known")
            try:
                nets.drive(*CELLS[kind](Instance(str(number), ports, _parameters(body))))
            except ValueError as error:
                raise DesignError(f"a {kind} has a parameter that is no number") from error
        elif keyword == "latch":
            if words[2:3] != ["re"]:
                raise DesignError(f"{words[1]} is a latch, or is not clocked on a rising edge")
            nets.drive((words[1], [words[0]], BUFFER))
            nets.registers[words[1]] = Register(words[0], words[3], words[4])
        elif keyword in ("inputs", "outputs"):
            for net in words:
                (nets.inputs if keyword == "inputs" else nets.outputs)[net.partition("[")[0]].append(net)
    if driven := [net for bits in nets.inputs.values() for net in bits if net in nets.drivers]:
        raise DesignError(f"it drives its input {driven[0]}")
    return nets


def _parameters(lines: Iterable[str]) -> dict[str, str]:
    return dict(line.split(" ", 1) for line in lines)


def _buses(connections: Iterable[str]) -> dict[str, list[str]]:
    """Return the nets of each port, from connections such as `x[0]=net`, which come lowest bit first."""
    ports = defaultdict(list)
    for connection in connections:
        pin, _, net = connection.partition("=")
        ports[pin.partition("[")[0]].append(net)
    return dict(ports)


@cache
def _table(cubes: tuple[str, ...], pins: int) -> int:
    """Each cube is a pattern of 0, 1 and - for which the result is 1."""
    return sum(
        1 << row
        for row in range(2**pins)
        if any(all(cube[pin] in ("-", str(row >> pin & 1)) for pin in range(pins)) for cube in cubes if cube)
    )
