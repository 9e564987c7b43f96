"""What pictures of a network say of its nodes: their names, and their values for one input."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.figures import LONGEST_NAME, one_line, short
from logic2hw.netlist import Netlist
from logic2hw.networks import Network
from logic2hw.networks import input_names as naming
from logic2hw.simulate.signals import node_values, unpack_rows

GATE_NAMES = (
    "0", "AND", "a & ¬b", "a", "¬a & b", "b", "XOR", "OR", "NOR", "XNOR", "¬b", "a | ¬b", "¬a", "¬a | b", "NAND", "1",
)  # fmt: skip


def active_nodes(netlist: Netlist, bits: Array) -> Array:
    """Return which of the inputs, and then which of the cells before the outputs, are 1."""
    values = unpack_rows(node_values(netlist, bits[None]), 1)
    return values[1 : -netlist.outputs, 0].astype(bool)


def feature_names(network: Network) -> list[str]:
    return list(map(short, naming.feature_names(network)))


def input_names(network: Network) -> list[str]:
    names = naming.bit_names(network, [one_line(name) for name in naming.feature_names(network)])
    return [short(name, 2 * LONGEST_NAME) for name in names]


def class_names(network: Network) -> list[str]:
    """Of the values that `predict` gives."""
    return [short(name) for name in network.legend.classes] or list(map(str, np.arange(max(2, network.outputs))))


def output_names(network: Network) -> list[str]:
    legend = network.legend
    names = legend.outputs or legend.classes[-network.outputs :]
    return [short(name) for name in names] or [f"score {k}" for k in range(network.outputs)]
