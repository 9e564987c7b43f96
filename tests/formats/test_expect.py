"""Rows with the source's own answers confirm a reading, or refuse it."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import logic2hw
from logic2hw import Circuit, InputError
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


def test_the_record_is_shown_and_saved(cli, tmp_path):
    assert "not confirmed" in cli("info", MODEL).out
    cli("convert", MODEL, "--expect", FIXTURES / "raw.npz", "-o", tmp_path / "m.l2hw")
    assert f"confirmed by the outputs of {len(ROWS['x'])} rows from raw.npz" in cli("info", tmp_path / "m.l2hw").out


def test_no_output_replaces_the_expected_rows(cli, tmp_path):
    rows = tmp_path / "rows.l2hw"
    rows.write_bytes((FIXTURES / "raw.npz").read_bytes())
    assert "is an input" in cli("convert", MODEL, "--expect", rows, "-o", rows, status=2).err
