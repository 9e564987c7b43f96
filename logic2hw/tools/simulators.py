"""Running a Verilog bench in Icarus or Verilator."""

from pathlib import Path

from logic2hw.errors import InputError
from logic2hw.tools import process

LOG = "simulator.log"

# Verilator 5.006 miscompiles wide logic with its bit-op trees, and takes far longer with its dataflow pass.
VERILATOR_OPTIONS = [
    "-O3",
    "-fno-const-bit-op-tree",
    "-fno-dfg",
    "--output-split-cfuncs",
    "500",
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-style",
]


def run_bench(simulator: str, folder: Path, top: str, files: list[str]) -> list[str]:
    """What the bench prints."""
    if simulator == "icarus":
        build = [
            process.on_path("iverilog", "iverilog"),
            "-g2005",
            "-s",
            top,
            "-o",
            "bench",
            *files,
        ]
        start = [process.on_path("vvp", "iverilog"), "-n", "bench"]
    elif simulator == "verilator":
        build = [process.on_path("verilator", "verilator"), "--binary", "-j", "0", "--top-module", top, "-o", "bench"]
        build += [*VERILATOR_OPTIONS, "-MAKEFLAGS", "OPT_FAST=-O0", *files]
        start = [str(folder / "obj_dir" / "bench")]
    else:
        raise InputError(f"there is no simulator {simulator!r}", "Give icarus or verilator.")
    process.run_logged(build, folder, simulator, LOG)
    return process.run_logged(start, folder, simulator, LOG)
