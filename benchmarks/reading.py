"""Reading large tables and models, through the command line."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import command, corpus, data_for, heading, row
from tests import nets
from tests.formats.graphs import Chain


def main(folder):
    heading("100,000 rows", "`logic2hw run`, s", "`np.loadtxt`, s", "Ratio")
    pixels = np.tile(data_for("fashion")["x"], (10, 1))
    tables = [
        ("784 bits", "gates/fashion-5k.npz", pixels, "%d"),
        ("784 decimals", "threshold/tfc-brevitas.onnx", np.random.default_rng(0).random(pixels.shape), "%.3f"),
        ("8 bits", "threshold/parity8.json", nets.bits(100_000, 8), "%d"),
    ]
    for title, model, x, form in tables:
        np.savetxt(path := folder / "d.csv", x, form, ",")
        ours = min(command("-m", "logic2hw", "run", corpus() / model, path)[0] for _ in range(3))
        theirs = min(command("-c", f"import numpy; numpy.loadtxt({str(path)!r}, delimiter=',')")[0] for _ in range(3))
        row(title, ours, theirs, ours / theirs)

    heading("Model", "`logic2hw info`, s", "Peak MB")
    for width in (1024, 3328):
        chain = Chain([width]).larq_sign()
        chain.then("MatMul", chain.signs(width, width)).norm(width).larq_sign().then("MatMul", chain.signs(width, 10))
        row(
            f"ONNX, {width**2 / 1e6:.0f} million weights",
            *command("-m", "logic2hw", "info", chain.save(folder / "m.onnx")),
        )
    np.savez(folder / "m.npz", **nets.gate_table(784, [1_000_000] * 10, 10))
    row("Gate table, 10 million gates", *command("-m", "logic2hw", "info", folder / "m.npz"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
