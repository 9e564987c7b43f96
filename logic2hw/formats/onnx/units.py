"""Turning traced tensors into bits: the encoder for the graph's input, and a layer of neurons for its sums."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.arrays import Array, first_true
from logic2hw.errors import InputError
from logic2hw.formats.onnx.tracing import Sums, Traced, nth_float
from logic2hw.networks import ZERO, Binary, Encoder, Thermometer, ThresholdLayer
from logic2hw.networks.validation import require

_BYTE = 256


class Digits(NamedTuple):
    """Element i is `base[i] + step[i] * n`, where `nodes[i]` are the bits of n, the lowest first."""

    nodes: Array
    base: Array
    step: Array


class Units:
    """The encoder and the layers that the graph has needed so far."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.shape, self._dtype = shape, dtype
        self.inputs = self._nodes = math.prod(shape)
        self.encoder: Encoder | None = None
        self.layers: list[ThresholdLayer] = []

    def digits(self, x: Traced) -> Digits:
        """For sums, the bit is 1 where the value is the higher of its two."""
        first, last, cuts = x.at(x.low).astype(float), x.at(x.high).astype(float), x.first_change(x.low)
        two_valued = x.at(np.minimum(cuts, x.high)) == last
        if x.source is None and not (two_valued.all() and (x.quantizer or self._dtype.kind == "b")):
            return self._numbers(x)
        require(not np.isnan([first, last]).any(), "its input can be NaN", "Export an earlier checkpoint.")
        if not two_valued.all():
            raise _not_bits(x, first_true(~two_valued), cuts)
        varies = first != last
        if x.source is None:
            nodes = self._compare_input(x, cuts, varies)
        else:
            nodes = self._compare_sums(x.source, x, cuts, first, last)
            first, last = np.minimum(first, last), np.maximum(first, last)
        if len(nodes) > 1:
            return self._pool(np.where(varies, nodes, ZERO), first, last, x.greatest)
        return Digits(np.where(varies, nodes, ZERO).T, first[0], last[0] - first[0])

    def always(self) -> Array:
        """A node that is always 1."""
        zeros = np.zeros((1, 1, 1), np.int64)
        return self._add(ThresholdLayer(zeros + ZERO, zeros, zeros, trained=False))

    def _pool(self, nodes: Array, at_zero: Array, at_one: Array, greatest: Array) -> Digits:
        """A neuron that fires when any member has the higher value, or when all have."""
        values = np.concatenate([at_zero, at_one])
        low, high = values.min(axis=0), values.max(axis=0)
        require(((values == low) | (values == high)).all(), "its input is pooled from bits of different values")
        already = (at_zero == high).sum(axis=0)
        bias = already - np.where(greatest, 1, len(nodes))
        weights = np.sign(at_one - at_zero).astype(np.int8)
        made = self._add(ThresholdLayer(nodes.T[:, None], weights.T[:, None], bias[:, None, None], trained=False))
        return Digits(made[:, None], low, high - low)

    def _add(self, layer: ThresholdLayer) -> Array:
        self.layers.append(layer)
        self._nodes += layer.bias.size
        return np.arange(self._nodes - layer.bias.size, self._nodes)

    def _compare_sums(self, sums: Sums, x: Traced, cuts: Array, first: Array, last: Array) -> Array:
        shape = (*sums.weights.shape[:2], sums.wiring.shape[1])
        varies = first != last
        cut = _of_owners(x, cuts, varies, math.prod(shape)).reshape(shape)
        sense = _of_owners(x, np.sign(last - first).astype(int), varies, math.prod(shape)).reshape(shape)
        falls = (sense < 0).any(axis=2, keepdims=True)
        require(not (falls & (sense > 0)).any(), "one filter's comparison faces both ways", "Scale by channel only.")
        weights = np.where(falls, -sums.weights, sums.weights)
        narrow = weights.astype(np.min_scalar_type(-int(np.abs(weights).max()) - 1))
        nodes: Array = self._add(ThresholdLayer(sums.wiring, narrow, np.where(falls, cut - 1, -cut)))[x.owners]
        return nodes

    def _compare_input(self, x: Traced, cuts: Array, varies: Array) -> Array:
        if self._dtype.kind != "b":
            thresholds = self._real(_of_owners(x, cuts, varies, self.inputs))
            self.encoder = Thermometer.per_feature(thresholds, strict=False)
        return x.owners

    def _real(self, numbers: Array) -> Array:
        return nth_float(numbers) if self._dtype.kind == "f" else numbers.astype(np.float32)

    def _numbers(self, x: Traced) -> Digits:
        """An input of several bits: the levels of its quantizer, or else the whole numbers of a byte."""
        require(len(x.owners) == 1, "its input is pooled before it is binarized", "Pool the data beforehand.")
        table = np.column_stack([x.low[0], *(each[0] for step in x.steps for each in step.parameters)]).astype(float)
        _, examples, kinds = np.unique(table, axis=0, return_index=True, return_inverse=True)
        kinds, few = kinds.ravel(), x.take(examples)  # elements with the same parameters behave alike
        points = _edges(few) if x.quantizer else np.arange(_BYTE)[:, None] + 0 * few.low
        if not x.quantizer and self._dtype.kind == "f":
            points = points.astype(np.float32).view(np.int32)
        require((points <= few.high).all() or x.quantizer, f"its input is of type {self._dtype}, which has no 255")
        values = few.at(np.minimum(points, few.high)).astype(float)
        step = (values[-1] - values[0]) / (len(values) - 1)
        line = values[0] + step * np.arange(len(values))[:, None]
        require(
            (np.abs(values - line) <= 2.0**-21 * np.abs(values).max(axis=0)).all(),
            "its input is neither bits nor evenly spaced levels",
            "Binarize the input in the graph, or feed it whole numbers from 0 to 255.",
        )
        width, features = (len(values) - 1).bit_length(), self.inputs
        if x.quantizer:
            groups = _of_owners(x, kinds[None], (step != 0)[kinds][None], features)
            self.encoder = Binary(features, width, self._real(np.minimum(points[1:], few.high).T), groups)
        else:
            self.encoder = Binary(features, width)
        self.inputs = self._nodes = features * width
        return Digits(width * x.owners.T + np.arange(width), values[0][kinds], step[kinds])


def _edges(x: Traced) -> Array:
    """`(levels, elements)`: where each level of a quantized input starts."""
    points = [x.low]
    while ((following := x.first_change(np.minimum(points[-1], x.high))) <= x.high).any():
        if len(points) == _BYTE:
            raise InputError(f"{x.quantizer} leaves its input more than 8 bits", "Quantize it to at most 8.")
        points.append(following)
    return np.concatenate(points)


def _of_owners(x: Traced, values: Array, counted: Array, size: int) -> Array:
    """A value for each unit of the source, on which all the elements that read it agree."""
    result = np.zeros(size, values.dtype)
    result[x.owners[counted]] = values[counted]
    require((result[x.owners] == values)[counted].all(), "one value is compared with several thresholds")
    return result


def _not_bits(x: Traced, place: tuple[int, ...], cuts: Array) -> InputError:
    values = ", ".join(f"{float(x.at(point)[place]):.4g}" for point in (x.low, np.minimum(cuts, x.high), x.high))
    if x.quantizer.endswith("(Sign)"):
        cause = f"{x.quantizer} gives 0 at a sum that can occur, and 0 is no bit"
        return InputError(cause, "Binarize with >= 0, or with Sign, Add 0.1, Sign.")
    cause = f"{x.quantizer or 'the layer before'} gives multi-bit activations ({values}, ...)"
    return InputError(cause, "Train with activations of one bit.")
