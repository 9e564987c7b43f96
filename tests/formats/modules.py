"""Stand-ins for PyTorch modules, with the attributes that a file holds and arithmetic of their own."""

from collections import OrderedDict
from types import SimpleNamespace

import numpy as np


def module(kind, children=(), **attributes):
    """A module as it is in a file: it has no `forward`."""
    named = children if isinstance(children, dict) else {str(place): child for place, child in enumerate(children)}
    return type(kind, (SimpleNamespace,), {})(_modules=named, **attributes)


def logic_layer(inputs, gates, seed=0):
    random = np.random.default_rng(seed)
    indices = random.permutation(np.arange(2 * gates) % inputs).reshape(2, gates)
    return module("LogicLayer", in_dim=inputs, weights=random.normal(size=(gates, 16)), indices=indices)


def votes(layers, bits, classes):
    """What the layers and then a GroupSum give."""
    bits = np.asarray(bits, int)
    for layer in layers:
        a, b = (bits[:, side] for side in layer.indices)
        bits = (layer.weights.argmax(axis=1) >> (3 - 2 * a - b)) & 1
    return bits.reshape(len(bits), classes, -1).sum(axis=2)


def binarized(x, thresholds, feature_dim):
    """The flat bits of torchlogix's binarizer, put together a level at a time."""
    if thresholds.ndim == 2 and x.ndim == 4:
        thresholds = thresholds[:, None, None]
    levels = [x > thresholds[..., level] for level in range(thresholds.shape[-1])]
    return np.stack(levels, axis=feature_dim % (x.ndim + 1) + 1).reshape(len(x), -1)


def state_dict(arrays, modules):
    state = OrderedDict(arrays)
    state._metadata = {path: {"version": 1} for path in ["", *modules]}
    return state


def dense_state(layer, thresholds):
    """The state dict of torchlogix's binarizer, Flatten, LogicDense and GroupSum."""
    arrays = {"0.thresholds": thresholds, "2.weight": layer.weights, "2.connections.indices": layer.indices}
    return state_dict(arrays, ["0", "1", "2", "2.connections", "3"])
