"""An input keeps its own type, and one with no quantizer takes the levels that the user names or shows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto

import logic2hw
from logic2hw import InputError
from logic2hw.networks import Binary, Levels
from tests.formats.graphs import CASES, Chain, outputs

COMPARISONS = {"Greater": np.greater, "GreaterOrEqual": np.greater_equal, "Less": np.less}
THRESHOLDS = st.one_of(
    st.integers(-(2**31) + 2, 2**31 - 3).map(np.int32),
    st.integers(-(2**52), 2**52).map(np.int64),
    st.integers(2, 2**32 - 3).map(np.uint32),
    st.integers(2, 253).map(np.uint8),
    st.floats(-1e300, 1e300).map(np.float64),
    st.floats(-(2.0**100), 2.0**100, width=32).map(np.float32),
    st.floats(-1024, 1024, width=16).map(np.float16),
)


def neighbours(value):
    if value.dtype.kind == "f":
        return np.array([np.nextafter(value, -np.inf), value, np.nextafter(value, np.inf)], value.dtype)
    return np.array([value - 1, value, value + 1], value.dtype)


@given(THRESHOLDS, st.sampled_from(sorted(COMPARISONS)))
def test_a_threshold_is_exact_in_the_type_of_the_input(tmp_path_factory, threshold, comparison):
    chain = Chain([1], dtype=threshold.dtype).then(comparison, threshold).then("Cast", to=TensorProto.FLOAT)
    circuit = logic2hw.load(chain.then("MatMul", [[1.0]]).save(tmp_path_factory.getbasetemp() / "typed.onnx"))
    x = neighbours(threshold)
    assert circuit.reference(x).ravel().tolist() == COMPARISONS[comparison](x, threshold).tolist()
    fits_float32 = abs(float(threshold)) < 1e30
    if fits_float32 and (threshold.dtype == np.float64 or abs(float(threshold)) > 2**25):
        x = neighbours(np.float32(threshold))
        assert (circuit.reference(x).ravel() == COMPARISONS[comparison](x.astype(float), threshold)).all()


def test_the_c_encoder_keeps_thresholds_that_no_float32_holds(tmp_path):
    chain = Chain([3], dtype=np.float64).then("Greater", np.array([0, 0.5, 2**24 + 0.5])).then("Where", 1.0, -1.0)
    circuit = logic2hw.load(chain.then("MatMul", chain.signs(3, 2)).save(tmp_path / "m.onnx"))
    assert all(check.passed for check in logic2hw.build(circuit, tmp_path / "c", target="c").checks)


def test_integer_arithmetic_before_the_comparison(tmp_path):
    chain = Chain([2], dtype=np.int32).then("Sub", np.int32([2**24 + 1, -7])).then("Div", np.int32(2))
    path = (
        chain.then("Greater", np.int32(0))
        .then("Where", 1.0, -1.0)
        .then("MatMul", [[1.0], [2.0]])
        .save(tmp_path / "m.onnx")
    )
    x = np.int32([2**24 + 1, -7]) + np.arange(-4, 5, dtype=np.int32)[:, None]
    assert (logic2hw.load(path).reference(x) == outputs(path, x)).all()


def test_a_whole_number_past_float64_is_refused(tmp_path):
    chain = Chain([1], dtype=np.int64).then("Greater", np.int64(2**60)).then("Where", 1.0, -1.0)
    with pytest.raises(InputError, match=r"2\*\*53"):
        logic2hw.load(chain.then("MatMul", [[1.0]]).save(tmp_path / "m.onnx"))


@pytest.mark.parametrize("code", [TensorProto.INT8, TensorProto.UINT8, TensorProto.INT4, TensorProto.UINT4])
def test_an_input_quantizer_saturates_at_its_own_type(tmp_path, code):
    chain = Chain([6], opset=21).then("QuantizeLinear", 0.125, output_dtype=code).then("DequantizeLinear", 0.125)
    path = chain.then("MatMul", chain.signs(6, 3)).save(tmp_path / "m.onnx")
    circuit, x = logic2hw.load(path), chain.floats(200, 6) * 12
    np.testing.assert_allclose(circuit.real_outputs(circuit.reference(x)), outputs(path, x), atol=1e-4)


def first_layer(tmp_path):
    chain = Chain([3, 4, 4])
    chain.then("Conv", chain.signs(4, 3, 3, 3), pads=[1, 1, 1, 1]).norm(4).sign().then("Flatten")
    return chain.then("MatMul", chain.signs(64, 5)).save(tmp_path / "m.onnx")


def by_channel(*values):
    return np.float32(values)[:, None, None]


SCALINGS = {
    "bytes": lambda pixels: pixels,
    "unit": lambda pixels: pixels / 255,
    "centred": lambda pixels: (pixels / 255 - 0.5) / 0.5,
    "normalised": lambda pixels: (pixels / 255 - 0.1307) / 0.3081,
    "by channel": lambda pixels: (pixels / 255 - by_channel(0.485, 0.456, 0.406)) / by_channel(0.229, 0.224, 0.225),
    "signs": lambda pixels: np.where(pixels > 127, 1, -1),
    "bits": lambda pixels: pixels > 127,
    "sixteenths": lambda pixels: pixels // 15 / 16,
}


@pytest.mark.parametrize("scaling", SCALINGS)
def test_levels_seen_in_expected_rows_serve_for_other_rows(tmp_path, scaling):
    path = first_layer(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (400, 3, 4, 4)).astype(np.float32)
    x = SCALINGS[scaling](pixels).astype(np.float32)
    expected = outputs(path, x)
    logic2hw.load(path, expect={"x": x[:100], "outputs": expected[:100]}).save(tmp_path / "m.l2hw")
    circuit = logic2hw.load(tmp_path / "m.l2hw")
    assert (circuit.reference(x) == expected).all()
    with pytest.raises(InputError, match=r"row 0, input 0 .* --input-format"):
        circuit.reference(np.where(np.arange(48).reshape(3, 4, 4) == 0, 300.5, x))


@pytest.mark.parametrize(("text", "low", "high", "divisor"), [
    ("u8/255", 0, 255, 255), ("s8/128", -128, 127, 128), ("s2", -1, 1, 1), ("u4", 0, 15, 1),
    ("s12/16", -2048, 2047, 16),
])  # fmt: skip
def test_an_input_format_names_the_levels(tmp_path, text, low, high, divisor):
    path = first_layer(tmp_path)
    x = np.float32(np.random.default_rng(0).integers(low, high + 1, (100, 3, 4, 4)) / divisor)
    circuit = logic2hw.load(path, input_format=text)
    assert (circuit.reference(x) == outputs(path, x)).all()
    with pytest.raises(InputError, match="but the model takes"):
        circuit.reference(x + 0.3 / divisor)


def test_pixels_over_255_get_advice_that_works(cli):
    model, rows = CASES / "unit-interval-input.onnx", CASES / "unit-interval-input.npz"
    assert "--input-format (u8/255" in " ".join(cli("run", model, rows, status=2).err.split())
    for option in (["--input-format", "u8/255"], ["--expect", rows]):
        assert cli("run", model, rows, "--json", *option).json["accuracy"] == 1


def test_levels_are_not_made_up(tmp_path):
    x = Chain([]).floats(50, 3, 4, 4)
    with pytest.raises(InputError, match="do not lie on 256 evenly spaced levels"):
        logic2hw.load(first_layer(tmp_path), expect=(x, np.zeros(50, int)))
    with pytest.raises(InputError, match="its own quantizer"):
        logic2hw.load(CASES / "pad-axes.onnx", input_format="u8")


@given(st.floats(-9, 9), st.floats(0.001, 9), st.sampled_from([2, 4, 256, 4096]))
def test_levels_encode_as_a_search_of_their_edges_does(first, step, count):
    levels = Levels.of(first + step * np.arange(count) * np.array([[1], [2]]), np.array([0, 1]))
    edges = levels.edges.T
    x = np.concatenate([edges, np.nextafter(edges, -np.inf), levels.values.T, [[-np.inf, 1e30], [np.inf, -1e30]]])
    assert (levels.encode(x) == Binary(2, levels.width, levels.edges, levels.groups).encode(x)).all()
    assert levels.accepts(levels.values.T).all()
    assert not levels.accepts(edges).any()
