import json
import re
import subprocess

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.deploy.folder import locked
from logic2hw.deploy.fpga import Fpga
from logic2hw.deploy.hardware import Hardware
from logic2hw.deploy.rtl import ports_of
from logic2hw.tools import yosys
from logic2hw.verify.crosscheck import reference_subject
from logic2hw.verify.readback import read_back
from logic2hw.verify.vectors import Vectors
from logic2hw.verify.wrappers import check_uart
from tests import nets
from tests.designs import edit


@pytest.fixture
def model(tmp_path):
    Circuit(nets.gate_net(30, [60, 60], 3)).save(tmp_path / "net.l2hw")
    return tmp_path / "net.l2hw"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my out é"


def test_the_report(cli, model, out):
    report = cli("build", model, "-o", out, "--json").json
    assert report == json.loads((out / "report.json").read_text())
    assert [report[key] for key in ("top", "score_signed", "latency_cycles")] == ["net", False, 0]
    assert [(check["method"], check["passed"]) for check in report["checks"]] == [("sampled", True)] * 2 + [
        ("proved", True)
    ]
    assert sorted(path.name for path in out.iterdir()) == sorted([*report["files"], "report.json"])


@pytest.mark.parametrize(("target", "file"), [("verilog", "net.v"), ("amaranth", "net.py")])
def test_an_altered_file_fails_with_a_row_that_replays(cli, model, out, target, file):
    cli("build", model, "-o", out, "--target", target)
    edit(out / file, r"(g1_\d+ = .*) \^ ", r"\1 | ")
    message = cli("verify", out, status=1).err
    scores = cli("run", out / "model.l2hw", out / "counterexample.npy", "--encoded", "--json").json["first_rows"][0][
        "scores"
    ]
    assert f"model  scores {scores}" in message
    assert not json.loads((out / "report.json").read_text())["passed"]
    cli("build", model, "-o", out, "--target", target)
    assert not (out / "counterexample.npy").exists()


def test_verify_does_not_pass_on_sampling_alone(cli, model, out):
    cli("build", model, "-o", out)
    assert "Still open" in cli("verify", out, "--timeout", 0, status=1).err


def test_the_bench_fails_on_wrong_vectors(cli, tool, model, out):
    tool("iverilog")
    cli("build", model, "-o", out)
    edit(out / "net_vectors.hex", r"^(..).", lambda match: match[1] + "01"[match[0][-1] == "0"])
    assert "FAIL: 127 of 128" in cli("verify", out, "--simulator", "icarus", status=1).err


def test_two_builds_do_not_share_a_folder(cli, model, out):
    with locked(out):
        assert "in use by another build" in cli("build", model, "-o", out, status=2).err
    cli("build", model, "-o", out)


def test_only_our_own_files_are_replaced(cli, model, out):
    out.mkdir()
    (out / "net.v").write_text("mine")
    assert "logic2hw did not write it" in cli("build", model, "-o", out, status=2).err
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [("net.v", "mine")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "asic"], "no target 'asic'"),
        (["--name", "a-b"], "not a valid identifier"),
        (["--clock", 50], "does not take --clock"),
        (["--pipeline", -1], "cannot be -1"),
        (["--word-width", 8], "Add --interface stream"),
        (["--raw-inputs"], "no encoder"),
        (["--target", "ecp5", "--device", "9k"], "no device '9k'"),
        (["--target", "icebreaker", "--baud", 5_000_000], "cannot make 5000000 baud"),
    ],
)
def test_bad_options_write_nothing(cli, model, out, options, cause):
    assert cause in cli("build", model, "-o", out, *options, status=2).err
    assert not out.exists()


@pytest.mark.parametrize(("target", "word", "pipeline"), [("verilog", 7, 0), ("ecp5", 30, 3), ("amaranth", 64, 1)])
def test_streams(tool, model, out, target, word, pipeline):
    options = {"interface": "stream", "word_width": word, "pipeline": pipeline, "synth": False}
    assert logic2hw.build(logic2hw.load(model), out, target=target, **options).passed
    tool("iverilog")
    assert logic2hw.verify_build(out, simulator=None if target == "amaranth" else "icarus").passed


def test_a_design_that_cannot_fit_is_told_so_before_any_tool_runs(cli, tmp_path, out):
    Circuit(nets.gate_net(400, [6000], 10)).save(tmp_path / "big.l2hw")
    message = cli("build", tmp_path / "big.l2hw", "-o", out, "--target", "icebreaker", status=2).err
    assert re.search(r"[\d,]+ more than the iCE40UP5K's 5,280.*prune --fit", message)
    assert not out.exists()


@pytest.mark.parametrize(("target", "suffix"), [("icebreaker", ".bin"), ("ulx3s", ".bit"), ("tangnano9k", ".fs")])
def test_boards_give_a_bitstream(cli, model, out, target, suffix):
    result = cli("build", model, "-o", out, "--target", target, *["--device", "25k"] * (target == "ulx3s"))
    report = json.loads((out / "report.json").read_text())
    assert report["fmax_mhz"] >= report["clock_mhz"]
    assert (out / f"net{suffix}").stat().st_size > 50_000
    assert f"net{suffix}'" in result.out


def test_the_icebreaker_bitstream_itself_answers_rightly(tool, model, out):
    """IceStorm turns the bitstream back into Verilog, which covers synthesis, placement and routing."""
    circuit, rows = logic2hw.load(model), nets.bits(64, 30)
    assert logic2hw.build(circuit, out, target="icebreaker").passed
    subprocess.run([tool("iceunpack"), "net.bin", "net.asc"], cwd=out, check=True)
    chip = subprocess.check_output(["icebox_vlog", "-d", "sg48", "-p", "net.pcf", "net.asc"], cwd=out)
    results = ports_of(circuit, "both").pack(reference_subject(circuit.network)(rows))
    assert check_uart(read_back(chip, "verilog", "chip"), rows, results, 3, 12) == len(np.unique(rows, axis=0))


def test_a_clock_rate_picks_the_stages(cli, model, out):
    report = cli("build", model, "-o", out, "--target", "ice40", "--clock", 90, "--json").json
    assert (report["fmax_mhz"] >= 90, report["latency_cycles"] > 1, 0 < report["part"]["full"] < 0.2) == (
        True,
        True,
        True,
    )
    assert "not 900" in cli("build", model, "-o", out, "--target", "ice40", "--clock", 900, status=1).err


def test_xc7_is_counted_after_synthesis(cli, model, out):
    report = cli("build", model, "-o", out, "--target", "xc7", "--json").json
    assert report["primitives"]["CARRY4"] * 4 <= report["resources"]["cells"]


def test_a_failing_tool_shows_its_error_and_leaves_its_log(cli, model, out, monkeypatch):
    real = Hardware.device
    monkeypatch.setattr(
        Hardware,
        "device",
        lambda self, job: real(self, job)._replace(nextpnr=("nextpnr-ice40", "--hx8k", "--package", "none")),
    )
    message = cli("build", model, "-o", out, "--target", "ice40", status=2).err
    assert "Unsupported package" in message
    assert f"Its log is {out / 'net.nextpnr.log'}" in message
    assert "Unsupported package" in (out / "net.nextpnr.log").read_text()


def test_an_interrupted_build_does_not_look_finished(model, out, monkeypatch):
    circuit = logic2hw.load(model)
    assert logic2hw.build(circuit, out, target="ice40", synth=False).passed

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Fpga, "place", interrupt)
    with pytest.raises(KeyboardInterrupt):
        logic2hw.build(Circuit(nets.with_operator(circuit.network, 1, trained=False), model), out, target="ice40")
    report = json.loads((out / "report.json").read_text())
    assert (report["passed"], report["checks"]) == (False, [])


def test_the_largest_real_net(cli, corpus, out):
    arguments = ("build", corpus / "gates/mnist-48k.npz", "-o", out, "--data", corpus / "data/mnist20.npz", "--json")
    assert cli(*arguments).json["checks"][1]["vectors"] > 10_000


@pytest.mark.parametrize("options", [{}, {"pipeline": 4}, {"interface": "stream", "pipeline": 2}], ids=str)
@pytest.mark.parametrize("target", ["ice40", "ecp5", "xc7"])
def test_the_synthesized_netlist_is_run(model, out, target, options):
    report = logic2hw.build(logic2hw.load(model), out, target=target, **options)
    assert report.passed, report.checks
    assert "synthesized netlist" in report.checks[-1].what
    assert report.checks[-1].vectors > 50


def test_synthesis_that_changes_the_design_gives_no_bitstream(cli, model, out, monkeypatch):
    real = yosys.run

    def faulty(script, folder):
        return real(script.replace("; write_json", "; setparam -set LUT_INIT 16'h1234 t:SB_LUT4; write_json"), folder)

    monkeypatch.setattr(yosys, "run", faulty)
    assert "check failed: the synthesized" in cli("build", model, "-o", out, "--target", "icebreaker", status=1).err
    assert not (out / "net.bin").exists()
    assert "not met: the synthesized netlist" in cli("verify", out, status=1).err


def test_a_sampled_check_counts_each_row_once(model, out):
    circuit = logic2hw.load(model)
    rows = nets.bits(1, 30, seed=3)
    once, often = (logic2hw.build(circuit, out, data=rows.repeat(times, axis=0)) for times in (1, 500))
    assert once.checks[1].vectors == often.checks[1].vectors < len(Vectors(30))


def test_every_row_is_run_without_the_simulator(out, monkeypatch):
    monkeypatch.setattr("logic2hw.verify.simulated.Simulator", None)
    report = logic2hw.build(Circuit(nets.gate_net(15, [60, 60], 3)), out)
    assert (report.checks[1].method, report.checks[1].vectors, report.passed) == ("exhaustive", 2**15, True)


def test_build_and_verify_end_with_what_was_not_checked(cli, model, out):
    for arguments in (("build", model, "-o", out, "--target", "c"), ("verify", out)):
        last_line = cli(*arguments).out.splitlines()[-1]
        assert last_line.endswith(json.loads((out / "report.json").read_text())["not_checked"][-1])
        assert "is not proved" in last_line
