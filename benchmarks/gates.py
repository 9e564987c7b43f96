"""Gate nets beside the fastest compiled C: `python -m benchmarks.gates [dense] [large] [convolutional] [cores]`.

Compiling the peers takes some minutes. If PEER_BUILDS names a folder, they are kept there for the next run.
"""

import ctypes
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import logic2hw
from benchmarks.common import corpus, data_for, heading, least_times, row, timed, torchlogix, yardstick
from logic2hw.graph import GraphBuilder, Luts, Votes, Window
from logic2hw.networks import Network
from tests import nets

DENSE = ("fashion-5k", "fashion-16k", "mnist-48k")
ROWS = 9984  # the peers take a multiple of 64


def dense(folder):
    heading("Net", "ns a row", "C with -march=native", "Times as fast")
    ratios = []
    for name in DENSE:
        path = corpus() / f"gates/{name}.npz"
        x = data_for(name)["x"][:ROWS]
        peer = yardstick("straight").build(np.load(path), folder / f"{name}-native.so", ("-O3", "-march=native"))
        circuit = logic2hw.load(path)
        assert (circuit.scores(x) == peer(x)).all()
        ours, theirs = least_times([partial(circuit.scores, x, threads=1), partial(peer, x)], 2)
        ratios.append(theirs / ours)
        row(name, 1e9 * ours / ROWS, 1e9 * theirs / ROWS, ratios[-1])
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.2f}")


def large(folder):
    x = nets.bits(4096, 784)
    circuits = []
    for width in (64_000, 640_000):
        np.savez(path := folder / f"{width}.npz", **nets.gate_table(784, [width] * 6, 10))
        circuits.append(logic2hw.load(path))
    smaller, larger = least_times([partial(circuit.scores, x, threads=1) for circuit in circuits], 5)
    heading("6 x 64,000, µs a row", "6 x 640,000", "Times as long")
    row(1e6 * smaller / len(x), 1e6 * larger / len(x), larger / smaller)


def compiled_by_torchlogix(folder, like):
    library = ctypes.CDLL(str(folder / "net.so"))
    library.circuit_bench_bool.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int]

    def scores(x):
        result = np.zeros((len(x), like.shape[1]), like.dtype)
        library.circuit_bench_bool(x.ctypes.data, result.ctypes.data, len(x))
        return result

    return scores


def large_trees(kernels):
    """Return a random net for 32 x 32 images, with three stages of trees of depth 3 and OR pools."""
    random = np.random.default_rng(0)
    builder = GraphBuilder([32, 32, 9])

    def gates(last, wiring):
        return builder.apply(Luts(wiring, random.integers(1, 15, len(wiring), np.uint8)), last)

    last = builder.input
    for count in (kernels, 4 * kernels, 16 * kernels):
        last = builder.window(last, Window.of([3, 3], padding=[(1, 1)] * 2))
        last = gates(last, random.integers(0, builder.tensors[last].channels, (4 * count, 2)))
        for width in (2 * count, count):
            last = gates(last, np.arange(2 * width).reshape(width, 2))
        last = builder.max_pool(last, Window.of([2, 2], [2, 2]))
    last = builder.flatten(last)
    last = gates(last, random.integers(0, builder.tensors[last].size, (160 * kernels, 2)))
    return Network(graph=builder.finish(builder.apply(Votes.group_sum(np.arange(160 * kernels), 10), last)))


def convolutional(folder):
    heading("Net", "Gates", "Ready, s", "torchlogix -O3", "µs a row", "torchlogix", "Times as fast")
    for kernels in (4, 16):
        built = folder / f"trees-{kernels}"
        if not (built / "rows.npz").exists():
            built.mkdir(exist_ok=True)
            torchlogix("convolutional", built, kernels, 3)
        known = np.load(built / "rows.npz")
        peer = compiled_by_torchlogix(built, known["scores"])
        x = data_for("tfc")["x"][:ROWS].reshape(-1, 1, 28, 28).astype(bool)
        circuit = logic2hw.load(built / "net.pt")
        assert (circuit.scores(x) == peer(x)).all()
        ready, _ = timed(lambda built=built, x=x: logic2hw.load(built / "net.pt").predict(x[:64]))
        ours, theirs = least_times([partial(circuit.scores, x, threads=1), partial(peer, x)], 2)
        times = (ready, float(known["ready"]), 1e6 * ours / ROWS, 1e6 * theirs / ROWS, theirs / ours)
        row(f"{kernels} kernels", circuit.network.source_gates, *times)
    network = large_trees(768)
    x = nets.bits(1024, network.inputs)
    logic2hw.Circuit(large_trees(64)).predict(x[:64])  # which loads the kernels
    circuit = logic2hw.Circuit(network)
    ready, first = timed(partial(circuit.scores, x[:2]))
    assert (first == circuit.reference(x[:2])).all()
    [ours] = least_times([partial(circuit.scores, x, threads=1)], 2)
    row("32 x 32, 768 kernels", network.source_gates, ready, "", 1e6 * ours / len(x), "", "")


def two_cores(folder):
    heading("Net", "One core, ns a row", "Two", "Times as fast")
    for name in DENSE:
        circuit = logic2hw.load(corpus() / f"gates/{name}.npz")
        x = np.tile(data_for(name)["x"], (100, 1))
        one, two = least_times([partial(circuit.scores, x, threads=count) for count in (1, 2)], 3, time.perf_counter)
        row(name, 1e9 * one / len(x), 1e9 * two / len(x), one / two)


TABLES = {"dense": dense, "large": large, "convolutional": convolutional, "cores": two_cores}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for table in sys.argv[1:] or TABLES:
            TABLES[table](Path(os.environ.get("PEER_BUILDS", scratch)))
