"""What the hardware targets have in common, and the two languages in which they are written."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from logic2hw import emit
from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.deploy import raw
from logic2hw.deploy.job import Claim, Job
from logic2hw.emit.verilog import ENCODED
from logic2hw.graph.tensor import width_of
from logic2hw.networks.raw import RawNet
from logic2hw.synth import OUTPUT_CHOICES, Datapath
from logic2hw.tools import yosys
from logic2hw.verify.checks import Check
from logic2hw.verify.crosscheck import reference_subject
from logic2hw.verify.monitors import Core
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets, read_back, read_verilog

DEFAULT_WORD = 8
BENCH_ROWS = 128
_LINT_OFF = "".join(f"/* verilator lint_off {rule} */\n" for rule in ("WIDTH", "UNUSEDSIGNAL", "DECLFILENAME"))


class Verilog:
    suffix = ".v"
    has_bench = True

    def datapath(self, job: Job, datapath: Datapath, module: str) -> dict[str, str]:
        """Return the file of an unrolled design."""
        return {f"{job.top}.v": emit.to_verilog(datapath, module, input_legend(job))}

    def datapath_nets(self, job: Job, claim: Claim, module: str) -> Nets:
        return read_verilog(claim.read(f"{job.top}.v"), module)

    def with_stream(self, job: Job, sources: dict[str, str], core: Core, word: int) -> dict[str, str]:
        """Return the files of an unrolled design, with a stream around its datapath."""
        from logic2hw.emit.wrappers import CoreInstance, stream_rtlil

        top = job.top
        instance = CoreInstance(f"{top}_core", core.inputs, core.ports.widths, core.latency)
        wrapper = yosys.rtlil_to_verilog(stream_rtlil(instance, core.latency, word, top))
        title = f"// Module {top}: {top}_core behind AXI4-Stream. A row is words of {word} bits, the lowest first.\n"
        return sources | {f"{top}.v": title + without_lint(f"{wrapper}\n{sources[f'{top}.v']}")}

    def stream_nets(self, job: Job, claim: Claim, core: Core, word: int, with_core: bool) -> Nets:
        """Return the whole design, or the stream with its core as a black box."""
        return read_verilog(claim.read(f"{job.top}.v"), job.top, None if with_core else f"{job.top}_core")

    def around_verilog(self, job: Job, word: int, result_bits: int) -> dict[str, str]:
        """Return the files through which this language uses a stream design that is written in Verilog."""
        return {}


class Amaranth(Verilog):
    suffix = ".py"
    has_bench = False

    def datapath(self, job: Job, datapath: Datapath, module: str) -> dict[str, str]:
        return {f"{job.top}.py": emit.to_amaranth_source(datapath, job.top, input_legend(job))}

    def datapath_nets(self, job: Job, claim: Claim, module: str) -> Nets:
        from amaranth.back import rtlil

        return _elaborated(job, claim, lambda core: rtlil.convert(core, job.top, emit_src=False))

    def with_stream(self, job: Job, sources: dict[str, str], core: Core, word: int) -> dict[str, str]:
        return sources | {f"{job.top}_stream.py": _stream_source(job.top, core.latency, word)}

    def stream_nets(self, job: Job, claim: Claim, core: Core, word: int, with_core: bool) -> Nets:
        from logic2hw.emit.wrappers import CoreInstance, stream_rtlil

        top = job.top
        if claim.read(f"{top}_stream.py").decode(errors="replace") != _stream_source(top, core.latency, word):
            raise DesignError(f"{top}_stream.py is not as this release writes it, so it is not run")
        wrap = partial(stream_rtlil, latency=core.latency, word=word, name=top)
        if with_core:
            return _elaborated(job, claim, wrap)
        instance = CoreInstance(f"{top}_core", core.inputs, core.ports.widths, core.latency)
        return read_back(wrap(instance).encode(), "rtlil", top, f"{top}_core")

    def around_verilog(self, job: Job, word: int, result_bits: int) -> dict[str, str]:
        from logic2hw.emit.folded.component import component_source

        return {f"{job.top}.py": component_source(job.top, word, result_bits)}


def _elaborated(job: Job, claim: Claim, convert: Callable[[Any], str]) -> Nets:
    source = claim.read(f"{job.top}.py")
    try:
        with progress.task("Elaborating"):
            text = convert(emit.load_component(source.decode(), job.top)())
    except Exception as error:  # an edited file can fail in any way that Python or Amaranth can
        raise DesignError(f"it does not elaborate: {getattr(error, 'cause', error)}") from error
    return read_back(text.encode(), "rtlil", job.top)


def _stream_source(top: str, latency: int, word: int) -> str:
    from logic2hw.emit import stream

    maker = f"def {top}_stream():\n    from {top} import {top}\n\n    return Stream({top}(), {latency}, {word})\n"
    return f"{inspect.getsource(stream)}\n\n{maker}"


def without_lint(source: str) -> str:
    """Keep Verilator from warning of what Yosys writes."""
    return f"{_LINT_OFF}{source}{_LINT_OFF.replace('_off', '_on')}"


def ports_of(circuit: Circuit, outputs: str, is_folded: bool = False) -> Ports:
    """An unrolled design's scores can be narrower, as simplifying finds tighter bounds."""
    network = circuit.network
    lows, highs = (network if is_folded else circuit.netlist).score_bounds
    least = int(lows.min())
    width = width_of(least, int(highs.max()))
    return Ports(OUTPUT_CHOICES[outputs], network.outputs, width, least < 0, bool(network.readout.cut))


def input_legend(job: Job) -> str:
    return raw.describe(job.circuit.network) if isinstance(job.circuit.network, RawNet) else ENCODED


def examples(job: Job, ports: Ports, count: int = BENCH_ROWS) -> tuple[Array, Array]:
    """Return rows, and the bits of the reference model's result for each."""
    rows = job.vectors.few(count)
    return rows, ports.pack(reference_subject(job.circuit.network)(rows))


def sampled(what: str, run: Callable[[], int]) -> Check:
    try:
        with progress.task("Running samples"):
            return Check(what, "sampled", run(), True)
    except DesignError as error:
        return Check.of(what, "sampled", 0, error.cause)
