"""Threshold nets saved as a `weight` and a `bias` for each layer, or for each neuron of a layer."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_finite
from logic2hw.errors import InputError
from logic2hw.formats.array_order import chosen_order
from logic2hw.formats.hints import Hints
from logic2hw.formats.ordering import families, listing, natural, possible_orders
from logic2hw.formats.saved import Saved
from logic2hw.formats.thresholds.activations import AS_ONNX, STEP_HEADER, refuse_other_layers, require_steps
from logic2hw.networks import Network, dense_net
from logic2hw.networks.threshold import dense_chain

_WEIGHT = re.compile(r"(|.*[._])(?:weights?|w)((?:[._]?\d+)?)", re.IGNORECASE)
_BIAS = re.compile(r"(|.*[._])(?:bias|biases|b)((?:[._]?\d+)?)", re.IGNORECASE)
_LAYER = re.compile(r"(.*\.)?((layers?|hidden|fc|dense|linear|l)[._]?\d+|hidden|out|output)", re.IGNORECASE)
_WIRE_IT = "Export it as numbered dense layers, or with `<gate>.inputs` tensors and a `signal_registry`."


class _Layer(NamedTuple):
    weights: Array
    bias: Array
    ordered: bool = True  # whether the file says which neuron is which


def read(saved: Saved, hints: Hints) -> Network | None:
    units = _units(saved)
    if not units:
        return None
    members = defaultdict(list)
    for name, unit in units.items():
        parent = name.rpartition(".")[0]
        members[parent if len(unit.bias) == 1 and _LAYER.fullmatch(parent) else name].append(name)
    no_wiring = InputError(f"it holds the neurons {listing(units)} but not the wiring between them", _WIRE_IT)
    layers = {}
    for name, neurons in members.items():
        parts = [units[neuron] for neuron in sorted(neurons, key=natural)]
        if len({part.weights.shape[1] for part in parts}) > 1:
            raise no_wiring
        weights, bias, _ = zip(*parts, strict=True)
        layers[name] = _Layer(np.concatenate(weights), np.concatenate(bias), len(families(neurons)) == 1)
    loose = [name for name, layer in layers.items() if len(layer.bias) == 1 and not _LAYER.fullmatch(name)]
    chains = [order for order in possible_orders(list(layers)) if _is_chain([layers[name] for name in order])]
    if len(loose) > 1 or (
        not chains and any(len(unit.bias) == 1 for unit in list(units.values())[:-1]) and len(units) > 3
    ):
        raise no_wiring
    shapes = ", ".join(f"{name} {list(layer.weights.shape)}" for name, layer in list(layers.items())[:6])
    require(chains, f"its layers do not form a chain: {shapes}", "Store each layer's weights as [outputs, inputs].")
    registered = _as_registered(members, saved)
    order = chosen_order(
        registered if _is_chain([layers[n] for n in registered]) else chains[0], chains, saved, hints.choices
    )
    chain = [layers[name] for name in order]
    for layer, after in pairwise([*chain, None]):
        # Neurons named `or` and `nand` have no order, which is harmless only if the next layer weighs them alike.
        if not (layer and layer.ordered) and not (after and (after.weights == after.weights[:, :1]).all()):
            raise no_wiring
    require_steps(saved, {name or "it": layers[name].weights for name in order}, hints.choices)
    return dense_net([layer.weights for layer in chain], [layer.bias for layer in chain])


def weight_count(saved: Saved) -> int:
    """The weights of a file's neurons, going by the shapes of its arrays."""
    weights, biases = _named(saved, _WEIGHT), _named(saved, _BIAS)
    return sum(saved.tensors[name].size for unit, name in weights.items() if unit in biases)


def _is_chain(layers: list[_Layer]) -> bool:
    return all(len(before.bias) == after.weights.shape[1] for before, after in pairwise(layers))


def _as_registered(members: dict[str, list[str]], saved: Saved) -> list[str]:
    """The layers in the order that the file has their neurons."""
    place = {unit: index for index, unit in enumerate(_named(saved, _WEIGHT))}
    return sorted(members, key=lambda layer: place[members[layer][0]])


def _named(saved: Saved, kind: re.Pattern[str]) -> dict[str, str]:
    """The names of the weights or of the biases, by the part that a weight's and its bias's names share."""
    matches = filter(None, map(kind.fullmatch, saved.tensors))
    return {(match[1] + match[2].lstrip("._")).rstrip("._"): match.string for match in matches}


def _units(saved: Saved) -> dict[str, _Layer]:
    """Each pair of a weight and a bias, by what their names share."""
    weights, biases = _named(saved, _WEIGHT), _named(saved, _BIAS)
    if not weights:
        return {}
    refuse_other_layers(saved)
    for unit in weights.keys() ^ biases.keys():
        name, missing = (weights[unit], "bias") if unit in weights else (biases[unit], "weight")
        raise InputError(f"it holds no {missing} for {name!r}", "Store both for each layer, with zeros for no bias.")
    units = {}
    for unit in sorted(weights, key=natural):
        matrix, bias = saved.tensors[weights[unit]], saved.tensors[biases[unit]].ravel()
        require(matrix.ndim <= 2, f"{weights[unit]} has {matrix.ndim} axes", AS_ONNX)
        require_finite(matrix, weights[unit])
        matrix = np.atleast_2d(matrix)
        cause = f"{weights[unit]} has shape {list(matrix.shape)}, but there are {len(bias)} biases"
        require(matrix.size and len(matrix) == len(bias), cause, "Store each layer's weights as [outputs, inputs].")
        units[unit] = _Layer(matrix, bias)
    return units


def to_safetensors(network: Network) -> bytes:
    """A chain of dense layers, in the layout that `read` takes."""
    chain = dense_chain(network.graph)
    if chain is None or network.encoder:
        raise InputError("only a dense threshold net without an encoder fits plain safetensors", "Write an .l2hw.")
    tensors = {}
    for number, (weights, bias) in enumerate(chain, 1):
        for part, values in (("weight", weights), ("bias", bias)):
            exact = (values.astype(np.float32) == values).all()
            tensors[f"layer{number}.{part}"] = np.ascontiguousarray(values, np.float32 if exact else None)
    return safetensors.numpy.save(tensors, STEP_HEADER)
