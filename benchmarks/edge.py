"""Flash and instructions on a Cortex-M4, and the host's batch entry point.

Name a part to run only that: `gates`, beside torchlogix's C, or `layers`, for quantized nets.
"""

import ctypes
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import logic2hw
from benchmarks.common import best, corpus, data_for, heading, row, timed, torchlogix, yardstick
from logic2hw.deploy.targets import TARGETS

M4, ROWS = TARGETS["cortex-m4"], 9984


def measured(folder, source, function, level, rows):
    """The flash with only that function kept, and its mean instructions."""
    emulator, counts = M4.load(folder, M4.compile(folder, source, level), [function], 4096), []
    for content in rows:
        emulator.cpu.mem_write(emulator.BUFFER, content.tobytes())
        counts.append(emulator.instructions(function, emulator.BUFFER, emulator.BUFFER + 2048))
    return emulator.flash, float(np.mean(counts))


def microcontroller(name, folder):
    path, x = corpus() / f"gates/{name}.npz", data_for(name)["x"][:50].astype(np.uint8)
    torchlogix("source", path, folder / "peer.c")
    theirs, ours = [measured(folder, "peer.c", "circuit", level, x) for level in ("-Os", "-O2")], []
    for optimize, level in (("size", "-Os"), ("speed", "-O2")):
        logic2hw.build(logic2hw.load(path), folder, target="c", name="net", optimize=optimize)
        ours.append(measured(folder, "net.c", "net_scores", level, np.packbits(x, axis=1, bitorder="little")))
    fewest = min(count for _, count in theirs)
    row(name, ours[0][0], theirs[0][0], ours[0][0] / theirs[0][0], ours[1][1], fewest, ours[1][1] / fewest)


def host(name, folder):
    path, x = corpus() / f"gates/{name}.npz", data_for(name)["x"][:ROWS]
    circuit, straight = logic2hw.load(path), yardstick("straight").build(np.load(path), folder / f"peer-{name}.so")
    logic2hw.build(circuit, folder, target="c", name="net")
    seconds, _ = timed(
        lambda: subprocess.run(["gcc", "-O3", "-shared", "-fPIC", "net.c", "-o", f"{name}.so"], cwd=folder, check=True)
    )
    batch, scores, work = (
        ctypes.CDLL(str(folder / f"{name}.so")).net_batch,
        np.empty((ROWS, 10), np.int32),
        np.empty(2**18, np.uint64),
    )

    def ours():
        packed = np.packbits(x, axis=1, bitorder="little")
        batch(packed.ctypes, ctypes.c_size_t(ROWS), scores.ctypes, work.ctypes)

    times = [1e9 * best(each) / ROWS for each in (ours, lambda: straight(x))]
    assert (scores == straight(x)).all()
    row(name, *times, times[1] / times[0], seconds)


def gates(folder):
    heading("Cortex-M4", "Flash", "torchlogix", "Ratio", "Instructions, `speed`", "torchlogix", "Ratio")
    for net in ("mnist-3k", "fashion-5k"):
        microcontroller(net, folder)
    heading("Host", "ns a row", "C yardstick", "Times the yardstick", "gcc -O3, s")
    for net in ("mnist-3k", "fashion-5k"):
        host(net, folder)


def quantized_nets(folder):
    for name in ("threshold/tfc-finn", "lowbit/tfc-w2a2", "lowbit/kws-w3a3", "lowbit/resnet8-w8a8"):
        yield Path(name).name, logic2hw.load(corpus() / f"{name}.onnx")
    binarized = yardstick("binarized")
    for name in ("SMALL", "SIGNS", "CNV"):
        shape, plan = getattr(binarized, name)
        model = binarized.float_model(shape, binarized.random_net(shape, plan, 0))
        (folder / "source.onnx").write_bytes(model.SerializeToString())
        yield name, logic2hw.load(folder / "source.onnx", input_format="u8")


def layers(folder):
    """What the report of a default build gives."""
    heading("Cortex-M4", "Parameters", "Flash", "RAM", "Instructions", "A multiply-add", "Rows checked", "Build, s")
    for name, circuit in quantized_nets(folder):
        seconds, report = timed(partial(logic2hw.build, circuit, folder / name, target="cortex-m4", name="net"))
        assert report.passed
        size = circuit.network.graph.size
        flash, ram, instructions = (report.resources[key] for key in ("flash_bytes", "ram_bytes", "instructions"))
        rows = report.checks[0].vectors
        row(name, size.parameters, flash, ram, instructions, instructions / size.multiply_adds, rows, seconds)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["gates", "layers"]:
        with tempfile.TemporaryDirectory() as place:
            globals()[part](Path(place))
