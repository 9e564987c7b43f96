"""Pruning that keeps the function, and the check that it did."""

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array, every_row
from logic2hw.netlist import FALSE, TRUE, Netlist
from logic2hw.networks import Network
from logic2hw.networks.threshold import dense_chain
from logic2hw.passes.resynthesis import unfired
from logic2hw.prune.merging import merge
from logic2hw.prune.rebuild import rebuild, rewired
from logic2hw.prune.size import estimate
from logic2hw.simulate import Simulator
from logic2hw.verify.checks import Check
from logic2hw.verify.crosscheck import cross_check, reference_subject
from logic2hw.verify.equivalence import proof
from logic2hw.verify.vectors import Vectors

_MOST_INPUTS = 20
_MOST_VALUES = 2**31  # of pins on all rows, for a search for equal signals
_MOST_ABLATED = 2000  # cells
_GLANCE = 512  # rows that reject most ablations
_PROOF_SECONDS = 600


def equal_network(circuit: Circuit) -> Network:
    """The source itself, if nothing smaller is found."""
    source, netlist, fires = circuit.network, circuit.simplified, circuit.scores_are_bits
    if source.inputs <= _MOST_INPUTS and len(netlist.pins) << source.inputs <= _MOST_VALUES:
        rows = every_row(source.inputs)
        netlist = merge(netlist, rows)
        if len(netlist) <= _MOST_ABLATED:
            netlist = _ablate(netlist, np.random.default_rng(0).permutation(rows))
    chain = dense_chain(source.graph) is not None
    made = rebuild(unfired(netlist) if fires else netlist, source, fires, chain)
    has_fewer_parameters = made.parameters < source.parameters
    has_fewer_cells = not chain and estimate(netlist) < estimate(circuit.simplified)
    if source.graph.is_flat:
        return made if has_fewer_parameters or has_fewer_cells else source
    # What is made is unrolled to single bits, so it must pay for the windows and the wider values that it gives up.
    return made if has_fewer_parameters and has_fewer_cells else source


def _ablate(netlist: Netlist, rows: Array) -> Netlist:
    """Hold each cell at 0 or 1, and keep that wherever no score changes on any row."""
    expected, before = Simulator(netlist).scores(rows), None
    with progress.task("Ablating"):
        while before is not netlist:
            before, node = netlist, netlist.nodes
            while (node := min(node, netlist.nodes - netlist.outputs) - 1) >= netlist.first_cell:
                for constant in (FALSE, TRUE):
                    signals = 2 * np.arange(netlist.nodes)
                    signals[node] = constant
                    simulator = Simulator(trial := rewired(netlist, signals))
                    if all((simulator.scores(rows[:end]) == expected[:end]).all() for end in (_GLANCE, None)):
                        netlist = trial
                        break
    return netlist


def check_equal(source: Circuit, pruned: Circuit) -> Check:
    what = "the pruned model gives the same scores and labels"
    first, second = source.network, pruned.network
    sides = reference_subject(first), reference_subject(second)
    (check,) = cross_check(sides[0], {what: sides[1]}, Vectors(first.inputs))
    if not check.passed or check.method == "exhaustive":
        return check
    return proof(what, first.inputs, sides, _PROOF_SECONDS, lambda by: by.models(first.lower(), second.lower()))
