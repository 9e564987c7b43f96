"""Threshold gates wired by `<gate>.inputs`, which hold ids from the `signal_registry` in the header."""

import json
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_finite, whole
from logic2hw.formats.hints import Hints
from logic2hw.formats.levels import by_level
from logic2hw.formats.ordering import natural
from logic2hw.formats.saved import Saved
from logic2hw.networks import ZERO, Legend, Network, ThresholdLayer
from logic2hw.networks.threshold import threshold_graph

_REMEDY = "Export it with a `<gate>.inputs` tensor for every gate, and every id in `signal_registry`."


class _Gate(NamedTuple):
    weights: Array
    bias: float
    reads: list[str]


def read(saved: Saved, hints: Hints) -> Network | None:
    if not any(name.endswith(".inputs") for name in saved.tensors) or not saved.header:
        return None
    require("signal_registry" in saved.header, "its wiring names signals, but it has no signal_registry", _REMEDY)
    registry = {int(number): name.strip() for number, name in json.loads(saved.header["signal_registry"]).items()}
    gates = _gates(saved, registry)
    names = list(gates)
    units = {name: unit for unit, name in enumerate(names)}
    inputs = sorted({name for name in registry.values() if name.startswith("$")}, key=natural)
    nodes = {"#0": ZERO, "#1": ZERO} | {name: node for node, name in enumerate(inputs)}
    for name, gate in gates.items():
        for source in gate.reads:
            require(source in nodes or source in gates, f"{name} reads {source!r}, which is no input or gate", _REMEDY)

    layers = []
    for level in by_level([[units[name] for name in gate.reads if name in units] for gate in gates.values()], names):
        members = [gates[names[unit]] for unit in level]
        shape = (len(members), 1, max(len(gate.reads) for gate in members))
        layer = ThresholdLayer(np.full(shape, ZERO), np.zeros(shape), np.zeros((len(members), 1, 1)))
        for row, gate in enumerate(members):
            layer.wiring[row, 0, : len(gate.reads)] = [nodes[name] for name in gate.reads]
            layer.weights[row, 0, : len(gate.reads)] = gate.weights
            layer.bias[row] = gate.bias + gate.weights[np.array(gate.reads) == "#1"].sum()
        layers.append(layer)
        nodes |= {names[unit]: len(nodes) - 2 + row for row, unit in enumerate(level)}
    read = {name for gate in gates.values() for name in gate.reads}
    outputs = [name for name in names if name not in read]
    legend = Legend(features=tuple(inputs), outputs=tuple(outputs))
    return Network(
        graph=threshold_graph(len(inputs), layers, np.array([nodes[name] for name in outputs])), legend=legend
    )


def _gates(saved: Saved, registry: dict[int, str]) -> dict[str, _Gate]:
    """A tensor with several biases holds the gates `<name>.bit0`, `<name>.bit1` and so on."""
    gates = {}
    names = [name.removesuffix(".weight") for name in saved.tensors if name.endswith(".weight")]
    for name in sorted((name for name in names if not name.startswith("manifest.")), key=natural):
        require(f"{name}.inputs" in saved.tensors, f"it holds no wiring for {name!r}", _REMEDY)
        weights, bias, ids = (saved.tensor(f"{name}.{part}").ravel() for part in ("weight", "bias", "inputs"))
        require_finite(np.concatenate([weights, bias]), name)
        fits = weights.size and bias.size and weights.size % bias.size == 0 and ids.size == weights.size
        require(fits, f"the wiring of {name!r} does not match its {weights.size} weights", _REMEDY)
        ids = whole(ids, f"{name}.inputs", 0, 2**53)
        require(all(number in registry for number in ids.tolist()), f"{name!r} reads an id that has no name", _REMEDY)
        for bit, (row, numbers) in enumerate(zip(*(np.split(each, bias.size) for each in (weights, ids)), strict=True)):
            gate = _Gate(row.astype(float), float(bias[bit]), [registry[number] for number in numbers.tolist()])
            gates[f"{name}.bit{bit}" if bias.size > 1 else name] = gate
    return gates
