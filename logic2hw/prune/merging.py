"""Replacing the gates and neurons that are constant, or equal to an earlier signal, on nearly all rows."""

from collections.abc import Iterator

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.netlist import Netlist
from logic2hw.prune.kernels import twins
from logic2hw.prune.rebuild import rewired
from logic2hw.simulate.signals import node_values

_MOST_ROWS = 8192
_TOLERANCES = (*(0.49 * 0.75 ** np.arange(20)), 0)


def merge(netlist: Netlist, bits: Array, tolerance: float = 0) -> Netlist:
    """`tolerance` is the share of the rows on which a replacement may differ."""
    words = -(-len(bits) // 64)
    values = node_values(netlist, np.resize(bits, (64 * words, netlist.inputs)))[: -netlist.outputs]
    return rewired(netlist, twins(values, netlist.first_cell, int(tolerance * 64 * words)))


def merged_nets(netlist: Netlist, bits: Array, most: float) -> Iterator[Netlist]:
    """From a tolerance of up to `most` to none."""
    return (merge(netlist, bits[:_MOST_ROWS], tolerance) for tolerance in _TOLERANCES if tolerance <= most)
