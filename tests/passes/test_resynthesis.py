import numpy as np
from hypothesis import given

import logic2hw
from logic2hw import Circuit
from logic2hw.common.arrays import every_row
from logic2hw.networks import dense_net
from logic2hw.passes import resynthesize, simplify
from logic2hw.passes.resynthesis import unfired
from tests.nets import all_rows, bits, evaluate, gate_net, netlists, seeds, threshold_net


def parity(inputs):
    """A neuron for each count of ones, and signs that alternate."""
    weights = [np.ones((inputs, inputs), int), (-1) ** np.arange(inputs)[None]]
    return Circuit(dense_net(weights, [-1 - np.arange(inputs), np.array([-1])]))


@given(netlists)
def test_scores_and_ports_are_kept(netlist):
    simple, rows = simplify(netlist), all_rows(netlist.inputs)
    made = resynthesize(simple, evaluate(netlist, every_row(netlist.inputs)))
    assert (evaluate(made, rows) == evaluate(netlist, rows)).all()
    assert (made.score_width, made.score_signed) == (simple.score_width, simple.score_signed)


def test_parity_becomes_a_chain_of_xors(tmp_path):
    circuit = parity(8)
    assert [cell.value for cell in circuit.netlist.cells()][:-1] == [0b0110] * 7
    assert circuit.to_verilog().count("^") == 7
    assert circuit.info()["gates"] == 0
    assert logic2hw.build(circuit, tmp_path, synth=False).passed


def test_a_net_that_is_small_already_or_has_many_inputs_is_left_alone():
    for circuit in (parity(17), Circuit(gate_net(12, [20, 10], 1))):
        assert circuit.netlist is circuit.simplified


@given(seeds)
def test_totals_are_not_negative_just_where_bits_fire(seed):
    circuit, rows = Circuit(threshold_net([7, 6, 1 + seed % 4, 3], seed, 2)), bits(64, 7, seed)
    assert ((evaluate(unfired(circuit.simplified), rows) >= 0) == circuit.reference(rows)).all()
