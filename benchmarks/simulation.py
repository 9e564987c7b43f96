"""The time to a first prediction and for one row, beside compiled C. Compiling the peers takes some minutes."""

import os
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import logic2hw
from benchmarks.common import best, command, corpus, data_for, heading, row, timed, torchlogix, yardstick
from logic2hw.networks.threshold import dense_chain
from tests import nets


def gate_net(name, folder):
    path = corpus() / f"gates/{name}.npz"
    x = data_for(name)["x"][:1]
    circuit = logic2hw.load(path)
    ready = best(lambda: logic2hw.load(path).predict(x))
    built, _ = timed(lambda: yardstick("straight").build(np.load(path), folder / f"{name}.so"))
    row(name, 1e3 * ready, built, 1e6 * best(lambda: circuit.scores(x)), 1e6 * torchlogix("speed", path, 1, 1)["call"])


def threshold_net():
    network, x = nets.threshold_net([784, 64, 64, 64, 10]), data_for("tfc")["x"]
    layers = [(weights.T.astype(np.float32), bias.astype(np.float32)) for weights, bias in dense_chain(network.graph)]

    def products():
        values = x.astype(np.float32)
        for weights, bias in layers:
            values = (values @ weights + bias >= 0).astype(np.float32)
        return values

    circuit = logic2hw.Circuit(network)
    assert (circuit.scores(x) == products()).all()
    ours, theirs = best(lambda: circuit.scores(x, threads=1)), best(products)
    row("784-64-64-64-10", 1e9 * ours / len(x), 1e9 * theirs / len(x), theirs / ours)


def large_net(width, folder):
    np.savez(path := folder / f"{width}.npz", **nets.gate_table(784, [width] * 6, 10))
    x = nets.bits(4096, 784)
    ready, circuit = best(lambda: logic2hw.load(path).predict(x[:64])), logic2hw.load(path)
    _, memory = command("-c", f"import logic2hw, numpy; logic2hw.load({str(path)!r}).predict(numpy.ones((64, 784)))")
    peer = torchlogix("speed", path, 0, 64)["ready"] if width == 64_000 else ""
    row(f"6 x {width:,}", ready, peer, 1e6 * best(lambda: circuit.scores(x, threads=1)) / len(x), memory)


def main(folder):
    heading("Net", "Ready, ms", "Yardstick build, s", "One row, µs", "torchlogix -O1")
    for name in ("fashion-5k", "fashion-16k", "mnist-48k"):
        gate_net(name, folder)
    heading("Threshold net", "ns a row", "NumPy float32", "Times NumPy")
    threshold_net()
    heading("Random gates", "Ready, s", "torchlogix -O0", "µs a row", "Peak MB")
    for width in (6_400, 64_000, 640_000):
        large_net(width, folder)
    arguments = ("-m", "logic2hw", "run", corpus() / "gates/mnist-48k.npz", corpus() / "data/mnist20.npz")
    print(
        f"\nThe very first run, which compiles the kernels: {command(*arguments, NUMBA_CACHE_DIR=str(folder))[0]:.1f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
