"""Straight-through estimators and signs, in the ways that they are spelt."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto

import logic2hw
from logic2hw import InputError
from tests.formats.graphs import Chain, outputs


def sign(c, x):
    return c.value("Where", c.value("GreaterOrEqual", x, 0.0), 1.0, -1.0)


def bit(c, comparison, x):
    return c.value("Cast", c.value(comparison, x, 0.0), to=TensorProto.FLOAT)


def masked(c, x):
    """`y = x.clone(); y[x >= 0] = 1; y[y < 0] = -1`"""
    y = c.value("Where", c.value("GreaterOrEqual", x, 0.0), 1.0, x)
    return c.value("Where", c.value("Less", y, 0.0), -1.0, y)


def without_zero(c, x):
    """`s = sign(x); s + (s == 0)`"""
    return c.value("Add", s := c.value("Sign", x), bit(c, "Equal", s))


def like(c, x):
    """`where(x > 0, ones_like(x), -ones_like(x))`"""
    ones = c.value("Expand", 1.0, c.value("Shape", x))
    return c.value("Where", c.value("Greater", x, 0.0), ones, c.value("Neg", ones))


SIGNS = [
    sign,
    masked,
    without_zero,
    like,
    lambda c, x: c.value("Sub", bit(c, "GreaterOrEqual", x), bit(c, "Less", x)),
    lambda c, x: c.value("Sub", bit(c, "Less", x), bit(c, "GreaterOrEqual", x)),
    lambda c, x: c.value("Sub", c.value("Mul", bit(c, "Greater", x), 2.0), 1.0),
]
SURROGATES = [
    lambda c, x: x,
    lambda c, x: c.value("Tanh", x),
    lambda c, x: c.value("Clip", x, -1.0, 1.0),
    lambda c, x: c.value("Div", x, c.value("Add", c.value("Abs", x), 1.0)),
]
# `soft` makes the surrogate afresh each time that it is called, as an exporter may.
ESTIMATORS = [
    lambda c, hard, soft: hard,
    lambda c, hard, soft: c.value("Add", soft(), c.value("Sub", hard, soft())),
    lambda c, hard, soft: c.value("Add", c.value("Sub", hard, c.value("Identity", soft())), soft()),
    lambda c, hard, soft: c.value("Sub", soft(), c.value("Sub", soft(), hard)),
    lambda c, hard, soft: c.value("Sub", c.value("Add", hard, soft()), soft()),
    lambda c, hard, soft: c.value("Add", hard, c.value("Sub", soft(), soft())),
    lambda c, hard, soft: c.value("Add", hard, c.value("Mul", c.value("Sub", soft(), soft()), 0.5)),
    lambda c, hard, soft: c.value("Add", c.value("Add", hard, c.value("Neg", soft())), soft()),
    lambda c, hard, soft: c.value(
        "Sub", c.value("Add", soft(), c.value("Sub", c.value("Sub", hard, soft()), 1.0)), 2.0
    ),
]


@given(st.sampled_from(SIGNS), st.sampled_from(SURROGATES), st.sampled_from(ESTIMATORS), st.integers(0, 99))
def test_any_spelling_gives_the_outputs_of_onnxruntime(tmp_path_factory, hard, soft, estimator, seed):
    c = Chain([2, 4, 4], seed)

    def activation():
        x = c.last
        c.last = estimator(c, hard(c, x), lambda: soft(c, x))
        return c

    activation().then("Conv", c.signs(3, 2, 3, 3), pads=[1, 1, 1, 1]).norm(3)
    c.then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    activation().then("Flatten").then("Gemm", c.signs(12, 8), c.floats(8))
    path = activation().then("MatMul", c.signs(8, 3)).save(tmp_path_factory.getbasetemp() / "estimator.onnx")
    circuit, x = logic2hw.load(path), c.floats(100, 2, 4, 4)
    np.testing.assert_allclose(circuit.real_outputs(circuit.reference(x)), outputs(path, x), atol=1e-4)


def test_a_masked_assignment_as_pytorch_exports_it(tmp_path):
    c = Chain([5])
    mask = c.value("Less", c.last, 0.0)
    places = c.value("Transpose", c.value("NonZero", mask), perm=[1, 0])
    count = c.value("ReduceSum", c.value("Cast", c.value("Reshape", mask, [-1]), to=TensorProto.INT64))
    updates = c.value("Reshape", c.value("Expand", -1.0, count), [-1])
    c.node("ScatterND", np.ones((1, 5), np.float32), places, updates).then("MatMul", c.signs(5, 3))
    path, x = c.save(tmp_path / "m.onnx"), c.floats(20, 5)
    assert (logic2hw.load(path).reference(x) == np.concatenate([outputs(path, row[None]) for row in x])).all()


def test_weights_keep_their_integers_under_an_estimator(tmp_path):
    c = Chain([40]).sign()
    latent = c.floats(40, 3)
    weights = (np.float32(0.05) * np.sign(latent) - latent) + latent
    assert len(np.unique(np.abs(weights))) > 1
    circuit, x = logic2hw.load(c.then("MatMul", weights).save(tmp_path / "m.onnx")), c.floats(50, 40)
    assert (circuit.reference(x) == np.sign(x) @ np.sign(latent)).all()


def test_a_constant_for_each_row_of_the_exported_batch(tmp_path):
    c = (
        Chain([4], batch=3)
        .then("Greater", 0.0)
        .then("Where", np.ones((3, 4), np.float32), -np.ones((3, 4), np.float32))
    )
    path, x = c.then("MatMul", c.signs(4, 2)).save(tmp_path / "m.onnx"), c.floats(3, 4)
    assert (logic2hw.load(path).reference(x) == outputs(path, x)).all()


@pytest.mark.parametrize(
    "activation",
    [
        lambda c, x: c.value("Add", x, c.value("Sub", sign(c, x), c.value("Tanh", x))),
        lambda c, x: c.value(
            "Add", c.value("Clip", x, -1.0, 1.0), c.value("Sub", sign(c, x), c.value("Clip", x, -2.0, 2.0))
        ),
        lambda c, x: bit(c, "Equal", c.value("Sign", x)),
        lambda c, x: c.value("And", c.value("Greater", x, -1.0), c.value("Less", x, 1.0)),
    ],
)
def test_terms_that_do_not_cancel_are_refused(tmp_path, activation):
    c = Chain([8]).sign()
    c.last = activation(c, c.then("MatMul", c.signs(8, 4)).last)
    with pytest.raises(InputError, match="not monotone"):
        logic2hw.load(c.then("Cast", to=TensorProto.FLOAT).then("MatMul", c.signs(4, 2)).save(tmp_path / "m.onnx"))
