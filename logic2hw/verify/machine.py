"""A design with its registers as its state: one clock's logic, from inputs and state to outputs and the next state."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from logic2hw.verify.cells import UNKNOWN
from logic2hw.verify.design import graph_of, require_one_clock
from logic2hw.verify.graph import GateGraph
from logic2hw.verify.readback import DesignError, Nets

_INITIAL_VALUES = {"0": 0, "1": 1}


@dataclass(frozen=True)
class Machine:
    """The graph's inputs are the bits of the input ports, and then one for each register."""

    graph: GateGraph
    inputs: dict[str, list[int]]  # the signals of each port
    outputs: dict[str, list[int]]
    next_state: list[int]  # the signal that each register takes at the clock's edge
    initial_state: list[int | None]  # None where a register may start at either value

    @property
    def input_bits(self) -> int:
        return self.graph.inputs - len(self.next_state)


def machine_of(nets: Nets) -> Machine:
    require_one_clock(nets)
    inputs = {port: bits for port, bits in nets.inputs.items() if port != "clk"}
    nets, undefined = _with_undefined_nets(nets)
    if undefined:
        inputs["undefined values"] = undefined
    free = [*(net for bits in inputs.values() for net in bits), *nets.registers]
    data = [register.data for register in nets.registers.values()]
    roots = [*data, *(net for bits in nets.outputs.values() for net in bits)]
    graph, signals = graph_of(nets, free, roots, nets.inputs.get("clk", ()))
    return Machine(
        graph,
        inputs={port: [signals[net] for net in bits] for port, bits in inputs.items()},
        outputs={port: [signals[net] for net in bits] for port, bits in nets.outputs.items()},
        next_state=[signals[net] for net in data],
        initial_state=[_INITIAL_VALUES.get(register.initial) for register in nets.registers.values()],
    )


def _with_undefined_nets(nets: Nets) -> tuple[Nets, list[str]]:
    """Give each unknown value a net of its own, and list those and the words past the end of any memory.

    They may take any value at any clock. Yosys leaves the address of a memory unknown while nothing is written.
    """
    drivers = dict(nets.drivers)
    undefined = set()
    for net, (pins, table) in nets.drivers.items():
        named = [f"{net} unknown {place}" if pin == UNKNOWN else pin for place, pin in enumerate(pins)]
        drivers[net] = named, table
        undefined |= {pin for pin in named if pin not in pins or ("$rdmux[" in pin and pin not in nets.drivers)}
    return replace(nets, drivers=drivers), sorted(undefined)


def require_interface(nets: Nets, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> None:
    """Refuse a clocked design that has other ports than `clk` and these, which are given with their widths."""
    for kind, ports, expected in (("in", nets.inputs, {"clk": 1, **inputs}), ("out", nets.outputs, dict(outputs))):
        found = {port: len(bits) for port, bits in ports.items()}
        if found != expected:
            raise DesignError(f"its {kind}puts and their widths are {found}, but should be {expected}")
