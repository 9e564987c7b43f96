"""Finding the rows on which a float source may differ from its threshold net, by rounding alone."""

from dataclasses import dataclass

import numpy as np

from logic2hw.networks.network import Network
from logic2hw.networks.threshold import ThresholdLayer, ThresholdNet


@dataclass(frozen=True, eq=False, kw_only=True)
class _Counter(ThresholdNet):
    def _validate(self) -> None:
        """Its parts come from a valid net. As it repeats some, it may pass the limits on a model's size."""


def close_call_counter(network: Network) -> ThresholdNet | None:
    """A net on the same inputs whose one score counts a row's close calls, if the network can have any."""
    if not isinstance(network, ThresholdNet) or not network.close_calls:
        return None
    last_read = max(int(calls.wiring.max()) for calls in network.close_calls)
    layers = []
    first_node = network.inputs
    for layer in network.layers:
        if first_node <= last_read:
            layers.append(layer)
            first_node += layer.bias.size
    signs = []
    for calls in network.close_calls:
        for sign, least in ((1, calls.first), (-1, calls.end)):
            layers.append(ThresholdLayer(calls.wiring, calls.weights, -least))
            signs.append(sign * (calls.first < calls.end).ravel())
    weights = np.concatenate(signs)
    counted = np.flatnonzero(weights)
    layers.append(ThresholdLayer.dense(first_node + counted, weights[None, counted], np.zeros(1, np.int64)))
    return _Counter(inputs=network.inputs, encoder=network.encoder, layers=layers, fired=None)
