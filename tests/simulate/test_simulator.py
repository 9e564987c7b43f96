import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logic2hw import Circuit, InputError
from logic2hw.graph import GraphBuilder, Luts, Votes
from logic2hw.simulate import Simulator
from logic2hw.simulate.signals import node_values, unpack_rows
from tests import nets


@given(nets.netlists)
def test_both_kernels_compute_the_netlist(netlist):
    x, simulator = nets.all_rows(netlist.inputs), Simulator(netlist)
    expected = nets.evaluate(netlist, x)
    assert (simulator.scores(np.tile(x, (5, 1))) == np.tile(expected, (5, 1))).all()
    assert (simulator.scores(x[-3:]) == expected[-3:]).all()


@given(nets.networks)
def test_circuits_agree_with_their_reference(network):
    circuit, x = Circuit(network), nets.bits(600, network.inputs)
    expected = circuit.reference(x, encoded=True)
    assert (circuit.scores(x, encoded=True) == expected).all()
    assert (circuit.scores(np.packbits(x, axis=1, bitorder="little"), packed=True) == expected).all()
    assert (circuit.predict(x, encoded=True) == network.readout.labels(expected)).all()


@pytest.mark.parametrize("rows", [0, 1, 8, 9, 31, 63, 65, 511, 513, 70_001])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_any_number_of_rows(rows, dtype):
    circuit, x = Circuit(nets.gate_net(131, [200, 90], 10)), nets.bits(rows, 131).astype(dtype)
    np.testing.assert_array_equal(circuit.scores(np.asfortranarray(x)), circuit.reference(x))
    assert circuit.predict(x).shape == (rows,)


@pytest.mark.parametrize("inputs", [1, 15, 17, 127, 129, 513, 1031])
@pytest.mark.parametrize("outputs", [1, 3, 4, 5])
def test_any_width_of_row_packed_or_not(inputs, outputs):
    circuit = Circuit(nets.gate_net(inputs, [60], outputs, seed=inputs))
    for rows in (1, 9, 512, 1024, 1031):
        x = nets.bits(rows, inputs)
        padded = np.pad(x, ((0, 0), (0, -inputs % 8)), constant_values=1)
        np.testing.assert_array_equal(circuit.scores(x), expected := circuit.reference(x))
        np.testing.assert_array_equal(circuit.scores(np.packbits(padded, 1, "little"), packed=True), expected)


def test_a_tie_goes_to_the_lowest_class():
    circuit, x = Circuit(nets.gate_net(6, [8], 4)), nets.all_rows(6)
    assert circuit.predict(x).tolist() == [row.index(max(row)) for row in circuit.reference(x).tolist()]


@pytest.mark.parametrize("rows", [3, 600, 70_000])
@pytest.mark.parametrize("value", [2, 128, 255])
def test_a_byte_that_is_no_bit_is_named(rows, value):
    x = np.zeros((rows, 131), np.uint8)
    x[-1, 130] = value
    with pytest.raises(InputError, match=f"row {rows - 1}, input 130 holds {value}"):
        Circuit(nets.gate_net(131, [20], 2)).scores(x)


@pytest.mark.parametrize("value", [0.5, np.nan, -1.0, 256, 2**32 + 1])
def test_nor_does_a_wider_value_pass_for_a_bit(value):
    with pytest.raises(InputError, match="row 1, input 0 holds"):
        Circuit(nets.gate_net(2, [2], 2)).scores([[0, 1], [value, 1]])


def test_memory_does_not_grow_with_the_rows():
    circuit = Circuit(nets.gate_net(400, [100], 10))
    x = np.broadcast_to(np.ones(400, np.float32), (400_000, 400))
    circuit.predict(x[:1000])
    tracemalloc.start()
    labels = circuit.predict(x, threads=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < labels.nbytes + x.size / 2


def test_one_circuit_serves_several_threads():
    circuit, batches = Circuit(nets.gate_net(64, [500, 500], 10)), [nets.bits(3000, 64, seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for x, scores in zip(batches, pool.map(circuit.scores, batches), strict=True):
            assert (scores == circuit.reference(x)).all()


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}])
def test_the_first_call_may_come_from_several_threads_on_any_processor(processor):
    script = """if True:
        import numpy as np
        from logic2hw import Circuit
        from tests import nets
        circuit, x = Circuit(nets.gate_net(400, [900, 900], 10)), nets.bits(60_000, 400)
        found = circuit.scores(x, threads=4), circuit.scores(np.packbits(x, 1, "little"), packed=True)
        print((np.array(found) == circuit.reference(x)).all())"""
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | processor, capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr


@given(nets.netlists)
def test_the_values_of_nodes_add_up_to_the_scores(netlist):
    x = nets.bits(77, netlist.inputs)
    values = unpack_rows(node_values(netlist, x), len(x)).astype(object)
    totals = [
        np.full(len(x), cell.value, object)
        + sum(weight * (values[pin >> 1] ^ (pin & 1)) for weight, pin in zip(cell.weights, cell.pins, strict=True))
        for cell in list(netlist.cells())[-netlist.outputs :]
    ]
    assert (np.transpose(totals) == nets.evaluate(netlist, x)).all()


def test_a_tape_whose_slots_are_fetched_ahead():
    circuit, x = Circuit(nets.gate_net(784, [90_000, 90_000], 10)), nets.bits(70, 784)
    assert circuit.simulator._tape.slots > 2**15
    np.testing.assert_array_equal(circuit.scores(x), circuit.reference(x))


@given(st.integers(0, 2**32), st.sampled_from([7, 60, 700]))
def test_gates_that_are_computed_as_they_are_counted(seed, votes):
    random = np.random.default_rng(seed)
    builder = GraphBuilder([200])
    gates = Luts(random.integers(0, 200, (3 * votes, 2)), random.integers(0, 16, 3 * votes, np.uint8))
    weights = random.choice([1, 1, 1, -1, 2], 3 * votes)
    counted = Votes(np.full(3, votes), np.arange(3 * votes), weights, np.arange(3))
    graph = builder.finish(builder.apply(counted, builder.apply(gates, builder.input)))
    simulator = Simulator(graph.lower())
    for x in (nets.bits(3, 200), nets.bits(70, 200)):
        np.testing.assert_array_equal(simulator.scores(x), graph.forward(x))


@pytest.mark.parametrize("pins", [4, 5, 6])
def test_wide_ands_and_ors_in_every_polarity(pins):
    one_row = np.uint64(1) << np.arange(2**pins, dtype=np.uint64)
    functions = np.concatenate([one_row, one_row ^ np.uint64(2**2**pins - 1)])
    builder = GraphBuilder([pins])
    graph = builder.finish(builder.apply(Luts(np.tile(np.arange(pins), (len(functions), 1)), functions), builder.input))
    x = nets.all_rows(pins)
    np.testing.assert_array_equal(Simulator(graph.lower()).scores(x), graph.forward(x))
