"""Beside onnxruntime: `python -m benchmarks.quantized [binarized] [corpus] [cores] [ready] [commands]`.

Both sides get the same array through their Python API and return scores, on one thread.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import onnx

import logic2hw
from benchmarks import int8_forms
from benchmarks.common import command, corpus, data_for, heading, least_times, row, timed, yardstick

binarized = yardstick("binarized")
standard = yardstick("standard")

SHAPES = {
    "SMALL": binarized.SMALL,
    "SIGNS": binarized.SIGNS,
    "CNV": binarized.CNV,
}
POOL = ("pool",)
# The kernels were not tuned on these.
OTHER_SHAPES = {
    "Odd widths": ((30, 26, 2), [("conv", 20, 3), ("conv", 37, 2), POOL, ("conv", 50, 3), ("dense", 75), ("dense", 7)]),
    "Wide kernels": ((64, 64, 1), [("conv", 24, 7), POOL, ("conv", 48, 5), POOL, ("conv", 96, 1), ("dense", 12)]),
    "Deep": ((24, 24, 3), [("conv", 96, 3), *[("conv", 192, 3)] * 3, POOL, ("conv", 384, 3), ("dense", 100)]),
    "Dense": ((28, 28, 1), [("dense", 256), ("dense", 1024), ("dense", 1024), ("dense", 10)]),
}
SEVERAL_BITS = {
    "tfc-w1a2": "refuse/two-bit-activations.onnx",
    "tfc-w2a2": "lowbit/tfc-w2a2.onnx",
    "kws-w3a3": "lowbit/kws-w3a3.onnx",
    "resnet8-w8a8": "lowbit/resnet8-w8a8.onnx",
}
BATCHES = (1, 4, 16, 64, 256, 1024, 4096)
PASS_SECONDS = 0.02  # of onnxruntime's time, which sets the rows of one pass
COLUMNS = (
    "Net",
    "µs a row",
    "onnxruntime",
    "Its batch",
    "Times as fast",
    "One row, µs",
    "onnxruntime",
    "Times as fast",
)


def in_batches(run, x, batch):
    for start in range(0, len(x), batch):
        run(x[start : start + batch])


def compare(name, circuit, peer, x):
    """We take all the rows of a pass in one call, and the peer takes them in batches of its best size."""
    ours = partial(circuit.scores, threads=1)
    [probe] = least_times([partial(peer, x[:16])], 0.02)
    x = x[: 2 ** int(np.log2(np.clip(16 * PASS_SECONDS / probe, 64, len(x))))]
    batches = [batch for batch in BATCHES if batch <= len(x)]
    passes = [partial(in_batches, peer, x, batch) for batch in batches]
    own, *theirs = least_times([partial(ours, x), *passes], 2)
    own_row, their_row = least_times([partial(in_batches, run, x[:32], 1) for run in (circuit.scores, peer)], 0.3)
    best = min(theirs)
    times = (1e6 * own / len(x), 1e6 * best / len(x), batches[theirs.index(best)], best / own)
    row(name, *times, 1e6 * own_row / 32, 1e6 * their_row / 32, their_row / own_row)


def binarized_file(shape, layers, folder):
    """Return the path of a random net as a framework exports it, and the net."""
    net = binarized.random_net(shape, layers, 0)
    path = folder / "net.onnx"
    onnx.save(binarized.float_model(shape, net), path)
    return path, net


def images(shape, count=4096):
    return np.random.default_rng(0).integers(0, 256, (count, *shape), np.uint8)


def binarized_nets(folder):
    heading(*COLUMNS)
    for name, (shape, layers) in (SHAPES | OTHER_SHAPES).items():
        path, net = binarized_file(shape, layers, folder)
        circuit = logic2hw.load(path, input_format="u8")
        peer = standard.session(binarized.int8_model(shape, net))
        x = images(shape)
        assert (255 * circuit.real_outputs(circuit.scores(x[:64])) == peer(x[:64])).all()
        compare(name, circuit, peer, x)


def corpus_rows(name):
    if name.startswith("tfc"):
        return np.load(corpus() / "data/mnist-train.npz")["x"][:8192].reshape(-1, 1, 28, 28) / np.float32(255)
    if name.startswith("kws"):
        return np.tile(np.load(corpus() / "data/kws.npz")["x"].reshape(-1, 1, 10, 49), (5, 1, 1, 1)).astype(np.float32)
    return np.load(corpus() / "data/cifar500.npz")["x"].reshape(-1, 3, 32, 32) / np.float32(255)


def corpus_nets(folder):
    heading(*COLUMNS)
    circuit = logic2hw.load(corpus() / "threshold/tfc-finn.onnx")
    peer, bias = int8_forms.dense(circuit.network)
    x = data_for("tfc")["x"].astype(np.uint8) * np.uint8(255)
    assert (peer(x) // 255 + bias == circuit.scores(x)).all()
    compare("tfc-finn, int8", circuit, peer, x)
    for name, file in SEVERAL_BITS.items():
        circuit = logic2hw.load(corpus() / file)
        x = corpus_rows(name)
        scores = circuit.scores(x)
        peer = standard.session(standard.from_qonnx(onnx.load(corpus() / file)))
        agree = np.isclose(circuit.real_outputs(scores), peer(x).reshape(len(x), -1), 1e-3, 1e-3).all(axis=1)
        assert agree.mean() > 0.99  # float rounding decides the rest
        compare(f"{name}, float", circuit, peer, x)
        if name.startswith("resnet"):
            peer = int8_forms.quantize_pairs(onnx.load(corpus() / file))
            assert (peer(x).reshape(len(x), -1) == circuit.real_outputs(scores)).all()
        else:
            peer, bias = int8_forms.dense(circuit.network)
            x = x.reshape(len(x), -1)
            assert (peer(x) + bias == scores).all()
        compare(f"{name}, int8", circuit, peer, x)


def two_cores(folder):
    heading("Net", "One core, µs a row", "Two", "Times as fast")
    for name, (shape, layers) in SHAPES.items():
        circuit = logic2hw.load(binarized_file(shape, layers, folder)[0], input_format="u8")
        x = images(shape, 65_536 if name == "SMALL" else 4096)
        one, two = least_times([partial(circuit.scores, x, threads=count) for count in (1, 2)], 3, time.perf_counter)
        row(name, 1e6 * one / len(x), 1e6 * two / len(x), one / two)


def ready(folder):
    """From the file to the first prediction with the kernels loaded, and the peak of a process that does only that."""
    heading("Net", "Ready, s", "Peak MB")
    for name, (shape, layers) in SHAPES.items():
        path = str(binarized_file(shape, layers, folder)[0])
        x = images(shape, 1)
        [seconds] = least_times([lambda path=path, x=x: logic2hw.load(path, input_format="u8").predict(x)], 1)
        loaded = f"logic2hw.load({path!r}, input_format='u8')"
        script = f"import logic2hw, numpy; {loaded}.predict(numpy.zeros({x.shape}, 'u1'))"
        row(name, seconds, command("-c", script)[1])


_PEER_SCRIPT = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 3
session = onnxruntime.InferenceSession(sys.argv[1], options)
x = numpy.load(sys.argv[2])
name, batch = session.get_inputs()[0].name, int(sys.argv[3])
scores = [session.run(None, {name: x[start : start + batch]})[0] for start in range(0, len(x), batch)]
numpy.save(sys.argv[4], numpy.concatenate(scores))
"""


def children_time():
    times = os.times()
    return times.children_user + times.children_system


def commands(folder):
    """The CPU time of whole processes, held to one core, that read a model and a file of rows and save the scores."""
    cases = []
    for (name, (shape, layers)), count in zip(SHAPES.items(), (200_000, 30_000, 30_000), strict=True):
        (folder / name).mkdir()
        path, net = binarized_file(shape, layers, folder / name)
        rows = partial(images, shape, count)
        cases.append((name, [path, "--input-format", "u8"], binarized.int8_model(shape, net), rows, 16))
    for name, copies, batch in (("tfc-w2a2", 12, 256), ("resnet8-w8a8", 20, 4)):
        path = corpus() / SEVERAL_BITS[name]
        rows = partial(np.concatenate, [corpus_rows(name)] * copies)
        cases.append((name, [path], standard.from_qonnx(onnx.load(path)), rows, batch))

    heading("Net", "Rows", "`logic2hw run`, s", "A script with onnxruntime", "Times as fast")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    for name, model, peer, rows, batch in cases:
        np.save(data := folder / "rows.npy", x := rows())
        onnx.save(peer, folder / "peer.onnx")
        ours = partial(command, "-m", "logic2hw", "run", model[0], data, *model[1:], "-o", folder / "ours.npy")
        theirs = partial(command, "-c", _PEER_SCRIPT, folder / "peer.onnx", data, batch, folder / "theirs.npy")
        own, other = np.min([[timed(side, children_time)[0] for side in (ours, theirs)] for _ in range(2)], axis=0)
        row(name, len(x), own, other, other / own)
    os.sched_setaffinity(0, allowed)


TABLES = {"binarized": binarized_nets, "corpus": corpus_nets, "cores": two_cores, "ready": ready, "commands": commands}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for table in sys.argv[1:] or TABLES:
            TABLES[table](Path(scratch))
