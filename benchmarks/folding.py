"""Folded designs of real nets: their rate, area and proof. Name the nets to build, or build all: about an hour."""

import sys
import tempfile
from pathlib import Path

import onnx

import logic2hw
from benchmarks.common import corpus, heading, row, timed, yardstick

TOOLS = Path(sys.executable).parent
area = yardstick("area")
binarized = yardstick("binarized")

BUILDS = [
    ("threshold/tfc-finn", {"target": "ice40", "device": "up5k", "fold": 300}),
    ("threshold/tfc-brevitas", {"target": "icebreaker"}),
    ("SMALL", {"target": "icebreaker"}),
    ("lowbit/tfc-w2a2", {"target": "ulx3s", "fold": 2000}),
    ("lowbit/kws-w3a3", {"target": "ecp5", "fold": 8000, "clock": 50}),
    ("lowbit/resnet8-w8a8", {"target": "ecp5", "fold": 400_000, "clock": 50}),
    ("CNV", {"target": "xc7", "fold": 10_929}),
]


def load(name, folder):
    if "/" in name:
        return logic2hw.load(corpus() / f"{name}.onnx")
    shape, layers = getattr(binarized, name)
    onnx.save(binarized.float_model(shape, binarized.random_net(shape, layers, 0)), folder / "net.onnx")
    return logic2hw.load(folder / "net.onnx", input_format="u8")


def measure(name, options, folder):
    out = folder / "out"
    report = logic2hw.build(load(name, folder), out, name="net", **options)
    cells = f"{report.resources['cells']:,}"
    if options["target"] == "xc7":
        cells += f", or {area.measure(out, 'net', 'xc7', TOOLS):,} in pairs"
    seconds, verified = timed(lambda: logic2hw.verify_build(out, timeout=3600))
    assert report.passed
    assert verified.passed
    hard = [report.resources[kind] for kind in ("block_rams", "multipliers")]
    mhz = report.facts.get("fmax_mhz", "")
    row(name, options["target"], report.clocks_per_row, cells, report.estimate["cells"], *hard, mhz, round(seconds))


if __name__ == "__main__":
    heading("Net", "Target", "Clocks a row", "Cells", "Estimate", "Block RAMs", "Multipliers", "MHz", "verify, s")
    for name, options in BUILDS:
        if not sys.argv[1:] or name.rpartition("/")[2] in sys.argv[1:]:
            with tempfile.TemporaryDirectory() as place:
                measure(name, options, Path(place))
