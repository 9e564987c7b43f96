"""Our own `.l2hw`: a safetensors file with a versioned JSON description. `docs/l2hw.md` is its specification."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.containers import decoding
from logic2hw.formats.hints import Hints
from logic2hw.formats.saved import Saved
from logic2hw.netlist import Readout
from logic2hw.networks import (
    Binary,
    Encoder,
    GateLayer,
    GateNet,
    HexGrid,
    Legend,
    Levels,
    Network,
    OneHot,
    Provenance,
    Thermometer,
    ThresholdLayer,
    ThresholdNet,
    Votes,
)
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.networks.validation import require

VERSION = 1
_KEY = "logic2hw"

# Each stored type, by its name in the file: the class, and its fields with what each may hold.
# These names are the format. Renaming a field in the code needs a migration here.
_Fields = dict[str, Any]
_NONE = type(None)
_NETWORK: _Fields = {"inputs": int, "encoder": (Encoder, _NONE), "readout": Readout, "legend": Legend}
_TYPES: dict[str, tuple[type, _Fields]] = {
    "gates": (GateNet, _NETWORK | {"layers": [GateLayer], "votes": Votes, "fires": bool}),
    "threshold": (
        ThresholdNet,
        _NETWORK | {"layers": [ThresholdLayer], "fired": (np.ndarray, _NONE), "float_net": (SigmoidNet, _NONE)},
    ),
    "sigmoid-net": (SigmoidNet, {"weights": [np.ndarray], "biases": [np.ndarray]}),
    "hex": (HexGrid, _NETWORK | {"rows": int, "ramp": int, "cells": np.ndarray}),
    "gate-layer": (GateLayer, dict.fromkeys(["wiring", "functions"], np.ndarray) | {"trained": bool}),
    "votes": (Votes, dict.fromkeys(["counts", "nodes", "weights", "offsets"], np.ndarray)),
    "threshold-layer": (ThresholdLayer, dict.fromkeys(["wiring", "weights", "bias"], np.ndarray) | {"trained": bool}),
    "readout": (
        Readout,
        {"scale": [(int, float)], "offset": [(int, float)], "ranks": (np.ndarray, _NONE), "lowest": int},
    ),
    "thermometer": (Thermometer, {"features": int, "sources": np.ndarray, "thresholds": np.ndarray, "strict": bool}),
    "one-hot": (OneHot, {"features": int, "levels": np.ndarray, "dark": int}),
    "binary": (Binary, {"features": int, "width": int} | dict.fromkeys(["edges", "groups"], (np.ndarray, _NONE))),
    "levels": (Levels, {"features": int, "width": int} | dict.fromkeys(["edges", "groups", "values"], np.ndarray)),
    "legend": (Legend, {"shape": [int], "features": [str], "outputs": [str], "classes": [str]}),
    "reading": (Provenance, {"confirmed_by": [str], "assumed": [str]}),
}
_NAMES = {kind: name for name, (kind, _) in _TYPES.items()}


def to_l2hw(network: Network) -> bytes:
    tensors: dict[str, Array] = {}

    def store(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            tensors[path] = np.ascontiguousarray(value)
            return {"tensor": path}
        if isinstance(value, list | tuple):
            return [store(item, f"{path}.{index}") for index, item in enumerate(value)]
        if name := _NAMES.get(type(value)):
            return {"type": name} | {key: store(getattr(value, key), f"{path}.{key}") for key in _TYPES[name][1]}
        return value.item() if isinstance(value, np.generic) else value

    description = {"version": VERSION, "network": store(network, "network")}
    if network.provenance != Provenance():
        description["reading"] = store(network.provenance, "reading")
    return safetensors.numpy.save(tensors, {_KEY: json.dumps(description)})


def read(saved: Saved, hints: Hints) -> Network | None:
    if _KEY not in saved.header:
        return None
    with decoding("an .l2hw model"):
        description = json.loads(saved.header[_KEY])
        if description["version"] != VERSION:
            cause = f"it has .l2hw format version {description['version']!r}, and this release reads {VERSION}"
            raise InputError(cause, "Upgrade logic2hw.")
        network: Network = _restore(description["network"], Network, "network", saved)
        if "reading" in description:
            return replace(network, provenance=_restore(description["reading"], Provenance, "reading", saved))
        return network


def _restore(stored: Any, expected: Any, path: str, saved: Saved) -> Any:
    if isinstance(expected, list):
        require(isinstance(stored, list), f"{path} is not a list")
        return tuple(_restore(item, expected[0], f"{path}.{index}", saved) for index, item in enumerate(stored))
    value = stored
    if isinstance(stored, dict) and "tensor" in stored:
        value = saved.tensor(stored["tensor"])
    elif isinstance(stored, dict):
        require(stored["type"] in _TYPES, f"{path} has the unknown type {stored['type']!r}", "Upgrade logic2hw.")
        kind, fields = _TYPES[stored["type"]]
        require(stored.keys() == {"type", *fields}, f"{path} does not have exactly the fields {', '.join(fields)}")
        value = kind(**{key: _restore(stored[key], held, f"{path}.{key}", saved) for key, held in fields.items()})
    require(isinstance(value, expected), f"{path} holds a value of the wrong type")
    return value
