"""Activations of several bits, branches and rounded float layers, against onnxruntime."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import logic2hw
from logic2hw import InputError
from logic2hw.formats.comparison import has_close_call
from logic2hw.graph import Linear
from logic2hw.networks.samples import Samples
from tests.formats.graphs import CASES, Chain, outputs
from tests.formats.quantized_graphs import QONNX, QuantizedNet


def compare(folder, seed, is_exact):
    net = QuantizedNet(seed, is_exact, is_standard=False)
    x = net.floats(60, *net.shape)
    expected = outputs(QuantizedNet(seed, is_exact, is_standard=True).save(folder / "twin.onnx"), x)
    circuit = logic2hw.load(net.save(folder / "net.onnx"), exact_arithmetic=not is_exact)
    scores = circuit.reference(x)
    is_clear = np.ones(len(x), bool) if is_exact else ~has_close_call(circuit.network, Samples(circuit.network, x))
    slack = 1e-5 * max(np.abs(expected).max(), 1)
    np.testing.assert_allclose(circuit.real_outputs(scores)[is_clear], expected[is_clear], atol=slack)
    chosen = expected[np.arange(len(x)), circuit.network.readout.labels(scores)]
    np.testing.assert_allclose(chosen[is_clear], expected.max(axis=1)[is_clear], atol=slack)
    return is_clear


@given(st.integers(0, 2**32))
@example(737)  # In these two, a channel's levels are three steps of its quantizer apart.
@example(740)
def test_a_net_whose_floats_are_exact_is_equal_on_every_row(tmp_path_factory, seed):
    compare(tmp_path_factory.getbasetemp(), seed, is_exact=True)


@given(st.integers(0, 2**32))
@example(383)  # A constant layer is padded.
def test_a_net_of_any_scales_differs_only_on_rows_with_close_calls(tmp_path_factory, seed):
    compare(tmp_path_factory.getbasetemp(), seed, is_exact=False)


def test_most_rows_have_no_close_call(tmp_path):
    assert np.mean([compare(tmp_path, seed, is_exact=False) for seed in range(12)]) > 0.7


def quantized(c, scale=0.25):
    return c.then("QuantizeLinear", scale, np.int8(0)).then("DequantizeLinear", scale, np.int8(0))


def test_a_sum_is_computed_once_however_many_quantizers_read_it(tmp_path):
    c = quantized(Chain([6]))
    total = c.then("MatMul", c.signs(6, 4)).last
    coarse = quantized(c, 2.0).last
    c.last = total
    quantized(c.then("Mul", c.signs(4)).then("Add", np.float32([1, 2, 3, 4])).then("Relu"), 0.5).then("Add", coarse)
    path, x = c.save(tmp_path / "m.onnx"), c.floats(200, 6) * 4
    circuit = logic2hw.load(path)
    assert sum(isinstance(layer.operator, Linear) for layer in circuit.network.graph.layers) == 1
    assert (circuit.real_outputs(circuit.reference(x)) == outputs(path, x)).all()


@pytest.mark.parametrize("activation", ["Sign", "Relu", "Identity"])
def test_sums_that_stay_on_even_levels_need_no_quantizer(tmp_path, activation):
    c = Chain([8]).sign()
    path = c.then("MatMul", c.signs(8, 4)).then(activation).then("MatMul", c.signs(4, 2)).save(tmp_path / "m.onnx")
    x = c.floats(200, 8)
    assert (logic2hw.load(path).reference(x) == outputs(path, x)).all()


def test_padded_signs_keep_their_weights_of_one(tmp_path):
    c = Chain([1, 6, 6]).sign()
    c.then("Conv", c.signs(4, 1, 3, 3), pads=[1] * 4).then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    path = c.norm(4).sign().then("Flatten").then("MatMul", c.signs(36, 3)).save(tmp_path / "m.onnx")
    circuit, x = logic2hw.load(path), c.floats(200, 1, 6, 6)
    graph = circuit.network.graph
    first = next(layer.operator for layer in graph.layers if isinstance(layer.operator, Linear))
    assert (np.abs(first.weights) == 1).all()
    assert all(
        graph.tensors[index].is_bits for index, layer in enumerate(graph.layers) if layer.operator.name == "maximum"
    )
    assert (circuit.reference(x) == outputs(path, x)).all()


@pytest.mark.parametrize(
    ("operands", "attributes", "expected"),
    [
        ([0.25, 0.0, 6.0, 4.0], {}, lambda sums: sums // 4 * 0.25),
        ([0.25, 0.0, 6.0, 1.0, 3.0], {"signed": 0}, lambda sums: np.minimum(sums // 4, 7)),
    ],
)
def test_both_versions_of_trunc(tmp_path, operands, attributes, expected):
    c = Chain([1, 2, 2]).then("Quant", 0.25, 0.0, 4.0, domain=QONNX, signed=0, narrow=0)
    c.then("AveragePool", kernel_shape=[2, 2]).then("Mul", 4.0).then("Trunc", *operands, domain=QONNX, **attributes)
    circuit, levels = logic2hw.load(c.save(tmp_path / "m.onnx")), c.random.integers(0, 16, (99, 4))
    assert (circuit.real_outputs(circuit.reference(levels / 4))[:, 0] == expected(levels.sum(axis=1))).all()


def test_finns_own_poolings(tmp_path):
    c = Chain([4, 4, 3]).then("MaxPoolNHWC", domain=QONNX, kernel_shape=[2, 2], strides=[2, 2])
    c.then("QuantAvgPool2d", domain=QONNX, stride=2, kernel=2, ibits=4, obits=3, signed=0, data_layout="NHWC")
    circuit = logic2hw.load(c.save(tmp_path / "m.onnx"), input_format="u4")
    x = c.random.integers(0, 16, (99, 4, 4, 3))
    assert (circuit.reference(x) == x.reshape(-1, 2, 2, 2, 2, 3).max(axis=(2, 4)).sum(axis=(1, 2)) >> 3).all()


def overflowing(c):
    for _ in range(8):
        c.then("MatMul", c.random.integers(-127, 128, (8, 8)).astype(np.float32))
    return c


def two_input_quantizers(c):
    given = c.last
    coarse = quantized(c, 1.0).last
    c.last = given
    return quantized(c, 0.3).then("Concat", coarse, axis=1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (overflowing, r"'matmul\d' .MatMul.*overflow"),
        (two_input_quantizers, r"\(Concat\).*another quantizer"),
        (
            lambda c: c.then("MatMul", c.signs(8, 8)).then("Relu").then("MatMul", c.signs(8, 2)),
            "'matmul2'.*not quantized",
        ),
    ],
)
def test_a_refusal_names_the_node(tmp_path, make, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(make(Chain([8])).save(tmp_path / "m.onnx"))


@pytest.mark.parametrize("bits", [2, 8])
def test_a_rounded_float_layer_shows_its_agreement(cli, bits):
    model, rows = CASES / "float-last-layer.onnx", CASES / "float-last-layer.npz"
    result = cli("run", model, rows, "--round-weights", bits, "--json").json
    assert (result["correct"] == result["rows"]) == (bits == 8)
    for command in (["info", model], ["run", model, rows]):
        shown = " ".join(cli(*command, "--round-weights", bits, "--expect", rows).out.split())
        assert (
            f"rounded to {bits} bits, which keeps the source's class on {result['correct']} of {result['rows']}"
            in shown
        )


def test_float_first_and_last_layers_come_closer_with_more_bits(tmp_path):
    c = Chain([2, 5, 5])
    c.then("Conv", c.floats(4, 2, 3, 3), c.floats(4), pads=[1] * 4).sign().then("Flatten")
    path = c.then("MatMul", c.signs(100, 16)).norm(16).sign().then("MatMul", c.floats(16, 4)).save(tmp_path / "m.onnx")
    x = np.float32(c.random.integers(-128, 128, (300, 2, 5, 5)) / 128)
    same = []
    for bits in (3, 8, 16):
        circuit = logic2hw.load(path, input_format="s8/128", round_weights=bits)
        assert "2 layers are rounded" in circuit.reading["assumed"][-1]
        same.append((circuit.reference(x).argmax(axis=1) == outputs(path, x).argmax(axis=1)).mean())
    assert same[0] < same[1] < same[2] == 1


@pytest.mark.parametrize(
    ("name", "bits", "cause"),
    [("residual.onnx", 8, "no float weights"), ("float-last-layer.onnx", 1, "1 bits"), ("relu-half.pt", 8, "only the")],
)
def test_rounding_that_cannot_apply_is_refused(name, bits, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(CASES / name, round_weights=bits)
