"""Simplifying a netlist, and fusing its gates for the simulator."""

from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.netlist import SUM, Netlist, check
from logic2hw.passes import constant_folding
from logic2hw.passes.dead_cells import sweep


def simplify(netlist: Netlist) -> Netlist:
    """Fold constants, inversions, duplicates, repeated and constant votes, and drop what is then dead.

    No pin of the result is constant, inverted or repeated in its cell, and no two neurons add the same terms. A cell
    that remains has the value of the source's gate or neuron that its origin names.
    """
    live = sweep(netlist)
    return check(sweep(_fold(live, np.zeros(live.nodes, np.bool_), zero_at_zero=False)))


def fuse(netlist: Netlist) -> Netlist:
    """Simplify, and merge each gate into its only reader where that leaves at most three pins.

    Every LUT of the result gives 0 when all its pins are 0, so a cell may be the complement of its origin.
    """
    only_reader = np.bincount(netlist.pins >> 1, minlength=netlist.nodes) == 1
    return check(sweep(_fold(netlist, only_reader, zero_at_zero=True)))


def _fold(n: Netlist, mergeable: Array, zero_at_zero: bool) -> Netlist:
    longest = int(np.diff(n.starts).max())  # A step is drafted with all the pins of its sum.
    room = len(n.pins) + constant_folding.SMALL * int(np.count_nonzero(n.kinds != SUM)) + longest + 64
    made = constant_folding.Cells(
        np.empty_like(n.kinds), np.zeros_like(n.starts), np.empty(room, np.int32), np.zeros(room, np.int64),
        np.empty_like(n.values),
    )  # fmt: skip
    signals = 2 * np.arange(n.nodes, dtype=np.int32)
    sources = np.empty(len(n), np.int32)
    buckets = np.zeros(2 << len(n).bit_length(), np.int32)
    totals, scratch = np.zeros(n.nodes, np.int64), np.empty((3, 32), np.int64)
    given = constant_folding.Cells(n.kinds, n.starts, n.pins, n.weights, n.values)
    count = constant_folding.fold(
        given, made, n.outputs, mergeable, zero_at_zero, signals, sources, buckets, totals, scratch
    )
    end = made.starts[count]
    return replace(
        n,
        kinds=made.kinds[:count],
        starts=made.starts[: count + 1],
        pins=made.pins[:end],
        weights=made.weights[:end],
        values=made.values[:count],
        origins=n.origins.take(sources[:count], axis=0),
    )
