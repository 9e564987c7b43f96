"""Counterfactuals are samples that can exist, and certificates agree with trying every sample."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import logic2hw
from logic2hw import Circuit
from logic2hw.explain import Explainer
from logic2hw.explain.certificate import certify
from logic2hw.networks import Binary, Legend, Levels, OneHot, Tabular, Thermometer, dense_net
from logic2hw.train import train_threshold
from tests.nets import all_rows, gate_net, network_of, seeds, threshold_net

MODELS = Path(__file__).parents[2] / "models"
CUTS = np.array([[-1, 0.25, 3]] * 4)
TABLE = Tabular(
    3,
    ((), ("red", "green", "blue"), ()),
    (True, False, False),
    np.float32([1, 0, 0]),
    Thermometer(6, np.array([0, 0, 0, 1, 2, 3, 4, 5, 5]), np.array([-1, 0.25, 3, 0.5, 0.5, 0.5, 0.5, 0.25, 3]), True),
)
NUMBERS = [-2.5, 0.1, 0.3, 7.5]
# Each encoder, with a value of every level for each feature.
ENCODERS = [
    (Thermometer.per_feature(CUTS), [NUMBERS] * 4),
    (Thermometer.per_feature(np.float32(CUTS), strict=False), [NUMBERS] * 4),
    (OneHot(4, np.array([0, 0.1, 0.5, 1]), 1), [[0, 0.1, 0.5, 1]] * 4),
    (Binary(4, 2), [range(4)] * 4),
    (Binary(4, 3, np.float32(CUTS[:1]), np.zeros(4, int)), [NUMBERS] * 4),
    (Levels.of(np.array([[0, 0.5, 1]]), np.zeros(4, int)), [[0, 0.5, 1]] * 4),
    (TABLE, [NUMBERS, range(3), NUMBERS[1:]]),
]


def case_of(seed):
    """Return a model with an encoder, and a sample of every code that it can give."""
    encoder, values = ENCODERS[seed % len(ENCODERS)]
    if seed % 2:
        network = gate_net(encoder.bits, [20, 12], 2 + seed % 3, seed, encoder=encoder)
    else:
        network = threshold_net([encoder.bits, 4, 1 + seed % 3], seed, weight=3, encoder=encoder)
    return Circuit(network), np.array(list(product(*values)), float)


@given(seeds)
def test_a_counterfactual_is_a_sample_with_the_fewest_changes(seed):
    circuit, x = case_of(seed)
    labels = circuit.predict(x)
    row = seed % len(x)
    found = Explainer(circuit, x, labels).of_row(row, timeout=600)
    changes = (x != x[row]).sum(axis=1)[labels != labels[row]]
    other = found.counterfactual
    assert found.certificate.is_tight
    if not len(changes):
        assert (other, found.certificate.holds_up_to) == (None, x.shape[1])
        return
    assert len(other.changes) == changes.min() == found.certificate.holds_up_to + 1
    assert circuit.predict([other.sample]).tolist() == [other.label] != [labels[row]]
    assert np.array_equal(circuit.encode([other.sample])[0], other.row)
    assert sum(a != b for a, b in zip(other.sample, found.as_json()["sample"], strict=True)) == changes.min()


@settings(max_examples=40)
@given(seeds)
def test_sat_alone_finds_the_nearest_change(seed):
    network = network_of(seed)
    if seed % 3 and network.inputs <= 12:
        circuit, x, encoded = Circuit(network), all_rows(network.inputs), True
    else:
        (circuit, x), encoded = case_of(seed), False
    explainer = Explainer(circuit, x, encoded=encoded)
    row = seed % len(x)
    answers = explainer.answers.of(circuit.reference(x, encoded))
    differs = (answers != answers[row]).any(axis=1)
    fewest = (x != x[row]).sum(axis=1)[differs].min(initial=x.shape[1] + 1)
    arguments = (circuit, explainer.features, explainer.answers, explainer.bits[row])
    certificate, moves = certify(*arguments, {}, exhausted=0, timeout=600)
    assert (certificate.holds_up_to, certificate.is_tight) == (fewest - 1, True)
    assert len(moves) == (fewest if differs.any() else 0)
    other = explainer.changer.applied(explainer.bits[row], moves)
    assert differs[(explainer.bits == other).all(axis=1)].tolist() == [differs.any()]


@given(seeds)
def test_every_pair_of_changes_is_run(seed):
    circuit, x = case_of(seed)
    explainer = Explainer(circuit, x)
    row = seed % len(x)
    answers = explainer.answers.of(explainer.scores)
    switching = explainer.bits[(answers != answers[row]).any(axis=1) & ((x != x[row]).sum(axis=1) == 2)]
    pair = explainer.changer.nearest_pair(explainer.bits[row])
    assert len(pair) == (2 if len(switching) else 0)
    assert not pair or explainer.changer.applied(explainer.bits[row], pair).tolist() in switching.tolist()


def test_a_proof_says_no_more_than_it_had_time_for():
    explainer = Explainer(logic2hw.load(MODELS / "majority7.l2hw"), MODELS / "majority7.csv")
    assert (
        explainer.of_row(0, 600).certificate.text == "no change of up to 3 inputs alters this prediction: proved by SAT"
    )
    for timeout, proved in ((0, 1), (1e-9, 2)):
        certificate = explainer.of_row(0, timeout).certificate
        assert (certificate.holds_up_to, certificate.method, certificate.is_tight) == (proved, "exhaustive", False)
        assert "--timeout" in certificate.text


def tumour(weights, bias):
    encoder = Thermometer.per_feature([[12.5, 16.8, 21.5]], strict=False)
    legend = Legend(features=("worst radius",), classes=("benign", "malignant"))
    return Circuit(dense_net([np.array([weights])], [np.array([bias])], encoder=encoder, legend=legend))


@pytest.mark.parametrize(
    ("weights", "x", "text", "sample"),
    [
        ([0, 1, 0], [19.8, 16.1, 13.0], "19.8 to below 16.8 gives the answer benign", 16.1),
        ([0, 1, 0], np.float32([19.8, 16.1]), "19.8 to below 16.8 gives the answer benign", 16.1),
        ([0, 1, 0], [19.8], "19.8 to below 16.8 gives the answer benign", 15),
        ([0, 1, 0], [11.5, 30], "11.5 to at least 16.8 gives the answer malignant", 20),
        ([0, 1, -1], [11.5, 17.5], "11.5 to between 16.8 and 21.5 gives the answer malignant", 17.5),
        ([0, 1, 0], [20, 3], "20 to at most 16 gives the answer benign", 16),
    ],
)
def test_a_change_is_said_in_the_users_units(weights, x, text, sample):
    other = Explainer(tumour(weights, -1), np.array(x)[:, None]).of_row(0).counterfactual
    assert (other.text, other.sample) == (f"changing worst radius from {text}", [sample])


def test_a_high_value_matters_by_being_low_if_only_a_higher_one_changes_the_answer():
    found = Explainer(tumour([0, 0, 1], -1), [[19.8]]).of_row(0)
    assert [each.features.tolist() for each in found.maps] == [[-1], [-1]]


def test_a_missing_value_stays_missing_and_a_category_has_its_name():
    weights = np.array([[0, 0, 0, 0, 0, 0, 1, 0, 0]])
    circuit = Circuit(dense_net([weights], [np.array([-1])], encoder=TABLE, legend=Legend(features=("a", "b", "c"))))
    found = Explainer(circuit, [[None, "red", 0.1]]).of_row(0)
    assert found.counterfactual.sample == [None, "blue", 0.1]
    assert found.summary()["Most sensitive to"] == "b = red"


def test_an_answer_is_in_the_models_units_and_bits_remain(cli):
    arguments = ("explain", MODELS / "sine.l2hw", MODELS / "sine.csv", "--row", 3)
    found = cli(*arguments, "--json").json
    assert (found["answer"], found["sample"], found["counterfactual"]["sample"]) == ("0.8", [0.3], [0.2])
    assert "changing x from 0.3 to 0.2 gives the answer 0.6" in cli(*arguments).out
    in_bits = cli(*arguments, "--bits", "--json").json
    assert (in_bits["features"][2], len(in_bits["counterfactual"]["flips"])) == ("x = 0.3", 1)


@pytest.mark.parametrize("labelled", [True, False])
def test_the_outputs_of_an_adder_are_no_rivals(tmp_path, labelled):
    x = all_rows(3)
    table = np.column_stack([x, x.sum(axis=1) % 2, x.sum(axis=1) // 2])
    np.savetxt(tmp_path / "adder.csv", table, "%d", ",", header="a,b,c,sum,carry", comments="")
    circuit = train_threshold(tmp_path / "adder.csv", target_columns=2).circuit
    explainer = Explainer(circuit, tmp_path / "adder.csv" if labelled else x)
    found = explainer.of_row(7)
    assert (found.facts["answer"], found.counterfactual.answer) == ("sum = 1, carry = 1", "sum = 0, carry = 1")
    assert explainer.of_class("carry").facts == {"class": 1, "rows": 4}
