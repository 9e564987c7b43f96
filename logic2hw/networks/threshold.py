"""Threshold nets: a neuron fires when `w . x + b >= 0`, on inputs of 0 and 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from logic2hw.arrays import Array, first_true
from logic2hw.errors import InputError
from logic2hw.netlist import MAX_SUM, Builder, Netlist
from logic2hw.networks.network import ZERO, Network
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most, require_finite, require_indices

_EXACT_IN_FLOAT32 = 2**24


@dataclass(frozen=True, eq=False)
class ThresholdLayer:
    """Neuron `(g, f, p)` weighs the nodes `wiring[g, p]` by `weights[g, f]` and adds `bias[g, f, p]`.

    A dense layer has one group and one position, a convolution many positions, and freely wired neurons a group each.
    """

    wiring: Array  # (groups, positions, k) earlier nodes
    weights: Array  # (groups, filters, k)
    bias: Array  # (groups, filters, positions)
    trained: bool = True  # pooling is not

    @classmethod
    def dense(cls, nodes: Array, weights: Array, bias: Array) -> Self:
        """From `[out, in]` weights on `nodes`."""
        return cls(nodes[None, None], weights[None], bias[None, :, None])


@dataclass(frozen=True, eq=False)
class CloseCalls:
    """Sums, laid out as in a `ThresholdLayer`, whose comparison in the source depends on float rounding.

    That is so where a sum, with no bias, is at least `first` and below `end`.
    """

    wiring: Array
    weights: Array
    first: Array
    end: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdNet(Network):
    kind: ClassVar[str] = "threshold"

    layers: Sequence[ThresholdLayer]
    fired: Array | None  # the nodes whose bits are the scores, or None to score the last layer's sums
    float_net: SigmoidNet | None = None  # that it was hardened from
    close_calls: Sequence[CloseCalls] = ()  # of the float graph that it was read from. They are not saved.

    @classmethod
    def dense(cls, weights: Sequence[Array], biases: Sequence[Array], fires: bool = True, **options: Any) -> Self:
        """A chain of `[out, in]` layers."""
        inputs = weights[0].shape[1]
        nodes, layers = np.arange(inputs), []
        for matrix, bias in zip(weights, biases, strict=True):
            layers.append(ThresholdLayer.dense(nodes, matrix, bias))
            nodes = nodes.max(initial=-1) + 1 + np.arange(len(matrix))
        return cls(inputs=inputs, layers=layers, fired=nodes if fires else None, **options)

    def _validate(self) -> None:
        require(self.layers, "the model has no layers")
        nodes, connections = self.inputs, 0
        for depth, layer in enumerate(self.layers):
            require(layer.wiring.ndim == layer.weights.ndim == 3, f"layer {depth} has weights of the wrong rank")
            groups, positions, pins = layer.wiring.shape
            require(
                layer.weights.shape[::2] == (groups, pins), f"the weights of layer {depth} do not fit its {pins} inputs"
            )
            require(
                layer.bias.shape == (groups, layer.weights.shape[1], positions), f"layer {depth} needs a bias a neuron"
            )
            require(layer.bias.size and pins, f"layer {depth} is empty")
            connections += layer.bias.size * pins
            require_at_most(connections, MAX_CONNECTIONS, "connections")
            require_indices(layer.wiring, f"the wiring of layer {depth}", ZERO, nodes - 1)
            require_finite(layer.weights, f"the weights of layer {depth}")
            require_finite(layer.bias, f"the bias of layer {depth}")
            self._integers(depth)
            nodes += layer.bias.size
        if self.fired is not None:
            require(self.fired.ndim == 1, "the outputs are no list of nodes")
            require_indices(self.fired, "the list of outputs", ZERO, nodes - 1)
        if self.float_net:
            fits = (self.float_net.features, self.float_net.outputs) == (self.features, self.outputs)
            require(fits, "the float net has other inputs or outputs than the hardened one")

    @property
    def outputs(self) -> int:
        return self.widths[-1] if self.fired is None else len(self.fired)

    @property
    def widths(self) -> list[int]:
        return [layer.bias.size for layer in self.layers]

    @property
    def source_gates(self) -> int:
        return sum(layer.bias.size for layer in self.layers if layer.trained)

    @property
    def parameters(self) -> int:
        return sum(layer.weights.size + layer.bias[..., 0].size for layer in self.layers if layer.trained)

    @property
    def is_dense_chain(self) -> bool:
        """Whether `dense` could have made it, with the last layer's bits as its scores."""
        nodes = np.arange(self.inputs)
        for layer in self.layers:
            if not np.array_equal(layer.wiring, nodes[None, None]):
                return False
            nodes = nodes[-1] + 1 + np.arange(layer.bias.size)
        return self.fired is not None and np.array_equal(self.fired, nodes)

    @property
    def forward_rows(self) -> int:
        return math.ceil(2**21 / (self.units + max(layer.wiring.size for layer in self.layers)))

    def forward(self, bits: Array) -> Array:
        values = np.zeros((self.inputs + self.units + 1, len(bits)))  # the last row is ZERO
        values[: self.inputs] = bits.T
        done = self.inputs
        for layer in self.layers:
            products = layer.weights.astype(float)[:, None] @ values[layer.wiring]
            sums = (products.swapaxes(1, 2) + layer.bias[..., None]).reshape(layer.bias.size, len(bits))
            values[done : done + len(sums)] = sums >= 0
            done += len(sums)
        scores: Array = sums if self.fired is None else values[self.fired]
        return scores.T.astype(np.int64)

    def lower(self) -> Netlist:
        builder = Builder(self.inputs)
        for depth, layer in enumerate(self.layers):
            weights, constants = self._integers(depth)
            builder.sums(builder.signals(layer.wiring)[:, None], weights[:, :, None], constants.ravel(), depth)
        if self.fired is not None:
            builder.bits(builder.signals(self.fired), len(self.layers))
        return builder.finish(self.outputs, self.readout)

    def _integers(self, depth: int) -> tuple[Array, Array]:
        """A layer's weights and biases as integers that fire on the same inputs, or a refusal."""
        layer = self.layers[depth]
        weights, bias = layer.weights.astype(float), layer.bias.astype(float)
        fractional = (weights != np.floor(weights)).any(axis=2, keepdims=True)
        if self.fired is None and depth == len(self.layers) - 1:
            whole = not fractional.any() and (bias == np.floor(bias)).all()
            require(whole, f"the sums of layer {depth} are the scores, but its weights or biases are not integers")
        with np.errstate(over="ignore"):
            if fractional.any():
                places = _binary_places(weights).max(axis=2, keepdims=True)
                weights, bias = np.ldexp(weights, places), np.ldexp(bias, places)
            reach = np.abs(weights).sum(axis=2, keepdims=True)
        if (rounds := fractional & (reach > _EXACT_IN_FLOAT32)).any():
            row = layer.weights[first_true(rounds)[:2]]
            raise InputError(
                f"layer {depth} has weights that are not integers, such as {row[row != np.floor(row)][0]!s}, and "
                "float sums of them round, so no circuit equals the model exactly",
                "Quantize the weights to integers, or to multiples of a power of two, and export again.",
            )
        if self.fired is not None or depth < len(self.layers) - 1:
            bias = np.floor(bias.clip(-reach - 1, reach))  # beyond its weights' reach a neuron is constant anyway
        require(
            (reach + np.abs(bias) < MAX_SUM).all(),
            f"a neuron of layer {depth} has weights that add up to 2**53 or more",
        )
        return weights.astype(np.int64), bias.astype(np.int64)


def _binary_places(values: Array) -> Array:
    """How many bits each float has after the point."""
    fractions, exponents = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    trailing_zeros = np.bitwise_count((digits & -digits) - 1)
    return np.where(values == 0, 0, np.maximum(53 - exponents - trailing_zeros, 0))
