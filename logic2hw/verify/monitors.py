"""A wrapper joined to the monitor that says what it must do. The monitors are the Verilog files in `templates`.

The core is cut out, as it has a proof of its own: the monitor watches what goes into it, and anything may come out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from logic2hw.verify.cells import BUFFER, Register
from logic2hw.verify.design import require_clock
from logic2hw.verify.machine import Machine, machine_of, require_interface
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError, Nets, read_back

FAULTS = {
    "feeds_core": "the core gets another row than was sent",
    "offers_in_time": "it offers a result that no row is owed, or withholds one",
    "offers_oldest": "it offers another result than that of the oldest row",
    "ends_packet": "m_axis_tlast is low on a result",
    "keeps_room": "it takes a row whose result will have no room",
    "takes_words": "it refuses a word although there is room",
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


def stream_ports(word: int, result_bits: int) -> tuple[dict[str, int], dict[str, int]]:
    """Return the widths of a stream wrapper's inputs, and of its outputs."""
    inputs = {"rst": 1, "s_axis_tdata": word, "s_axis_tvalid": 1, "m_axis_tready": 1}
    outputs = {"s_axis_tready": 1, "m_axis_tdata": -(-result_bits // 8) * 8, "m_axis_tvalid": 1, "m_axis_tlast": 1}
    return inputs, outputs


def monitored_stream(wrapper: Nets, core: Core, word: int) -> Machine:
    require_interface(wrapper, *stream_ports(word, core.ports.width))
    words = -(-core.inputs // word)
    depth = -(-(core.latency + _STREAM_SLACK) // words)
    return _monitored(wrapper, core, "stream.v", {"WORD": word, "LATENCY": core.latency, "DEPTH": depth})


def monitored_uart(wrapper: Nets, core: Core, kind: int, clocks_a_bit: int) -> Machine:
    require_interface(wrapper, {"rx": 1}, {"tx": 1})
    if not settles_in_a_byte(core.latency, clocks_a_bit):
        raise DesignError(f"{core.latency} stages outlast a byte on the link")
    return _monitored(wrapper, core, "uart.v", {"CLOCKS": clocks_a_bit, "KIND": kind})


def settles_in_a_byte(latency: int, clocks_a_bit: int) -> bool:
    return latency < _CHECKSUM_BITS * clocks_a_bit


def _monitored(wrapper: Nets, core: Core, template: str, parameters: Mapping[str, int]) -> Machine:
    """Return the machine whose outputs are the monitor's assertions."""
    source = (files(__package__) / "templates" / template).read_bytes()
    sizes = {"INPUTS": core.inputs, "RESULT": core.ports.width}
    monitor = read_back(source, "verilog", "monitor", parameters={**sizes, **parameters})
    x, result = _core_nets(wrapper, core)
    joined = Nets(wrapper.inputs | {"result": result}, {}, dict(wrapper.drivers), dict(wrapper.registers))
    seen = joined.inputs | wrapper.outputs | {"x": x}

    def own(net: str) -> str:
        return f"monitor {net}"  # no net that Yosys writes has a space

    for port, bits in monitor.inputs.items():
        joined.drive(*((own(net), [source], BUFFER) for net, source in zip(bits, seen[port], strict=True)))
    joined.drive(*((own(net), list(map(own, pins)), table) for net, (pins, table) in monitor.drivers.items()))
    for net, register in monitor.registers.items():
        joined.registers[own(net)] = Register(own(register.data), own(register.clock), register.initial)
    joined.outputs = {name: list(map(own, bits)) for name, bits in monitor.outputs.items()}
    return machine_of(joined)


def _core_nets(wrapper: Nets, core: Core) -> tuple[list[str], list[str]]:
    """Return the nets that go into the one instance of the core, and those of its result."""
    if len(wrapper.black_boxes) != 1:
        raise DesignError(f"it has {len(wrapper.black_boxes)} instances of its core, and should have one")
    (ports,) = wrapper.black_boxes
    found = {port: len(bits) for port, bits in ports.items()}
    expected = {"x": core.inputs} | core.ports.widths | ({"clk": 1} if core.latency else {})
    if found != expected:
        raise DesignError(f"it connects these ports and widths of its core: {found}, but they are {expected}")
    for clock in ports.get("clk", ()):
        require_clock(wrapper, clock)
    result = [net for name in core.ports.names for net in ports[name]]
    driven = wrapper.drivers.keys() | {net for bits in wrapper.inputs.values() for net in bits}
    if len(set(result) - driven) < len(result):
        raise DesignError("an output of its core has a second driver")
    return ports["x"], result
