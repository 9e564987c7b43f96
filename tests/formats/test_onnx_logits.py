"""A lone output that is a logit gives a class everywhere."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.netlist import parse, to_text
from tests.formats.graphs import Chain, outputs


def logit(inputs=9, scale=0.5, bias=-0.7, seed=0):
    c = Chain([inputs], seed).sign()
    c.then("MatMul", c.signs(inputs, 7)).then("Add", 0.5).sign().then("MatMul", c.signs(7, 1))
    return c.then("Mul", scale).then("Add", bias)


def loaded(tmp_path, **options):
    return logic2hw.load(logit(**options).then("Sigmoid").save(tmp_path / "m.onnx"))


@given(st.sampled_from([1.0, -1.0, 0.37, -2.5]), st.sampled_from([0.0, 1.0, -0.7, 2.2, 50.0, -50.0]), st.integers(0, 9))
def test_the_class_is_that_of_the_sigmoid(tmp_path_factory, scale, bias, seed):
    path = logit(9, scale, bias, seed).then("Sigmoid").save(tmp_path_factory.getbasetemp() / "logit.onnx")
    circuit, x = logic2hw.load(path), Chain([]).floats(200, 9)
    scores, chances = circuit.reference(x), outputs(path, x)
    assert (circuit.network.readout.labels(scores) == (chances[:, 0] > 0.5)).all()
    np.testing.assert_allclose(1 / (1 + np.exp(-circuit.real_outputs(scores))), chances, atol=1e-5)


def test_a_bare_output_is_a_logit_unless_the_user_says_otherwise(tmp_path):
    path, x = logit(scale=1.0, bias=0.0).save(tmp_path / "m.onnx"), Chain([]).floats(100, 9)
    values = outputs(path, x)[:, 0].astype(int)
    for options in ({}, {"classes": 2}, {"expect": (x, values > 0)}):
        circuit = logic2hw.load(path, **options)
        assert (circuit.predict(x) == (values > 0)).all()
        assert (circuit.scores(x)[:, 0] == values).all()
        assert bool(circuit.info()["reading"]["assumed"]) == (not options)
    for options in ({"classes": 1}, {"expect": (x, values)}):
        assert (logic2hw.load(path, **options).predict(x) == values).all()


def test_the_class_survives_saving_and_the_text_form(tmp_path):
    circuit, x = loaded(tmp_path), Chain([]).floats(100, 9)
    circuit.save(tmp_path / "m.l2hw")
    assert (logic2hw.load(tmp_path / "m.l2hw").predict(x) == circuit.predict(x)).all()
    assert parse(to_text(circuit.netlist)).readout.cut == circuit.network.readout.cut
    zigzag = circuit.network.readout.with_classes(np.arange(15) % 2, -7)
    with pytest.raises(InputError, match="not 0 on one side"):
        replace(circuit.network, readout=zigzag)


@pytest.mark.parametrize("scale", [0.5, -0.5])
@pytest.mark.parametrize(
    "options",
    [
        {"target": "verilog"},
        {"target": "verilog", "outputs": "label", "pipeline": 2, "interface": "stream"},
        {"target": "c"},
        {"target": "wasm"},
        {"target": "onnx"},
    ],
    ids=str,
)
def test_every_target_gives_the_class(tmp_path, options, scale):
    checks = logic2hw.build(loaded(tmp_path, scale=scale), tmp_path / "out", **options).checks
    assert checks
    assert all(check.passed for check in checks)


def test_the_proof_covers_the_label(cli, tmp_path):
    circuit = loaded(tmp_path, inputs=41)
    checks = logic2hw.build(circuit, tmp_path / "out", outputs="label").checks
    assert any(check.method == "proved" and check.passed for check in checks)
    other = loaded(tmp_path, inputs=41, bias=0.7)
    assert not logic2hw.equivalent(other, circuit).passed
    assert not logic2hw.equivalent(other, tmp_path / "out/m.v").passed
    number = Circuit(replace(circuit.network, readout=replace(circuit.network.readout, ranks=None)))
    assert not logic2hw.equivalent(number, circuit).passed


@pytest.mark.parametrize("scale", [0.5, -0.5])
def test_explain_and_prune_work_on_the_class(cli, tmp_path, scale):
    circuit, x = loaded(tmp_path, scale=scale), Chain([]).floats(600, 9)
    y = circuit.predict(x)
    np.savez(rows := tmp_path / "rows.npz", x=x, y=y)
    for row in (int(y.argmin()), int(y.argmax())):
        found = cli("explain", circuit.path, rows, "--row", row, "--json").json
        assert (found["predicted"], found["true"], found["counterfactual"]["predicted"]) == (y[row], y[row], 1 - y[row])
    for options in ([], ["--data", rows, "--max-loss", 5]):
        cli("prune", circuit.path, "-o", tmp_path / "small.l2hw", *options)
        assert (logic2hw.load(tmp_path / "small.l2hw").predict(x) == y).mean() > (0.9 if options else 0.999)
