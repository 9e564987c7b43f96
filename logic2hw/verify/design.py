"""A design that was read back, as a graph with its pipeline's registers removed."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from logic2hw.verify.cells import BUFFER, UNKNOWN
from logic2hw.verify.graph import PARITY, Graph
from logic2hw.verify.readback import DesignError, Nets


@dataclass(frozen=True)
class Design:
    """A function of the port `x`."""

    graph: Graph
    ports: dict[str, list[int]]
    names: dict[str, int]  # the signal of each net
    adders: list[list[int]]  # the three signals that each of its full adders takes


def unpipelined(nets: Nets, latency: int) -> Design:
    """Where every path from `x` to an output passes `latency` registers, the circuit is that function, delayed."""
    others = [net for port, bits in nets.inputs.items() if port != "x" for net in bits]
    if "x" not in nets.inputs or set(nets.inputs) - {"x", *(("clk", "rst") if latency else ())}:
        raise DesignError(
            f"its inputs are {', '.join(nets.inputs) or 'none'}, but should be x{' and clk' * bool(latency)}"
        )
    require_one_clock(nets)
    graph, signals = graph_of(nets, nets.inputs["x"], (net for bits in nets.outputs.values() for net in bits), others)
    fewest, most = dict.fromkeys(nets.inputs["x"], 0.0), dict.fromkeys(nets.inputs["x"], 0)
    for net in signals if nets.registers else ():
        if net in nets.drivers:
            pins, held = nets.drivers[net][0], net in nets.registers
            fewest[net] = held + min((fewest.get(pin, inf) for pin in pins), default=inf)
            most[net] = held + max((most.get(pin, 0) for pin in pins), default=0)
    for net in (net for bits in nets.outputs.values() for net in bits):
        low, high = (fewest[net], most[net]) if nets.registers else (0 if signals[net] > 1 else inf, 0)
        if low < latency or high > latency:
            passed = f"{low:.0f}" if low < latency else high
            raise DesignError(f"a path to {net} passes {passed} registers, but the latency should be {latency}")
    for net, (pins, table) in nets.drivers.items():
        if table == BUFFER and len(pins) == 1 and pins[0] in signals:
            signals.setdefault(net, signals[pins[0]])
    adders = [
        [signals[pin] for pin in pins]
        for net, (pins, table) in nets.drivers.items()
        if table == PARITY and net in signals
    ]
    return Design(graph, {port: [signals[net] for net in bits] for port, bits in nets.outputs.items()}, signals, adders)


def require_ports(design: Design, expected: dict[str, int]) -> None:
    found = {"x": design.graph.inputs} | {name: len(signals) for name, signals in design.ports.items()}
    if found != expected:
        raise DesignError(f"its ports and their widths are {found}, but should be {expected}")


def require_one_clock(nets: Nets) -> None:
    for clock in {register.clock for register in nets.registers.values()}:
        require_clock(nets, clock)


def require_clock(nets: Nets, clock: str) -> None:
    """Refuse a net that is not the input `clk`, through any number of buffers."""
    source = clock
    for _ in nets.drivers:
        pins, table = nets.drivers.get(source, ([], 0))
        if source in nets.registers or table != BUFFER or len(pins) != 1:
            break
        source = pins[0]
    if [source] != nets.inputs.get("clk"):
        raise DesignError(f"it has registers that are clocked by {clock}, and should have none but on an input clk")


def graph_of(
    nets: Nets, inputs: list[str], roots: Iterable[str], idle: Iterable[str] = ()
) -> tuple[Graph, dict[str, int]]:
    """The logic between `inputs` and `roots`, and the signal of each of its nets, in the order of dependence."""
    graph = Graph(len(inputs))
    signals = {net: 2 + 2 * index for index, net in enumerate(inputs)}
    pending, open_ = list(roots), set()
    while pending:
        if (net := pending[-1]) in signals:
            pending.pop()
            continue
        if net not in nets.drivers:
            found = (
                "an unknown or unconnected value"
                if net == UNKNOWN
                else f"{net}, which {'is no data input' if net in idle else 'nothing drives'}"
            )
            raise DesignError(f"an output depends on {found}")
        pins, table = nets.drivers[net]
        if missing := [pin for pin in pins if pin not in signals]:
            if net in open_:
                raise DesignError(f"{net} depends on itself")
            open_.add(net)
            pending += missing
        elif table == BUFFER and len(pins) == 1:
            signals[net] = signals[pins[0]]
        else:
            signals[net] = graph.gate([signals[pin] for pin in pins], table)
    return graph, signals
