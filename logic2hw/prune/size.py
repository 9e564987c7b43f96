"""A quick estimate of size, in four-input logic cells, by which pruning weighs one cell against another."""

import numpy as np

from logic2hw.common.arrays import Array, segment_sums
from logic2hw.layer_facts import CELLS_A_GATE, CELLS_A_SUMMED_BIT
from logic2hw.netlist import LUT, STEP, Netlist

_STEP = 3  # a comparison of a total with one more constant


def vote_sizes(weights: Array) -> Array:
    return np.asarray(CELLS_A_SUMMED_BIT * np.bitwise_count(np.abs(weights)).astype(float))


def node_sizes(n: Netlist) -> Array:
    gates = CELLS_A_GATE * np.array([0, 0, 1, 1.5, 2, 4, 8]).take(np.diff(n.starts), mode="clip")
    sums = CELLS_A_SUMMED_BIT * segment_sums(np.bitwise_count(np.abs(n.weights)), n.starts)
    sums[n.kinds == STEP] = _STEP
    return np.append(np.zeros(n.first_cell), np.where(n.kinds == LUT, gates, sums))


def estimate(netlist: Netlist) -> int:
    return round(float(node_sizes(netlist).sum()))
