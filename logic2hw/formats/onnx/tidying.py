"""Folding the signs and offsets that thresholds need into the sums before them, once all readers are known."""

from dataclasses import replace

import numpy as np

from logic2hw.graph import Add, Graph, Layer, Linear, Operator, Thresholds
from logic2hw.graph.tensor import Tensor, narrowed

_LARGEST_FOLDED = 2  # A larger factor costs less on one sum than on each of its weights.


def tidied(graph: Graph) -> Graph:
    """Return a graph of the same function, in which no sum is only rescaled by its one reader."""
    layers: list[Layer] = []
    tensors: list[Tensor] = []
    renumbered: dict[int, int] = {}
    for index, layer in enumerate(graph.layers):
        sources = tuple(renumbered[source] for source in layer.sources)
        is_only_reader = len(sources) == 1 and len(graph.readers[layer.sources[0]]) == 1
        if is_only_reader and (folded := _folded(layers[sources[0]].operator, layer.operator)):
            renumbered[index] = sources[0]
            layers[sources[0]] = replace(layers[sources[0]], operator=folded)
            tensors[sources[0]] = graph.tensors[index]
            continue
        if is_only_reader and (reduced := _reduced(layers[sources[0]].operator, layer.operator)):
            layers[sources[0]] = replace(layers[sources[0]], operator=reduced)
            tensors[sources[0]] = layers[sources[0]].result(tensors[: sources[0]])
        renumbered[index] = len(layers)
        layers.append(replace(layer, sources=sources))
        tensors.append(graph.tensors[index])
    return Graph(layers, tensors)


def _folded(first: Operator, second: Operator) -> Operator | None:
    """Return one operator that does what a sum and then a rescaling do."""
    if not isinstance(second, Add) or not isinstance(first, Linear | Add):
        return None
    factors = second.factors[0].astype(np.int64)
    bias = narrowed(first.bias * factors + second.bias)
    if isinstance(first, Add):
        return Add(narrowed(first.factors * factors), bias)
    if np.abs(factors).max() > _LARGEST_FOLDED:
        return None
    if (factors == 1).all():
        return replace(first, bias=bias)
    by_filter = np.broadcast_to(factors, bias.shape[-1]).reshape(*first.weights.shape[:2], 1, 1)
    return replace(first, weights=narrowed(first.weights * by_filter), bias=bias)


def _reduced(first: Operator, second: Operator) -> Operator | None:
    """Where only the sign of a sum is read, its unit need not be cut to fit the bias of its edges."""
    is_sign = isinstance(second, Thresholds) and second.steps == 1 and not second.thresholds.any()
    if not is_sign or not isinstance(first, Linear) or first.bias.ndim == 1:
        return None
    common = np.maximum(np.gcd.reduce(first.weights.astype(np.int64), axis=(2, 3), keepdims=True), 1)
    return replace(first, weights=narrowed(first.weights // common), bias=narrowed(first.bias // common.ravel()))
