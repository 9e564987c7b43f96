"""Graphs of neurons that fire when `w . x + b >= 0`, on inputs of 0 and 1, from weights that may be floats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from logic2hw.common.arrays import Array, first_true
from logic2hw.common.validation import require, require_finite
from logic2hw.errors import InputError
from logic2hw.graph import Graph, Linear, NodeBuilder, Thresholds
from logic2hw.netlist import MAX_SUM
from logic2hw.networks.network import Network

_EXACT_IN_FLOAT32 = 2**24


@dataclass(frozen=True, eq=False)
class ThresholdLayer:
    """Neuron `(g, f, p)` weighs the nodes `wiring[g, p]` by `weights[g, f]` and adds `bias[g, f, p]`.

    A dense layer has one group and one position, a convolution many positions, and freely wired neurons a group each.
    """

    wiring: Array  # (groups, positions, k) earlier nodes, as `NodeBuilder` numbers them
    weights: Array  # (groups, filters, k)
    bias: Array  # (groups, filters, positions)
    trained: bool = True  # pooling is not

    @classmethod
    def dense(cls, nodes: Array, weights: Array, bias: Array) -> Self:
        """From `[out, in]` weights on `nodes`."""
        return cls(nodes[None, None], weights[None], bias[None, :, None])


def threshold_graph(inputs: int, layers: Sequence[ThresholdLayer], fired: Array | None) -> Graph:
    """The scores are the bits of the nodes `fired`, or if that is None, the last layer's sums."""
    require(layers, "the model has no layers")
    require(inputs > 0, "the model has no inputs")
    builder = NodeBuilder(inputs)
    for depth, layer in enumerate(layers):
        _validate(layer, depth)
        is_scored = fired is None and depth == len(layers) - 1
        last = builder.sums(layer.wiring, *_integers(layer, depth, is_scored), layer.trained)
        if not is_scored:
            last = builder.thresholds(last)
        if builder.tensors[last].positions:
            last = builder.flatten(builder.transpose(last, [1, 0]))
        if not is_scored:
            builder.add_bits(last)
    if fired is not None:
        require(fired.ndim == 1 and fired.size, "the outputs are no list of nodes")
        last = builder.gather(fired)
    return builder.finish(last)


def dense_graph(weights: Sequence[Array], biases: Sequence[Array], fires: bool = True) -> Graph:
    """Make a chain of `[out, in]` layers. Unless it `fires`, the last layer's sums are the scores."""
    inputs = weights[0].shape[1]
    nodes = np.arange(inputs)
    layers = []
    for matrix, bias in zip(weights, biases, strict=True):
        layers.append(ThresholdLayer.dense(nodes, matrix, bias))
        nodes = nodes.max(initial=-1) + 1 + np.arange(len(matrix))
    return threshold_graph(inputs, layers, nodes if fires else None)


def dense_net(weights: Sequence[Array], biases: Sequence[Array], fires: bool = True, **fields: Any) -> Network:
    """Make the network of a `dense_graph`."""
    return Network(graph=dense_graph(weights, biases, fires), **fields)


def dense_chain(graph: Graph) -> list[tuple[Array, Array]] | None:
    """Return each layer's weights and bias, if the graph is a `dense_graph` that fires."""
    operators = [layer.operator for layer in graph.layers[1:]]
    in_a_row = all(layer.sources == (index,) for index, layer in enumerate(graph.layers[1:]))
    if not (in_a_row and graph.is_flat and graph.input.width == 1 and len(operators) % 2 == 0):
        return None
    chain = []
    for linear, step in zip(operators[::2], operators[1::2], strict=True):
        if not (isinstance(linear, Linear) and len(linear.weights) == 1 and isinstance(step, Thresholds)):
            return None
        chain.append(
            (linear.weights.reshape(len(linear.bias), -1), linear.bias - step.thresholds[:, 0].astype(np.int64))
        )
    return chain or None


def _validate(layer: ThresholdLayer, depth: int) -> None:
    require(layer.wiring.ndim == layer.weights.ndim == 3, f"layer {depth} has weights of the wrong rank")
    groups, positions, pins = layer.wiring.shape
    require(layer.weights.shape[::2] == (groups, pins), f"the weights of layer {depth} do not fit its {pins} inputs")
    require(layer.bias.shape == (groups, layer.weights.shape[1], positions), f"layer {depth} needs a bias a neuron")
    require(layer.bias.size and pins, f"layer {depth} is empty")
    require_finite(layer.weights, f"the weights of layer {depth}")
    require_finite(layer.bias, f"the bias of layer {depth}")


def _integers(layer: ThresholdLayer, depth: int, is_scored: bool) -> tuple[Array, Array]:
    """Return a layer's weights and biases as integers that fire on the same inputs, or refuse it."""
    weights = layer.weights.astype(float)
    bias = layer.bias.astype(float)
    fractional = (weights != np.floor(weights)).any(axis=2, keepdims=True)
    if is_scored:
        whole = not fractional.any() and (bias == np.floor(bias)).all()
        require(whole, f"the sums of layer {depth} are the scores, but its weights or biases are not integers")
    with np.errstate(over="ignore"):
        if fractional.any():
            places = _binary_places(weights).max(axis=2, keepdims=True)
            weights = np.ldexp(weights, places)
            bias = np.ldexp(bias, places)
        reach = np.abs(weights).sum(axis=2, keepdims=True)
    if (rounds := fractional & (reach > _EXACT_IN_FLOAT32)).any():
        row = layer.weights[first_true(rounds)[:2]]
        raise InputError(
            f"layer {depth} has weights that are not integers, such as {row[row != np.floor(row)][0]!s}, and "
            "float sums of them round, so no circuit equals the model exactly",
            "Quantize the weights to integers, or to multiples of a power of two, and export again.",
        )
    if not is_scored:
        bias = np.floor(bias.clip(-reach - 1, reach))  # beyond its weights' reach a neuron is constant anyway
    require(
        (reach + np.abs(bias) < MAX_SUM).all(), f"a neuron of layer {depth} has weights that add up to 2**53 or more"
    )
    return weights.astype(np.int64), bias.astype(np.int64)


def _binary_places(values: Array) -> Array:
    """How many bits each float has after the point."""
    fractions, exponents = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    trailing_zeros = np.bitwise_count((digits & -digits) - 1)
    return np.where(values == 0, 0, np.maximum(53 - exponents - trailing_zeros, 0))
