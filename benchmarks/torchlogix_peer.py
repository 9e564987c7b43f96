"""torchlogix's side of the benchmarks. It runs in its own Python, and prints JSON."""

import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torchlogix.circuit import Circuit
from torchlogix.layers import GroupSum, LogicConv2d, LogicDense, OrPooling2d


def circuit_of(path):
    table = np.load(path)
    layers, width = [], int(table["n_inputs"])
    while f"gate{len(layers)}" in table:
        a, b, gates = (torch.tensor(table[f"{part}{len(layers)}"].astype(int)) for part in ("a", "b", "gate"))
        layers.append(LogicDense(width, len(gates)))
        layers[-1].weight.data, layers[-1].connections.indices = torch.eye(16)[gates], torch.stack([a, b])
        width = len(gates)
    model = torch.nn.Sequential(*layers, GroupSum(int(table["n_classes"]))).eval()
    for layer in model:
        layer.set_export_mode(True)
    circuit = Circuit.from_model(model, (int(table["n_inputs"]),))
    circuit.simplify()
    return circuit


def speed(path, level, rows):
    """Seconds to the first prediction, and for a call after that."""
    start, rows = time.perf_counter(), int(rows)
    circuit = circuit_of(path)
    circuit.compile(int(level), pack_bits=64 if rows > 1 else None)
    x = np.random.default_rng(0).random((rows, circuit.n_inputs)) < 0.3
    circuit(x, use_compiled=True)
    ready, times = time.perf_counter() - start, []
    while len(times) < 3 or sum(times) < 1:
        start = time.perf_counter()
        circuit(x, use_compiled=True)
        times.append(time.perf_counter() - start)
    return {"ready": ready, "call": min(times)}


def convolutional(folder, kernels, level):
    """Save a random net of the shape of torchlogix's MNIST model, and compile it beside that."""
    folder = Path(folder)
    count = int(kernels)
    torch.manual_seed(0)
    settings = {"parametrization": "raw", "parametrization_kwargs": {"weight_init": "random"}}

    def trees(side, channels, kernels, field):
        return LogicConv2d(side, channels, kernels, tree_depth=3, receptive_field_size=field, **settings)

    model = torch.nn.Sequential(
        *(trees(28, 1, count, 5), OrPooling2d(2, 2)),
        *(trees(12, count, 3 * count, 3), OrPooling2d(2, 2, 1)),
        *(trees(6, 3 * count, 9 * count, 3), OrPooling2d(2, 2, 1)),
        torch.nn.Flatten(),
        *(LogicDense(a * count, b * count, **settings) for a, b in ((81, 1280), (1280, 640), (640, 320))),
        GroupSum(10),
    ).eval()
    torch.save(model, folder / "net.pt")
    start = time.perf_counter()
    for layer in model.modules():
        if hasattr(layer, "set_export_mode"):
            layer.set_export_mode(True)
    circuit = Circuit.from_model(model, (1, 28, 28))
    circuit.simplify()
    circuit.compile(int(level), pack_bits=64)
    shutil.copy(circuit._lib._name, folder / "net.so")
    ready = time.perf_counter() - start
    x = np.random.default_rng(0).random((64, 1, 28, 28)) < 0.3
    np.savez(folder / "rows.npz", x=x, scores=circuit(x, use_compiled=True), ready=ready)
    return {}


def source(path, output):
    circuit = circuit_of(path)
    Path(output).write_text(circuit.get_c_code() if output.endswith(".c") else circuit.get_verilog_code())
    return {}


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
