"""An encoder as ordinary layers, so that folded hardware can apply it to one feature at a time."""

import numpy as np

from logic2hw.common.validation import require
from logic2hw.graph import Gather, Graph, GraphBuilder
from logic2hw.networks.network import Network
from logic2hw.networks.number_formats import FixedPoint
from logic2hw.networks.raw import RawEncoder, RawNet


def foldable_graph(network: Network) -> Graph:
    """Return a graph that gives the network's scores, in which any encoder is a comparison for each bit."""
    if not isinstance(network, RawNet) or network.graph is network.inner.graph:
        return network.graph
    layout = network.layout
    form = layout.formats[0]
    features = len(layout.formats)
    owners = layout.encoder.feature_of_bits
    bits, steps, rises = RawEncoder(layout).changes()
    require(
        isinstance(form, FixedPoint) and len(layout.groups) == 1,
        "folded hardware takes raw inputs only if all have one fixed-point format",
        "Give one with --raw-format, or leave out --raw-inputs.",
    )
    cause = "folded hardware takes raw inputs only if each bit of the encoder says that a feature reaches a threshold"
    require((rises > 0).all(), cause, "Leave out --raw-inputs.")
    thresholds = np.where(layout.encode(layout.lowest[None])[0], form.lowest, form.highest + 1)
    thresholds[bits] = layout.steps.keys[steps]

    # Every feature gets as many comparators as the one with the most bits.
    by_feature = np.argsort(owners, kind="stable")
    places = np.empty_like(by_feature)
    places[by_feature] = np.arange(len(owners)) - np.searchsorted(owners[by_feature], owners[by_feature])
    bias = np.zeros((features, places.max() + 1), np.int64)
    bias[owners, places] = -thresholds
    comparators = owners * bias.shape[1] + places

    if form.lowest < 0:  # the top bit of two's complement counts against the others
        builder = GraphBuilder([features, form.bits])
        worths = np.append(2 ** np.arange(form.bits - 1), form.lowest)
    else:
        builder = GraphBuilder([features, 1], form.bits)
        worths = np.ones(1, np.int64)
    encoded = builder.thresholds(builder.dense(builder.input, np.tile(worths, (bias.shape[1], 1)), bias, "the encoder"))
    in_order = builder.flatten(encoded)
    if not np.array_equal(comparators, np.arange(bias.size)):
        in_order = builder.apply(Gather(comparators), encoded)
    return builder.finish(builder.extend(network.inner.graph, in_order))
