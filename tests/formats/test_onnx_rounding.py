"""Comparisons that float rounding decides."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import InputError
from tests.formats.graphs import CASES, Chain, outputs


def net(path, inputs, scale, bias=0.0, neurons=12, seed=0):
    """Returns the file, and the signs of its two layers' weights."""
    c = Chain([inputs], seed).sign()
    first, second = c.signs(inputs, neurons), c.signs(neurons, 4)
    c.then("MatMul", first * np.float32(scale)).then("Add", np.float32(bias)).sign().then("MatMul", second)
    return c.save(path), first, second


@pytest.mark.parametrize(("inputs", "scale", "bias"), [(16, 0.1, 0), (15, 0.1, -0.3), (784, 0.037, 0), (16, 0.1, 1e-8)])
def test_sums_on_their_thresholds_are_refused(tmp_path, inputs, scale, bias):
    with pytest.raises(InputError, match=r"float rounding decides.*--exact-arithmetic"):
        logic2hw.load(net(tmp_path / "m.onnx", inputs, scale, bias)[0])


@pytest.mark.parametrize(
    ("inputs", "scale", "bias"), [(16, 1, 0), (16, 0.125, 0), (16, 3, 6), (15, 0.1, 0), (16, 0.1, 0.05)]
)
def test_exact_sums_and_sums_off_their_thresholds_have_no_close_calls(tmp_path, inputs, scale, bias):
    path, x = net(tmp_path / "m.onnx", inputs, scale, bias)[0], Chain([]).floats(500, inputs)
    circuit = logic2hw.load(path)
    assert not circuit.network.close_calls
    assert (circuit.reference(x) == outputs(path, x)).all()


@given(st.integers(2, 40), st.floats(0.01, 3), st.integers(-3, 3), st.integers(0, 99))
def test_onnxruntime_differs_only_on_rows_with_close_calls(tmp_path_factory, inputs, scale, steps, seed):
    path = net(tmp_path_factory.getbasetemp() / "close.onnx", inputs, scale, scale * steps, neurons=3, seed=seed)[0]
    circuit, x = logic2hw.load(path, exact_arithmetic=True), Chain([], seed).floats(200, inputs)
    counter = circuit.network.close_calls
    is_close = counter.forward(circuit.encode(x))[:, 0] > 0 if counter else np.zeros(len(x), bool)
    assert (circuit.reference(x) == outputs(path, x))[~is_close].all()


def test_exact_arithmetic_is_that_of_integers(cli, tmp_path):
    path, first, second = net(tmp_path / "m.onnx", 16, 0.1)
    np.save(tmp_path / "x.npy", x := Chain([], 1).floats(300, 16))
    result = cli("run", path, tmp_path / "x.npy", "--exact-arithmetic", "-o", tmp_path / "s.npy", "--json").json
    sums = np.sign(x) @ first
    assert (np.load(tmp_path / "s.npy") == np.where(sums >= 0, 1, -1) @ second).all()
    assert result["close_calls"] == (sums == 0).any(axis=1).sum()


def test_expected_rows_that_all_have_close_calls_may_seldom_differ(tmp_path):
    path, x = net(tmp_path / "m.onnx", 16, 0.1, neurons=64)[0], Chain([], 1).floats(200, 16)
    scores = logic2hw.load(path, exact_arithmetic=True).reference(x)

    def load(changed):
        y = np.where(np.arange(len(x)) < changed, scores.argmin(axis=1), scores.argmax(axis=1))
        return logic2hw.load(path, exact_arithmetic=True, expect=(x, y))

    assert "but for 2 that its float rounding decides" in load(2).reading["confirmed_by"][0]
    with pytest.raises(InputError, match="where its float rounding decides"):
        load(30)


def test_a_rare_close_call_loads_and_is_counted_on_the_data(cli, tmp_path):
    bias = np.where(np.arange(256) == 7, 0, 0.05)
    path, first, _ = net(tmp_path / "m.onnx", 64, 0.1, bias, neurons=256)
    np.save(tmp_path / "x.npy", x := Chain([], 1).floats(300, 64))
    count = (np.sign(x) @ first[:, 7] == 0).sum()
    assert f"on {count} of 300 rows" in cli("run", path, tmp_path / "x.npy").out
    assert "exact arithmetic" in logic2hw.load(path).info()["reading"]["assumed"][0]


def test_a_sign_of_a_float_that_happens_to_be_zero_is_a_close_call(tmp_path):
    def load(is_zero, scale):
        c = Chain([64]).sign()
        c.then("MatMul", c.signs(64, 256) * np.float32(scale)).then("Sub", np.float32(scale) * np.float32(1 + is_zero))
        return logic2hw.load(c.then("Sign").then("MatMul", c.signs(256, 4)).save(tmp_path / "m.onnx"))

    one = np.arange(256) == 7
    assert load(one, 0.1).network.close_calls
    assert load(one, 0.1).network.graph.tensors[-2].is_bits
    assert not load(one, 1).network.graph.tensors[-2].is_bits
    assert not load(one, 1).network.close_calls
    with pytest.raises(InputError, match="float rounding decides"):
        load(~one, 0.1)


def test_an_estimator_that_leaves_noise_makes_whole_sums_inexact(tmp_path):
    c = Chain([16])
    x = c.last
    c.sign().then("Add", x).then("Sub", x).then("MatMul", c.signs(16, 12)).sign().then("MatMul", c.signs(12, 4))
    with pytest.raises(InputError, match="float rounding decides"):
        logic2hw.load(c.save(tmp_path / "m.onnx"))


def test_a_logit_that_lands_on_zero_is_a_comparison_too(tmp_path):
    c = Chain([16]).sign()
    with pytest.raises(InputError, match="float rounding decides"):
        logic2hw.load(c.then("MatMul", c.signs(16, 1) / 10).then("Sigmoid").save(tmp_path / "m.onnx"))


def test_a_brevitas_net_differs_from_its_source_only_on_close_calls():
    rows = np.load(CASES / "rounding-decides.npz")
    circuit = logic2hw.load(CASES / "rounding-decides.onnx", exact_arithmetic=True)
    is_clear = circuit.network.close_calls.forward(circuit.encode(rows["x"]))[:, 0] == 0
    assert is_clear.any()
    assert (circuit.predict(rows["x"]) == rows["y"])[is_clear].all()
