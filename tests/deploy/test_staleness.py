"""Every file that a report lists is checked or tied to its sources, and a rebuild loses nothing of the user's."""

import json
import shutil
from pathlib import Path

import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.common import files
from logic2hw.deploy.fpga import Fpga
from tests import nets
from tests.designs import edit

RELEASED = Path(__file__).parents[1] / "fixtures/build-1"
CIRCUIT = Circuit(nets.gate_net(16, [30, 30], 3))
OTHER = Circuit(nets.gate_net(16, [30, 30], 3, seed=1))


def stored(folder):
    return json.loads((folder / "report.json").read_text())


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    assert logic2hw.build(CIRCUIT, folder, target="icebreaker").passed
    return folder


@pytest.fixture
def out(board, tmp_path):
    return shutil.copytree(board, tmp_path / "out")


@pytest.mark.parametrize("target", ["icebreaker", "wasm", "amaranth", "rv32"])
def test_junk_in_any_listed_file_fails(cli, tmp_path, target):
    report = logic2hw.build(Circuit(nets.gate_net(8, [30], 3)), tmp_path, target=target)
    for name in report.files:
        content = (tmp_path / name).read_bytes()
        (tmp_path / name).write_text("junk")
        cli("verify", tmp_path, status=2 if name == "model.l2hw" else 1)
        assert not stored(tmp_path)["passed"]
        (tmp_path / name).write_bytes(content)
    assert cli("verify", tmp_path, "--json").json["resources"] == report.resources


@pytest.mark.parametrize("name", ["net.v", "net.bin", "net.pcf"])
def test_a_missing_file_fails(cli, out, name):
    (out / name).unlink()
    assert f"{name} is missing" in cli("verify", out, status=1).err
    assert not stored(out)["passed"]


def test_logs_and_hints_may_go(cli, out):
    for name in ("net.yosys.log", "net.hints"):
        (out / name).unlink()
    assert "net.hints" not in cli("verify", out, "--json").json["files"]


def test_a_bitstream_is_of_the_source_as_it_was_built(cli, out):
    edit(out / "net.v", "^", "// mine\n")
    result = cli("verify", out, status=1)
    assert "net.bin was made before net.v changed" in result.err
    assert "flash with" not in result.out


def test_the_figures_of_an_edited_design_are_withheld(cli, tmp_path):
    built = logic2hw.build(CIRCUIT, tmp_path, target="xc7")
    edit(tmp_path / "net.v", "^", "// mine\n")
    report = cli("verify", tmp_path, "--json").json
    assert ("resources" in report, report["outdated_figures"]["resources"]) == (False, built.resources)
    assert "from before net.v changed" in report["not_checked"][-1]


@pytest.mark.parametrize("change", [{"scale": [2.0]}, {"fmax_mhz": 500}, {"options": {"synth": False}}], ids=str)
def test_an_edited_report_fails_every_time(cli, out, change):
    (out / "report.json").write_text(json.dumps(stored(out) | change))
    for _ in range(2):
        assert "check failed: report.json" in cli("verify", out, status=1).err


def test_a_build_that_stopped_before_its_clock_was_met_fails(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Fpga, "place", interrupt)
    with pytest.raises(KeyboardInterrupt):
        logic2hw.build(CIRCUIT, tmp_path, target="ice40", clock=100)
    assert "stopped before its tools had finished" in cli("verify", tmp_path, status=1).err


@pytest.mark.parametrize("writes", range(1, 6))
def test_a_build_that_stopped_among_its_files_fails_and_can_be_made_again(tmp_path, monkeypatch, writes):
    logic2hw.build(CIRCUIT, tmp_path)
    steps = iter([files.write] * writes + [interrupt])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "write", lambda *arguments: next(steps)(*arguments))
        logic2hw.build(OTHER, tmp_path)
    assert not stored(tmp_path)["passed"]
    report = logic2hw.build(OTHER, tmp_path)
    assert report.passed
    assert sorted(path.name for path in tmp_path.iterdir()) == [*report.files, "report.json"]


def test_another_models_files_of_the_same_name_go(out):
    (out / "net_tb.v").write_text("mine")
    report = logic2hw.build(OTHER, out, target="c")
    assert report.files == ["model.l2hw", "net.c", "net.h"]
    assert sorted(path.name for path in out.iterdir()) == [*report.files, "net_tb.v", "report.json"]


def test_other_designs_stay_but_are_not_vouched_for(tmp_path):
    logic2hw.build(CIRCUIT, tmp_path, name="first")
    report = logic2hw.build(OTHER, tmp_path, name="second")
    assert ((tmp_path / "first.v").exists(), "first.v" in report.files) == (True, False)
    assert "first.v" in report.not_checked[-1]
    assert logic2hw.build(OTHER, tmp_path, name="first").passed


@pytest.mark.parametrize("name", ["model.l2hw", "net_tb.v", "net_vectors.hex"])
def test_a_rebuild_refuses_to_replace_the_users_work(out, name):
    (out / name).write_text("mine")
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(logic2hw.InputError, match="has changed since"):
        logic2hw.build(CIRCUIT, out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_rebuild_keeps_edited_code_beside_the_new(out):
    for text in ("mine", "mine too"):
        (out / "net.v").write_text(text)
        assert logic2hw.build(CIRCUIT, out).passed
    assert [path.read_text() for path in sorted(out.glob("net.v.edited*"))] == ["mine", "mine too"]


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.iterdir()))
def test_a_folder_of_the_first_release_verifies_and_rebuilds(cli, tmp_path, name):
    out = shutil.copytree(RELEASED / name, tmp_path / name)
    before = stored(out)
    after = cli("verify", out, "--json").json
    assert all(after[key] == before[key] for key in before.keys() - {"checks", "passed"})
    assert "no hashes" in after["not_checked"][-1]
    assert logic2hw.build(OTHER, out, target=before["target"], synth=False).passed
