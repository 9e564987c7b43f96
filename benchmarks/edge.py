"""Flash and instructions on a Cortex-M4 beside torchlogix's C, and the host's batch entry point."""

import ctypes
import subprocess
import tempfile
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        heading("Cortex-M4", "Flash", "torchlogix", "Ratio", "Instructions, `speed`", "torchlogix", "Ratio")
        for net in ("mnist-3k", "fashion-5k"):
            microcontroller(net, Path(place))
        report = logic2hw.build(logic2hw.load(corpus() / "threshold/tfc-finn.onnx"), place, target="cortex-m4")
        print(f"\ntfc-finn: {report.resources}")
        heading("Host", "ns a row", "C yardstick", "Times the yardstick", "gcc -O3, s")
        for net in ("mnist-3k", "fashion-5k"):
            host(net, Path(place))
