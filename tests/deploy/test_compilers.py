"""The C of random nets, tiny ones too, under the warnings and the sanitizers of two compilers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.deploy.software import packed
from logic2hw.emit.c import graph_to_c, to_c
from logic2hw.emit.templating import render
from logic2hw.networks import Network
from logic2hw.tools import compilers
from logic2hw.verify.vectors import random_rows
from tests import nets
from tests.deploy.looped_graphs import GRAPHS
from tests.graph.random_graphs import graph_of

MODELS = Path(__file__).parents[2] / "models"
ROWS = 300  # a whole batch, and part of another


def tiny_net(seed):
    random = np.random.default_rng(seed)
    inputs, hidden, votes, classes, pins = (int(random.integers(1, most)) for most in (70, 4, 5, 3, 7))
    if seed % 3 == 0:
        return nets.threshold_net([inputs % 9 + 1, hidden, classes], seed, weight=[None, 3][seed % 2])
    return nets.gate_net(inputs, [hidden, votes * classes], classes, seed, pins, fires=seed % 4 == 1)


def compile_in(folder, *command):
    done = subprocess.run([*command, *compilers.STRICT], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def check_sources(folder, compiler, circuit, sources, seed):
    for name, text in (sources | {"driver.c": render("driver.c", name="net", raw=None)}).items():
        (folder / name).write_text(text)
    for level in ("-Os", "-O2"):
        compile_in(folder, compiler, level, "-c", "net.c")
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_in(folder, compiler, "-O1", *sanitizers, "driver.c", "net.c", "-o", "driver")

    rows = random_rows(np.random.default_rng(seed), ROWS, circuit.network.inputs)
    (folder / "in").write_bytes(packed(rows).tobytes())
    subprocess.run(["./driver", str(ROWS)], cwd=folder, check=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
    scores = circuit.reference(rows, encoded=True)
    expected = np.column_stack([scores, scores, circuit.network.readout.labels(scores)])
    assert np.fromfile(folder / "out", np.int32).reshape(ROWS, -1).tolist() == expected.tolist()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("seed", range(16))
def test_it_compiles_cleanly_and_runs_under_sanitizers(tmp_path, tool, compiler, seed):
    circuit = Circuit(tiny_net(seed) if seed % 4 else nets.network_of(seed // 4))
    sources = to_c(circuit.netlist, "net", "speed" if seed % 5 == 0 else "size")
    check_sources(tmp_path, tool(compiler), circuit, sources, seed)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", [*range(24), *GRAPHS])
def test_loops_compile_cleanly_and_run_under_sanitizers(tmp_path, tool, compiler, name):
    network = Network(graph=GRAPHS[name]() if name in GRAPHS else graph_of(name, most_steps=10))
    check_sources(tmp_path, tool(compiler), Circuit(network), graph_to_c(network.graph, network.readout, "net"), 0)


def test_a_mininet_of_two_gates_builds(cli, tmp_path):
    small = tmp_path / "small.l2hw"
    cli("prune", MODELS / "digits.l2hw", "--data", MODELS / "digits.csv", "--class", 1, "--max-loss", 3, "-o", small)
    assert logic2hw.build(logic2hw.load(small), tmp_path / "out", target="c").passed
