import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logic2hw
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.train import train_gates, train_luts, train_mlp, train_threshold
from logic2hw.train.dense import Dense, cross_entropy
from logic2hw.train.encoding import fixed_point, thermometer
from logic2hw.train.examples import read_examples
from logic2hw.train.hardening import Rounding
from models.make import circle
from tests.nets import all_rows, weights_of

PAIRS = all_rows(2)
XOR = PAIRS[:, 0] ^ PAIRS[:, 1]
QUICK = {
    train_luts: {"epochs": 150},
    train_gates: {"epochs": 150},
    train_mlp: {"epochs": 300},
    train_threshold: {"generations": 150},
}
seeds = st.integers(0, 2**32)


@pytest.mark.parametrize(("weights", "allowed"), [("ternary", {-1, 0, 1}), ("binary", {-1, 1})])
def test_parity_evolves_on_ten_seeds_in_half_the_published_generations(weights, allowed):
    x = all_rows(8)
    for seed in range(10):
        circuit = train_threshold((x, x.sum(axis=1) % 2), weights=weights, generations=5271, seed=seed).circuit
        assert (circuit.reference(x)[:, 0] == x.sum(axis=1) % 2).all()
        assert all(set(matrix.ravel()) <= allowed for matrix in weights_of(circuit.network))


@settings(max_examples=30)
@given(st.integers(1, 6), st.integers(1, 3), st.sampled_from(["ternary", "binary"]), seeds)
def test_any_small_truth_table_evolves(inputs, outputs, weights, seed):
    x, y = all_rows(inputs), np.random.default_rng(seed).integers(2, size=(2**inputs, outputs))
    assert (train_threshold((x, y), weights=weights, seed=seed).circuit.reference(x) == y).all()


@settings(max_examples=30)
@given(st.lists(st.integers(1, 5), max_size=3), seeds)
def test_the_search_counts_the_rows_that_the_model_gets_wrong(hidden, seed):
    x, y = all_rows(6), np.random.default_rng(seed).integers(2, size=(64, 2))
    trained = train_threshold((x, y), hidden=hidden, generations=40, seed=seed)
    assert trained.charts[0].curves["best"][-1] == (trained.circuit.reference(x) != y).any(axis=1).sum()


@settings(max_examples=25)
@given(st.sampled_from([PAIRS.max(axis=1), PAIRS.min(axis=1), XOR]), st.sampled_from([None, "2:sigmoid,1"]), seeds)
def test_or_and_xor_are_exact_both_float_and_hardened(y, layers, seed):
    circuit = train_mlp((PAIRS, y), layers=layers, seed=seed).circuit
    assert (circuit.predict(PAIRS) == y).all()
    assert (circuit.network.float_net.forward(PAIRS)[:, 0].round() == y).all()


def test_xor_with_no_hidden_layer_is_not_learned(cli, tmp_path):
    np.savetxt(data := tmp_path / "xor.csv", np.column_stack([PAIRS, XOR]), "%d", ",")
    printed = cli("train", "mlp", "--data", data, "--layers", "1:sigmoid", "-o", tmp_path / "a.l2hw").out
    assert "not learned" in printed and "target  float  hardened" in printed


def test_the_hardened_circle_holds_on_new_points_and_keeps_its_float_net(cli, tmp_path):
    old, new = circle(1000, 1)[1], circle(10_000, 2)[1]
    np.savez(data := tmp_path / "new.npz", x=new[:, :2], y=new[:, 2])
    train_mlp((old[:, :2], old[:, 2])).circuit.save(model := tmp_path / "a.l2hw")
    assert cli("run", model, data, "--json").json["accuracy"] >= 0.97
    facts = cli("run", model, data, "--float", "-o", tmp_path / "out.csv", "--json").json
    soft = np.loadtxt(tmp_path / "out.csv", skiprows=1) >= 0.5
    assert facts["accuracy"] == (soft == new[:, 2]).mean() >= 0.98
    assert facts["agreement"] == (soft == logic2hw.load(model).predict(new[:, :2])).mean()


def test_float_needs_float_weights(cli, tmp_path):
    np.save(tmp_path / "x.npy", PAIRS)
    train_threshold((PAIRS, XOR)).circuit.save(tmp_path / "a.l2hw")
    assert "has no float weights" in cli("run", tmp_path / "a.l2hw", tmp_path / "x.npy", "--float", status=2).err


@pytest.mark.parametrize("train", QUICK)
def test_named_classes_on_columns_of_any_scale(train):
    random, y = np.random.default_rng(0), np.arange(300) % 3
    x = (random.normal(size=(300, 3)) + 6 * np.eye(3)[y]) * [1e-3, 1, 1e3] + [0, -50, 1e5]
    trained = train((x, np.array(["ash", "elm", "oak"])[y]), **QUICK[train])
    assert trained.circuit.network.legend.classes == ("ash", "elm", "oak")
    assert (trained.facts["train_rows"], trained.facts["rows"]) == (240, 60)
    assert trained.facts["accuracy"] > 0.85


@pytest.mark.parametrize("train", QUICK)
def test_held_out_rows_are_scored_and_never_learned_from(train, tmp_path):
    rows = circle(200)[1]
    x, y = rows[:, :2], rows[:, 2]
    runs = [train((x[:150], y[:150]), test=(x[150:], held), **QUICK[train]) for held in (y[150:], 1 - y[150:])]
    assert (runs[0].circuit.scores(x) == runs[1].circuit.scores(x)).all()
    assert runs[0].facts["correct"] == (runs[0].circuit.predict(x[150:]) == y[150:]).sum()
    assert runs[1].facts["correct"] == 50 - runs[0].facts["correct"]


@pytest.mark.parametrize("train", QUICK)
def test_several_target_columns_are_several_bits(train):
    x = all_rows(3)
    y = np.column_stack([x.sum(axis=1) % 2, x.sum(axis=1) // 2])
    assert (train((x, y)).circuit.scores(x) == y).all()


def slopes(values, loss, step=0.01):
    found = np.empty(values.shape)
    for index, value in np.ndenumerate(values.copy()):
        ends = []
        for values[index] in (value + step, value - step, value):
            ends.append(loss())
        found[index] = (ends[0] - ends[1]) / (2 * step)
    return found


@settings(max_examples=5)
@given(seeds)
def test_sigmoid_gradients_match_differences(seed):
    random, net = np.random.default_rng(seed), Dense([3, 4, 2])
    net.parameters[:], net.gains[0][:] = random.normal(size=net.parameters.shape), 2
    x, y = random.normal(size=(6, 3)), random.integers(2, size=(6, 2))
    net.backward(x, y)
    assert net.gradient == pytest.approx(slopes(net.parameters, lambda: cross_entropy(net.values(x)[-1], y)), abs=2e-3)


@given(seeds)
def test_a_hardened_neuron_differs_from_its_sigmoid_only_at_the_boundary(seed):
    random = np.random.default_rng(seed)
    x, weights = random.uniform(-3, 5, (300, 3)), random.normal(size=(1, 3))
    rounding = Rounding(*fixed_point(read_examples((x, np.zeros(300))), 8), x.mean(axis=0), True)
    circuit, sums = logic2hw.Circuit(rounding.harden(SigmoidNet([weights], [np.ones(1)]), 12)), x @ weights[0] + 1
    clear = np.abs(sums) > np.abs(weights).sum() * 8 / 255
    assert (circuit.reference(x)[clear, 0] == (sums[clear] > 0)).all()


@given(
    st.lists(st.integers(-5, 50), min_size=2, max_size=80).filter(lambda v: len(set(v) | {0, 1}) > 2 <= len(set(v))),
    st.integers(1, 9),
)
def test_each_thermometer_bit_splits_the_data_in_its_own_way(values, levels):
    x = np.array(values, float)[:, None]
    ones = thermometer(read_examples((x, np.zeros(len(x)))), levels).encode(x).sum(axis=0)
    assert 1 <= len(ones) == len(set(ones)) <= levels
    assert 0 < ones.min() <= ones.max() < len(x)


def test_a_threshold_net_learns_from_all_of_many_rows_in_whatever_order():
    x = np.random.default_rng(0).integers(0, 2, (12_000, 20))
    y = (x[:, :5].sum(axis=1) > 2).astype(int)
    order = np.argsort(y, kind="stable")  # so that the first thousands of rows are of one class
    assert train_threshold((x[order], y[order]), generations=200).facts["accuracy"] == 1
