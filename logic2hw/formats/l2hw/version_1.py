"""The migration of version 1 `.l2hw` files, which hold one of three kinds of network on numbered nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.formats.l2hw.records import RecordType
from logic2hw.graph import NodeBuilder
from logic2hw.netlist import Readout
from logic2hw.networks import Encoder, HexGrid, Legend, Network
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.networks.threshold import ThresholdLayer, threshold_graph


class _GateLayer(NamedTuple):
    wiring: Array
    functions: Array
    trained: bool


class _Votes(NamedTuple):
    counts: Array
    nodes: Array
    weights: Array
    offsets: Array


def _gate_net(inputs: int, layers: Sequence[_GateLayer], votes: _Votes, fires: bool, **common: Any) -> Network:
    builder = NodeBuilder(inputs)
    for layer in layers:
        if layer.wiring.size or layer.functions.size:
            builder.add_gates(*layer)
    totals = builder.votes(*votes)
    return Network(graph=builder.finish(builder.thresholds(totals) if fires else totals), **common)


def _threshold_net(inputs: int, layers: Sequence[ThresholdLayer], fired: Array | None, **common: Any) -> Network:
    return Network(graph=threshold_graph(inputs, layers, fired), **common)


def _hex_net(inputs: int, rows: int, ramp: int, cells: Array, **common: Any) -> Network:
    return Network.of_grid(HexGrid(rows, inputs, ramp, cells), **common)


_NONE = type(None)
_COMMON = {"inputs": int, "encoder": (Encoder, _NONE), "readout": Readout, "legend": Legend}
_NEURONS = {"layers": [ThresholdLayer], "fired": (np.ndarray, _NONE), "float_net": (SigmoidNet, _NONE)}

# The types that only version 1 has. It shares the others with later versions.
VERSION_1_TYPES = {
    "gates": RecordType(_gate_net, _COMMON | {"layers": [_GateLayer], "votes": _Votes, "fires": bool}),
    "threshold": RecordType(_threshold_net, _COMMON | _NEURONS),
    "hex": RecordType(_hex_net, _COMMON | {"rows": int, "ramp": int, "cells": np.ndarray}),
    "gate-layer": RecordType(_GateLayer, {"wiring": np.ndarray, "functions": np.ndarray, "trained": bool}),
    "votes": RecordType(_Votes, dict.fromkeys(_Votes._fields, np.ndarray)),
    "threshold-layer": RecordType(
        ThresholdLayer, {"wiring": np.ndarray, "weights": np.ndarray, "bias": np.ndarray, "trained": bool}
    ),
}
