"""The hardware targets. Each build composes an architecture, an interface and, for most targets, a device."""

from dataclasses import dataclass, field, replace
from typing import Any

from logic2hw.common import progress, uart_frames
from logic2hw.common.validation import require
from logic2hw.deploy.architecture import Architecture, Written
from logic2hw.deploy.boards import Kit
from logic2hw.deploy.devices import Device
from logic2hw.deploy.folded import Folded, room_in
from logic2hw.deploy.fpga import Fpga, TooLargeError, resource_name
from logic2hw.deploy.interfaces import Interface, Stream, Uart
from logic2hw.deploy.job import Artifacts, Claim, Job, Target
from logic2hw.deploy.options import Options
from logic2hw.deploy.rtl import DEFAULT_WORD, Verilog, sampled
from logic2hw.deploy.unrolled import Unrolled
from logic2hw.emit.bench import PASSED, to_bench
from logic2hw.errors import InputError
from logic2hw.fold.choosing import fullness
from logic2hw.synth import FAMILIES
from logic2hw.tools import simulators, yosys
from logic2hw.verify.checks import Check

_ATTEMPTS = 5  # at a clock rate, each with more stages
_OPTIONS = frozenset({"outputs", "pipeline", "fold", "raw_inputs", "raw_format", "max_loss"})
_SUMMED_BITS_A_CELL = 8  # that no mapping passes, however much its sums share
_MULTIPLY_ADDS_A_SECOND = 2e9  # roughly, of the reference
_FEWEST_ROWS = 16


@dataclass
class _Design:
    """The choices of one build."""

    architecture: Architecture
    interface: Interface
    fpga: Fpga | None


@dataclass(frozen=True)
class _Drafted(Artifacts):
    """Sources, with what `implement` needs in order to make them faster."""

    design: _Design | None = None
    written: Written | None = None


@dataclass
class Hardware(Target):
    summary: str
    language: Verilog = field(default_factory=Verilog)
    devices: dict[str, Device] = field(default_factory=dict)  # the first is the default
    kit: Kit | None = None

    def __post_init__(self) -> None:
        self.takes = _OPTIONS | ({"baud"} if self.kit else {"interface", "word_width"})
        if self.devices:
            self.takes |= {"device"}
        if not self.kit and any(device.nextpnr for device in self.devices.values()):
            self.takes |= {"clock"}

    def device(self, options: Options) -> Device:
        name = (options.device or next(iter(self.devices))).lower()
        require(name in self.devices, f"this target has no device {name!r}", f"Choose from {', '.join(self.devices)}.")
        return self.devices[name]

    def clock(self, options: Options) -> float | None:
        return self.kit.clock_mhz if self.kit else options.clock

    def unrolls(self, job: Job) -> bool:
        return not job.options.fold

    def row_limit(self, job: Job, seconds: float) -> int | None:
        if self.unrolls(job):
            return None
        size = job.circuit.network.graph.size
        work = size.multiply_adds + 100 * size.units + 1
        return max(_FEWEST_ROWS, int(min(seconds, 3600) / 20 * _MULTIPLY_ADDS_A_SECOND / work))

    def write(self, job: Job) -> Artifacts:
        design = self._design(job)
        # A board's design is of no use unless it fits. Any other may be meant for the user's own part.
        fpga = design.fpga if job.options.synth or (self.kit and self._may_fold(job)) else None
        if fpga and job.options.synth:
            fpga.require_tools()
        if fpga and self._may_fold(job):
            fpga.require_fit({"cells": _fewest_unrolled_cells(job)}, "at least ")
        written = design.architecture.write()
        if fpga:
            memories = {"block_rams": written.facts["resources"].get("block_rams", 0)}
            fpga.require_fit(memories | {"cells": design.architecture.least_cells(written)}, "at least ")
        return self._drafted(design, written)

    def smaller(self, job: Job, error: InputError) -> Options | None:
        if not (isinstance(error, TooLargeError) and self._may_fold(job)):
            return None
        device = self.device(job.options)
        room = room_in(device)
        folded = self._design(replace(job, options=replace(job.options, fold=1))).architecture
        assert isinstance(folded, Folded)
        try:
            with progress.task("Folding"):
                plan = folded.planner.fastest_within(room)
        except InputError:
            plan = None
        if plan and fullness(plan.area, room) <= 1:
            ports = "" if self.kit else ", and has the ports of --interface stream"
            progress.note(f"note: unrolled, {error.cause}. So it is folded to {plan.period:,} clocks a row{ports}.")
            return replace(job.options, fold=plan.period)
        if not job.options.synth:
            return replace(job.options, fold=0)
        if plan:
            needs = plan.area.rounded()
            scarcest = max(needs, key=lambda name: needs[name] / max(getattr(room, name), 1))
            error.cause += (
                f", and folded it needs about {needs[scarcest]:,} {resource_name(scarcest)}, "
                f"where there is room for {int(getattr(room, scarcest)):,}"
            )
        return None

    def implement(self, job: Job, artifacts: Artifacts) -> Artifacts:
        assert isinstance(artifacts, _Drafted) and artifacts.design and artifacts.written
        design = artifacts.design
        written = artifacts.written
        fpga = design.fpga
        if not fpga:
            return artifacts
        wanted = fpga.clock_mhz
        for attempt in range(1, _ATTEMPTS + 1):
            for name, content in artifacts.sources.items():
                (job.bench / name).write_bytes(content)
            facts = artifacts.facts | fpga.place(design.interface.top_module)
            reached = facts.get("fmax_mhz")
            if reached:
                facts["rows_per_second"] = design.interface.rows_per_second(written.core, reached)
            if not wanted or reached is None or reached >= wanted:
                break
            stages = "the engines" if job.options.fold else f"{written.core.latency} stages"
            faster = design.architecture.faster(written, min(wanted / reached, 2)) if attempt < _ATTEMPTS else None
            if not faster:
                shortfall = (
                    f"{stages} reach {reached:.1f} MHz, not {wanted:g}. Choose a slower clock or a smaller model."
                )
                return Artifacts(artifacts.sources, facts | {"shortfall": shortfall}, fpga.logs())
            progress.note(f"{stages} reach {reached:.1f} MHz. Trying more stages.")
            written = faster
            artifacts = self._drafted(design, written)
        products = fpga.logs()
        checks = [] if job.options.fold else [_check_netlist(design, written, facts["primitives"])]
        if not all(check.passed for check in checks):
            shortfall = "the synthesized netlist failed its check. Build it again with another release of Yosys."
            return Artifacts(artifacts.sources, facts | {"shortfall": shortfall}, products, checks)
        if self.kit:
            products[job.top + self.kit.bitstream] = (job.bench / "bitstream").read_bytes()
            facts["flash_command"] = f"{self.kit.flash} {job.top}{self.kit.bitstream}"
        return Artifacts(artifacts.sources, facts, products, checks)

    def is_implemented(self, facts: dict[str, Any]) -> bool:
        return "part" in facts or not self.devices

    def check(self, job: Job, claim: Claim) -> list[Check]:
        if claim.simulator and not self._has_bench(job):
            raise InputError("an Amaranth build has no Verilog bench", "Leave out --simulator.")
        design = self._design(job)
        checks = [*design.architecture.check(claim), *design.interface.check(claim, design.architecture)]
        return checks + ([self._run_bench(job, claim, claim.simulator)] if claim.simulator else [])

    def not_checked(self, job: Job) -> list[str]:
        sentences = ["No synthesis was run, so what your tools make of the design is not checked, nor its timing."]
        if self.devices and job.options.synth:
            sentences = [
                "The synthesized netlist of a folded design is neither proved nor run."
                if job.options.fold
                else "The synthesized netlist is not proved: only `build` runs it, and on samples.",
                "Placement, routing and any bitstream are not checked against the model.",
            ]
        if self.kit:
            sentences.append("No real board was tried, so the pins are as amaranth-boards lists them.")
        if job.options.fold:
            sentences.append("The core's rate is part of its proof, but that the stream's queues keep up is not.")
        if job.options.fold and self.language.suffix == ".py":
            sentences.append(f"{job.top}.py only instantiates {job.top}.v, and is not run.")
        return sentences

    def _may_fold(self, job: Job) -> bool:
        """Return whether the user left the architecture open."""
        return job.options.fold is None and not job.options.pipeline

    def _has_bench(self, job: Job) -> bool:
        return self.language.has_bench or bool(job.options.fold)

    def _design(self, job: Job) -> _Design:
        options = job.options
        device = self.device(options) if self.devices else None
        clock = self.clock(options)
        word = uart_frames.PAYLOAD if self.kit else options.word_width or DEFAULT_WORD
        interface = Interface(job, word if options.fold else None)
        if self.kit:
            interface = Uart(job, interface.word, self.kit)
        elif options.interface == "stream" and not options.fold:
            interface = Stream(job, word, self.language)
        setting = (job, self.language, device, clock, interface.core_module)
        architecture = Folded(*setting, word) if options.fold else Unrolled(*setting)
        return _Design(architecture, interface, Fpga(job, device, clock, self.kit) if device else None)

    def _drafted(self, design: _Design, written: Written) -> _Drafted:
        job = design.interface.job
        core = written.core
        sources = design.interface.wrapped(written.sources, core)
        if self._has_bench(job):
            rows, results = design.architecture.examples(core.ports)
            bench = to_bench(
                job.top, rows, results, core.ports.widths, core.latency, design.interface.word, core.period
            )
            sources = sources | dict(zip((f"{job.top}_tb.v", f"{job.top}_vectors.hex"), bench, strict=True))
        contents = {name: text.encode() for name, text in sources.items()}
        return _Drafted(contents, written.facts, design=design, written=written)

    def _run_bench(self, job: Job, claim: Claim, simulator: str) -> Check:
        names = [f"{job.top}{end}" for end in (".v", "_tb.v", "_vectors.hex")]
        for name in names:
            (job.bench / name).write_bytes(claim.read(name))
        family = FAMILIES[self.device(job.options).family if self.devices else "generic"]
        models = yosys.cell_models(family.name) if family.lut_pins else ""
        (job.bench / "cell-models.v").write_text(models, encoding="utf-8")
        printed = simulators.run_bench(simulator, job.bench, f"{job.top}_tb", ["cell-models.v", *names[:2]])
        problem = None
        if not any(line.startswith(PASSED) for line in printed):
            problem = "; ".join(dict.fromkeys([*printed[:1], *(line for line in printed if line.startswith("FAIL"))]))
        rows = len(set(claim.read(f"{job.top}_vectors.hex").split()))
        return Check.of(f"{job.top}_tb.v in {simulator}", "sampled", rows, problem)


def _fewest_unrolled_cells(job: Job) -> int:
    """Return a bound that needs no mapping, nor any unrolling that would take long."""
    network = job.circuit.network
    if network.unrolls_cheaply:
        return job.circuit.netlist.summed_bits // _SUMMED_BITS_A_CELL
    return (network.graph.size.summed_bits + network.graph.size.gates) // _SUMMED_BITS_A_CELL


def _check_netlist(design: _Design, written: Written, primitives: dict[str, int]) -> Check:
    def run() -> int:
        assert design.fpga
        return design.interface.run_samples(design.fpga.netlist(primitives), design.architecture, written.core)

    return sampled("the synthesized netlist against the reference model", run)
