"""The table of model formats. A container gives a tree of arrays, and the first layout that knows it reads it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from logic2hw.common.validation import require, require_at_most
from logic2hw.errors import InputError, about
from logic2hw.formats import containers
from logic2hw.formats.choices import Choices
from logic2hw.formats.expectation import Expectation
from logic2hw.formats.gates import arrays as gate_arrays
from logic2hw.formats.gates import circuit_json
from logic2hw.formats.gates import modules as gate_modules
from logic2hw.formats.gates import table as gate_table
from logic2hw.formats.gates.functions import FORMS
from logic2hw.formats.gates.learned_thresholds import has_softplus
from logic2hw.formats.gates.torchlogix_models import config_beside
from logic2hw.formats.hints import Hints
from logic2hw.formats.l2hw import current as l2hw
from logic2hw.formats.limits import require_within_limits
from logic2hw.formats.ordering import listing
from logic2hw.formats.pytorch import checkpoints, live
from logic2hw.formats.pytorch.live_export import read_exported
from logic2hw.formats.pytorch.live_forward import own_answers
from logic2hw.formats.saved import Saved
from logic2hw.formats.settling import settled
from logic2hw.formats.thresholds import layers as threshold_layers
from logic2hw.formats.thresholds import wired as threshold_graph
from logic2hw.networks import Network
from logic2hw.networks.limits import MAX_INPUTS

_CONTAINERS: list[tuple[Callable[[bytes], bool], Callable[[Path], Saved]]] = [
    (lambda head: head.startswith(b"PK"), partial(checkpoints.read_zip, check=require_within_limits)),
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

_ROUNDED_BITS = range(2, 17)
_SEE_DOCS = "docs/formats.md lists the formats, and how to export each."

_Read = Callable[[Hints], Network]


def read_model(path: Path, hints: Hints) -> Network:
    head = containers.head_of(path)
    with about(path):
        _check(hints)
        containers.require_size(path.stat().st_size, containers.MAX_MODEL_BYTES)
        for recognises, read in _CONTAINERS:
            if recognises(head):
                _require_no_rounding(hints)
                return _settled(partial(_network, replace(read(path), path=path)), hints)
        require(_is_onnx(head), "is not a model in a known format", _SEE_DOCS)
        from logic2hw.formats.onnx import read_onnx

        return _settled(partial(read_onnx, path), hints)


def read_object(source: object, hints: Hints) -> Network:
    """A live module, a list of a binarizer and modules, or a state dict. A module must agree with its own `forward`."""
    with about(type(source).__name__), live.evaluating(source):
        _check(hints)
        modules = [part for part in live.parts_of(source) if live.is_module(part) and not live.is_binarizer(part)]
        if not modules or any(map(live.is_gate_net, modules)):
            _require_no_rounding(hints)
        elif hints.round_weights:
            return _settled(partial(read_exported, source), hints)
        if not modules:
            return _settled(partial(_network, _captured(source)), hints)
        if any(map(live.is_gate_net, modules)):
            return _confirmed_live(source, partial(_network, _captured(source)), hints)
        return _other_live(source, hints)


def files_read(path: Path) -> list[Path]:
    """The model's file, and those beside it that reading it may open."""
    is_onnx = _is_onnx(containers.head_of(path))
    if not is_onnx:
        return [path, config_beside(path)]
    from logic2hw.formats.onnx.weight_files import weight_files

    with about(path):
        return [path, *weight_files(path)]


def _is_onnx(head: bytes) -> bool:
    """An ONNX file starts with its version field."""
    return head[0] == 8 and not any(recognises(head) for recognises, _ in _CONTAINERS)


def _check(hints: Hints) -> None:
    require(
        hints.gate_form in (None, *FORMS), f"there is no gate form {hints.gate_form!r}", "Give warp, light or walsh."
    )
    has_softplus(hints.torchlogix_release)
    require_at_most(math.prod(hints.sample_shape or ()), MAX_INPUTS, "values in a sample")
    bits = hints.round_weights
    require(bits is None or bits in _ROUNDED_BITS, f"weights cannot be rounded to {bits} bits", "Give 2 to 16.")


def _require_no_rounding(hints: Hints) -> None:
    cause = "only the weights of ONNX files, and of live modules that are no gate nets, can be rounded"
    require(not hints.round_weights, cause, "Leave out --round-weights.")


def _captured(source: object) -> Saved:
    with containers.decoding("a model"):
        return live.capture(source)


def _other_live(source: object, hints: Hints) -> Network:
    """A net that ONNX cannot carry may still be dense layers of steps, which its `forward` then confirms."""
    try:
        network = read_exported(source, hints)
    except InputError as refusal:
        try:
            return _confirmed_live(source, partial(_network, _captured(source)), hints)
        except InputError:
            raise refusal from refusal.__cause__
    return _confirmed_live(source, lambda _: network, hints)


def _confirmed_live(source: object, read: _Read, hints: Hints) -> Network:
    draft = read(replace(hints, choices=Choices(drafting=True)))
    return _settled(read, hints, own_answers(source, draft, hints))


def _settled(read: _Read, hints: Hints, live_answers: Expectation | None = None) -> Network:
    """A rounded model is another function than its source, so its reader measures their agreement instead."""
    evidence = () if hints.round_weights else tuple(filter(None, [live_answers, hints.expect]))
    return settled(lambda choices: _agreeing(read(replace(hints, choices=choices)), hints), evidence)


def _network(saved: Saved, hints: Hints) -> Network:
    with containers.decoding("a model"), np.errstate(all="ignore"):
        for read in _LAYOUTS:
            if network := read(saved, hints):
                return network
    raise InputError(f"holds no model in a known layout, only {listing(saved.tensors)}", _SEE_DOCS)


def _agreeing(network: Network, hints: Hints) -> Network:
    """The network with the shape that was given, unless its file says otherwise than the user."""
    classes = 2 if hints.classes == 2 and network.readout.cut else network.outputs
    for what, given, found in (("classes", hints.classes, classes), ("inputs", hints.inputs, network.inputs)):
        require(given in (None, found), f"the model has {found} {what}, not {given}", f"Leave out --{what}.")
    if hints.sample_shape is None:
        return network
    stored = network.legend.shape or (network.features,)
    fits = math.prod(hints.sample_shape) == network.features and (len(stored) == 1 or stored == hints.sample_shape)
    cause = f"the model takes samples of shape {list(stored)}, not {list(hints.sample_shape)}"
    require(fits, cause, "Leave out --sample-shape.")
    return replace(network, legend=replace(network.legend, shape=hints.sample_shape))
