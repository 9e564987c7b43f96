"""Every command and API call, on each kind, on a tiny, a usual and a ten-times input, with peak memory.

Name commands or calls to run only those, and give a number for another seed. All of them take about 10 minutes.
"""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import logic2hw
from benchmarks.common import best, command, heading, row
from logic2hw.explain import Explainer
from tests import nets

ROWS = (1000, 10_000, 100_000)
KINDS = {
    "gates": [partial(nets.gate_net, *size, 10) for size in ((30, [100] * 2), (500, [2000] * 3), (500, [20_000] * 3))],
    "threshold": [
        partial(nets.threshold_net, size, fires=False) for size in ([30, 8, 4], [200, 40, 10], [600, 140, 10])
    ],
    "hex": [partial(nets.hex_grid, *size) for size in ((6, 5, 3), (24, 10, 12), (100, 18, 50))],
}
TRAINING = {  # for a set amount of work
    "gates": "gates --data {labelled} --epochs 2",
    "threshold": "threshold --data {labelled} --generations 100",
    "hex": "hex --data {curve} --method anneal --steps 2000 --rows {depth}",
}
TARGETS = ("amaranth", "ice40 --no-synth", "c", "cortex-m4", "wasm", "onnx", "aiger")
COMMANDS = {
    "info": "info {model}",
    "run": "run {model} {data} --encoded -o {out}.csv",
    "convert": "convert {model} -o {out}.l2hw",
    "build": "build {model} -o {out}",
    "verify": "verify {out}",
    **{f"build {each}": f"build {{model}} -o {{out}}-{each.split()[0]} --target {each}" for each in TARGETS},
    "equiv": "equiv {model} {model}",
    "explain": "explain {model} {data} --encoded --row 0 -o {out}.png",
    "prune": "prune {model} -o {out}-pruned.l2hw --data {data} --encoded",
    "show": "show {model} -o {out}.svg",
    "train": "train {trainer} -o {out}-trained.l2hw",
    "train mlp": "train mlp --data {labelled} --epochs 2 -o {out}-trained.l2hw",
    "sweep": "sweep {plan} -o {out}-sweep",
}
CALLS = {
    "load": lambda case: logic2hw.load(case.circuit.path).simulator,
    "info": lambda case: logic2hw.Circuit(case.circuit.network).info(),
    "save": lambda case: case.circuit.save(f"{case.fields['out']}.l2hw"),
    "scores": lambda case: case.circuit.scores(case.x, encoded=True),
    "predict": lambda case: case.circuit.predict(case.x, encoded=True),
    "encode": lambda case: case.circuit.encode(case.raw),
    "reference, a tenth of the rows": lambda case: case.circuit.reference(case.x[::10], encoded=True),
    "trace, 64 rows": lambda case: case.circuit.trace(case.x[:64], f"{case.fields['out']}.vcd", encoded=True),
    "Explainer, of_row": lambda case: Explainer(case.circuit, case.x, encoded=True).of_row(0),
    "Explainer, of_all": lambda case: Explainer(case.circuit, case.x, encoded=True).of_all(),
    "to_verilog": lambda case: case.circuit.to_verilog(),
    "to_amaranth": lambda case: case.circuit.to_amaranth(),
}


class Case(NamedTuple):
    circuit: logic2hw.Circuit
    x: np.ndarray
    raw: np.ndarray
    fields: dict


def prepare(folder, kind, network, rows, seed):
    ends = {"model": ".l2hw", "data": ".npy", "labelled": ".npz", "curve": ".csv", "plan": ".toml", "out": ""}
    fields = {name: folder / f"{kind}{rows}{name}{end}" for name, end in ends.items()}
    logic2hw.Circuit(network).save(fields["model"])
    circuit, x = logic2hw.load(fields["model"]), nets.bits(rows, network.inputs, seed)
    np.save(fields["data"], x)
    np.savez(fields["labelled"], x=x, y=circuit.predict(x, encoded=True) % 10)
    np.savetxt(fields["curve"], np.column_stack([np.arange(11), np.arange(11) * 7 % 11]) / 10, "%g", ",")
    fields["plan"].write_text(f'model = "{fields["model"].name}"\n[build]\ntarget = "c"\noptimize = ["size"]\n')
    fields["trainer"] = TRAINING[kind].format(**fields, depth=len(network.widths))
    return Case(circuit, x, np.linspace(0, 1, rows)[:, None] if network.encoder else x, fields)


def run_command(line, case):
    seconds, peak = command("-m", "logic2hw", *line.format_map(case.fields).split())
    return f"{seconds:.1f}", peak


def run_call(call, case):
    seconds = best(partial(call, case), 0.2)
    tracemalloc.start()
    call(case)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return f"{1e3 * seconds:,.0f}" if seconds > 0.01 else f"{1e3 * seconds:.2g}", peak


def cell(results):
    times, peaks = zip(*results, strict=True)
    return f"{' / '.join(times)} ({' / '.join(f'{peak:,.0f}' for peak in peaks)})"


def main(folder, chosen, seed):
    for line in ("--help", "targets"):
        print(f"{line}: {min(command('-m', 'logic2hw', line)[0] for _ in range(3)):.2f} s")
    cases = [
        [prepare(folder, kind, make(seed=seed), rows, seed) for make, rows in zip(makers, ROWS, strict=True)]
        for kind, makers in KINDS.items()
    ]
    for title, jobs, run in (("Command, s (MB)", COMMANDS, run_command), ("Call, ms (MB)", CALLS, run_call)):
        heading(title, *KINDS)
        for name, job in jobs.items():
            if name in (chosen or jobs):
                row(name, *(cell(run(job, case) for case in sizes) for sizes in cases))


if __name__ == "__main__":
    seeds = [int(word) for word in sys.argv[1:] if word.isdigit()]
    with tempfile.TemporaryDirectory() as place:
        main(Path(place), [word for word in sys.argv[1:] if not word.isdigit()], *seeds or [27])
