"""Our own `.l2hw`: a safetensors file with a versioned JSON description. `docs/l2hw.md` is its specification."""

import json
from dataclasses import fields, replace
from functools import cache
from typing import Any, get_type_hints

import numpy as np
import safetensors.numpy

from logic2hw.common.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.containers import decoding
from logic2hw.formats.hints import Hints
from logic2hw.formats.l2hw.records import RecordReader, RecordType, RecordWriter
from logic2hw.formats.l2hw.version_1 import VERSION_1_TYPES
from logic2hw.formats.saved import Saved
from logic2hw.graph import OPERATORS, Graph, Layer, Operator
from logic2hw.netlist import Readout
from logic2hw.networks import Binary, Encoder, HexGrid, Legend, Levels, Network, OneHot, Provenance, Thermometer
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.networks.tabular import Tabular

VERSION = 2
_KEY = "logic2hw"

_NONE = type(None)
_ARRAY = np.ndarray
_NUMBER = (int, float)
_OPERATOR_FIELDS = {Array: _ARRAY, int: int, bool: bool, tuple[int, ...]: [int]}  # by their annotations

# Each stored type, by its name in the file. These names are the format, and so are those of the operators and their
# fields. Renaming a field in the code needs a migration.
_SHARED_TYPES = {
    "readout": RecordType(Readout, {"scale": [_NUMBER], "offset": [_NUMBER], "ranks": (_ARRAY, _NONE), "lowest": int}),
    "legend": RecordType(Legend, {"shape": [int], "features": [str], "outputs": [str], "classes": [str]}),
    "reading": RecordType(Provenance, {"confirmed_by": [str], "assumed": [str]}),
    "sigmoid-net": RecordType(SigmoidNet, {"weights": [_ARRAY], "biases": [_ARRAY]}),
    "thermometer": RecordType(Thermometer, {"features": int, "sources": _ARRAY, "thresholds": _ARRAY, "strict": bool}),
    "one-hot": RecordType(OneHot, {"features": int, "levels": _ARRAY, "dark": int}),
    "binary": RecordType(Binary, {"features": int, "width": int, "edges": (_ARRAY, _NONE), "groups": (_ARRAY, _NONE)}),
    "levels": RecordType(Levels, {"features": int, "width": int, "edges": _ARRAY, "groups": _ARRAY, "values": _ARRAY}),
    "table": RecordType(
        Tabular, {"features": int, "categories": [[str]], "gaps": [bool], "fills": _ARRAY, "inner": Encoder}
    ),
}
_GRAPH_TYPES = {
    "graph": RecordType(Graph, {"layers": [Layer]}),
    "layer": RecordType(Layer, {"operator": Operator, "sources": [int], "name": str}),
    "grid": RecordType(HexGrid, {"rows": int, "columns": int, "ramp": int, "cells": _ARRAY}),
}
_AROUND_GRAPH = {"encoder": (Encoder, _NONE), "readout": Readout, "legend": Legend, "float_net": (SigmoidNet, _NONE)}


def to_l2hw(network: Network) -> bytes:
    """A hex grid is stored as its geometry, which gives its graph."""
    writer = RecordWriter(_types(VERSION))
    kind, body = ("hex", "grid") if network.grid else ("network", "graph")
    stored = {key: writer.store(getattr(network, key)) for key in (body, *_AROUND_GRAPH)}
    description = {"version": VERSION, "network": {"type": kind} | stored}
    if network.provenance != Provenance():
        description["reading"] = writer.store(network.provenance)
    return safetensors.numpy.save(writer.tensors, {_KEY: json.dumps(description, separators=(",", ":"))})


def read(saved: Saved, hints: Hints) -> Network | None:
    if _KEY not in saved.header:
        return None
    with decoding("an .l2hw model"):
        description = json.loads(saved.header[_KEY])
        reader = RecordReader(_types(description["version"]), saved)
        network: Network = reader.restore(description["network"], Network, "network")
        if "reading" in description:
            return replace(network, provenance=reader.restore(description["reading"], Provenance, "reading"))
        return network


def _types(version: Any) -> dict[str, RecordType]:
    if version == 1:
        return _SHARED_TYPES | VERSION_1_TYPES
    if version != VERSION:
        cause = f"it has .l2hw format version {version!r}, and this release reads 1 to {VERSION}"
        raise InputError(cause, "Upgrade logic2hw.")
    networks = {
        "network": RecordType(Network, {"graph": Graph} | _AROUND_GRAPH),
        "hex": RecordType(Network.of_grid, {"grid": HexGrid} | _AROUND_GRAPH),
    }
    operators = {name: _operator_type(operator) for name, operator in OPERATORS.items()}
    return _SHARED_TYPES | _GRAPH_TYPES | networks | operators


@cache
def _operator_type(operator: Any) -> RecordType:
    annotations = get_type_hints(operator)
    return RecordType(operator, {field.name: _OPERATOR_FIELDS[annotations[field.name]] for field in fields(operator)})
