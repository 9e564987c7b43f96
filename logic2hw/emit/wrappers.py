"""The stream and UART wrappers as RTLIL, with the ports that they have in Verilog."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, Const, Elaboratable, Instance, Module, Signal
from amaranth.back import rtlil

from logic2hw.emit.stream import Stream
from logic2hw.emit.uart import StreamUart, Uart


class CoreInstance(Elaboratable):  # type: ignore[misc]
    """An instance of a datapath's module, whose outputs have these widths."""

    def __init__(self, module: str, inputs: int, widths: dict[str, int], latency: int) -> None:
        self.x = Signal(inputs)
        outputs = {port: Signal(width, name=port) for port, width in widths.items()}
        self.__dict__.update(outputs)
        self._ports = {"i_x": self.x} | {f"o_{port}": signal for port, signal in outputs.items()}
        self._ports |= {"i_clk": ClockSignal()} if latency else {}
        self._module = module

    def elaborate(self, platform: Any) -> Any:
        return Instance(self._module, **self._ports)


class StreamInstance(Elaboratable):  # type: ignore[misc]
    """An instance of a module with AXI4-Stream ports, whose result is never taken: it stays until the next reset."""

    def __init__(self, module: str, word: int, inputs: int, result_bits: int) -> None:
        self.inputs = inputs
        self.reset = Signal()
        self.word = Signal(word)
        self.word_valid = Signal()
        self.result_valid = Signal()
        self._data = Signal(-(-result_bits // 8) * 8)
        self.result = self._data[:result_bits]
        self._module = module

    def elaborate(self, platform: Any) -> Any:
        return Instance(
            self._module,
            i_clk=ClockSignal(),
            i_rst=self.reset,
            i_s_axis_tdata=self.word,
            i_s_axis_tvalid=self.word_valid,
            o_s_axis_tready=Signal(name="word_ready"),
            o_m_axis_tdata=self._data,
            o_m_axis_tvalid=self.result_valid,
            i_m_axis_tready=Const(0),
            o_m_axis_tlast=Signal(name="result_last"),
        )


def stream_rtlil(core: Any, latency: int, word: int, name: str) -> str:
    """With AXI4-Stream names. Each result is a packet of whole bytes."""
    m = Module()
    m.submodules.stream = stream = Stream(core, latency, word)
    data, last = Signal(-(-len(stream.result) // 8) * 8), Signal()
    m.d.comb += [data.eq(stream.results.payload), last.eq(1)]
    ports = {
        "s_axis_tdata": stream.rows.payload,
        "s_axis_tvalid": stream.rows.valid,
        "s_axis_tready": stream.rows.ready,
        "m_axis_tdata": data,
        "m_axis_tvalid": stream.results.valid,
        "m_axis_tready": stream.results.ready,
        "m_axis_tlast": last,
    }
    return converted(m, name, ports)


def uart_rtlil(core: Any, kind: int, clocks_a_bit: int, name: str) -> str:
    """It has no reset: configuring the FPGA gives each register its first value."""
    m = Module()
    m.domains.sync = domain = ClockDomain(reset_less=True)
    link = StreamUart if isinstance(core, StreamInstance) else Uart
    m.submodules.uart = uart = link(core, kind, clocks_a_bit)
    return converted(m, name, {"clk": domain.clk, "rx": uart.rx, "tx": uart.tx})


def converted(module: Any, name: str, ports: dict[str, Any]) -> str:
    """Return the RTLIL of a module with these ports, and `clk` and `rst` unless it has a clock domain of its own."""
    return str(
        rtlil.convert(module, name, ports=[(port, signal, None) for port, signal in ports.items()], emit_src=False)
    )
