"""Folded designs as files: built, proved, simulated and damaged."""

import json
import re
import shutil
from dataclasses import replace

import pytest

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.deploy.hardware import Hardware
from logic2hw.deploy.rtl import ports_of
from logic2hw.fold.balancing import Balancer
from logic2hw.fold.cutting import cut
from logic2hw.verify.crosscheck import reference_subject
from logic2hw.verify.folded import checks
from logic2hw.verify.folded.proof import Contract
from logic2hw.verify.folded.sampling import run_stream
from logic2hw.verify.readback import read_with_memories
from tests import nets
from tests.designs import edit
from tests.fold.shapes import every_engine, image_net

DENSE = Circuit(nets.threshold_net([37, 11, 3]))


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(checks, "_SAMPLED_GATE_CLOCKS", 10**7)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folded")
    assert logic2hw.build(Circuit(every_engine()), folder, fold=400).passed
    return folder


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built, tmp_path / "out")


def contract_of(folder):
    report = json.loads((folder / "report.json").read_text())
    circuit = logic2hw.load(folder / "model.l2hw")
    period = report["clocks_per_row"]
    ports = ports_of(circuit, "both", is_folded=True)
    stages = cut(circuit.network.graph)
    latency = report["latency_cycles"] - period - 2
    return Contract(stages, circuit.network.readout, ports, report["word_width"], period, latency)


def proofs(folder):
    """The proofs alone, with no sampled run before them."""
    source, hints = ((folder / name).read_bytes() for name in ("net.v", "net.hints"))
    return list(checks.prove_design(source, "net", contract_of(folder), hints, 60))


def is_proved(report):
    return report.passed and sum(check.method == "proved" for check in report.checks) >= 2


@pytest.mark.parametrize(
    ("seed", "target", "word", "fold", "outputs"),
    [(0, "xc7", 8, 24, "scores"), (9, "ice40", 1000, 3, "label"), (17, "ecp5", 3, 100, "both")],
)
def test_a_random_net_is_proved(tmp_path, seed, target, word, fold, outputs):
    options = {"target": target, "word_width": word, "fold": fold, "outputs": outputs, "synth": False}
    report = logic2hw.build(Circuit(image_net(seed)), tmp_path, **options)
    assert is_proved(report)
    assert report.clocks_per_row == max(layer["clocks"] for layer in report.layers) <= fold


@pytest.mark.parametrize("lanes", [5, 11])
def test_the_padding_of_a_rows_last_block_takes_no_word(tmp_path, monkeypatch, lanes):
    real = Balancer.engines

    def with_lanes(*arguments):
        feed, *others = real(*arguments)
        return [replace(feed, lanes=lanes), *(replace(each, gathers=each is others[-1]) for each in others)]

    monkeypatch.setattr(Balancer, "engines", with_lanes)
    assert is_proved(logic2hw.build(Circuit(nets.threshold_net([14, 2])), tmp_path, fold=28, word_width=7))


def test_a_steady_flow_takes_the_reported_clocks(built):
    contract = contract_of(built)
    rows = nets.bits(40, contract.stages.inputs)
    run = run_stream(read_with_memories((built / "net.v").read_bytes(), "net"), contract, rows)
    assert run.clocks_a_row == contract.period
    assert (run.results == contract.ports.pack(reference_subject(every_engine())(rows))).all()


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_the_bench_passes(cli, tool, out, simulator):
    tool(simulator.replace("icarus", "iverilog"))
    report = cli("verify", out, "--simulator", simulator, "--json").json
    assert [check["method"] for check in report["checks"]] == ["sampled", "sampled", "proved", "proved", "sampled"]


def flip_lowest_bit(match):
    return f"{match[1]}{int(match[2], 16) ^ 1:x}"


@pytest.mark.parametrize(
    ("pattern", "replacement", "failing", "problem"),
    [
        (r"(\\engine1\.weights \[1\] = \d+'h)(\w)", flip_lowest_bit, 0, "a weight of engine 1"),
        (r"(\\engine1\.starts \[1\] = \d+'h\w*)(\w)", flip_lowest_bit, 0, "the bias of engine 1"),
        (r"(level1_thresholds\[0\] = \d+'h\w*)(\w)", flip_lowest_bit, 0, "wrong threshold"),
        (r"(\\engine2\.buffer0_write\w*  \+ )1'h1", r"\g<1>2'h2", 0, "of engine 2"),
        (r"(?s)(module net_accumulate1 .*?), 1'b1}", r"\1, 1'b0}", 0, "net_accumulate1 computes something else"),
        (r"s_axis_tvalid & s_axis_tready", "s_axis_tvalid", 1, ""),
        (r"m_axis_tvalid & m_axis_tready", "m_axis_tvalid", 1, ""),
    ],
    ids=["weight", "bias", "threshold", "address", "adder", "input handshake", "output handshake"],
)
def test_a_proof_catches_a_change(out, pattern, replacement, failing, problem):
    edit(out / "net.v", pattern, replacement)
    results = proofs(out)
    assert [check.passed for check in results] == [index != failing for index in range(2)]
    assert problem in results[failing].problem
    assert not results[failing].undecided


def test_a_proof_catches_two_drivers(out):
    edit(
        out / "net.v", r"(?s)(module net_core.*?)endmodule", r"\1assign \\engine1.accumulate0_scores [8] = 0; endmodule"
    )
    assert "driver" in proofs(out)[0].problem


def test_hints_cannot_pass_a_proof(out):
    hints = json.loads((out / "net.hints").read_text())
    hints["engines"][0]["coding"]["scale"] *= 2
    (out / "net.hints").write_text(json.dumps(hints))
    assert not proofs(out)[0].passed
    (out / "net.hints").write_text("[]")
    assert [check.undecided for check in proofs(out)] == [True]


def test_a_wrong_result_is_reported_with_its_row(cli, out):
    edit(out / "net.v", r"(results\[\w+\] <= )", r"\1~")
    cli("verify", out, status=1)
    assert (out / "counterexample.npy").exists()


def test_a_rate_that_the_words_cannot_feed_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"5 words of 8 bits.*--fold 5 or more.*--word-width 10"):
        logic2hw.build(DENSE, tmp_path, fold=4)


def test_a_rate_that_a_layer_cannot_reach_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"needs at least 225 clocks a row"):
        logic2hw.build(Circuit(every_engine()), tmp_path, fold=100)


def with_device(monkeypatch, **sizes):
    real = Hardware.device
    monkeypatch.setattr(Hardware, "device", lambda self, options: real(self, options)._replace(**sizes))


def test_a_board_folds_what_does_not_fit_unrolled(tmp_path, monkeypatch):
    with_device(monkeypatch, cells=1500)
    circuit = Circuit(nets.threshold_net([100, 32, 3]))
    report = logic2hw.build(circuit, tmp_path, target="icebreaker", synth=False)
    assert is_proved(report)
    assert report.options.fold >= report.clocks_per_row
    assert report.estimate["cells"] < 1500
    assert "net_board.v answers each whole frame" in report.checks[-1].what


def test_what_fits_in_no_way_is_refused_with_the_resource(tmp_path, monkeypatch):
    with_device(monkeypatch, cells=100)
    with pytest.raises(InputError, match=r"folded it needs about [\d,]+ cells.*prune --fit"):
        logic2hw.build(DENSE, tmp_path, target="ice40")


def test_the_amaranth_component_instantiates_the_verilog(tmp_path):
    from amaranth.back import rtlil

    assert is_proved(logic2hw.build(DENSE, tmp_path, target="amaranth", fold=50))
    namespace = {"__file__": str(tmp_path / "net.py")}
    exec((tmp_path / "net.py").read_text(), namespace)
    assert re.search(r"cell \\net \\design", rtlil.convert(namespace["net"]()))


def test_a_real_net_fits_a_small_part_as_estimated(cli, corpus, tmp_path):
    model = corpus / "threshold/tfc-finn.onnx"
    report = cli("build", model, "-o", tmp_path, "--target", "ice40", "--device", "up5k", "--fold", 300, "--json").json
    assert report["clocks_per_row"] <= 300
    assert report["resources"]["cells"] <= 2000
    assert report["estimate"]["cells"] == pytest.approx(report["resources"]["cells"], rel=0.15)
