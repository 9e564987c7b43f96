"""The targets that are made from the graph."""

import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import Circuit
from logic2hw.emit.c.loops import loops_of
from logic2hw.emit.c.loops.staircases import Staircases, lines_of
from logic2hw.emit.onnx import graph_to_onnx
from logic2hw.graph import Graph, GraphBuilder, Window
from logic2hw.netlist import Readout
from logic2hw.networks import Binary, Network
from logic2hw.tools import compilers
from logic2hw.verify.vectors import random_rows
from tests.deploy import looped_graphs
from tests.deploy.looped_graphs import GRAPHS, binarized, residual
from tests.graph.random_graphs import graph_of


@pytest.fixture(autouse=True)
def _few_rows(monkeypatch):
    monkeypatch.setattr("logic2hw.deploy.software._SAMPLING_SHARE", 1e-9)


@pytest.fixture
def _no_unrolling(monkeypatch):
    monkeypatch.setattr(Graph, "lower", lambda *_: pytest.fail("the graph was unrolled"))


def assert_exact_in_onnx(graph):
    content = graph_to_onnx(graph, Readout(), "net")
    onnx.checker.check_model(content, full_check=True)
    rows = random_rows(np.random.default_rng(0), 40, graph.inputs)
    (scores,) = onnxruntime.InferenceSession(content).run(["scores"], {"x": rows})
    assert scores.tolist() == graph.forward(rows).tolist()


@pytest.mark.usefixtures("_no_unrolling")
@pytest.mark.parametrize("target", ["c", "cortex-m0", "cortex-m4", "rv32", "wasm", "onnx"])
def test_a_build_and_its_checks_do_not_unroll(cli, tmp_path, target):
    graph = binarized()
    Circuit(Network(graph=graph, encoder=Binary(graph.inputs // 8, 8))).save(tmp_path / "m.l2hw")
    report = cli("build", tmp_path / "m.l2hw", "-o", tmp_path / "out", "--target", target, "--json").json
    assert (report["passed"], report["checks"][0]["vectors"]) == (True, 16)
    assert (report["score_width"], report["score_signed"]) == (graph.output.width, True)
    assert cli("verify", tmp_path / "out", "--json").json["passed"]


@pytest.mark.parametrize("name", GRAPHS)
def test_the_arm_instruction_for_pairs_gives_the_same(tmp_path, name):
    assert logic2hw.build(Circuit(Network(graph=GRAPHS[name]())), tmp_path, target="cortex-m4", optimize="speed").passed


@pytest.mark.parametrize(("target", "file"), [("c", "net.c"), ("rv32", "libnet.a"), ("onnx", "net.onnx")])
def test_another_net_s_file_fails(cli, tmp_path, target, file):
    for folder, channels in (("ours", 6), ("other", 5)):
        logic2hw.build(Circuit(Network(graph=residual(channels=channels))), tmp_path / folder, target=target)
    shutil.copy(tmp_path / "other" / file, tmp_path / "ours")
    assert f"check failed: {file}" in cli("verify", tmp_path / "ours", status=1).err


def test_the_report_says_how_much_of_the_data_was_run(tmp_path):
    graph = binarized()
    data = random_rows(np.random.default_rng(5), 30, graph.inputs)
    report = logic2hw.build(Circuit(Network(graph=graph)), tmp_path, target="c", data=data)
    assert any("Only the first 8 of the data's 30 rows" in sentence for sentence in report.not_checked)


@pytest.mark.usefixtures("_no_unrolling")
def test_flash_follows_the_weights_and_pruning_to_fit_keeps_the_loops(cli, tmp_path):
    Circuit(Network(graph=binarized(28))).save(tmp_path / "m.l2hw")
    arguments = ("prune", tmp_path / "m.l2hw", "-o", tmp_path / "out.l2hw", "--fit")
    assert 12_752 / 8 < cli(*arguments, "8k", "--json").json["fit"]["size"] < 4000
    assert "the model as it was" in cli(*arguments, "8k").out
    Circuit(Network(graph=residual(16, 16))).save(tmp_path / "m.l2hw")
    assert "too large to prune" in cli(*arguments, "8k", status=2).err


def test_the_real_net_of_two_bits_fits_20_kb(cli, corpus, tmp_path):
    arguments = ("build", corpus / "lowbit/tfc-w2a2.onnx", "-o", tmp_path, "--target", "cortex-m4")
    assert cli(*arguments, "--flash", 20_000, "--json").json["passed"]


def test_the_real_residual_net_fits_100_kb_and_64_kb(cli, corpus, tmp_path):
    arguments = ("build", corpus / "lowbit/resnet8-w8a8.onnx", "-o", tmp_path, "--target", "cortex-m4")
    resources = cli(*arguments, "--flash", 100_000, "--ram", 64_000, "--json").json["resources"]
    assert resources["instructions"] < 3 * 12_500_000


@pytest.mark.parametrize(("name", "rows"), [("residual", 0), ("moved_channels", 0), ("scaled_channels", 1)])
def test_a_quantizer_s_thresholds_are_not_stored(name, rows):
    tables = [table for function in loops_of(GRAPHS[name]()).functions for table in function.code.tables]
    stored = sum(1 + table.count(",") for table in tables if " thresholds" in table)
    assert 200 * rows <= stored <= 255 * rows


@given(st.integers(0, 2**32), st.floats(0.01, 3000), st.integers(0, 2))
def test_a_line_that_fits_counts_the_thresholds(seed, step, noise):
    random = np.random.default_rng(seed)
    rows = np.ceil(step * random.uniform(0.5, 2, (4, 1)) * np.arange(-20, 20) + random.normal(0, 9 * step, (4, 1)))
    rows = np.sort(rows.astype(np.int64) + random.integers(0, noise + 1, rows.shape))
    low, high = np.sort(random.normal(0, 30 * step, (2, 4, 1)).astype(np.int64), axis=0)
    lines = lines_of(Staircases(rows, low, high))
    values = np.hstack([rows, rows - 1, low, high]).clip(low, high)
    counts = ((values * lines.slopes[:, None] + lines.intercepts[:, None]) >> lines.shift).clip(0, 40)
    assert (counts == (values[..., None] >= rows[:, None]).sum(axis=2))[lines.fits].all()


def test_a_residual_net_needs_two_tensors_at_once():
    assert loops_of(residual(side=8, channels=16)).memory_bytes == 2 * 8 * 8 * 16


def test_loops_serve_cpp_and_8_bit_parts(tmp_path, tool):
    avr = ["cc", "-target", "avr-freestanding", "-mcpu=atmega328p", "-Wno-avr-rtlib-linking-quirks", "-Os", "-c"]
    for name in ("binarized", "scaled_channels"):
        logic2hw.build(Circuit(Network(graph=GRAPHS[name]())), tmp_path, target="c")
        for command in (
            [tool("c++"), "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", "-xc++"],
            [*compilers.zig(), *avr, *compilers.STRICT],
        ):
            done = subprocess.run([*command, "net.c"], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


def test_sums_beyond_32_bits_are_refused(tmp_path):
    with pytest.raises(logic2hw.InputError, match="adds in 32"):
        logic2hw.build(Circuit(Network(graph=looped_graphs.wide(2**24))), tmp_path, target="c")


def test_tensors_beyond_the_stack_are_refused():
    builder = GraphBuilder([512, 512, 1], 8)
    large = builder.dense(builder.input, np.arange(1, 33)[:, None])
    with pytest.raises(logic2hw.InputError, match="of stack"):
        loops_of(builder.finish(builder.max_pool(large, Window.of([512, 512]))))


@given(st.integers(0, 2**32))
def test_onnx_is_exact_for_random_graphs(seed):
    assert_exact_in_onnx(graph_of(seed))


@pytest.mark.parametrize("graph", [*(make() for make in GRAPHS.values()), looped_graphs.wide(2**26, 20)])
def test_onnx_is_exact_for_real_shapes_and_wide_sums(graph):
    assert_exact_in_onnx(graph)


def test_onnx_keeps_convolutions_and_pools():
    nodes = onnx.load_from_string(graph_to_onnx(binarized(28), Readout(), "net")).graph.node
    operators = [node.op_type for node in nodes]
    assert (operators.count("Conv"), operators.count("MaxPool"), operators.count("Gather")) == (2, 2, 0)
