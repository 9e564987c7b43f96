"""Each example is remade by the command beside it, and builds and verifies."""

import pytest

import logic2hw
from models.make import HERE, TABLES, command_of, write_data

EXAMPLES = sorted(path.stem for path in HERE.glob("*.l2hw"))
FLOORS = {"circle": 0.97, "digits": 0.97, "mnist16": 0.95}  # the others are exact
FLOAT_TRAINED = (*FLOORS, "xor")  # whose last bits depend on the processor


def test_the_data_is_what_the_script_writes(tmp_path):
    write_data(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        path.name: path.read_text() for path in HERE.glob("*.csv")
    }


def test_the_lut_net_has_its_accuracy_and_its_command_runs(cli, tmp_path, monkeypatch, corpus):
    test = corpus / "data/t10k-images-idx3-ubyte.gz"
    assert cli("run", HERE / "mnist28.l2hw", test, "--json").json["accuracy"] >= 0.98
    monkeypatch.setenv("LOGIC2HW_CORPUS", str(corpus))
    monkeypatch.chdir(tmp_path)
    facts = cli(*command_of("mnist28"), "--epochs", 8, "--warp", 1, "--json").json
    assert facts["accuracy"] >= 0.95
    assert facts["fit"]["size"] <= 850


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "mnist28"])
def test_the_command_remakes_the_example(cli, tmp_path, monkeypatch, request, name):
    if name not in TABLES:
        monkeypatch.setenv("LOGIC2HW_CORPUS", str(request.getfixturevalue("corpus")))
    write_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert cli(*command_of(name), "--json").json["accuracy"] >= FLOORS.get(name, 1)
    made, kept = (logic2hw.load(folder / f"{name}.l2hw").network for folder in (tmp_path, HERE))
    assert (made.kind, made.inputs, made.widths) == (kept.kind, kept.inputs, kept.widths)
    if name not in FLOAT_TRAINED and made.kind != "hex":  # a SAT solver's choice depends on its release
        assert (tmp_path / f"{name}.l2hw").read_bytes() == (HERE / f"{name}.l2hw").read_bytes()


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_builds_and_verifies(cli, tmp_path, name):
    model, data = HERE / f"{name}.l2hw", [HERE / f"{name}.csv"] if name in TABLES else []
    for rows in data:
        assert cli("run", model, rows, "--json").json["accuracy"] >= FLOORS.get(name, 1)
    assert cli("build", model, "-o", tmp_path, "--no-synth", "--json").json["passed"]
    checks = cli("verify", tmp_path, *(f"--data={rows}" for rows in data), "--json").json["checks"]
    assert any(check["passed"] and check["method"] in ("proved", "exhaustive") for check in checks)
