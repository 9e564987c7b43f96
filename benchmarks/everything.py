"""Every command and API call, on each kind, on a tiny, a usual and a ten-times input, with peak memory."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import logic2hw
from benchmarks.common import best, command, heading, row
from tests import nets

SIZES = ("tiny", "usual", "ten times")
ROWS = (1000, 10_000, 100_000)
KINDS = {
    "gates": [
        partial(nets.gate_net, *size, 10, seed=9) for size in ((30, [100] * 2), (500, [2000] * 3), (500, [20_000] * 3))
    ],
    "threshold": [
        partial(nets.threshold_net, size, 9, fires=False) for size in ([30, 8, 4], [200, 40, 10], [600, 140, 10])
    ],
    "hex": [partial(nets.hex_grid, *size, seed=9) for size in ((6, 5, 3), (24, 10, 12), (100, 18, 50))],
}
COMMANDS = {
    "info": "info {model}",
    "run": "run {model} {data} --encoded -o {out}.csv",
    "convert": "convert {model} -o {out}.l2hw",
    "build": "build {model} -o {out}",
    "verify": "verify {out}",
    "build c": "build {model} -o {out}-c --target c",
    "equiv": "equiv {model} {out}.l2hw",
    "explain": "explain {model} {data} --encoded --row 0 -o {out}.png",
    "prune": "prune {model} -o {out}-pruned.l2hw --data {data} --encoded",
    "show": "show {model} -o {out}.svg",
}
CALLS = {
    "load": lambda circuit, x: logic2hw.load(circuit.path).simulator,
    "scores": lambda circuit, x: circuit.scores(x, encoded=True),
    "predict": lambda circuit, x: circuit.predict(x, encoded=True),
    "reference, a tenth of the rows": lambda circuit, x: circuit.reference(x[::10], encoded=True),
    "to_verilog": lambda circuit, x: circuit.to_verilog(),
}


def main(folder, chosen):
    print(f"--help: {min(command('-m', 'logic2hw', '--help')[0] for _ in range(3)):.2f} s")
    heading("Kind", "Command: s, MB; call: ms", *SIZES)
    for kind, makers in KINDS.items():
        cases = []
        for make, rows in zip(makers, ROWS, strict=True):
            paths = {
                name: folder / f"{kind}{rows}{name}{end}"
                for name, end in (("model", ".l2hw"), ("data", ".npy"), ("out", ""))
            }
            logic2hw.Circuit(network := make()).save(paths["model"])
            np.save(paths["data"], x := nets.bits(rows, network.inputs))
            cases.append((paths, logic2hw.load(paths["model"]), x))
        for name, line in COMMANDS.items():
            if name in (chosen or COMMANDS):
                runs = (
                    command("-m", "logic2hw", *(word.format_map(paths) for word in line.split()))
                    for paths, _, _ in cases
                )
                row(kind, f"`{name}`", *(f"{seconds:.1f}, {peak:.0f}" for seconds, peak in runs))
        for name, call in CALLS.items():
            if name in (chosen or CALLS):
                row(kind, f"{name}()", *(1e3 * best(partial(call, circuit, x), 0.2) for _, circuit, x in cases))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        main(Path(place), sys.argv[1:])
