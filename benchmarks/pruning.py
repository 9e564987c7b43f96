"""Pruning beside the published figures. It is given the even test rows, and every figure is from the odd ones.

Name parts to run only those: parity, mininets, whole, large, board, classes, tuning.
`place` adds the bitstream to `board`.
"""

import sys
import tempfile
import time
import timeit
from functools import partial

import numpy as np

import logic2hw
from benchmarks.common import corpus, data_for, heading, row, timed, yardstick
from benchmarks.training import TRAIN
from logic2hw.deploy.fitting import budget
from logic2hw.prune import pruning
from logic2hw.prune.judging import Judge
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.train.examples import read_examples

PLAIN_CELLS = 6708  # fashion-5k's scores as one assign a gate and one `+` chain a class, by Yosys 0.72 and nextpnr
MININET_LOSS = 1.25

prune = partial(pruning.prune, fine_tune=False)  # which `tuning` measures by itself


def halves(name):
    data = data_for(name)
    x, y = data["x"].astype(np.uint8), data["y"]
    return logic2hw.load(corpus() / f"gates/{name}.npz"), (x[::2], y[::2]), (x[1::2], y[1::2])


def parity():
    source = logic2hw.load(corpus() / "threshold/parity8.json")
    pruned = prune(source)
    heading("parity8", "Measured", "Published")
    row(f"Parameters, from {source.network.parameters}", pruned.circuit.network.parameters, 139)
    row("Check", str(pruned.check), "")
    row("XORs in the built design, of its gates", f"{source.to_verilog().count('^')} of {source.netlist.gates}", "")


def mininets():
    heading("Mean of ten classes", "Gates", "Votes", "Fewer gates", "Points lost", "Precision", "Recall", "F1", "Speed")
    row("published, MNIST, 2 x 2,500", "", "", "87%", "3.8", "", "", "", "1.09x")
    for name in ("mnist-48k", "fashion-5k"):
        parent, given, new = halves(name)
        packed = np.tile(np.packbits(new[0], axis=1, bitorder="little"), (8, 1))

        def seconds(circuit, packed=packed):
            work = partial(circuit.scores, packed, packed=True, threads=1)
            return min(timeit.repeat(work, timer=time.thread_time, repeat=10, number=1))

        for method, options in (("cone", {"method": "cone"}), ("votes", {"max_loss": MININET_LOSS})):
            figures = []
            for label in range(10):
                made = prune(parent, given, label=label, **options).circuit
                trial, _ = Judge(parent, *new, label).measure(made)
                quality = trial.loss, trial.precision, trial.recall, trial.f1
                figures.append([*trial.size[:2], *quality, seconds(parent) / seconds(made)])
            gates, votes, *quality, speed = np.mean(figures, axis=0).tolist()
            fewer = f"{1 - gates / parent.network.source_gates:.1%}"
            row(f"{name}, {method}", gates, votes, fewer, *quality, f"{speed:.1f}x")


def report(name, **options):
    parent, given, new = halves(name)
    start = time.thread_time()
    seconds, pruned = timed(lambda: prune(parent, given, **options))
    busy = time.thread_time() - start
    heading(name, "Measured", "To compare")
    judge = Judge(parent, *new, None)
    trial, _ = judge.measure(pruned.circuit)
    for title, each in (("estimated by prune", pruned.estimate.chosen), ("on new rows", trial)):
        row(f"Points lost, {title}", "{:.2f} ({:.2f} to {:.2f})".format(each.loss, *each.interval), "")
    row("Accuracy on new rows", f"{trial.accuracy:.2%}", f"parent: {judge.parent.accuracy:.2%}")
    row("Seconds to prune", seconds, f"of which on the processor: {busy:.0f}")
    return pruned


def whole():
    pruned = report("fashion-5k", max_loss=0.5)
    ours, before = (
        synthesize(each.netlist, FAMILIES["ice40"], "scores").size for each in (pruned.circuit, pruned.source)
    )
    row("iCE40 cells, scores", f"{ours:,} ({ours / PLAIN_CELLS:.0%})", f"plain: {PLAIN_CELLS:,}; unpruned: {before:,}")
    parent, given, new = halves("fashion-5k")
    nets = [prune(parent, given, max_loss=0.5, seed=seed).circuit for seed in range(20)]
    losses = [Judge(parent, *new, None).measure(net)[0].loss for net in nets]
    cells = [synthesize(net.netlist, FAMILIES["ice40"], "scores").size for net in nets]
    for title, values in (("points lost", losses), ("cells", cells)):
        row(f"Over 20 seeds, {title}", f"{np.mean(values):.4g} ({min(values):.4g} to {max(values):.4g})", "")


def large():
    pruned = report("mnist-48k", max_loss=0.5)
    row("Gates", pruned.circuit.simplified.gates, f"{pruned.source.simplified.gates:,} after simplifying")


def board():
    pruned = report("mnist-48k", fit=budget("icebreaker"))
    row("iCEBreaker cells, estimated", pruned.room[0], "5,280; the best public net on it scores 81.9%")
    if "place" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            built = logic2hw.build(pruned.circuit, folder, target="icebreaker")
        row("iCEBreaker cells, placed", built.facts["resources"]["cells"], "")
        row("MHz", built.facts["fmax_mhz"], "12")
        row("Checks", "passed" if built.passed else "FAILED", "")


def classes():
    """The same random gates, whose votes are cut into more and more classes."""
    x = np.random.default_rng(0).integers(0, 2, (1000, 200), np.uint8)
    heading("Classes", "Nets tried", "Seconds on the processor")
    for count in (2, 10, 100, 1000):  # the first also compiles the kernels
        parent = logic2hw.load(yardstick("reference").random_table(200, [2000, 2000], count, 1))
        start = time.thread_time()
        pruned = prune(parent, x)
        row(count, len(pruned.estimate.curve), time.thread_time() - start)


def tuning():
    parent, _, (x, y) = halves("fashion-5k")
    rows = read_examples(TRAIN)
    heading("fashion-5k, given its 60,000 training rows", "Estimated cells", "Accuracy on new rows")
    for fine_tune in (False, True):
        pruned = prune(parent, (rows.x > 32, rows.y[:, 0]), fine_tune=fine_tune)
        accuracy = (pruned.circuit.predict(x) == y).mean()
        row(f"fine_tune={fine_tune}", pruned.estimate.chosen.size.estimated_cells, f"{accuracy:.2%}")


if __name__ == "__main__":
    parts = (parity, mininets, whole, large, board, classes, tuning)
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
