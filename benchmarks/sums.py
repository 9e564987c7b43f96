"""The area of unrolled weighted sums, beside alkaid's. Name the families to measure, or measure iCE40."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import logic2hw
from benchmarks.common import heading, row, yardstick
from logic2hw.graph import GraphBuilder
from logic2hw.networks import Network

TOOLS = Path(sys.executable).parent


def nets():
    """Yield each net's title, the bits of an input, its weights, and its biases if it fires."""
    for widths in ([64, 16, 10], [128, 32, 10]):
        yield f"±1 weights, {'-'.join(map(str, widths))}", 1, *yardstick("reference").random_thresholds(widths, 7)
    for inputs, outputs, most, width in ((32, 16, 1, 2), (16, 16, 7, 4), (16, 16, 7, 8), (12, 20, 127, 6)):
        weights = np.random.default_rng(7).integers(-most, most + 1, (outputs, inputs))
        yield f"{inputs} x {outputs}, weights to ±{most}, {width}-bit inputs", width, [weights], []


def circuit_of(width, weights, biases):
    builder = GraphBuilder([weights[0].shape[1]], width)
    last = builder.input
    for depth, matrix in enumerate(weights):
        last = builder.thresholds(builder.dense(last, matrix, biases[depth])) if biases else builder.dense(last, matrix)
    return logic2hw.Circuit(Network(graph=builder.finish(last)))


def write_peer(folder, width, weights, biases):
    if "ALKAID_PYTHON" not in os.environ:
        sys.exit("Set ALKAID_PYTHON to a Python that has alkaid.")
    arrays = {f"weights{depth}": matrix for depth, matrix in enumerate(weights)}
    arrays |= {f"bias{depth}": bias for depth, bias in enumerate(biases)}
    np.savez(folder / "net.npz", width=width, depth=len(weights), **arrays)
    script = Path(__file__).with_name("alkaid_peer.py")
    subprocess.run([os.environ["ALKAID_PYTHON"], script, folder / "net.npz", folder / "top.v"], check=True)


def compare(family, folder):
    area = yardstick("area")
    heading(f"{family} cells", "logic2hw", "alkaid", "Ratio")
    for title, *net in nets():
        write_peer(folder, *net)
        theirs = area.measure(folder, "top", family, TOOLS)
        report = logic2hw.build(circuit_of(*net), folder, target=family, name="ours", outputs="scores", synth=False)
        assert report.passed
        assert any(check.method == "proved" for check in report.checks)
        ours = area.measure(folder, "ours", family, TOOLS)
        row(title, ours, theirs, ours / theirs)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["ice40"]:
        with tempfile.TemporaryDirectory() as place:
            compare(name, Path(place))
