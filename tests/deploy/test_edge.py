import io
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from elftools.elf.elffile import ELFFile

import logic2hw
from logic2hw import Circuit
from logic2hw.networks import Binary, Thermometer
from logic2hw.tools import compilers, process
from tests import nets

ROOT = Path(__file__).parents[2]
GATES = nets.gate_net(37, [90, 120], 3, seed=1)


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("seed", range(12))
def test_c_is_exact_and_clean_for_random_nets(tmp_path, seed, optimize):
    report = logic2hw.build(Circuit(nets.network_of(seed)), tmp_path, target="c", optimize=optimize)
    assert report.passed, report.checks


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize(
    "network", [GATES, nets.threshold_net([96, 40, 10], encoder=Binary(12)), nets.hex_grid()], ids=lambda net: net.kind
)
def test_c_needs_nothing_and_serves_cpp_and_8_bit_parts(tmp_path, tool, network, optimize):
    assert logic2hw.build(Circuit(network), tmp_path, target="c", optimize=optimize).passed
    (tmp_path / "main.cpp").write_text(
        '#include "net.h"\nint main() { uint8_t x[net_INPUT_BYTES] = {}; return net_predict(x) < 0; }'
    )
    for command in (
        [tool("cc"), *compilers.STRICT, "-pedantic", "-O2", "-fno-stack-protector", "-c", "net.c"],
        [tool("c++"), "-Wall", "-Wextra", "-Werror", "main.cpp", "net.o"],
        [tool("c++"), "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++", "net.c"],
        [
            *compilers.zig(),
            "cc",
            "-target",
            "avr-freestanding",
            "-mcpu=atmega328p",
            "-Wno-avr-rtlib-linking-quirks",
            *compilers.STRICT,
            "-Os",
            "-c",
            "net.c",
            "-o",
            "avr.o",
        ],
        ["./a.out"],
    ):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    symbols = [
        line.split()[-2:] for line in subprocess.check_output(["nm", tmp_path / "net.o"], text=True).splitlines()
    ]
    assert [name for kind, name in symbols if kind in "UBbDd" and not name.startswith(("mem", "_GLOBAL"))] == []


@pytest.mark.parametrize("target", ["c", "cortex-m0", "wasm"])
@pytest.mark.parametrize(
    "encoder",
    [
        Thermometer.per_feature(np.linspace(-1, 1, 12).reshape(4, 3)),
        Binary(6, 2, np.float32([[-1, 0, 0.3]]), np.zeros(6, int)),
    ],
)
def test_the_raw_entry_point(tmp_path, target, encoder):
    report = logic2hw.build(Circuit(nets.gate_net(12, [40], 2, encoder=encoder)), tmp_path, target=target)
    assert (report.passed, report.checks[-1].what.startswith("the raw entry")) == (True, True)


@pytest.mark.parametrize(
    ("target", "file"),
    [
        ("c", "net.c"),
        ("rv32", "net.c"),
        ("rv32", "libnet.a"),
        ("wasm", "net.wasm"),
        ("onnx", "net.onnx"),
        ("aiger", "net.aig"),
    ],
)
def test_verify_runs_the_file_on_disk(cli, tmp_path, target, file):
    for folder, network in (("ours", GATES), ("other", nets.gate_net(37, [90, 120], 3, seed=2))):
        logic2hw.build(Circuit(network), tmp_path / folder, target=target)
    assert "sampled" in cli("verify", tmp_path / "ours").out
    shutil.copy(tmp_path / "other" / file, tmp_path / "ours")
    assert cli("verify", tmp_path / "ours", status=1).err.startswith("check failed")


def test_a_model_over_the_limit_is_told_so(cli, tmp_path):
    Circuit(GATES).save(tmp_path / "m.l2hw")
    arguments = ("build", tmp_path / "m.l2hw", "-o", tmp_path / "out", "--target", "cortex-m4")
    used = cli(*arguments, "--flash", "4K", "--json").json["resources"]
    assert 500 < used["flash_bytes"] < 4096
    assert (
        f"1 more than the {used['ram_bytes'] - 1} given"
        in cli(*arguments, "--ram", used["ram_bytes"] - 1, status=2).err
    )
    assert cli(*arguments, "--optimize", "speed", "--json").json["resources"]["instructions"] < used["instructions"] / 4


def test_flash_counts_the_raw_entry_point_with_or_without_synthesis(cli, tmp_path):
    arguments = ("build", ROOT / "models/circle.l2hw", "-o", tmp_path, "--target", "cortex-m0")
    used = cli(*arguments, "--json").json["resources"]
    assert used["flash_bytes"] > used["flash_bytes_without_encoder"] + 300
    for synthesis in ([], ["--no-synth"]):
        assert "1 more than" in cli(*arguments, *synthesis, "--flash", used["flash_bytes"] - 1, status=2).err


@pytest.mark.parametrize("junk", [b"", b"junk", b"!<arch>\n"])
def test_a_junk_library_fails(cli, tmp_path, junk):
    logic2hw.build(Circuit(GATES), tmp_path, target="cortex-m4")
    (tmp_path / "libnet.a").write_bytes(junk)
    assert "check failed: libnet.a" in cli("verify", tmp_path, status=1).err


def test_a_missing_extra_gets_the_install_command(cli, tmp_path, monkeypatch):
    Circuit(GATES).save(tmp_path / "m.l2hw")
    monkeypatch.setattr(process.importlib.util, "find_spec", lambda name: None)
    assert (
        'pip install ".[edge]"'
        in cli("build", tmp_path / "m.l2hw", "-o", tmp_path / "out", "--target", "rv32", status=2).err
    )


def test_onnx_has_a_few_standard_nodes_a_layer(tmp_path):
    logic2hw.build(Circuit(GATES), tmp_path, target="onnx")
    graph = onnx.load(tmp_path / "net.onnx").graph
    assert ({node.domain for node in graph.node}, graph.output[0].name) == ({""}, "scores")
    assert len(graph.node) < 30


def test_the_real_binarized_net_fits_10_kb(cli, corpus, tmp_path):
    report = cli("build", corpus / "threshold/tfc-finn.onnx", "-o", tmp_path, "--target", "cortex-m4", "--json").json
    assert report["resources"]["flash_bytes"] <= 10_000


def test_the_worked_microcontroller_folder(tmp_path):
    shutil.copytree(ROOT / "targets/microcontroller", tmp_path, dirs_exist_ok=True)
    tools = [
        f"LOGIC2HW={sys.executable} -m logic2hw",
        f"CC={' '.join(compilers.zig())} cc",
        f"MODEL={ROOT}/models/digits.l2hw",
    ]
    subprocess.run(["make", *tools], cwd=tmp_path, check=True)
    program = ELFFile(io.BytesIO((tmp_path / "firmware.elf").read_bytes()))
    symbols = {symbol.name: symbol["st_value"] for symbol in program.get_section_by_name(".symtab").iter_symbols()}
    assert "net_predict" in symbols
    assert struct.unpack_from("<II", program.get_section_by_name(".text").data()) == (0x20004000, symbols["reset"])


def test_build_samples_what_is_slow_to_run_in_full_and_verify_runs_it_all(tmp_path, cli, monkeypatch):
    Circuit(nets.gate_net(13, [30, 30], 3, seed=1)).save(model := tmp_path / "net.l2hw")
    arguments = ("build", model, "-o", tmp_path / "out", "--target", "cortex-m0", "--json")
    assert {check["method"] for check in cli(*arguments).json["checks"]} == {"exhaustive"}
    monkeypatch.setattr("logic2hw.deploy.microcontrollers.Microcontroller.pins_a_second", 100)
    monkeypatch.setattr("logic2hw.deploy.microcontrollers._PINS_AN_EMULATOR", 1)
    built = cli(*arguments)
    assert {check["method"] for check in built.json["checks"]} == {"sampled"}
    assert "`logic2hw verify DIR` runs them all" in built.err
    checks = cli("verify", tmp_path / "out", "--json").json["checks"]
    assert {(check["method"], check["vectors"], check["passed"]) for check in checks} == {("exhaustive", 8192, True)}


def test_a_yosys_that_does_not_run_is_no_failed_check(tmp_path, monkeypatch):
    monkeypatch.setattr("logic2hw.tools.yosys._command", lambda: [sys.executable, "-c", "raise SystemExit(3)"])
    with pytest.raises(logic2hw.ToolError, match="Yosys stopped"):
        logic2hw.build(Circuit(GATES), tmp_path, target="aiger")
