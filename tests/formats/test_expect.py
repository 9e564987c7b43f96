"""Rows with the source's own answers confirm a reading, or refuse it."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.formats.comparison import has_close_call
from logic2hw.networks.samples import Samples
from tests import nets

FIXTURES = Path(__file__).parents[1] / "fixtures" / "torch"
MODEL = FIXTURES / "raw.module.pt"
ROWS = dict(np.load(FIXTURES / "raw.npz"))


@given(network=nets.networks.filter(lambda network: not network.encoder))
def test_any_network_is_confirmed_by_its_classes_and_by_no_others(tmp_path, network):
    circuit, x = Circuit(network), nets.bits(20, network.inputs)
    circuit.save(tmp_path / "m.l2hw")
    y = network.readout.labels(circuit.reference(x))
    assert logic2hw.load(tmp_path / "m.l2hw", expect=(x, y)).info()["reading"]["confirmed"]
    y[7] += 1000
    with pytest.raises(InputError, match="on 1 of 20 rows, first on row 7"):
        logic2hw.load(tmp_path / "m.l2hw", expect=(x, y))


def softmax(outputs):
    return np.exp(outputs) / np.exp(outputs).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("ending", [np.float32, np.float16, softmax, lambda outputs: np.log(softmax(outputs))])
def test_outputs_that_are_one_vote_off_are_refused(ending):
    outputs = ROWS["outputs"].copy()
    assert logic2hw.load(MODEL, expect=(ROWS["x"], ending(outputs))).info()["reading"]["confirmed"]
    outputs[3, 1] += 1 / 4
    with pytest.raises(InputError, match="first on row 3"):
        logic2hw.load(MODEL, expect=(ROWS["x"], ending(outputs)))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": ROWS["x"]}, "'y' or 'outputs'"),
        ({"x": ROWS["x"][:0], "y": []}, "no rows"),
        ({"x": ROWS["x"], "y": [0]}, "does not have the"),
        ({"x": ROWS["x"], "y": ROWS["outputs"]}, "one class a row"),
        ({"x": ROWS["x"], "outputs": ROWS["outputs"][:, :2]}, "2 values a row"),
        ({"x": ROWS["x"], "outputs": ROWS["outputs"] * np.nan}, "NaN"),
        ({"x": ROWS["x"][:, 1:], "outputs": ROWS["outputs"]}, "but the model takes"),
    ],
)
def test_unusable_rows_are_named(cli, tmp_path, arrays, cause):
    np.savez(tmp_path / "rows.npz", **arrays)
    message = cli("info", MODEL, "--expect", tmp_path / "rows.npz", status=2).err
    assert cause in message
    assert "rows.npz" in message


def test_only_rows_that_rounding_decides_may_differ():
    model = FIXTURES.parent / "cases/rounding-decides.onnx"
    rows = dict(np.load(model.with_suffix(".npz")))
    with pytest.raises(InputError, match=r"on 16 of 108 rows.*where its float rounding decides"):
        logic2hw.load(model, exact_arithmetic=True, expect=rows)

    circuit = logic2hw.load(model, exact_arithmetic=True)
    x = np.random.default_rng(0).normal(size=(2000, 16))
    close = has_close_call(circuit.network, Samples(circuit.network, x))
    x = np.concatenate([x[close][:1], x[~close][:20]])
    outputs = circuit.real_outputs(circuit.reference(x))
    outputs[0] += 1
    reading = logic2hw.load(model, exact_arithmetic=True, expect=(x, outputs)).info()["reading"]
    assert "but for 1 that its float rounding decides" in reading["confirmed_by"][0]
    outputs[1] += 1
    with pytest.raises(InputError, match="first on row 1"):
        logic2hw.load(model, exact_arithmetic=True, expect=(x, outputs))


def test_no_output_replaces_the_weights_beside_a_graph(cli, tmp_path):
    for name in ("weights-beside.onnx", "weights-beside.onnx.data"):
        (tmp_path / name).write_bytes((FIXTURES.parent / "cases" / name).read_bytes())
    weights = tmp_path / "weights-beside.onnx.data"
    assert "is an input" in cli("convert", tmp_path / "weights-beside.onnx", "-o", weights, status=2).err


def test_the_record_is_shown_and_saved(cli, tmp_path):
    assert "not confirmed" in cli("info", MODEL).out
    cli("convert", MODEL, "--expect", FIXTURES / "raw.npz", "-o", tmp_path / "m.l2hw")
    assert f"confirmed by the outputs of {len(ROWS['x'])} rows from raw.npz" in cli("info", tmp_path / "m.l2hw").out


def test_no_output_replaces_the_expected_rows(cli, tmp_path):
    rows = tmp_path / "rows.l2hw"
    rows.write_bytes((FIXTURES / "raw.npz").read_bytes())
    assert "is an input" in cli("convert", MODEL, "--expect", rows, "-o", rows, status=2).err
