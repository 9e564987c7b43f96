"""Builds a design of each kind, and runs its cocotb bench in each simulator."""

import shutil
import subprocess
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

import logic2hw
from logic2hw.deploy.rtl import ports_of
from logic2hw.tools import simulators, yosys
from tests import nets

DESIGNS = {
    "plain": {},
    "pipelined": {"pipeline": 4},
    "stream": {"interface": "stream", "word_width": 9, "pipeline": 3},
    "uart": {"target": "icebreaker"},
}
OLDEST_VERILATOR = "5.036"  # that cocotb 2 takes


def simulators_here():
    version = (
        subprocess.check_output(["verilator", "--version"], text=True).split()[1] if shutil.which("verilator") else ""
    )
    return ["icarus", *["verilator"] * (version >= OLDEST_VERILATOR)]


@pytest.mark.skipif(not shutil.which("iverilog"), reason="iverilog is not on PATH")
@pytest.mark.parametrize("simulator", simulators_here())
@pytest.mark.parametrize("bench", DESIGNS)
def test_the_bench_passes(tmp_path, monkeypatch, bench, simulator):
    circuit, board = logic2hw.Circuit(nets.gate_net(24, [80, 90], 3)), bench == "uart"
    assert logic2hw.build(circuit, tmp_path, synth=False, **DESIGNS[bench]).passed
    monkeypatch.syspath_prepend(Path(__file__).parent)
    (tmp_path / "cells.v").write_text(yosys.cell_models("ice40"))
    sources = [tmp_path / name for name in (["net.v", "net_board.v", "cells.v"] if board else ["net.v"])]
    top, options = "net_board" if board else "net", simulators.VERILATOR_OPTIONS * (simulator == "verilator")
    runner = get_runner(simulator)
    runner.build(sources=sources, hdl_toplevel=top, build_args=options, build_dir=tmp_path / "run")
    sizes = {"LOGIC2HW_INPUTS": "24", "LOGIC2HW_RESULT": str(ports_of(circuit, "both").width)}
    results = runner.test("benches", top, testcase=bench, extra_env=sizes | {"LOGIC2HW_BUILD": str(tmp_path)})
    assert get_results(results) == (1, 0)
