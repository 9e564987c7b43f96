"""Waveforms of a model's values, a row to each time step."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
from vcd import VCDWriter

from logic2hw.common.arrays import Array
from logic2hw.graph import Graph
from logic2hw.netlist import Netlist

_INTEGER_BITS = 64


class Scope(NamedTuple):
    """Signals that are shown together."""

    name: str
    signals: Sequence[str]
    values: Array  # (signals, rows)
    are_bits: bool  # or else integers


def cell_scopes(netlist: Netlist, values: Array) -> Iterator[Scope]:
    """Group the `(nodes, rows)` bits of the inputs and cells by layer. Their names are those of the Verilog."""
    yield Scope("inputs", [f"x{i}" for i in range(netlist.inputs)], values[1 : netlist.first_cell], True)
    layers: dict[int, dict[int, str]] = defaultdict(dict)  # the name of each node
    for cell in netlist.cells():
        if cell.node < netlist.nodes - netlist.outputs:
            layers[cell.origin[0]][cell.node] = cell.name
    for layer, names in layers.items():
        yield Scope(f"layer{layer}", list(names.values()), values[list(names)], True)


def traced_layers(graph: Graph) -> list[int]:
    """Return the input, and each layer that gates, compares or pools by maximum."""
    return [index for index, size in enumerate(graph.sizes) if index == 0 or size.gates + size.sums]


def layer_scopes(graph: Graph, bits: Array, layers: Sequence[int]) -> Iterator[Scope]:
    """Give these layers' values on rows of bits. A scope is named as `info` lists the layer, a signal by its index."""
    parts: dict[int, list[Array]] = {index: [] for index in layers}
    for start in range(0, len(bits) or 1, graph.forward_rows):
        for index, values in enumerate(graph.values(bits[start : start + graph.forward_rows])):
            if index in parts:
                parts[index].append(values)
    for index in layers:
        tensor = graph.tensors[index]
        names = ["v" + "_".join(map(str, place)) for place in np.ndindex(tensor.shape)]
        values = np.concatenate(parts.pop(index)).reshape(len(bits), tensor.size).T
        yield Scope(f"{graph.layers[index].operator.name}{index}", names, values, tensor.is_bits)


def output_scope(scores: Array, labels: Array) -> Scope:
    names = [f"score{k}" for k in range(scores.shape[1])]
    return Scope("outputs", [*names, "label"], np.vstack([scores.T, labels]), False)


def write_vcd(stream: BinaryIO, top: str, scopes: Sequence[Scope]) -> None:
    text = io.TextIOWrapper(stream, "ascii", newline="\n")
    rows = scopes[0].values.shape[1]
    with VCDWriter(text, timescale="1 ns", date="") as writer:
        variables = []
        for scope in scopes:
            form = ("wire", 1) if scope.are_bits else ("integer", _INTEGER_BITS)
            variables.append([writer.register_var((top, scope.name), name, *form) for name in scope.signals])
        for time in range(rows):
            for scope, own in zip(scopes, variables, strict=True):
                now = scope.values[:, time]
                changed = np.flatnonzero(now != scope.values[:, time - 1]) if time else np.arange(len(now))
                for signal, value in zip(changed.tolist(), now[changed].tolist(), strict=True):
                    writer.change(own[signal], time, value)
        writer.close(rows)
    text.detach()
