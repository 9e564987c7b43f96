"""Every tool takes graphs with several bits and branches."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from vcd.reader import TokenKind, tokenize

import logic2hw
from logic2hw import Circuit
from logic2hw.graph import Concat, Gather, GraphBuilder, Window
from logic2hw.netlist import parse, spelled_out, to_text
from logic2hw.networks import Binary, Network
from logic2hw.networks.number_formats import parse_format
from logic2hw.networks.raw import RawNet
from logic2hw.passes import simplify
from logic2hw.prune import prune
from logic2hw.prune.rebuild import rebuild
from logic2hw.synth import FAMILIES, synthesize
from tests.graph.random_graphs import activate, graph_of, residual_net
from tests.nets import bits, evaluate, gate_net, seeds, with_operator


@pytest.fixture
def model(tmp_path):
    circuit = Circuit(residual_net())
    circuit.save(tmp_path / "m.l2hw")
    x = np.random.default_rng(0).integers(0, 2, (600, circuit.network.inputs), np.uint8)
    np.savez(tmp_path / "d.npz", x=x, y=circuit.predict(x))
    return tmp_path / "m.l2hw"


@pytest.fixture
def huge(tmp_path):
    """A file of a few kilobytes that would unroll to hundreds of millions of pins."""
    builder = GraphBuilder((16, 16, 8), width=8)
    sums = builder.convolution(builder.input, Window.of((3, 3)), np.arange(16 * 72).reshape(16, 3, 3, 8) % 7 - 3)
    levels = builder.thresholds(sums, 8 * np.arange(-127, 128))
    circuit = Circuit(Network(graph=builder.finish(builder.sum_pool(levels, Window.of((14, 14))))))
    circuit.save(tmp_path / "huge.l2hw")
    x = bits(2, circuit.network.inputs)
    np.savez(tmp_path / "d.npz", x=x, y=circuit.reference(x).argmax(axis=1))
    return tmp_path / "huge.l2hw"


def one_neuron(thresholds):
    builder = GraphBuilder([40])
    sums = builder.dense(builder.input, np.resize([1, -2, 3], (1, 40)))
    return Circuit(Network(graph=builder.finish(builder.thresholds(sums, thresholds))))


def test_a_sum_is_added_once_however_many_thresholds_read_it():
    one, many = one_neuron([0]), one_neuron(np.arange(15))
    assert np.count_nonzero(many.network.lower().weights) == 40 + 4
    assert np.count_nonzero(many.netlist.weights) == 40 + 4
    adders = [len(synthesize(each.netlist, FAMILIES["ice40"], "scores").logic.ripples) for each in (one, many)]
    assert adders[0] == adders[1] > 0


@given(seeds)
def test_steps_mean_the_sums_that_they_stand_for(seed):
    graph = graph_of(seed, 4)
    netlist, x = graph.lower(), bits(20, graph.inputs, seed)
    spelled = spelled_out(netlist)
    for form in (netlist, spelled, simplify(netlist), parse(to_text(netlist))):
        assert np.array_equal(evaluate(form, x), graph.forward(x))
    assert to_text(simplify(spelled)) == to_text(simplify(netlist))


@given(seeds)
def test_a_graph_that_is_rebuilt_from_its_netlist_is_the_same_function(seed):
    network = Network(graph=graph_of(seed))
    x = bits(30, network.inputs, seed)
    assert np.array_equal(rebuild(network.lower(), network, fires=False).forward(x), network.forward(x))


@settings(max_examples=6)
@given(seed=seeds)
def test_the_verilog_of_a_random_graph_is_proved(tmp_path_factory, seed):
    random, body = np.random.default_rng(seed), graph_of(seed, 3)
    builder = GraphBuilder([body.inputs + 24])
    inner = builder.flatten(builder.extend(body, builder.apply(Gather(np.arange(body.inputs)), builder.input)))
    joined = builder.apply(Concat(), inner, builder.input)
    sums = builder.dense(joined, random.integers(-2, 3, (2, builder.tensors[joined].channels)))
    circuit = Circuit(Network(graph=builder.finish(activate(builder, random, sums, steps=7))))
    report = logic2hw.build(circuit, tmp_path_factory.mktemp("build") / "out", synth=False)
    assert report.passed
    assert "proved" in {check.method for check in report.checks}


def test_info_and_show_list_the_layers(cli, model):
    layers = cli("info", model, "--json").json["graph"]
    assert [(layer["operator"], layer["shape"], layer["bits"]) for layer in layers[:2]] == [
        ("input", [3, 4, 2], 2),
        ("window", [3, 4, 8], 2),
    ]
    assert (layers[2]["parameters"], layers[3]["range"], layers[4]["sources"]) == (18, [-3, 4], [3, 0])
    assert "add of 3 and 0; 3 x 4 x 2" in cli("info", model).out
    assert cli("show", model, "-o", model.with_name("m.svg"), "--json").json["views"] == ["graph"]


def test_a_trace_has_each_layers_values(model):
    circuit, x = logic2hw.load(model), bits(5, 48)
    circuit.trace(x, model.with_name("t.vcd"))
    scope, code, time, seen = None, None, 0, {}
    with model.with_name("t.vcd").open("rb") as stream:
        for token in tokenize(stream):
            if token.kind is TokenKind.SCOPE:
                scope = token.scope.ident
            elif token.kind is TokenKind.VAR and (scope, token.var.reference) == ("thresholds3", "v1_2_1"):
                code = token.var.id_code
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.time_change
            elif token.kind is TokenKind.CHANGE_VECTOR and token.vector_change.id_code == code:
                seen[time] = (token.vector_change.value + 2**63) % 2**64 - 2**63
    expected = list(circuit.network.graph.values(x))[3][:, 1, 2, 1].tolist()
    assert len(set(expected)) > 1
    assert [seen[max(at for at in seen if at <= row)] for row in range(5)] == expected


def test_explain_finds_a_true_counterfactual(cli, model):
    found = cli("explain", model, model.with_name("d.npz"), "--row", 0, "--json").json
    other = found["counterfactual"]
    assert logic2hw.load(model).reference([other["x"]]).argmax() == other["predicted"] != found["predicted"]


def test_pruning_keeps_the_function_or_stays_within_its_loss(cli, model):
    out, data = model.with_name("p.l2hw"), model.with_name("d.npz")
    assert cli("prune", model, "-o", out, "--json").json["check"]["passed"]
    result = cli("prune", model, "--data", data, "--max-loss", 20, "-o", model.with_name("q.l2hw"), "--json").json
    assert result["estimated_cells"] < result["source"]["estimated_cells"]
    assert cli("run", model.with_name("q.l2hw"), data, "--json").json["accuracy"] > 0.75


def test_pruning_without_data_does_not_trade_a_convolution_for_its_copies():
    builder = GraphBuilder((8, 8, 1))
    filters = np.resize([1, -1, 1, 1, -1], (2, 3, 3, 1))
    fired = builder.thresholds(builder.convolution(builder.input, Window.of((3, 3)), filters), 2)
    network = Network(graph=builder.finish(builder.sum_pool(fired, Window.of((6, 6)))))
    assert prune(Circuit(network)).circuit.network is network


def test_equivalence_is_proved_and_refuted():
    network = residual_net()
    same = logic2hw.equivalent(Circuit(network), Circuit(rebuild(network.lower(), network, fires=False)))
    assert (same.method, same.passed) == ("proved", True)
    moved = with_operator(network, 3, thresholds=network.graph.layers[3].operator.thresholds + 1)
    assert not logic2hw.equivalent(Circuit(network), Circuit(moved)).passed


def test_what_needs_no_netlist_takes_a_net_too_large_to_unroll(cli, huge):
    data = huge.with_name("d.npz")
    assert huge.stat().st_size < 4000
    facts = cli("info", huge, "--json").json
    assert (facts["simplified"], facts["multiply_adds"]) == (False, 14 * 14 * 16 * 73)
    assert cli("run", huge, data, "--trace", huge.with_name("t.vcd"), "--json").json["accuracy"] == 1
    assert cli("show", huge, "-o", huge.with_name("m.html"), "--json").json["views"] == ["graph"]


def test_what_needs_the_netlist_refuses_a_net_too_large_to_unroll(cli, huge):
    for command in (
        ("explain", huge, huge.with_name("d.npz")),
        ("prune", huge, "-o", huge.with_name("p.l2hw")),
        ("build", huge, "-o", huge.with_name("out")),
    ):
        assert "unrolled, the model has up to" in cli(*command, status=2).err


def test_a_net_too_large_to_unroll_is_compared_by_its_layers(huge):
    circuit = logic2hw.load(huge)
    same = logic2hw.equivalent(circuit, logic2hw.load(huge))
    assert (same.method, same.passed) == ("proved", True)
    shifted = Circuit(with_operator(circuit.network, 3, low=1))
    assert logic2hw.equivalent(circuit, shifted).mismatch
    padded = Circuit(with_operator(circuit.network, 1, fill=1))  # which it never reads
    with pytest.raises(logic2hw.InputError, match="unrolled, the model has up to"):
        logic2hw.equivalent(circuit, padded)


def test_millions_of_inputs_are_refused_for_unrolled_hardware(tmp_path):
    with pytest.raises(logic2hw.InputError, match="4,000,000 input bits are more than"):
        logic2hw.build(Circuit(gate_net(4_000_000, [20], 2)), tmp_path / "out")


def test_an_encoder_of_several_bits_goes_into_the_graph():
    encoder = Binary(24, 2, np.array([[-1.5, 0.25, 2]], np.float32), np.zeros(24, int))
    raw = RawNet.around(replace(residual_net(), encoder=encoder), [parse_format("s4/2")] * 24)
    x = bits(50, raw.inputs)
    expected = raw.inner.forward(raw.encode(x))
    for scores in (raw.graph.forward(x), evaluate(raw.lower(), x), Circuit(raw).scores(x)):
        assert np.array_equal(scores, expected)
