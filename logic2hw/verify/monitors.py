"""A wrapper joined to the monitor that says what it must do. The monitors are the Verilog files in `templates`.

The core is cut out, as it has a proof of its own: the monitor watches what goes into it, and anything may come out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from logic2hw.common import uart_frames
from logic2hw.verify.cells import BUFFER, FALSE, Register
from logic2hw.verify.design import require_clock
from logic2hw.verify.machine import Machine, machine_of, require_interface
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets, read_back

Buses = dict[str, list[str]]

STREAM_PROMISE = "the stream gives each row the core's result, once and in order, under any stalls and resets"
FAULTS = {
    "feeds_core": "the core gets another row than was sent",
    "offers_in_time": "it offers a result that no row is owed, or withholds one",
    "offers_oldest": "it offers another result than that of the oldest row",
    "ends_packet": "m_axis_tlast is low on a result",
    "keeps_room": "it takes a row whose result will have no room",
    "takes_words": "it refuses a word although there is room",
    "stores_words": "it stores another word than was sent, or stores it in another place",
    "resets_core": "the core is not reset with the stream",
    "sends_answer": "tx has the wrong level",
    "in_range": "a counter leaves its range",
}
_STREAM_SLACK = 3  # clocks that a row spends in the wrapper beyond the core's latency, when nothing stalls
_CHECKSUM_BITS = 9  # that surely pass between a frame's last change of the row and its answer


@dataclass(frozen=True)
class Core:
    """The contract of a core: its result is a function of `x` as that was `latency` clocks before."""

    inputs: int
    ports: Ports
    latency: int
    period: int | None = None  # the clocks a row of a folded core, whose ports and contract are instead a stream's


def stream_ports(word: int, result_bits: int) -> tuple[dict[str, int], dict[str, int]]:
    """Return the widths of a stream wrapper's inputs, and of its outputs."""
    inputs = {"rst": 1, "s_axis_tdata": word, "s_axis_tvalid": 1, "m_axis_tready": 1}
    outputs = {"s_axis_tready": 1, "m_axis_tdata": -(-result_bits // 8) * 8, "m_axis_tvalid": 1, "m_axis_tlast": 1}
    return inputs, outputs


def monitored_stream(wrapper: Nets, core: Core, word: int) -> Machine:
    require_interface(wrapper, *stream_ports(word, core.ports.width))
    words = -(-core.inputs // word)
    depth = -(-(core.latency + _STREAM_SLACK) // words)
    parameters = _sizes(core) | {"WORD": word, "LATENCY": core.latency, "DEPTH": depth}
    return monitored(wrapper, "stream.v", parameters, *_datapath_nets(wrapper, core))


def monitored_uart(wrapper: Nets, core: Core, kind: int, clocks_a_bit: int) -> Machine:
    require_interface(wrapper, {"rx": 1}, {"tx": 1})
    parameters = _sizes(core) | {"CLOCKS": clocks_a_bit, "KIND": kind}
    if core.period:
        inputs, outputs = stream_ports(uart_frames.PAYLOAD, core.ports.width)
        watched, free = core_nets(wrapper, inputs | {"clk": 1}, outputs)
        watched["result"] = free["m_axis_tdata"][: core.ports.width]
        return monitored(wrapper, "uart.v", parameters | {"STREAMED": 1}, watched, free)
    if not settles_in_a_byte(core.latency, clocks_a_bit):
        raise DesignError(f"{core.latency} stages outlast a byte on the link")
    return monitored(wrapper, "uart.v", parameters, *_datapath_nets(wrapper, core))


def settles_in_a_byte(latency: int, clocks_a_bit: int) -> bool:
    return latency < _CHECKSUM_BITS * clocks_a_bit


def monitored(wrapper: Nets, template: str, parameters: Mapping[str, int], watched: Buses, free: Buses) -> Machine:
    """Return the machine whose outputs are the monitor's assertions.

    The monitor sees the wrapper's ports, the `watched` nets, and the `free` ones, which may take any value.
    """
    source = (files(__package__) / "templates" / template).read_bytes()
    monitor = read_back(source, "verilog", "monitor", parameters=parameters)
    free_nets = [net for bits in free.values() for net in bits]
    driven = wrapper.drivers.keys() | {net for bits in wrapper.inputs.values() for net in bits}
    if len(set(free_nets) - driven) < len(free_nets):
        raise DesignError("an output of its core has a second driver")
    joined = Nets(wrapper.inputs | free, {}, dict(wrapper.drivers), dict(wrapper.registers))
    seen = joined.inputs | wrapper.outputs | watched

    def own(net: str) -> str:
        return f"monitor {net}"  # no net that Yosys writes has a space

    for port, bits in monitor.inputs.items():
        sources = seen.get(port, [FALSE] * len(bits))
        joined.drive(*((own(net), [source], BUFFER) for net, source in zip(bits, sources, strict=True)))
    joined.drive(*((own(net), list(map(own, pins)), table) for net, (pins, table) in monitor.drivers.items()))
    for net, register in monitor.registers.items():
        joined.registers[own(net)] = Register(own(register.data), own(register.clock), register.initial)
    joined.outputs = {name: list(map(own, bits)) for name, bits in monitor.outputs.items()}
    return machine_of(joined)


def core_nets(wrapper: Nets, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> tuple[Buses, Buses]:
    """Return the nets that go into the one instance of the core, but for its clock, and those that come out."""
    if len(wrapper.black_boxes) != 1:
        raise DesignError(f"it has {len(wrapper.black_boxes)} instances of its core, and should have one")
    (box,) = wrapper.black_boxes.values()
    found = {port: len(bits) for port, bits in box.ports.items()}
    expected = {**inputs, **outputs}
    if found != expected:
        raise DesignError(f"it connects these ports and widths of its core: {found}, but they are {expected}")
    for clock in box.ports.get("clk", ()):
        require_clock(wrapper, clock)
    return {port: box.ports[port] for port in inputs if port != "clk"}, {port: box.ports[port] for port in outputs}


def _sizes(core: Core) -> dict[str, int]:
    return {"INPUTS": core.inputs, "RESULT": core.ports.width}


def _datapath_nets(wrapper: Nets, core: Core) -> tuple[Buses, Buses]:
    inputs = {"x": core.inputs} | ({"clk": 1} if core.latency else {})
    watched, outputs = core_nets(wrapper, inputs, core.ports.widths)
    return watched, {"result": [net for name in core.ports.names for net in outputs[name]]}
