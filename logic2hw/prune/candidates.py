"""The nets that pruning with data chooses among, from the smallest."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.netlist import Netlist, Readout
from logic2hw.networks import Legend
from logic2hw.passes.resynthesis import unfired
from logic2hw.prune import distillation
from logic2hw.prune.cone import best_threshold, cone
from logic2hw.prune.merging import merge, merged_nets
from logic2hw.prune.rebuild import rebuild
from logic2hw.prune.size import estimate
from logic2hw.prune.voting import Election

_LESSONS = 49152  # rows, with the variations
_MOST_VALUES = 2**32  # of signals on those rows
_MERGE_ROWS, _TOLERANCE = 2048, 0.02


def series(
    parent: Circuit, bits: Array, labels: Array | None, wanted: int | None, seed: int
) -> list[Iterator[Circuit]]:
    """Return the growing nets of each method. Those that only merge signals come last, and lose least.

    Any but a MiniNet is smaller than the parent.
    """
    if wanted is not None:
        return [voted(parent, bits, labels, wanted, seed)]
    yes_no = _answers_yes_or_no(parent)
    most = estimate(parent.simplified)
    methods = [merged(parent, bits, 1)]
    if yes_no or distillation.has_margins(parent):
        methods = [voted(parent, bits, labels, 1 if yes_no else None, seed), merged(parent, bits, _TOLERANCE / 2)]
    return [takewhile(lambda net: estimate(net.simplified) < most, each) for each in methods]


def _answers_yes_or_no(circuit: Circuit) -> bool:
    return circuit.network.outputs == 1 and (circuit.scores_are_bits or circuit.network.readout.cut is not None)


def voted(parent: Circuit, bits: Array, labels: Array | None, wanted: int | None, seed: int) -> Iterator[Circuit]:
    """Nets with votes chosen afresh, among the parent's signals once those that are nearly alike are merged."""
    random, pool = np.random.default_rng(seed), parent.simplified
    pool = merge(unfired(pool) if parent.scores_are_bits else pool, bits[:_MERGE_ROWS], _TOLERANCE)
    room = _MOST_VALUES // (pool.nodes + 8 * pool.inputs)
    rows = max(1024, min(_LESSONS, 20 * len(bits), room)) // 64 * 64
    given = min(len(bits), rows)
    shown = distillation.varied(parent, bits, rows, random)
    targets = distillation.targets(parent, shown, None if labels is None else labels[:given], wanted)
    for netlist in Election(pool, shown, targets, wanted is not None, random).nets():
        yield _circuit(parent, netlist, wanted)


def merged(parent: Circuit, bits: Array, tolerance: float) -> Iterator[Circuit]:
    """Nets with the parent's own outputs, which need not be classes."""
    fires = parent.scores_are_bits
    for netlist in merged_nets(parent.simplified, bits, tolerance):
        yield Circuit(rebuild(unfired(netlist) if fires else netlist, parent.network, fires))


def fan_in_cone(parent: Circuit, bits: Array, labels: Array | None, wanted: int) -> Circuit:
    yes = (parent.predict(bits, encoded=True) if labels is None else labels) == wanted
    if parent.scores_are_bits:
        return _circuit(parent, cone(unfired(parent.simplified), wanted, 0), wanted)
    threshold = best_threshold(parent.scores(bits, encoded=True)[:, wanted], yes)
    return _circuit(parent, cone(parent.simplified, wanted, threshold), wanted)


def _circuit(parent: Circuit, netlist: Netlist, wanted: int | None) -> Circuit:
    legend = parent.network.legend
    if wanted is not None and not (wanted == 1 and _answers_yes_or_no(parent)):
        legend = Legend(legend.shape, legend.features, (f"is {parent.class_name(wanted)}",), ("no", "yes"))
    return Circuit(rebuild(netlist, parent.network, wanted is not None, readout=Readout(), legend=legend))
