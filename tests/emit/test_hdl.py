import ast
import subprocess

import numpy as np
import pytest
from amaranth.sim import Simulator

from logic2hw import Circuit, InputError, emit
from logic2hw.networks import dense_net
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.tools import yosys
from tests import nets

CONSTANT = dense_net([np.zeros((2, 3))], [np.array([-2, 5])], fires=False)


@pytest.mark.parametrize("seed", range(7))
def test_verilog_draws_no_warning(tmp_path, tool, seed):
    circuit = Circuit(nets.network_of(seed) if seed < 6 else CONSTANT)
    source = circuit.to_verilog("top", ["both", "scores", "label"][seed % 3], pipeline=seed % 2 * 2 + seed // 6)
    (tmp_path / "top.v").write_text(source)
    for name, *options in (["iverilog", "-g2005", "-Wall"], ["verilator", "--lint-only", "-Wall"]):
        done = subprocess.run([tool(name), *options, "top.v"], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr + done.stdout) == (0, "")
    assert yosys.run("read_verilog top.v; proc; check -assert", tmp_path) == []


def simulate(component, bench, clocked):
    simulator = Simulator(component)
    if clocked:
        simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("pipeline", [0, 3])
def test_the_component_runs_in_amaranths_simulator(pipeline):
    circuit, x = Circuit(nets.gate_net(12, [60, 90], 3)), nets.bits(20, 12)
    component, labels = circuit.to_amaranth(pipeline=pipeline), []

    async def bench(context):
        for row in [*x, *x[:pipeline]]:
            context.set(component.x, int(row @ (1 << np.arange(12))))
            labels.append(context.get(component.label))
            if pipeline:
                await context.tick()

    simulate(component, bench, pipeline)
    assert labels[pipeline:] == circuit.predict(x).tolist()


@pytest.mark.parametrize("pipeline", [0, 4])
def test_a_stream_of_whole_rows_gives_a_result_every_clock(pipeline):
    circuit, labels = Circuit(nets.gate_net(5, [30], 3)), []
    stream = circuit.to_amaranth("label", pipeline, word_width=5)

    async def bench(context):
        context.set(stream.rows.valid, 1)
        context.set(stream.results.ready, 1)
        for row in range(32 + pipeline + 2):
            context.set(stream.rows.payload, row % 32)
            assert context.get(stream.rows.ready)
            labels.extend([context.get(stream.results.payload)] * context.get(stream.results.valid))
            await context.tick()

    simulate(stream, bench, clocked=True)
    assert labels == circuit.predict(nets.all_rows(5)).tolist()


@pytest.mark.parametrize("text", ["my net é", "3k", "module", "x", "g0_1", "*/ $display", "", "class"])
def test_any_file_name_gives_a_valid_name(text):
    assert emit.check_name(emit.name_from(text)).isidentifier()


@pytest.mark.parametrize("name", ["a b", "a;b", "../a", "wire", "score0_t9", "é", "a\n"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(InputError, match="--name"):
        emit.check_name(name)


def test_an_edited_component_is_not_run():
    with pytest.raises(InputError, match="not wiring"):
        emit.load_component("import os\n", "top")


def test_a_trace_names_the_models_own_gates(cli, tmp_path):
    np.savez(tmp_path / "m.npz", n_inputs=2, n_classes=1, a0=[0], b0=[1], gate0=[6])
    np.save(tmp_path / "x.npy", nets.all_rows(2))
    cli("run", tmp_path / "m.npz", tmp_path / "x.npy", "--trace", tmp_path / "t.vcd")
    lines = (tmp_path / "t.vcd").read_text().splitlines()
    code = lines[lines.index("$scope module layer0 $end") + 1].removesuffix(" g0_0 $end").split()[-1]
    assert [line[0] for line in lines if line[1:] == code and line[0] != "#"] == ["0", "1", "0"]


def test_no_function_of_a_large_component_is_long():
    netlist = Circuit(nets.gate_net(100, [900, 900], 4)).netlist
    source = emit.to_amaranth_source(synthesize(netlist, FAMILIES["generic"], pipeline=2), "top")
    lengths = [len(node.body) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    assert max(lengths) <= 200 < sum(lengths) / 5


def test_a_component_reaches_no_attribute_but_its_wires():
    with pytest.raises(InputError, match="not wiring"):
        emit.load_component("w.gi_frame\n", "top")
