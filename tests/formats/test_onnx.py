import numpy as np
import pytest

import logic2hw
from logic2hw import InputError
from tests.formats import graphs
from tests.formats.graphs import Chain, outputs

GRAPHS = [
    graphs.dense,
    graphs.plain,
    graphs.compared,
    graphs.convolution,
    graphs.odd_sign,
    graphs.bytes_in,
    graphs.quantized_in,
]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("make", GRAPHS)
def test_a_circuit_equals_the_graph_in_onnxruntime(tmp_path, make, seed):
    chain = make(seed)
    path, shape = chain.save(tmp_path / "m.onnx"), (300, *chain.shape)
    x = chain.random.integers(0, 256, shape) if make is graphs.bytes_in else np.round(chain.floats(*shape) * 4) / 4
    x = x.astype(np.float32)
    circuit, expected = logic2hw.load(path), outputs(path, x)
    readout = circuit.network.readout
    np.testing.assert_allclose(circuit.scores(x) * np.array(readout.scale) + readout.offset, expected, atol=1e-4)
    best = expected[np.arange(len(x)), circuit.predict(x)]
    np.testing.assert_allclose(best, expected.max(axis=1), atol=1e-6)
    if make in (graphs.plain, graphs.compared, graphs.convolution):
        assert (circuit.scores(x) == expected).all()
        assert (circuit.predict(x) == expected.argmax(axis=1)).all()


def test_a_last_softmax_leaves_the_scores(tmp_path):
    x = Chain([]).floats(50, 20)
    with_it, without = (
        logic2hw.load(c.save(tmp_path / "m.onnx")) for c in (graphs.dense(0).then("Softmax"), graphs.dense(0))
    )
    assert (with_it.scores(x) == without.scores(x)).all()


@pytest.mark.parametrize(("operator", "constants", "attributes"), [
    ("BipolarQuant", [1.0], {}),
    ("Quant", [1.0, 0.0, 1.0], {"signed": 1, "narrow": 0}),
    ("MultiThreshold", [[[0.0]]], {"out_scale": 2.0, "out_bias": -1.0}),
])  # fmt: skip
def test_quantizers_give_plus_one_at_zero(tmp_path, operator, constants, attributes):
    chain = Chain([1]).then(operator, *constants, domain="finn", **attributes).then("MatMul", [[1.0]])
    assert logic2hw.load(chain.save(tmp_path / "m.onnx")).scores([-1e-30, 0, 1]).ravel().tolist() == [-1, 1, 1]


def test_an_input_with_no_quantizer_takes_bytes(cli, tmp_path):
    path = Chain([2]).then("MatMul", [[1.0], [-2.0]]).save(tmp_path / "m.onnx")
    assert "whole numbers from 0 to 255" in cli("info", path).out
    assert logic2hw.load(path).scores([[255, 3]]).tolist() == [[249]]


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        (lambda c: c.then("Tanh").then("MatMul", c.signs(4, 2)), "neither bits nor evenly spaced levels"),
        (lambda c: c.then("Cos"), "node 'cos4' .Cos.: is an unsupported operator"),
        (lambda c: c.then("Abs"), "not monotone"),
        (lambda c: c.step().then("MatMul", c.floats(4, 2)), "not integers times one scale"),
        (lambda c: c.then("Mul", np.nan).step(), "NaN"),
    ],
)
def test_refusals(tmp_path, finish, cause):
    chain = Chain([8]).larq_sign()
    with pytest.raises(InputError, match=cause):
        logic2hw.load(finish(chain.then("MatMul", chain.signs(8, 4))).save(tmp_path / "m.onnx"))


@pytest.mark.parametrize("ending", ["Relu", "Tanh", "Sigmoid", "Neg"])
def test_a_scale_that_does_not_give_the_outputs_is_said_to_be_approximate(tmp_path, ending):
    circuit = logic2hw.load(graphs.plain(0).then(ending).save(tmp_path / "m.onnx"))
    assert ("approximate" in str(circuit.info()["reading"]["assumed"])) == (ending in ("Relu", "Tanh"))
