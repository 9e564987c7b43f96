"""A quick estimate of size, in four-input logic cells, by which pruning weighs one cell against another."""

import numpy as np

from logic2hw.arrays import Array, segment_sums
from logic2hw.netlist import LUT, Netlist

_GATE = 0.55  # a gate of two inputs, several of which share a LUT
_ADDER = 1.4  # a bit that goes into a sum


def vote_sizes(weights: Array) -> Array:
    return np.asarray(_ADDER * np.bitwise_count(np.abs(weights)).astype(float))


def node_sizes(n: Netlist) -> Array:
    gates = _GATE * np.array([0, 0, 1, 1.5, 2, 4, 8]).take(np.diff(n.starts), mode="clip")
    sums = _ADDER * segment_sums(np.bitwise_count(np.abs(n.weights)), n.starts)
    return np.append(np.zeros(n.first_cell), np.where(n.kinds == LUT, gates, sums))


def estimate(netlist: Netlist) -> int:
    return round(float(node_sizes(netlist).sum()))
