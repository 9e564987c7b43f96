"""A design that was read back, as a graph with its pipeline's registers removed."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from logic2hw.verify.cells import BUFFER, UNKNOWN
from logic2hw.verify.graph import PARITY, TRUE, GateGraph
from logic2hw.verify.readback import DesignError, Nets


@dataclass(frozen=True)
class Design:
    """A function of the port `x`."""

    graph: GateGraph
    ports: dict[str, list[int]]
    names: dict[str, int]  # the signal of each net
    adders: list[list[int]]  # the three signals that each of its full adders takes


def unpipelined(nets: Nets, latency: int) -> Design:
    """Where every path from `x` to an output passes `latency` registers, the circuit is that function, delayed."""
    allowed = {"x", "clk", "rst"} if latency else {"x"}
    if "x" not in nets.inputs or not allowed.issuperset(nets.inputs):
        expected = "x and clk" if latency else "x"
        raise DesignError(f"its inputs are {', '.join(nets.inputs) or 'none'}, but should be {expected}")
    require_one_clock(nets)
    outputs = [net for bits in nets.outputs.values() for net in bits]
    controls = [net for port, bits in nets.inputs.items() if port != "x" for net in bits]
    graph, signals = graph_of(nets, nets.inputs["x"], outputs, controls)
    if nets.registers:
        _require_latency(nets, signals, outputs, latency)
    elif latency and (varying := [net for net in outputs if signals[net] > TRUE]):
        raise DesignError(f"a path to {varying[0]} passes 0 registers, but the latency should be {latency}")

    adders = []
    for net, (pins, table) in nets.drivers.items():
        if _is_buffer(pins, table) and pins[0] in signals:
            signals.setdefault(net, signals[pins[0]])  # another name for the net, which the hints may use
        elif table == PARITY and net in signals:
            adders.append([signals[pin] for pin in pins])
    ports = {port: [signals[net] for net in bits] for port, bits in nets.outputs.items()}
    return Design(graph, ports, signals, adders)


def _require_latency(nets: Nets, in_order: Iterable[str], outputs: list[str], latency: int) -> None:
    """Count the registers on the paths to each net: the fewest from `x`, and the most from `x` or from a constant."""
    fewest = dict.fromkeys(nets.inputs["x"], 0.0)
    most = dict.fromkeys(nets.inputs["x"], 0)
    for net in in_order:
        if net in nets.drivers:
            pins, _ = nets.drivers[net]
            own = 1 if net in nets.registers else 0
            fewest[net] = own + min((fewest[pin] for pin in pins), default=inf)
            most[net] = own + max((most[pin] for pin in pins), default=0)
    for net in outputs:
        if fewest[net] < latency or most[net] > latency:
            passed = fewest[net] if fewest[net] < latency else most[net]
            raise DesignError(f"a path to {net} passes {passed:.0f} registers, but the latency should be {latency}")


def _is_buffer(pins: list[str], table: int) -> bool:
    return table == BUFFER and len(pins) == 1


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
        if source in nets.registers or not _is_buffer(pins, table):
            break
        source = pins[0]
    if [source] != nets.inputs.get("clk"):
        raise DesignError(f"it has registers that are clocked by {clock}, and should have none but on an input clk")


def graph_of(
    nets: Nets, inputs: list[str], roots: Iterable[str], controls: Iterable[str] = ()
) -> tuple[GateGraph, dict[str, int]]:
    """Return the logic between `inputs` and `roots`, and the signal of each of its nets, in the order of dependence."""
    graph = GateGraph(len(inputs))
    signals = dict(zip(inputs, graph.leaves()[1:], strict=True))
    pending = list(roots)
    started = set()
    while pending:
        net = pending[-1]
        if net in signals:
            pending.pop()
            continue
        if net not in nets.drivers:
            raise DesignError(f"an output depends on {_undriven(net, controls)}")
        pins, table = nets.drivers[net]
        if missing := [pin for pin in pins if pin not in signals]:
            if net in started:
                raise DesignError(f"{net} depends on itself")
            started.add(net)
            pending += missing
        elif _is_buffer(pins, table):
            signals[net] = signals[pins[0]]
        else:
            signals[net] = graph.gate([signals[pin] for pin in pins], table)
    return graph, signals


def _undriven(net: str, controls: Iterable[str]) -> str:
    if net == UNKNOWN:
        return "an unknown or unconnected value"
    return f"{net}, which is no data input" if net in controls else f"{net}, which nothing drives"
