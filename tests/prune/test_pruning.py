from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.deploy.fitting import budget
from logic2hw.networks import Legend, Network, dense_net
from logic2hw.networks.threshold import dense_chain, dense_graph
from logic2hw.passes.resynthesis import unfired
from logic2hw.prune import Budget, candidates, prune
from logic2hw.prune.cone import best_threshold
from logic2hw.prune.folds import cross_validated
from logic2hw.prune.judging import Judge, _interval
from logic2hw.prune.kernels import twins
from logic2hw.prune.rebuild import rebuild
from logic2hw.simulate.signals import pack_rows
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.train import train_gates
from models.make import digits
from tests.nets import all_rows, bits, gate_net, hex_grid, networks, ranked_net, seeds, threshold_net, with_operator


def clustered(rows, seed):
    """Noisy copies of a few patterns."""
    random = np.random.default_rng(seed)
    return bits(12, 40, 5)[random.integers(12, size=rows)] ^ (random.random((rows, 40)) < 0.04)


@pytest.fixture(scope="module")
def parent():
    """Random gates, each voting for or against its class as it responds to that class's patterns."""
    network, patterns = gate_net(40, [400, 600], 3, 1), bits(12, 40, 5)
    values = list(network.graph.values(patterns))[-2].T.reshape(3, 200, 12)
    wanted = 3 * (np.arange(12) % 3 == np.arange(3)[:, None]) - 1
    network = with_operator(network, -1, weights=np.sign(values @ wanted[..., None]).ravel())
    network = with_operator(network, -1, offsets=-network.forward(patterns).sum(axis=0) // 12)
    return Circuit(replace(network, legend=Legend(classes=("ant", "bee", "fly"))))


@pytest.fixture
def files(parent, tmp_path):
    x = clustered(800, 0)
    parent.save(tmp_path / "net.l2hw")
    np.savez(tmp_path / "rows.npz", x=x, y=parent.predict(x))
    return tmp_path / "net.l2hw", "-o", tmp_path / "out.l2hw", "--data", tmp_path / "rows.npz"


@given(networks)
def test_a_rebuilt_network_is_the_same_function(network):
    circuit, x = Circuit(network), bits(200, network.inputs)
    netlist = unfired(circuit.simplified) if circuit.scores_are_bits else circuit.simplified
    for chain in (False, True):
        assert (rebuild(netlist, network, circuit.scores_are_bits, chain).forward(x) == network.forward(x)).all()


@settings(max_examples=25)
@given(networks.filter(lambda network: network.inputs <= 10))
def test_without_data_the_function_is_kept(network):
    pruned, x = prune(Circuit(network)), all_rows(network.inputs)
    assert (pruned.check.method, pruned.check.passed) == ("exhaustive", True)
    assert (pruned.circuit.network.forward(x) == network.forward(x)).all()
    assert pruned.circuit.network.parameters <= network.parameters


def test_a_wide_net_is_proved_equal():
    pruned = prune(Circuit(gate_net(40, [60, 30], 3)))
    assert (pruned.check.method, pruned.check.passed) == ("proved", True)
    assert pruned.circuit.network.source_gates < 60


def test_ablation_removes_a_neuron_that_only_its_context_makes_idle():
    first = np.array([[1, 1, 1, 1, 1], [1, -1, 1, -1, 1], [1, 1, 1, 1, 1], [-1, 1, 1, 1, -1], [1, 1, -1, -1, 1]])
    network = dense_net([first, np.array([[9, 1, 9, 1, 1]])], [np.array([-2, -1, -4, -1, -1]), np.array([-9])])
    made = prune(Circuit(network)).circuit.network
    assert dense_chain(made.graph) and made.widths == [1]


def test_parity8(cli, corpus, tmp_path):
    result = cli("prune", corpus / "threshold/parity8.json", "-o", tmp_path / "p.l2hw", "--json").json
    assert result["kind"] == "threshold" and result["parameters"] <= 111
    cli("convert", tmp_path / "p.l2hw", "-o", tmp_path / "p.safetensors")
    assert "(256 of 256)" in cli("run", tmp_path / "p.safetensors", corpus / "data/parity8.npz").out


@given(seeds)
def test_twins_are_near_and_none_is_missed(seed):
    random, most = np.random.default_rng(seed), seed % 20
    signals = bits(6, 128, seed)[random.integers(6, size=30)] ^ (random.random((30, 128)) < 0.03)
    signals ^= random.integers(0, 2, (30, 1), np.uint8)
    found = twins(pack_rows(signals.T), 1, most)
    assert ((signals[found >> 1] ^ (found & 1)[:, None] != signals).sum(axis=1) <= most).all()
    kept = signals[found == 2 * np.arange(30)]
    apart = (kept[:, None] != kept).sum(axis=2)[np.triu_indices(len(kept), 1)]
    assert (np.minimum(apart, 128 - apart) > most).all()


@given(seeds)
def test_no_threshold_makes_fewer_mistakes(seed):
    random = np.random.default_rng(seed)
    scores, yes = random.integers(-5, 5, 30), random.random(30) < random.random()
    mistakes = {at: ((scores >= at) != yes).sum() for at in range(-6, 7)}
    assert mistakes[best_threshold(scores, yes)] == min(mistakes.values())


def test_the_interval_covers_the_true_loss():
    draws = np.random.default_rng(0).multinomial(400, [0.02, 0.005, 0.975], 1000)
    intervals = np.array([_interval(lost, won, 400) for lost, won, _ in draws])
    assert 0.94 < ((intervals[:, 0] <= 1.5) & (intervals[:, 1] >= 1.5)).mean() < 0.99


def test_the_loss_holds_on_new_rows_and_the_result_builds(cli, parent, files, tmp_path):
    result = cli("prune", *files, "--max-loss", 6, "--plot", tmp_path / "curve.png", "--json").json
    made, x = logic2hw.load(files[2]), clustered(4000, 1)
    assert result["interval"][0] < result["loss"] <= 6
    assert 100 * (made.predict(x) != parent.predict(x)).mean() < result["interval"][1]
    assert made.info()["gates"] == result["gates"] < parent.info()["gates"] / 2
    assert made.network.legend == parent.network.legend
    assert Image.open(tmp_path / "curve.png").width > 500
    assert logic2hw.build(made, tmp_path / "design", synth=False).passed
    assert "Evidence for" in cli("explain", files[2], files[4], "--row", 0).out


def test_rows_that_are_held_out_are_not_fitted(parent, monkeypatch):
    x, seen, voted = np.unique(bits(900, 40), axis=0), [], candidates.voted
    monkeypatch.setattr(candidates, "voted", lambda *given: seen.append(given[1]) or voted(*given))
    pruned = prune(parent, x, max_loss=40)
    rest = x[~(x[:, None] == seen[0]).all(axis=2).any(axis=1)]
    assert not pruned.estimate.labelled and len(rest) == pruned.estimate.held_out_rows
    assert pruned.estimate.chosen.accuracy == (pruned.circuit.predict(rest) == parent.predict(rest)).mean()


def test_a_mininet_is_smaller_than_the_cone(cli, parent, files):
    cone = cli("prune", *files, "--class", "bee", "--method", "cone", "--json").json
    ours = cli("prune", *files, "--class", 1, "--max-loss", 4, "--json").json
    assert ours["gates"] < cone["gates"] < ours["source"]["gates"]
    assert ours["f1"] == pytest.approx(2 / (1 / ours["precision"] + 1 / ours["recall"])) and ours["f1"] > 0.85
    x = clustered(2000, 2)
    assert (logic2hw.load(files[2]).predict(x) == (parent.predict(x) == 1)).mean() > 0.92


@pytest.mark.parametrize(
    "network",
    [
        threshold_net([16, 30, 12, 3], fires=False),
        threshold_net([16, 30, 1], 2),
        threshold_net([16, 30, 3]),
        gate_net(16, [80, 60], 1, pins=4),
        hex_grid(8, 9, 3),
        ranked_net(),
    ],
    ids=["sums", "bit", "bits", "number", "hex", "ranked"],
)
def test_every_kind_prunes_with_data(network):
    circuit, x = Circuit(network), bits(600, network.inputs)
    pruned = prune(circuit, x, max_loss=20, encoded=True)
    assert pruned.circuit.network.outputs == network.outputs
    assert (pruned.circuit.predict(x, encoded=True) == circuit.predict(x, encoded=True)).mean() > 0.75
    assert pruned.estimate.chosen.size.estimated_cells <= pruned.estimate.parent.size.estimated_cells


def test_fitting_takes_the_best_that_has_room(cli, parent, files):
    result = cli("prune", *files, "--fit", "ice40:150", "--json").json
    assert synthesize(logic2hw.load(files[2]).netlist, FAMILIES["ice40"]).size == result["fit"]["size"] <= 150
    pruned = prune(parent, clustered(600, 0), fit=Budget(20, "gates", lambda circuit: circuit.simplified.gates))
    roomy = [trial.accuracy for trial in pruned.estimate.curve if trial.size.gates < 15]
    assert pruned.room[0] <= 20 and pruned.estimate.chosen.accuracy >= max(roomy)
    with pytest.raises(InputError, match="the smallest net needs"):
        prune(parent, clustered(600, 0), fit=Budget(1, "things", lambda _: 2))


@pytest.mark.parametrize(
    ("text", "limit"),
    [("icebreaker", 3696), ("ice40:up5k", 3696), ("ecp5:12k", 8501), ("rv32:2KiB", 2048), ("32k", 32768)],
)
def test_budgets(text, limit):
    assert budget(text).limit == limit


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--class", "cat"], "net.l2hw: the model has no class cat. Give 0 to 2, ant, bee, fly."),
        (["--max-loss", "nan"], "Give 0 to 100"),
        (["--method", "cone"], "Add --class"),
        (["--fit", "onnx"], "has no size to fit"),
        (["--fit", "cortex-m0"], "how much flash"),
        (["--fit", "ice40:big"], "no device 'big'"),
    ],
)
def test_refusals(cli, files, arguments, message):
    assert message in cli("prune", *files, *arguments, status=2).err
    assert not files[2].exists()


def test_data_is_needed_and_the_model_is_not_overwritten(cli, files):
    assert "Add --data" in cli("prune", *files[:3], "--class", 0, status=2).err
    assert "is an input" in cli("prune", files[0], "-o", files[0], status=2).err
    np.savez(files[4], x=clustered(40, 0))
    assert "rows.npz: 40 rows are too few" in cli("prune", *files, status=2).err


@pytest.mark.parametrize("options", [{"max_loss": 5}, {"max_loss": 5, "label": 1}, {"method": "cone", "label": 1}])
def test_few_rows_are_cross_validated_and_the_estimate_holds_on_new_rows(parent, options):
    x, new = clustered(150, 0), clustered(3000, 1)
    pruned = prune(parent, (x, parent.predict(x)), **options)
    assert (pruned.estimate.folds, pruned.estimate.fitted_rows, pruned.estimate.held_out_rows) == (5, 150, 150)
    assert pruned.circuit.simplified.gates < parent.simplified.gates / 2
    due = parent.predict(new) == 1 if "label" in options else parent.predict(new)
    assert 100 * (pruned.circuit.predict(new) != due).mean() <= pruned.estimate.chosen.interval[1]


def test_cross_validation_gives_no_credit_for_rows_learned_by_heart(parent):
    x = bits(60, 40, 1)
    judge = Judge(parent, x, None, None)
    answers = parent.predict(x)

    def by_heart(rows):
        """A neuron for each row, which fires on that row alone and votes for its class."""
        layers = [2 * x[rows].astype(int) - 1, np.eye(3, dtype=int)[answers[rows]].T]
        biases = [-x[rows].sum(axis=1, dtype=int), np.zeros(3, int)]
        return [iter([Circuit(Network(graph=dense_graph(layers, biases, False)))])]

    (tried,) = cross_validated(by_heart, x, judge, np.random.default_rng(0))
    assert (tried.circuit.predict(x) == answers).all()
    assert tried.trial.accuracy < 0.3


def test_fine_tuning_lets_a_smaller_net_do_where_the_labels_know_more_than_the_parent():
    rows, new = digits(3000, 1)[1], digits(3000, 2)[1]
    data = rows[:, :-1], rows[:, -1]
    parent = train_gates(data, layers=[200, 200], epochs=1, noise=0).circuit
    plain, tuned = (prune(parent, data, fine_tune=choice) for choice in (False, True))
    assert tuned.estimate.chosen.fine_tuned and not plain.estimate.chosen.fine_tuned
    assert tuned.estimate.chosen.size.estimated_cells < 0.8 * plain.estimate.chosen.size.estimated_cells
    before, after = ((each.predict(new[:, :-1]) == new[:, -1]).mean() for each in (parent, tuned.circuit))
    assert after > before - 0.005
