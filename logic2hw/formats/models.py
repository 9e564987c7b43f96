"""The table of model formats. A container gives named arrays, and the first layout that knows them reads them."""

from collections.abc import Callable
from pathlib import Path

from logic2hw.errors import InputError, about
from logic2hw.formats import containers, gate_table, l2hw, threshold_layers
from logic2hw.formats.saved import Hints, Saved
from logic2hw.networks import Network
from logic2hw.networks.validation import require

_CONTAINERS: list[tuple[Callable[[bytes], bool], Callable[[Path], Saved]]] = [
    (lambda head: head.startswith(b"PK"), containers.read_npz),
    (lambda head: head[5:9] == b"\0\0\0{", containers.read_safetensors),
    (lambda head: head.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")[:1] in (b"{", b"["), containers.read_json),
]
_LAYOUTS: list[Callable[[Saved, Hints], Network | None]] = [l2hw.read, gate_table.read, threshold_layers.read]

_SEE_DOCS = "docs/formats.md lists the formats, and how to export each."


def read_model(path: Path, hints: Hints) -> Network:
    head = containers.head_of(path)
    with about(path):
        containers.require_size(path.stat().st_size, containers.MAX_MODEL_BYTES)
        for recognises, read in _CONTAINERS:
            if recognises(head):
                return _agreeing(_network(read(path), hints), hints)
        raise InputError("is not a model in a known format", _SEE_DOCS)


def _network(saved: Saved, hints: Hints) -> Network:
    for read in _LAYOUTS:
        if network := read(saved, hints):
            return network
    raise InputError(f"holds no model in a known layout, only {saved.listing()}", _SEE_DOCS)


def _agreeing(network: Network, hints: Hints) -> Network:
    for what, given, found in (("classes", hints.classes, network.outputs), ("inputs", hints.inputs, network.inputs)):
        require(given in (None, found), f"the model has {found} {what}, not {given}", f"Leave out --{what}.")
    return network
