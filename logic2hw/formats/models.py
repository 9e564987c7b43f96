"""The table of model formats. A container gives a tree of arrays, and the first layout that knows it reads it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from logic2hw.errors import InputError, about
from logic2hw.formats import (
    checkpoints,
    circuit_json,
    containers,
    gate_arrays,
    gate_modules,
    gate_table,
    l2hw,
    live,
    threshold_graph,
    threshold_layers,
)  # fmt: skip
from logic2hw.formats.gate_functions import FORMS
from logic2hw.formats.hints import Hints
from logic2hw.formats.ordering import listing
from logic2hw.formats.saved import Saved
from logic2hw.networks import Network
from logic2hw.networks.validation import require

_CONTAINERS: list[tuple[Callable[[bytes], bool], Callable[[Path], Saved]]] = [
    (lambda head: head.startswith(b"PK"), checkpoints.read_zip),
    (lambda head: head[5:9] == b"\0\0\0{", containers.read_safetensors),
    (lambda head: head[:1] == b"\x80" or head[:2] in (b"(d", b"(l", b"}q", b"cc"), checkpoints.read_pickle),
    (lambda head: head.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")[:1] in (b"{", b"["), containers.read_json),
]
_LAYOUTS: list[Callable[[Saved, Hints], Network | None]] = [
    l2hw.read,
    circuit_json.read,
    gate_modules.read,
    gate_table.read,
    threshold_graph.read,
    gate_arrays.read,
    threshold_layers.read,
]

_SEE_DOCS = "docs/formats.md lists the formats, and how to export each."


def read_model(path: Path, hints: Hints) -> Network:
    head = containers.head_of(path)
    with about(path):
        containers.require_size(path.stat().st_size, containers.MAX_MODEL_BYTES)
        for recognises, read in _CONTAINERS:
            if recognises(head):
                return _agreeing(_network(read(path), hints), hints)
        require(_is_onnx(head), "is not a model in a known format", _SEE_DOCS)
        from logic2hw.formats.onnx import read_onnx

        return _agreeing(read_onnx(path, hints), hints)


def read_object(source: object, hints: Hints) -> Network:
    """A live module, a list of a binarizer and modules, or a state dict."""
    with about(type(source).__name__):
        network = _agreeing(_network(live.capture(source), hints), hints)
        live.confirm(source, network)
        return network


def files_read(path: Path) -> list[Path]:
    """The model's file, and those beside it that reading it may open."""
    files = [path, path.with_name("training_config.json")]
    if _is_onnx(containers.head_of(path)):
        from logic2hw.formats.onnx_files import weight_files

        with about(path):
            files += weight_files(path)
    return files


def _is_onnx(head: bytes) -> bool:
    """An ONNX file starts with its version field."""
    return head[0] == 8 and not any(recognises(head) for recognises, _ in _CONTAINERS)


def _network(saved: Saved, hints: Hints) -> Network:
    require(hints.gate_form in (None, *FORMS), f"there is no gate form {hints.gate_form!r}", "Give warp or light.")
    with containers.decoding("a model"), np.errstate(all="ignore"):
        for read in _LAYOUTS:
            if network := read(saved, hints):
                return network
    raise InputError(f"holds no model in a known layout, only {listing(saved.tensors)}", _SEE_DOCS)


def _agreeing(network: Network, hints: Hints) -> Network:
    for what, given, found in (("classes", hints.classes, network.outputs), ("inputs", hints.inputs, network.inputs)):
        require(given in (None, found), f"the model has {found} {what}, not {given}", f"Leave out --{what}.")
    return network
