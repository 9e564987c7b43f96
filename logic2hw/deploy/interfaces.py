"""The ports around a core: its own, a stream or a UART."""

from collections.abc import Iterator
from dataclasses import dataclass

from logic2hw.common import uart_frames
from logic2hw.common.validation import require
from logic2hw.deploy.architecture import Architecture
from logic2hw.deploy.boards import Kit
from logic2hw.deploy.job import Claim, Job
from logic2hw.deploy.rtl import Verilog, examples, sampled
from logic2hw.tools import yosys
from logic2hw.verify.checks import Check
from logic2hw.verify.correspondence import prove_always
from logic2hw.verify.machine import Machine
from logic2hw.verify.monitors import FAULTS, STREAM_PROMISE, Core, monitored_stream, monitored_uart, settles_in_a_byte
from logic2hw.verify.readback import DesignError, Nets, read_verilog
from logic2hw.verify.wrappers import check_pipeline, check_stream, check_uart

_PIPELINE_ROWS = 2048
_BAUD_ERROR = 0.02
_FEWEST_CLOCKS = 8  # a bit
_BITS_A_BYTE = 10


@dataclass
class Interface:
    """The core's own ports, with nothing around them."""

    job: Job
    word: int | None  # the width of the input of module N, if that is a stream

    @property
    def core_module(self) -> str:
        return self.job.top

    @property
    def top_module(self) -> str:
        return self.job.top

    def wrapped(self, sources: dict[str, str], core: Core) -> dict[str, str]:
        """Return the files of the whole design."""
        return sources

    def check(self, claim: Claim, architecture: Architecture) -> Iterator[Check]:
        """Check all that is not the core."""
        return iter(())

    def run_samples(self, design: Nets, architecture: Architecture, core: Core) -> int:
        """Run the whole design through its own ports, and return the number of distinct rows that were right."""
        return check_pipeline(design, *examples(self.job, core.ports, _PIPELINE_ROWS), core.ports, core.latency)

    def rows_per_second(self, core: Core, clock_mhz: float) -> int:
        words = -(-core.inputs // self.word) if self.word else 1
        return int(clock_mhz * 1e6 / (core.period or words))


class Wrapper(Interface):
    """Logic around a core, which is proved against a monitor with the core cut out."""

    @property
    def promise(self) -> str:
        raise NotImplementedError

    def nets(self, claim: Claim, core: Core, with_core: bool) -> Nets:
        """Return the whole design, or the wrapper with its core as a black box."""
        raise NotImplementedError

    def monitored(self, wrapper: Nets, core: Core) -> Machine:
        raise NotImplementedError

    def check(self, claim: Claim, architecture: Architecture) -> Iterator[Check]:
        core = architecture.claimed_core(claim)
        try:
            machine = self.monitored(self.nets(claim, core, with_core=False), core)
        except DesignError as error:
            yield Check.of(self.promise, "proved", 0, error.cause)
            return
        yield (result := prove_always(self.promise, machine, FAULTS, claim.seconds))
        if result.undecided:
            yield sampled(
                "the whole design against the reference model",
                lambda: self.run_samples(self.nets(claim, core, with_core=True), architecture, core),
            )


@dataclass
class Stream(Wrapper):
    word: int
    language: Verilog

    @property
    def core_module(self) -> str:
        return f"{self.job.top}_core"

    @property
    def promise(self) -> str:
        return STREAM_PROMISE

    def wrapped(self, sources: dict[str, str], core: Core) -> dict[str, str]:
        return self.language.with_stream(self.job, sources, core, self.word)

    def nets(self, claim: Claim, core: Core, with_core: bool) -> Nets:
        return self.language.stream_nets(self.job, claim, core, self.word, with_core)

    def monitored(self, wrapper: Nets, core: Core) -> Machine:
        return monitored_stream(wrapper, core, self.word)

    def run_samples(self, design: Nets, architecture: Architecture, core: Core) -> int:
        return check_stream(design, *architecture.examples(core.ports), self.word, core.latency)


@dataclass
class Uart(Wrapper):
    kit: Kit

    @property
    def top_module(self) -> str:
        return f"{self.job.top}_board"

    @property
    def promise(self) -> str:
        return f"{self.top_module}.v answers each whole frame once, with the core's result, whatever comes on rx"

    @property
    def _baud(self) -> int:
        return self.job.options.baud or uart_frames.BAUD

    @property
    def _kind(self) -> int:
        return uart_frames.KINDS[self.job.options.outputs]

    @property
    def _clocks_a_bit(self) -> int:
        exact = self.kit.clock_mhz * 1e6 / self._baud
        fits = exact >= _FEWEST_CLOCKS and abs(round(exact) / exact - 1) <= _BAUD_ERROR
        require(fits, f"a clock of {self.kit.clock_mhz:g} MHz cannot make {self._baud} baud", "Try 115200.")
        return round(exact)

    def wrapped(self, sources: dict[str, str], core: Core) -> dict[str, str]:
        from logic2hw.emit.wrappers import CoreInstance, StreamInstance, uart_rtlil

        top = self.job.top
        instance: CoreInstance | StreamInstance
        if core.period:
            instance = StreamInstance(top, uart_frames.PAYLOAD, core.inputs, core.ports.width)
        else:
            settles = settles_in_a_byte(core.latency, self._clocks_a_bit)
            require(settles, f"{core.latency} stages outlast a byte on the link", "Lower --baud.")
            instance = CoreInstance(top, core.inputs, core.ports.widths, core.latency)
        wrapper = yosys.rtlil_to_verilog(uart_rtlil(instance, self._kind, self._clocks_a_bit, self.top_module))
        title = f"// Module {self.top_module}: {top} behind a UART of {self._baud} baud. Generated by logic2hw.\n"
        return sources | {f"{self.top_module}.v": title + wrapper, top + self.kit.pin_file: self.kit.pin_lines()}

    def nets(self, claim: Claim, core: Core, with_core: bool) -> Nets:
        source = claim.read(f"{self.top_module}.v") + b"\n" + claim.read(f"{self.job.top}.v")
        return read_verilog(source, self.top_module, None if with_core else self.job.top)

    def monitored(self, wrapper: Nets, core: Core) -> Machine:
        return monitored_uart(wrapper, core, self._kind, self._clocks_a_bit)

    def run_samples(self, design: Nets, architecture: Architecture, core: Core) -> int:
        rows, results = architecture.examples(core.ports)
        return check_uart(design, rows, results, self._kind, self._clocks_a_bit, self.wait_bytes(core))

    def wait_bytes(self, core: Core) -> int:
        """Return how long after a frame its answer may start, in the time of a byte."""
        return -(-core.latency // (_BITS_A_BYTE * self._clocks_a_bit)) if core.period else 0

    def rows_per_second(self, core: Core, clock_mhz: float) -> int:
        frames = uart_frames.frame_length(core.inputs) + uart_frames.frame_length(core.ports.width)
        return self._baud // (_BITS_A_BYTE * (frames + self.wait_bytes(core)))
