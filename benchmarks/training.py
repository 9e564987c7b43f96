"""The trainers' figures, on one core: python -m benchmarks.training [hex] [threshold] [mlp] [gates] [torchlogix]

FASHION_MNIST names the folder of the IDX files, if that is not where Debian's dataset-fashion-mnist puts them.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import heading, row, timed
from logic2hw.train import train_gates, train_hex, train_mlp, train_threshold
from logic2hw.train.encoding import encoded, thermometer
from logic2hw.train.examples import read_examples
from models.make import TABLES, circle, truth_table

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
TRAIN, TEST = (FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
SEEDS = range(10)


def pair(table):
    return table[1][:, :-1], table[1][:, -1]


def spread(values, form="{:,.3g}"):
    return " / ".join(form.format(each(values)) for each in (min, statistics.median, max))


def cpu_timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def hex_grids():
    heading("24 rows", "SAT: error", "CPU s", "Fewest rows", "Proved", "Annealing: error, min / median / max")
    for name in ("line", "sawtooth", "sine", "step"):
        data = pair(TABLES[name])
        annealed = [train_hex(data, method="anneal", seed=seed).facts["error"] for seed in SEEDS]
        fewest = train_hex(data, fewest_rows=True).facts
        seconds, exact = cpu_timed(lambda data=data: train_hex(data, method="sat").facts)
        row(name, exact["error"], seconds, fewest["grid_rows"], str(fewest["fewest_rows_proved"]), spread(annealed))
    # The annealer stops at zero error, so the whole schedule is timed on targets that it does not meet.
    rough = np.arange(11) / 10, np.array([0, 55, 1, 54, 2, 53, 1, 55, 2, 54, 1]) / 10
    wall, (seconds, facts) = timed(lambda: cpu_timed(lambda: train_hex(rough, method="anneal").facts))
    heading("Annealing on 24 rows", "Candidates", "CPU s", "Wall s")
    row(f"{facts['steps']:,} steps", facts["candidates"], seconds, wall)


def threshold_nets():
    parity, random = pair(TABLES["parity8"]), np.random.default_rng(0).integers(2, size=256)
    tasks = {
        "8-bit parity": (parity, {}),
        "8-bit parity, ±1": (parity, {"weights": "binary"}),
        "8-bit parity, 8-32-16-1": (parity, {"hidden": [32, 16]}),
        "8-bit parity, 8-32-16-1, ±1": (parity, {"hidden": [32, 16], "weights": "binary"}),
        "Majority of 7": (pair(TABLES["majority7"]), {}),
        "Ones mod 3 is 0, 8 bits": (pair(TABLES["mod3"]), {}),
        "Ones mod 3, 8 bits": (pair(truth_table(8, lambda ones: ones % 3)), {}),
        "A random table of 8 bits": ((parity[0], random), {}),
    }
    train_threshold(parity, generations=1)  # loads the kernel
    heading("Table", "Seeds exact, of 10", "Generations, min / median / max", "Neurons", "Longest, s")
    for name, (data, options) in tasks.items():
        runs = [train_threshold(data, seed=seed, **options).facts for seed in SEEDS]
        sizes = (spread([run[key] for run in runs], "{:,.0f}") for key in ("generations", "source_gates"))
        row(name, sum(run["learned"] for run in runs), *sizes, max(run["seconds"] for run in runs))


def sigmoid_nets():
    heading("Table", "Layers", "Seeds exact, of 100")
    tables = {"OR": lambda ones: ones > 0, "AND": lambda ones: ones == 2, "XOR": lambda ones: ones == 1}
    for name, layers in (("OR", None), ("AND", None), ("XOR", None), ("XOR", "2,1"), ("XOR", "1")):
        data = pair(truth_table(2, tables[name]))
        row(name, layers or "default", sum(train_mlp(data, layers=layers, seed=s).facts["learned"] for s in range(100)))
    x, y = pair(circle(20_000, seed=100))
    heading("Circle", "Float, min / median / max", "Hardened", "Agreement")
    for layers in (None, "4,1"):
        circuits = [train_mlp(pair(circle(1000, seed)), layers=layers, seed=seed).circuit for seed in SEEDS]
        hard = np.array([circuit.predict(x) for circuit in circuits])
        soft = np.array([circuit.network.float_net.forward(x)[:, 0] >= 0.5 for circuit in circuits])
        shares = (spread((a == b).mean(axis=1), "{:.1%}") for a, b in ((soft, y), (hard, y), (soft, hard)))
        row(layers or "default", *shares)


def on_one_core(*command, **environment):
    """The wall and CPU seconds of a process, and the JSON that it prints."""
    core = max(os.sched_getaffinity(0))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    options = {"env": os.environ | ONE_CORE | environment, "preexec_fn": lambda: os.sched_setaffinity(0, {core})}
    wall, printed = timed(lambda: subprocess.check_output(list(map(str, command)), **options))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, json.loads(printed)


def gate_nets():
    train_gates(pair(TABLES["xor"]))  # fills the cache of kernels
    heading("Fashion-MNIST, 2 x 2,500: the whole command", "Test accuracy", "CPU s", "Wall s")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "logic2hw", "train", "gates", "--data", TRAIN, "--test", TEST, "--json"]
        quick = ["--epochs", 2, "--noise", 0]
        runs = {f"2 epochs, seed {seed}": ([*quick, "--seed", seed], {}) for seed in range(3)}
        runs["2 epochs, compiling kernels"] = (quick, {"NUMBA_CACHE_DIR": folder})
        for name, (options, environment) in runs.items():
            wall, seconds, facts = on_one_core(*command, "-o", Path(folder, "net.l2hw"), *options, **environment)
            assert facts["layers"] == [2500, 2500]
            row(name, f"{facts['accuracy']:.2%}", seconds, wall)


def torchlogix():
    """On three thresholds a pixel, until a test first shows 84%."""
    if "TORCHLOGIX_PYTHON" not in os.environ:
        sys.exit("Set TORCHLOGIX_PYTHON to a Python 3.12 that has torchlogix.")
    parts = read_examples(TRAIN), read_examples(TEST)
    encoder, script = thermometer(parts[0], None), Path(__file__).with_name("torchlogix_training.py")
    with tempfile.TemporaryDirectory() as folder:
        bits = Path(folder, "bits.npz")
        np.savez(bits, *(array for part in parts for array in (encoded(encoder, part.x), part.y[:, 0].astype(int))))
        heading("torchlogix's training steps alone", "Steps", "Test accuracy", "CPU s", "Wall s")
        for start, rate, tau in (("random", 0.1, 6), ("residual", 0.1, 6)):
            *_, peer = on_one_core(os.environ["TORCHLOGIX_PYTHON"], script, bits, start, 0.84, 300, rate, tau)
            name = f"{start} start, rate {rate}, tau {tau:.2g}"
            row(name, peer["steps"], f"{peer['accuracy']:.2%}", peer["cpu"], peer["wall"])


if __name__ == "__main__":
    PARTS = {"hex": hex_grids, "threshold": threshold_nets, "mlp": sigmoid_nets, "gates": gate_nets}
    PARTS["torchlogix"] = torchlogix
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
