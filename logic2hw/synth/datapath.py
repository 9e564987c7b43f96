"""The one description of a design as cells, registers and ports, which each language prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from logic2hw.errors import InputError
from logic2hw.netlist import TRUE, Netlist
from logic2hw.synth import stages
from logic2hw.synth.cells import Lut, cells_for
from logic2hw.synth.dissolve import dissolve
from logic2hw.synth.expand import expand
from logic2hw.synth.families import Family
from logic2hw.synth.logic import Logic
from logic2hw.synth.packing import Chain, pack

OUTPUT_CHOICES = {"scores": ("scores",), "label": ("label",), "both": ("scores", "label")}
MAX_STAGES = 1024


@dataclass(frozen=True)
class Datapath:
    netlist: Netlist
    family: Family
    logic: Logic
    cells: list[Lut | Chain]  # by stage, and in the order that they depend on each other
    outputs: dict[str, list[int]]  # the signals of each port, the lowest bit first
    latency: int  # each stage ends in registers
    period_ns: float  # an estimate

    @cached_property
    def lifetimes(self) -> dict[int, range]:
        """For each signal that is read, the stages in which a register holds it."""
        made, last = dict[int, int](), dict[int, int]()
        for cell in (part for unit in self.cells for part in ([unit] if isinstance(unit, Lut) else unit)):
            made |= dict.fromkeys(cell.makes, cell.stage)
            last |= dict.fromkeys(cell.reads, cell.stage)
        ends = (bit for bits in self.outputs.values() for bit in bits if bit > TRUE)
        last |= dict.fromkeys((bit if self.family.lut_pins else bit & ~1 for bit in ends), self.latency)
        return {signal: range(made.get(signal, 0) + 1, stage + 1) for signal, stage in sorted(last.items())}

    @property
    def registers(self) -> int:
        return sum(map(len, self.lifetimes.values()))

    @property
    def size(self) -> int:
        """The family's LUTs or logic cells, before any that registers or the user's tools add."""
        spare = bool(self.family.longest_chain)
        chains = (cell for cell in self.cells if not isinstance(cell, Lut))
        return len(self.cells) + sum(sum(spare + len(adder.links) for adder in chain) - 1 + spare for chain in chains)

    def name(self, signal: int) -> str:
        return self.logic.names[signal >> 1] + "_n" * (signal & 1)

    def hints(self) -> dict[str, Any]:
        """How the circuit was derived. docs/proofs.md has the format."""
        logic, first = self.logic, 1 + self.logic.inputs
        return {
            "nodes": [
                [name, table, *pins]
                for name, (pins, table) in zip(logic.names[first:], logic.functions[first:], strict=True)
            ],
            "balances": logic.balances,
            "numbers": list(logic.numbers.values()),
        }

    def legend(self) -> Iterator[str]:
        """What the ports mean."""
        width, kind = self.netlist.score_width, "two's complement" if self.netlist.score_signed else "unsigned"
        if self.latency:
            yield f"clk     takes a row at every rising edge; its result follows after {self.latency} of them"
        if "scores" in self.outputs:
            yield f"scores  output k of {self.netlist.outputs} is bits {width}*k +: {width}, {kind}"
        if "label" in self.outputs and (cut := self.netlist.readout.cut):
            yield f"label   the class: {cut.upper} where the score is at least {cut.score}, and else {1 - cut.upper}"
        elif "label" in self.outputs:
            single = self.netlist.outputs == 1
            yield "label   " + (f"the only score, {kind}" if single else "the class; the lowest wins a tie")
        yield ""
        yield "gL_I and nL_I are gate or neuron I of the model's layer L, counting from 0."
        yield "A name ends in _tK for a step on the way, _n for a complement, and _qK for a register before stage K."


def synthesize(
    netlist: Netlist, family: Family, outputs: str = "both", pipeline: int = 0, clock_mhz: float | None = None
) -> Datapath:
    """With `clock_mhz`, the pipeline has as many more stages as are estimated to reach that."""
    if outputs not in OUTPUT_CHOICES:
        raise InputError(f"there are no outputs {outputs!r}", f"Choose from {', '.join(OUTPUT_CHOICES)}.")
    if not 0 <= pipeline <= MAX_STAGES:
        raise InputError(f"a pipeline cannot have {pipeline} stages", f"Give 0 to {MAX_STAGES}.")
    family = family.pipelined() if pipeline or clock_mhz else family
    logic, ports = expand(netlist, family, OUTPUT_CHOICES[outputs])
    ends = [bit for bits in ports.values() for bit in bits]
    cells = dissolve(cells_for(logic, family, ends), family, ends)
    latency, period = stages.assign(cells, family, pipeline, 1000 / clock_mhz if clock_mhz else None)
    return Datapath(netlist, family, logic, pack(cells, family, latency > 0), ports, latency, period)
