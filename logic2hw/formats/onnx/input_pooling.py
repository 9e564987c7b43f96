"""Max pooling of the source's input. The encoder comes first in the circuit, so its codes are what is pooled."""

from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.encoding import Encoding
from logic2hw.formats.onnx.layers import Layers
from logic2hw.formats.onnx.tracing import InputPooling, Traced
from logic2hw.graph import ZERO


def before_pooling(x: Traced) -> Traced:
    """Return what `x` does to the winners of poolings as a function of the input, from which they were chosen."""
    while isinstance(pooling := x.source, InputPooling):
        varies = np.not_equal(*x.ends())[x.kinds]
        kinds = np.zeros(len(pooling.x.owners), np.int64)
        kinds[_members(pooling)[x.owners[varies]]] = x.kinds[varies, None]
        x = replace(x, source=pooling.x.source, shape=pooling.x.shape, owners=pooling.x.owners, kinds=kinds)
    return x


def pooled_codes(layers: Layers, encoding: Encoding, x: Traced) -> tuple[int, Array]:
    """Return the layer of the input's codes that `x` reads, and the encoder's group for each element of `x`."""
    pooling = x.source
    if not isinstance(pooling, InputPooling):
        return layers.input, encoding.groups[x.owners]
    source, groups = pooled_codes(layers, encoding, pooling.x)
    members = groups[_members(pooling)[x.owners]]
    rows = np.unique(encoding.firsts, axis=0, return_inverse=True)[1].ravel()
    are_alike = (rows[members] == rows[members[:, :1]]).all(axis=1) | np.equal(*x.ends())[x.kinds]
    require(are_alike.all(), "its input is pooled from values with different thresholds", "Pool the data beforehand.")
    image = layers.arranged(source, pooling.x.owners.reshape(pooling.x.shape))
    winners = layers.max_pool(layers.turned(image, pooling.signs), pooling.window)
    return layers.turned(winners, pooling.signs), members[:, 0]


def _members(pooling: InputPooling) -> Array:
    """List the places in the window of each pooled value. One of them stands in for any padding."""
    taps = pooling.window.taps
    windows = pooling.window.indices(pooling.x.shape).reshape(-1, taps, pooling.x.shape[-1])
    places = windows.swapaxes(1, 2).reshape(-1, taps)
    return np.where(places == ZERO, places.max(axis=1, keepdims=True), places)
