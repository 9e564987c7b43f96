"""What the languages have in common: the names of signals in each stage, the order of statements, and line breaks."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from logic2hw.emit.expressions import Language, template
from logic2hw.netlist import TRUE
from logic2hw.synth import Datapath
from logic2hw.synth.cells import Adder, Lut
from logic2hw.synth.packing import Chain
from logic2hw.synth.tables import Function

_COLUMNS = 116


def wrapped(statement: str, indent: int) -> str:
    """A statement in lines that people and Verilator can read. It breaks at spaces."""
    margin = " " * indent
    if indent + len(statement) <= _COLUMNS:
        return margin + statement
    return textwrap.fill(statement, _COLUMNS, initial_indent=margin, subsequent_indent=margin + "    ",
                         break_long_words=False, break_on_hyphens=False)  # fmt: skip


def input_lines(legend: str) -> list[str]:
    """Return what the port `x` holds as lines of a design's header."""
    first, *rest = legend.splitlines()
    return [f"x       {first}", *(f"        {line}" for line in rest)]


class Printer:
    def __init__(self, datapath: Datapath, language: Language) -> None:
        # Yosys maps carries that choose on an XOR to 2 to 5% fewer cells, but can take six times as long on neurons.
        no_neurons = datapath.netlist.sums == datapath.netlist.outputs
        self.datapath, self._language = datapath, language._replace(carry_by_xor=no_neurons)
        self.carry_pairs: set[tuple[str, str]] = {("1'b0", "1'b1")}  # the operands of the iCE40 carries so far

    def read(self, signal: int, stage: int) -> str:
        """How a cell of `stage` refers to a signal."""
        if signal <= TRUE:
            return self._language.constants[signal]
        lifetime = self.datapath.lifetimes.get(signal)
        if lifetime is None and signal & 1:
            return "~" + self.read(signal ^ 1, stage)
        name = self._language.prefix + self.datapath.name(signal)
        if lifetime and stage in lifetime:
            return f"{name}_q{stage}"
        is_input = signal <= 2 * self.datapath.netlist.inputs and not signal & 1
        return f"x[{signal // 2 - 1}]" if is_input else name

    def expression(self, function: Function, stage: int) -> str:
        pins = [self.read(pin, stage) for pin in function.pins]
        return template(function.table, len(pins), self._language).format(*pins)

    def addition(self, adder: Adder) -> tuple[str, list[list[str]], list[str | None]]:
        """A ripple as a `+`, which synthesis puts on the carry chain: its name, its operands and each bit of its sum.

        A carry in is added to 1, in a place below the lowest.
        """
        below = [(*adder.start.pins, TRUE)] if adder.start.pins[0] else []
        pairs, name = [*below, *(link.pins for link in adder.links)], self.datapath.name
        operands = [[self.read(pair[side], adder.stage) for pair in pairs] for side in (0, 1)]
        results = [
            None if made is None else name(made) for made in (*[None] * len(below), *adder.totals, adder.carry_out)
        ]
        return f"{name(adder.carries[0])}_sum", operands, results

    def stages(self) -> Iterator[tuple[list[tuple[str, Lut | Chain]], dict[str, str]]]:
        """Each stage's cells, after any comment that they start, and then the value of each register."""
        datapath, cells, section = self.datapath, defaultdict(list), ""
        for cell in datapath.cells:
            first = cell if isinstance(cell, Lut) else cell[0]
            title = (
                "Level {}.{}".format(*first.level)
                if datapath.family.lut_pins
                else datapath.logic.sections[first.makes[0] >> 1]
            )
            cells[first.stage].append((title if title != section else "", cell))
            section = title
        registers: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for signal, lifetime in datapath.lifetimes.items():
            for stage in lifetime:
                registers[stage - 1][self.read(signal, stage)] = self.read(signal, stage - 1)
        return ((cells[stage], registers[stage]) for stage in range(max(1, datapath.latency)))

    def ports(self) -> dict[str, list[str]]:
        return {
            port: [self.read(bit, self.datapath.latency) for bit in bits]
            for port, bits in self.datapath.outputs.items()
        }
