"""The two proofs of a folded design: of its core, by a symbolic run, and of the stream around it, by induction."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.fold.stages import Stages, parts, split
from logic2hw.netlist import Readout
from logic2hw.verify.folded.arithmetic import Arithmetic
from logic2hw.verify.folded.engines import EngineProof, Obligations
from logic2hw.verify.folded.hints import Hints
from logic2hw.verify.folded.symbolic import UNKNOWN, Symbolic, depth_of, require_plain_memory
from logic2hw.verify.folded.traces import ANY, Labels, TracedRun
from logic2hw.verify.machine import Machine, require_interface
from logic2hw.verify.monitors import core_nets, monitored, stream_ports
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets, read_modules
from logic2hw.verify.solver import Deadline

_CLOCKS_AT_ONCE = 2048  # between looks at the time


@dataclass(frozen=True)
class Contract:
    """A row may enter the core every `period` clocks, as words, and its result leaves it `latency` clocks later."""

    stages: Stages
    readout: Readout
    ports: Ports
    word: int
    period: int
    latency: int

    @property
    def words(self) -> int:
        return parts(self.stages.inputs, self.word)

    @property
    def core_ports(self) -> tuple[dict[str, int], dict[str, int]]:
        """The widths of the core's inputs, and of its outputs."""
        return {"rst": 1, "word": self.word}, {"starts": 1, "wants": 1, "gives": 1, "result": self.ports.width}


def read_design(source: bytes, top: str) -> dict[str, Nets]:
    """Return the modules of a file. The core's memories and the stream's words stay whole."""
    return read_modules(source, top, mapped=f"* {top}_core %d {top}/words* %d")


def prove_core(modules: Mapping[str, Nets], top: str, contract: Contract, hints: Hints, deadline: Deadline) -> None:
    """Raise `DesignError` or `OutOfTimeError` unless the core keeps its contract for every row after a reset."""
    core = _core_of(modules, top)
    require_interface(core, *contract.core_ports)
    stages = contract.stages.stages
    if len(hints.engines) != len(stages) - 1:
        raise DesignError(f"it has {len(hints.engines)} engines, and the model has {len(stages) - 1} stages")
    _require_single_drivers(core, modules)
    machine = Symbolic(core)
    proof = Obligations(core, machine, Arithmetic(modules, deadline))
    codes = [_take_row(proof, contract, hints)]
    for index, (stage, engine) in enumerate(zip(stages[1:], hints.engines, strict=True), 1):
        deadline.check()
        own = EngineProof(proof, index, stage, engine, [codes[source] for source in stage.sources])
        codes.append(own.results(contract.ports, contract.readout) if stage is stages[-1] else own.codes())
    result = machine.nets(core.outputs["result"])
    proof.expect("the result", result, np.array([contract.latency]), Labels.of(codes[-1]))

    run = TracedRun(machine, proof.traces, contract.period, hints.rows)
    _run_until_it_repeats(machine, run, contract.period, hints, deadline)
    for check in proof.on_constants:
        check(run)
    for prove in proof.on_modules:
        prove()


def monitored_slots(modules: Mapping[str, Nets], top: str, contract: Contract, hints: Hints) -> Machine:
    """Return the stream around the core, joined to its monitor."""
    stream = modules[top]
    _core_of(modules, top)
    require_interface(stream, *stream_ports(contract.word, contract.ports.width))
    inputs, outputs = contract.core_ports
    watched, free = core_nets(stream, inputs | {"clk": 1}, outputs)
    if len(stream.memories) != 1:
        raise DesignError("its stream lacks its one memory of words")
    (words,) = stream.memories
    require_plain_memory(stream, words)
    address = len(words.ports["RD_ADDR"])
    if len(words.ports.get("WR_DATA", ())) != contract.word or not contract.words < depth_of(words) == 2**address:
        raise DesignError("its stream's memory of words has the wrong size")
    watched["core_rst"] = watched.pop("rst")
    watched |= {port: words.ports[port] for port in ("WR_ADDR", "WR_EN", "WR_DATA", "RD_ADDR")}
    free["RD_DATA"] = words.ports["RD_DATA"]
    parameters = {
        "WORD": contract.word,
        "WORDS": contract.words,
        "RESULT": contract.ports.width,
        "SLOTS": parts(contract.latency, contract.period),
        "ADDRESS": address,
        "DEPTH": hints.result_depth,
    }
    return monitored(stream, "slots.v", parameters, watched, free)


def _core_of(modules: Mapping[str, Nets], top: str) -> Nets:
    if [box.module for box in modules[top].black_boxes.values()] != [f"{top}_core"]:
        raise DesignError(f"it should have one instance, of {top}_core")
    return modules[f"{top}_core"]


def _require_single_drivers(core: Nets, modules: Mapping[str, Nets]) -> None:
    driven = [*core.drivers, *(net for bits in core.inputs.values() for net in bits)]
    driven += [net for memory in core.memories for net in memory.ports["RD_DATA"]]
    for box in core.black_boxes.values():
        driven += [net for port in modules[box.module].outputs for net in box.ports.get(port, ())]
    if len(set(driven)) < len(driven):
        raise DesignError("an output of an engine's arithmetic has a second driver")


def _take_row(proof: Obligations, contract: Contract, hints: Hints) -> Array:
    """Give the core a row, expect its strobes at every clock, and return the labels of the first stage's codes."""
    core = proof.core
    nets = proof.machine.nets
    period = contract.period
    word_clocks = np.array(hints.word_clocks, int)
    if len(word_clocks) != contract.words or word_clocks.max() > period:
        raise DesignError(f"it does not take {contract.words:,} words in a slot")
    row: Array = proof.symbols(1, contract.stages.inputs).symbols()[0]
    proof.drive("a word", nets(core.inputs["word"]), word_clocks + 1, Labels.of(split(row, contract.word, ANY, 0)))
    slot = np.arange(period)
    levels = np.array([[0], [1]])
    for port, clocks, is_high in (
        ("starts", slot, slot == 0),
        ("wants", slot + 1, np.isin(slot + 1, word_clocks)),
        ("gives", slot, slot == contract.latency % period),
    ):
        proof.expect(f"the strobe `{port}`", nets(core.outputs[port]), clocks, Labels.of(levels, is_high.astype(int)))
    feed = contract.stages.stages[0].result
    return row.reshape(feed.positions, feed.channels, feed.bits)


def _run_until_it_repeats(machine: Symbolic, run: TracedRun, period: int, hints: Hints, deadline: Deadline) -> None:
    """A row depends only on the constants that its slot starts with. Once those come again, so does the rest."""
    machine.reset()
    machine.allow_power_up()
    machine.hold_low("rst")
    states = []
    ends = [(hints.rows - hints.banks) * period, hints.rows * period]
    last = max(run.end, ends[-1] + 1)
    with progress.task("Running rows of symbols", last) as advance:
        for end in [*ends, last]:
            while run.clock < end:
                deadline.check()
                clocks = min(end - run.clock, _CLOCKS_AT_ONCE)
                run.run_to(run.clock + clocks)
                advance(clocks)
            states.append(machine.constants())
    if ((states[0] != UNKNOWN) & (states[0] != states[1])).any():
        raise DesignError("its counters do not repeat with the rows")
