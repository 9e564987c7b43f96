import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit
from tests import nets


@pytest.mark.parametrize("target", ["verilog", "xc7", "c", "aiger"])
def test_a_chain_of_10_000_layers(tmp_path, target):
    table = nets.gate_table(24, [3] * 10_000, 3)
    for i in range(1, 10_000):  # each layer can be undone, so none folds away
        table |= {f"a{i}": np.array([0, 1, 2]), f"b{i}": np.array([1, 2, 2]), f"gate{i}": np.array([6, 9, 3])}
    table["gate0"] = np.array([1, 7, 6])
    assert logic2hw.build(logic2hw.load(table), tmp_path, target=target, synth=False).passed


@pytest.mark.parametrize("target", ["verilog", "aiger"])
@pytest.mark.parametrize("kind", ["gates", "threshold"])
def test_a_design_too_large_to_read_back_is_refused(tmp_path, monkeypatch, kind, target):
    monkeypatch.setattr("logic2hw.tools.yosys._native", lambda: None)
    network = nets.gate_net(4000, [800_000], 10) if kind == "gates" else nets.threshold_net([1000, 800, 10])
    with pytest.raises(logic2hw.ToolError, match="more than the 350,000"):
        logic2hw.build(Circuit(network), tmp_path, target=target)
    assert not [*tmp_path.glob("*.v"), *tmp_path.glob("*.aig")]


@pytest.fixture
def job(tmp_path):
    Circuit(nets.gate_net(8, [200], 20)).save(tmp_path / "m.l2hw")
    np.save(tmp_path / "x.npy", np.tile(nets.all_rows(8), (8000, 1)))
    (tmp_path / "s.csv").write_text("old")
    return [sys.executable, "-m", "logic2hw", "run", "m.l2hw", "x.npy", "-o", "s.csv"]


def assert_nothing_lost(folder, message):
    assert "Traceback" not in message
    assert sorted(path.name for path in folder.iterdir()) == ["m.l2hw", "s.csv", "x.npy"]
    assert (folder / "s.csv").read_text() == "old"


def test_a_disk_that_fills_in_mid_write(tmp_path, job):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**23, 2**23))

    done = subprocess.run(job, cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, "s.csv: cannot be written" in done.stderr) == (2, True)
    assert_nothing_lost(tmp_path, done.stderr)


def test_ctrl_c_in_mid_write(tmp_path, job):
    with subprocess.Popen(job, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as child:
        while child.poll() is None and not any(path.stat().st_size for path in tmp_path.glob(".logic2hw-*")):
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        message = child.stderr.read()
    assert child.returncode == 130
    assert_nothing_lost(tmp_path, message)
