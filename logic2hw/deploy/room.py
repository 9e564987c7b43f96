"""Refusing an unrolled design that could not be read back, as early as that is clear."""

from logic2hw.circuit import Circuit
from logic2hw.netlist import Netlist
from logic2hw.tools import yosys

_MOST_SHRINKING = 16  # times, that is expected of simplifying a net whose layers repeat at many positions


def netlist_with_room(circuit: Circuit) -> Netlist:
    """Return the netlist for a design that Yosys will read. A net far beyond Yosys's room is not even unrolled."""
    graph = circuit.network.graph
    if graph.can_unroll and not circuit.network.unrolls_cheaply:
        yosys.require_room(graph.size.gates, graph.size.summed_bits, slack=_MOST_SHRINKING)
    netlist = circuit.netlist
    yosys.require_room(netlist.gates, netlist.summed_bits)
    return netlist
