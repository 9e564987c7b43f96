import subprocess
import sys

import numpy as np
import pytest

import logic2hw
from tests import nets


@pytest.fixture
def model(tmp_path):
    np.savez(path := tmp_path / "my net é.npz", **nets.gate_table(6, [20, 12], 3))
    return path


@pytest.fixture
def data(tmp_path, model):
    x = nets.all_rows(6)
    np.savez(path := tmp_path / "data.npz", x=x, y=logic2hw.load(model).reference(x).argmax(axis=1))
    return path


def test_info(cli, model):
    facts = cli("info", model, "--json").json
    assert [facts[key] for key in ("kind", "inputs", "outputs", "source_gates", "parameters")] == [
        "gates",
        6,
        3,
        32,
        32,
    ]
    assert 0 < facts["gates"] < 32


def test_run_writes_scores_and_gives_the_accuracy(cli, model, data, tmp_path):
    assert "100.00% (64 of 64)" in cli("run", model, data, "-o", tmp_path / "s.csv").out
    written = np.loadtxt(tmp_path / "s.csv", delimiter=",", skiprows=1)
    assert (written == logic2hw.load(model).reference(nets.all_rows(6))).all()


def test_convert_stores_the_threshold(cli, model, tmp_path):
    cli("convert", model, "-o", tmp_path / "m.l2hw", "--threshold", 32)
    x = nets.all_rows(6)
    assert (logic2hw.load(tmp_path / "m.l2hw").scores(32 + x) == logic2hw.load(model).reference(x)).all()
    assert "encoder of its own" in cli("info", tmp_path / "m.l2hw", "--threshold", 1, status=2).err


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": np.zeros((2, 5))}, "rows have 5 values, but the model takes 6"),
        ({"x": np.full((2, 6), 0.5)}, "takes only 0 and 1"),
        ({"x": np.zeros((2, 6)), "y": [0, 3]}, "label of row 1 is 3"),
        ({"x": np.zeros((2, 6)), "y": [0]}, "one label a row"),
        ({"p": [0], "q": [0]}, "no array named 'x'"),
    ],
)
def test_bad_data(cli, model, tmp_path, arrays, cause):
    np.savez(tmp_path / "bad.npz", **arrays)
    message = cli("run", model, tmp_path / "bad.npz", status=2).err
    assert cause in message
    assert "bad.npz" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"hello", "not a model"), (b"PK\3\4", "truncated"), (None, "No such file")],
)
def test_bad_models(cli, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "m").write_bytes(content)
    assert cause in cli("info", tmp_path / "m", status=2).err


def test_an_input_is_never_replaced(cli, model, tmp_path):
    np.save(rows := tmp_path / "x.npy", nets.all_rows(6))
    (tmp_path / "link.npy").symlink_to(rows)
    assert "is an input" in cli("run", model, rows, "-o", tmp_path / "link.npy", status=2).err
    assert (np.load(rows) == nets.all_rows(6)).all()


def test_help_imports_nothing_heavy():
    script = "import sys, logic2hw.cli; print({'numpy', 'numba', 'amaranth'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
