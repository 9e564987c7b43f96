from itertools import product

import numpy as np
import pytest
from hypothesis import given

from logic2hw import Circuit
from logic2hw.explain import Explainer, compare, gradients, probability
from logic2hw.explain.fanin import FanIn
from logic2hw.explain.switching import against, switch_dist
from logic2hw.graph import Luts, Votes
from logic2hw.netlist import Builder, spelled_out
from logic2hw.simulate.signals import node_values, unpack_rows
from tests.nets import all_rows, bits, chain_of, gate_net, netlists, networks, seeds, threshold_net, weights_of


def explainer_of(network, rows=70):
    return Explainer(Circuit(network), bits(rows, network.inputs), encoded=True)


def values_of(netlist, rows):
    return unpack_rows(node_values(netlist, rows), len(rows))


@given(networks, seeds)
def test_a_local_map_holds_the_votes_whatever_the_other_inputs_do(network, seed):
    explainer = explainer_of(network)
    n, row, label = explainer.netlist, explainer.bits[seed % 70], int(explainer.predicted[seed % 70])
    marks = explainer.local_map(row, label)
    assert (row[marks > 0] == 1).all() and (row[marks < 0] == 0).all()
    others = np.where(marks != 0, row, bits(200, network.inputs, seed))
    traced = explainer.trace(row, label).any(axis=1)[: -n.outputs]
    assert (values_of(n, others) == values_of(n, row[None]))[: -n.outputs][traced].all()
    output = explainer.outputs_of(label)
    after, before = (explainer.circuit.reference(each, encoded=True)[:, output] for each in (others, row))
    assert (after == before).all() if explainer.both_ways else (after >= before).all()


@given(netlists.map(spelled_out), seeds)
def test_tracing_is_sound_through_inverted_constant_and_repeated_pins(netlist, seed):
    rows = all_rows(netlist.inputs)
    values, fan_in, row = values_of(netlist, rows), FanIn(netlist), seed % len(rows)
    paths = fan_in.paths(values[:, row].astype(float), np.arange(netlist.outputs), False)
    alike = (rows == rows[row])[:, fan_in.inputs(paths) != 0].all(axis=1)
    assert (values[:, alike] == values[:, [row]])[paths.any(axis=1)].all()


@pytest.mark.parametrize(
    ("gate", "row", "expected"),
    [(1, [1, 1], [1, 1]), (7, [1, 0], [1, 0]), (6, [0, 1], [-1, 1]), (8, [0, 0], [-1, -1]), (3, [1, 1], [1, 0])],
)
def test_one_gate(gate, row, expected):
    layer = Luts(np.array([[0, 1]] * 2), np.array([gate, 0], np.uint8))
    explainer = explainer_of(chain_of(2, layer, Votes.group_sum(np.arange(2), 2)))
    assert explainer.local_map(np.array(row), 0).tolist() == expected
    alone = Explainer(explainer.circuit, [row] * 3)
    assert alone.class_map(0).tolist() == alone.class_map(0, analytic=True).tolist() == expected


@given(netlists.map(spelled_out), seeds)
def test_probabilities(netlist, seed):
    rows = bits(77, netlist.inputs, seed)
    values = values_of(netlist, rows)
    assert np.allclose(probability.empirical(netlist, rows), values.mean(axis=1))
    assert (probability.analytic(netlist, rows[0]) == values[:, 0]).all()


@given(seeds)
def test_analytic_probabilities_are_exact_where_no_paths_meet(seed):
    random, builder = np.random.default_rng(seed), Builder(8)
    gate = builder.luts([builder.inputs[:3] ^ random.integers(0, 2, 3)], [random.integers(256)])
    neuron = builder.sums(np.append(builder.inputs[3:], gate) ^ 1, random.integers(-5, 6, (1, 6)), [1])
    builder.bits(neuron)
    netlist, chances, rows = builder.finish(1), random.random(8), all_rows(8)
    weights = np.where(rows, chances, 1 - chances).prod(axis=1)
    assert np.allclose(probability.analytic(netlist, chances), values_of(netlist, rows) @ weights)


@given(seeds)
def test_gradients_are_those_of_the_real_valued_gates(seed):
    n, x = gate_net(6, [9, 8], 2, seed, pins=2 + seed % 3).lower(), np.random.default_rng(seed).random(6)
    votes = n.pins[n.starts[-2] :] >> 1

    def score(at):
        return probability.analytic(n, at)[votes].sum()

    slopes = [(score(x + step) - score(x - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    assert np.allclose(gradients.vanilla(n, x, 1), slopes, atol=1e-5)
    assert gradients.integrated(n, x, 1).sum() == pytest.approx(score(x) - score(0 * x), abs=0.03)


def test_a_neurons_gradient_has_the_signs_of_its_weights():
    network = threshold_net([9, 1], weight=3)
    slopes = gradients.vanilla(network.lower(), np.ones(9), 0)
    assert (np.sign(slopes) == np.sign(weights_of(network)[0].ravel())).all()


@given(networks)
def test_a_counterfactual_has_another_class_and_no_flip_to_spare(network):
    x = bits(1, network.inputs)
    circuit = Circuit(network)
    labels = circuit.predict(x, encoded=True)
    explainer = Explainer(circuit, x, labels if network.outputs > 1 else None, encoded=True)
    found, row, label = explainer.of_row(0, timeout=0), explainer.bits[0], explainer.predicted[0]
    singles = explainer.circuit.predict(row ^ np.eye(len(row), dtype=np.uint8), encoded=True)
    other = found.counterfactual
    assert (singles != label).any() == bool(other and len(other.flips) == 1)
    if other:
        assert network.readout.labels(network.forward(other.row[None]))[0] == other.label != label
        assert sorted(other.flips) == np.flatnonzero(other.row != row).tolist()
        undone = other.row ^ np.eye(len(row), dtype=np.uint8)[other.flips]
        assert (explainer.circuit.predict(undone, encoded=True) == label).all()
        assert switch_dist(explainer, row, label, found.maps[-1].values)[0] <= len(other.flips)


@given(seeds)
def test_switch_dist_follows_its_definitions(seed):
    explainer = explainer_of(gate_net(12, [30, 30], 3, seed), 1)
    row, label, values = explainer.bits[0], explainer.predicted[0], np.random.default_rng(seed).normal(size=12)
    order, times = against(row, values), np.arange(1, 1001) / 10
    flipped = np.array([row ^ np.isin(range(12), order[:count]) for count in range(len(order) + 1)])
    moved = row - times[:, None] * values / np.linalg.norm(values) > 0.5
    flips = np.flatnonzero(explainer.circuit.predict(flipped) != label)
    distances = times[explainer.circuit.predict(moved) != label]
    expected = [min(each, default=np.inf) for each in (flips, distances)]
    assert switch_dist(explainer, row, label, values) == pytest.approx(expected)


def test_comparing_leaves_out_wrong_rows_and_ranks_the_maps():
    circuit, x = Circuit(gate_net(64, [300, 300], 3)), bits(90, 64)
    y = (circuit.predict(x) + (np.arange(90) % 2)) % 3
    found = compare(Explainer(circuit, (x, y)))
    assert sorted(found.rows) == list(range(0, 90, 2))
    for form, (better, worse) in product(["flips", "distances"], [("exact flips", "FanIn"), ("FanIn", "random")]):
        assert np.median(getattr(found.methods[better], form)) <= np.median(getattr(found.methods[worse], form))
