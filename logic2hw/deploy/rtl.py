"""The targets that are Verilog or Amaranth, and their checks."""

import inspect
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from logic2hw import emit, progress
from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.deploy import raw
from logic2hw.deploy.job import Claim, Job, Made, Target
from logic2hw.deploy.options import Options
from logic2hw.deploy.room import netlist_with_room
from logic2hw.emit.bench import PASSED, to_bench
from logic2hw.emit.verilog import ENCODED
from logic2hw.errors import InputError
from logic2hw.networks.raw import RawNet
from logic2hw.synth import FAMILIES, OUTPUT_CHOICES, Datapath, Family, synthesize
from logic2hw.tools import simulators, yosys
from logic2hw.verify.checks import Check
from logic2hw.verify.correspondence import prove_always
from logic2hw.verify.crosscheck import cross_check, reference_subject
from logic2hw.verify.design import unpipelined
from logic2hw.verify.equivalence import proof
from logic2hw.verify.hints import parse_hints
from logic2hw.verify.machine import Machine
from logic2hw.verify.monitors import FAULTS, Core, monitored_stream
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets, read_back, read_verilog
from logic2hw.verify.simulated import design_subject_for, simulator_subject
from logic2hw.verify.wrappers import check_pipeline, check_stream

DEFAULT_WORD = 8
_BENCH_ROWS = 128
_PIPELINE_ROWS = 2048
_LINT_OFF = "".join(f"/* verilator lint_off {rule} */\n" for rule in ("WIDTH", "UNUSEDSIGNAL", "DECLFILENAME"))


class Verilog(Target):
    summary = "Vendor-neutral Verilog-2005"
    takes = frozenset({"outputs", "pipeline", "interface", "word_width", "raw_inputs", "raw_format", "max_loss"})
    suffix = ".v"

    def family(self, options: Options) -> Family:
        return FAMILIES["generic"]

    def write(self, job: Job) -> Made:
        return self.written(job, job.options.pipeline, job.options.clock)

    def written(self, job: Job, stages: int, clock_mhz: float | None) -> Made:
        netlist = netlist_with_room(job.circuit)
        datapath = synthesize(netlist, self.family(job.options), job.options.outputs, stages, clock_mhz)
        texts = self.sources(job, datapath) | {f"{job.top}.hints": json.dumps(datapath.hints(), separators=(",", ":"))}
        sizes = {"cells": datapath.size} if datapath.family.lut_pins else {"gates": netlist.gates, "sums": netlist.sums}
        facts: dict[str, Any] = {
            "latency_cycles": datapath.latency,
            "resources": sizes | {"registers": datapath.registers},
        }
        facts |= (
            {"estimated_mhz": round(1000 / datapath.period_ns, 1)} if datapath.family != FAMILIES["generic"] else {}
        )
        return Made({name: text.encode() for name, text in texts.items()}, facts)

    def sources(self, job: Job, datapath: Datapath) -> dict[str, str]:
        source = emit.to_verilog(datapath, core_name(job), input_legend(job))
        ports = ports_of(job.circuit, job.options.outputs)
        word = word_of(job)
        if word:
            from logic2hw.emit.wrappers import CoreInstance, stream_rtlil

            core = CoreInstance(core_name(job), datapath.netlist.inputs, ports.widths, datapath.latency)
            wrapper = stream_rtlil(core, datapath.latency, word, job.top)
            title = (
                f"// Module {job.top}: {core_name(job)} behind AXI4-Stream. A row is words of {word} "
                "bits, the lowest first.\n"
            )
            source = f"{title}{_LINT_OFF}{yosys.rtlil_to_verilog(wrapper)}\n{source}{_LINT_OFF.replace('_off', '_on')}"
        bench, vectors = to_bench(job.top, *examples(job, ports), ports.widths, datapath.latency, word)
        return {f"{job.top}.v": source, f"{job.top}_tb.v": bench, f"{job.top}_vectors.hex": vectors}

    def core_nets(self, job: Job, claim: Claim) -> Nets:
        return read_verilog(claim.read(f"{job.top}.v"), core_name(job))

    def wrapper_nets(self, job: Job, claim: Claim, with_core: bool) -> Nets:
        """Return the whole design, or the wrapper with its core as a black box."""
        return read_verilog(claim.read(f"{job.top}.v"), job.top, None if with_core else core_name(job))

    def wrapper_promise(self, job: Job) -> str | None:
        """Return what the proof of the wrapper says, if the design has one."""
        if not word_of(job):
            return None
        return "the stream gives each row the core's result, once and in order, under any stalls and resets"

    def monitored(self, job: Job, wrapper: Nets, core: Core) -> Machine:
        return monitored_stream(wrapper, core, word_of(job) or DEFAULT_WORD)

    def run_samples(self, job: Job, design: Nets, ports: Ports, latency: int) -> int:
        """Run the whole design through its own ports, and return the number of distinct rows that were right."""
        if word := word_of(job):
            return check_stream(design, *examples(job, ports), word, latency)
        return check_pipeline(design, *examples(job, ports, _PIPELINE_ROWS), ports, latency)

    def check(self, job: Job, claim: Claim) -> list[Check]:
        checks = [*self._check_datapath(job, claim), *self._check_wrapper(job, claim)]
        return checks + ([self._run_bench(job, claim, claim.simulator)] if claim.simulator else [])

    def not_checked(self, job: Job) -> list[str]:
        return ["No synthesis was run, so what your tools make of the design is not checked, nor its timing."]

    def _check_wrapper(self, job: Job, claim: Claim) -> Iterator[Check]:
        if not (promise := self.wrapper_promise(job)):
            return
        core = Core(job.circuit.network.inputs, claim.ports, claim.latency)
        try:
            machine = self.monitored(job, self.wrapper_nets(job, claim, with_core=False), core)
        except DesignError as error:
            yield Check.of(promise, "proved", 0, error.cause)
            return
        yield (result := prove_always(promise, machine, FAULTS, claim.seconds))
        if result.undecided:
            yield sampled(
                "the whole design against the reference model",
                lambda: self.run_samples(
                    job, self.wrapper_nets(job, claim, with_core=True), claim.ports, claim.latency
                ),
            )

    def _check_datapath(self, job: Job, claim: Claim) -> Iterator[Check]:
        circuit = job.circuit
        ports = claim.ports
        reference = reference_subject(circuit.network)
        core = f"{'the core in ' if word_of(job) else ''}{job.top}{self.suffix}"
        what = f"{core}, read back by Yosys, against the reference model"
        subjects = {"the simulator against the reference model": simulator_subject(circuit)}
        try:
            design = unpipelined(self.core_nets(job, claim), claim.latency)
            subjects[what] = design_subject_for(job.vectors, design, ports)
        except DesignError as error:
            yield Check.of(what, job.vectors.method, 0, error.cause)
        yield from (checks := cross_check(reference, subjects, job.vectors))
        if what not in subjects or job.vectors.method == "exhaustive" or not all(check.passed for check in checks):
            return
        try:
            hints = claim.read(f"{job.top}.hints")
        except InputError:
            hints = b""
        inputs = circuit.network.inputs
        yield proof(
            f"{core} equals the unsimplified model for every input",
            inputs,
            (reference, subjects[what]),
            claim.seconds,
            lambda prover: prover.design(
                circuit.network.lower(), design, parse_hints(hints, inputs), ports.score_width, ports.score_signed
            ),
        )

    def _run_bench(self, job: Job, claim: Claim, simulator: str) -> Check:
        names = [f"{job.top}{end}" for end in (".v", "_tb.v", "_vectors.hex")]
        for name in names:
            (job.bench / name).write_bytes(claim.read(name))
        family = self.family(job.options)
        (job.bench / "cell-models.v").write_text(
            yosys.cell_models(family.name) if family.lut_pins else "", encoding="utf-8"
        )
        printed = simulators.run_bench(simulator, job.bench, f"{job.top}_tb", ["cell-models.v", *names[:2]])
        passed = any(line.startswith(PASSED) for line in printed)
        problem = (
            None
            if passed
            else "; ".join(dict.fromkeys([*printed[:1], *(line for line in printed if line.startswith("FAIL"))]))
        )
        rows = len(set(claim.read(f"{job.top}_vectors.hex").split()))
        return Check.of(f"{job.top}_tb.v in {simulator}", "sampled", rows, problem)


class Amaranth(Verilog):
    summary = "An Amaranth wiring.Component"
    suffix = ".py"

    def sources(self, job: Job, datapath: Datapath) -> dict[str, str]:
        source = emit.to_amaranth_source(datapath, job.top, input_legend(job))
        return {f"{job.top}.py": source} | (
            {f"{job.top}_stream.py": _stream_source(job, datapath.latency)} if word_of(job) else {}
        )

    def core_nets(self, job: Job, claim: Claim) -> Nets:
        from amaranth.back import rtlil

        return self._elaborated(job, claim, lambda core: rtlil.convert(core, job.top, emit_src=False))

    def wrapper_nets(self, job: Job, claim: Claim, with_core: bool) -> Nets:
        from logic2hw.emit.wrappers import CoreInstance, stream_rtlil

        if claim.read(f"{job.top}_stream.py").decode(errors="replace") != _stream_source(job, claim.latency):
            raise DesignError(f"{job.top}_stream.py is not as this release writes it, so it is not run")
        wrap = partial(stream_rtlil, latency=claim.latency, word=word_of(job) or DEFAULT_WORD, name=job.top)
        if with_core:
            return self._elaborated(job, claim, wrap)
        core = CoreInstance(core_name(job), job.circuit.network.inputs, claim.ports.widths, claim.latency)
        return read_back(wrap(core).encode(), "rtlil", job.top, core_name(job))

    def check(self, job: Job, claim: Claim) -> list[Check]:
        if claim.simulator:
            raise InputError("an Amaranth build has no Verilog bench", "Leave out --simulator.")
        return super().check(job, claim)

    def _elaborated(self, job: Job, claim: Claim, convert: Callable[[Any], str]) -> Nets:
        source = claim.read(f"{job.top}.py")
        try:
            with progress.task("Elaborating"):
                text = convert(emit.load_component(source.decode(), job.top)())
        except Exception as error:  # an edited file can fail in any way that Python or Amaranth can
            raise DesignError(f"it does not elaborate: {getattr(error, 'cause', error)}") from error
        return read_back(text.encode(), "rtlil", job.top)


def _stream_source(job: Job, latency: int) -> str:
    from logic2hw.emit import stream

    maker = (
        f"def {job.top}_stream():\n    from {job.top} import {job.top}\n\n    return Stream({job.top}(), "
        f"{latency}, {word_of(job)})\n"
    )
    return f"{inspect.getsource(stream)}\n\n{maker}"


def ports_of(circuit: Circuit, outputs: str) -> Ports:
    netlist = circuit.netlist
    is_logit = bool(netlist.readout.cut)
    return Ports(OUTPUT_CHOICES[outputs], netlist.outputs, netlist.score_width, netlist.score_signed, is_logit)


def word_of(job: Job) -> int | None:
    return job.options.word_width or DEFAULT_WORD if job.options.interface == "stream" else None


def core_name(job: Job) -> str:
    return f"{job.top}_core" if word_of(job) else job.top


def input_legend(job: Job) -> str:
    return raw.describe(job.circuit.network) if isinstance(job.circuit.network, RawNet) else ENCODED


def examples(job: Job, ports: Ports, count: int = _BENCH_ROWS) -> tuple[Array, Array]:
    """Return rows, and the bits of the reference model's result for each."""
    rows = job.vectors.few(count)
    return rows, ports.pack(reference_subject(job.circuit.network)(rows))


def sampled(what: str, run: Callable[[], int]) -> Check:
    try:
        with progress.task("Running samples"):
            return Check(what, "sampled", run(), True)
    except DesignError as error:
        return Check.of(what, "sampled", 0, error.cause)
