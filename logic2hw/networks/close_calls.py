"""Finding the rows on which a float source may differ from its threshold net, by rounding alone."""

from collections.abc import Sequence

import numpy as np

from logic2hw.graph import Graph
from logic2hw.networks.threshold import CloseCalls, ThresholdLayer, threshold_graph


def close_call_counter(inputs: int, model: Sequence[ThresholdLayer], close_calls: Sequence[CloseCalls]) -> Graph | None:
    """A graph on the same inputs whose one score counts a row's close calls, if the model can have any."""
    if not close_calls:
        return None
    last_read = max(int(calls.wiring.max()) for calls in close_calls)
    layers = []
    first_node = inputs
    for layer in model:
        if first_node <= last_read:
            layers.append(layer)
            first_node += layer.bias.size
    signs = []
    for calls in close_calls:
        for sign, least in ((1, calls.first), (-1, calls.end)):
            layers.append(ThresholdLayer(calls.wiring, calls.weights, -least))
            signs.append(sign * (calls.first < calls.end).ravel())
    weights = np.concatenate(signs)
    counted = np.flatnonzero(weights)
    layers.append(ThresholdLayer.dense(first_node + counted, weights[None, counted], np.zeros(1, np.int64)))
    return threshold_graph(inputs, layers, fired=None)
