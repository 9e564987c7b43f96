"""Turning traced tensors into bits: the encoder for the graph's input, and a layer of neurons for its sums."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.arrays import Array, first_true
from logic2hw.errors import InputError
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.close_calls import close_calls, is_chance_zero
from logic2hw.formats.onnx.input_levels import input_levels
from logic2hw.formats.onnx.tensors import integer_limits
from logic2hw.formats.onnx.tracing import Sums, Traced, nth_value, number_of
from logic2hw.formats.onnx.weights import ROUNDING
from logic2hw.netlist import MAX_SUM
from logic2hw.networks import ZERO, Binary, Encoder, Thermometer, ThresholdLayer
from logic2hw.networks.threshold import CloseCalls
from logic2hw.networks.validation import MAX_CONNECTIONS, MAX_INPUTS, MAX_UNITS, require, require_at_most

_BYTE = 256


class Digits(NamedTuple):
    """Element i is `base[i] + step[i] * n`, where `nodes[i]` are the bits of n, the lowest first."""

    nodes: Array
    base: Array
    step: Array
    is_noisy: bool = False  # whether the graph's own values can be a last place off these

    @property
    def peak(self) -> Array:
        """The greatest size that each element can have."""
        top = self.base + self.step * (2 ** self.nodes.shape[1] - 1)
        return np.asarray(np.maximum(np.abs(self.base), np.abs(top)))


class Units:
    """The encoder and the layers that the graph has needed so far."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, hints: Hints) -> None:
        self.shape = shape
        self.hints = hints
        self._dtype = dtype
        self._features = self.inputs = self._nodes = math.prod(shape)
        self._connections = 0
        self._has_read_input = False
        self.encoder: Encoder | None = None
        self.layers: list[ThresholdLayer] = []
        self.close_calls: list[CloseCalls] = []
        self.assumptions: list[str] = []

    def digits(self, x: Traced) -> Digits:
        """For sums, the bit is 1 where the value is the higher of its two."""
        if x.source is None:
            self._start_on_input(x)
            if not x.quantizer and self._dtype.kind != "b":
                return self._unquantized(x)
        first = x.at(x.low).astype(float)
        last = x.at(x.high).astype(float)
        cuts = x.first_change(x.low)
        two_valued = x.at(np.minimum(cuts, x.high)).astype(float) == last
        if x.source is None and not two_valued.all():
            return self._quantized(x)
        require(not np.isnan([first, last]).any(), "its input can be NaN", "Export an earlier checkpoint.")
        if x.source and not two_valued.all() and not is_chance_zero(x.source, x, cuts, ~two_valued):
            raise _not_bits(x, first_true(~two_valued), cuts)
        varies = first != last
        if x.source is None:
            nodes = self._compare_input(x, cuts, varies)
        else:
            self.note_close_calls(x.source, x, cuts)
            nodes = self._compare_sums(x.source, x, cuts, first, last)
            first, last = np.minimum(first, last), np.maximum(first, last)
        nodes = np.where(varies, nodes, ZERO)
        if len(nodes) > 1:
            return self._pool(nodes, first, last, x.greatest)._replace(is_noisy=x.is_noisy)
        return Digits(nodes.T, first[0], last[0] - first[0], x.is_noisy)

    def note_close_calls(self, sums: Sums, x: Traced, cuts: Array) -> None:
        if found := close_calls(sums, x, cuts, self.hints.exact_arithmetic):
            self.close_calls += found
            self.assumptions.append("a sum within float rounding of its threshold falls as in exact arithmetic")

    def _start_on_input(self, x: Traced) -> None:
        cause = "reads the graph's input a second time, as a branch does, which is unsupported"
        require(not self._has_read_input, cause, "Export a plain chain of layers.")
        self._has_read_input = True
        if self.hints.input_format:
            cause = f"the graph's input has its own quantizer, {x.quantizer or 'the type bool'}"
            require(not x.quantizer and self._dtype.kind != "b", cause, "Leave out --input-format.")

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
        self._connections += layer.bias.size * layer.wiring.shape[2]
        require_at_most(self._connections, MAX_CONNECTIONS, "connections")
        require_at_most(self._nodes - self.inputs + layer.bias.size, MAX_UNITS, "neurons")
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
            thresholds = self._real(_of_owners(x, cuts, varies, self._features))
            self.encoder = Thermometer.per_feature(thresholds, strict=False)
        return x.owners

    def _real(self, numbers: Array) -> Array:
        """Thresholds on the input, in a float type that holds them exactly."""
        if self._dtype.kind == "f":
            return nth_value(numbers, self._dtype)
        cause = "the graph compares its input with a whole number of 2**53 or more, which is unsupported"
        require((np.abs(numbers.astype(float)) < MAX_SUM).all(), cause, "Subtract an offset from the data first.")
        return numbers.astype(np.float32 if self._dtype.itemsize <= 2 else np.float64)

    def _quantized(self, x: Traced) -> Digits:
        """An input of several bits: the levels of its quantizer."""
        kinds, few = _kinds(x, np.zeros(x.greatest.size))
        points = np.minimum(_edges(few), few.high)
        digits = self._numbers(x, kinds, few.at(points))
        groups = _of_owners(x, kinds[None], (digits.step != 0)[None], self._features)
        self.encoder = Binary(self._features, digits.nodes.shape[1], self._real(points[1:].T), groups)
        return digits

    def _unquantized(self, x: Traced) -> Digits:
        """An input with no quantizer: the levels that the user's data has."""
        levels = input_levels(self.shape, self._dtype, self.hints)
        if self._dtype.kind != "f":
            lowest, highest = integer_limits(self._dtype)
            fit = (levels.values % 1 == 0).all() and lowest <= levels.values.min() and levels.values.max() <= highest
            cause = f"the graph's input is of type {self._dtype}, which does not hold {levels.encoder.expects}"
            require(fit, cause, "Name its values with --input-format.")
        kinds, few = _kinds(x, levels.groups[x.owners[0]])
        require_at_most(few.greatest.size * levels.values.shape[1], MAX_CONNECTIONS, "input levels")
        points = number_of(levels.values[levels.groups[few.owners[0]]].T, self._dtype)
        self.encoder = levels.encoder
        if levels.assumption:
            self.assumptions.append(levels.assumption)
        return self._numbers(x, kinds, few.at(points))

    def _numbers(self, x: Traced, kinds: Array, values: Array) -> Digits:
        """The bits of an input whose elements of each kind take the `(levels, kinds)` values."""
        values = values.astype(float)
        step = (values[-1] - values[0]) / (len(values) - 1)
        misfit = np.abs(values - values[0] - step * np.arange(len(values))[:, None])
        rounding = max(ROUNDING, 2 * float(np.finfo(x.dtype).eps) if x.dtype.kind == "f" else 0)
        require(
            (misfit <= rounding * np.abs(values).max(axis=0)).all(),
            "its input is neither bits nor evenly spaced levels",
            "Quantize the input in the graph, or take the steps before this node out of it and do them to the data.",
        )
        width = (len(values) - 1).bit_length()
        self.inputs = self._nodes = self._features * width
        require_at_most(self.inputs, MAX_INPUTS, "input bits")
        nodes = width * x.owners.T + np.arange(width)
        return Digits(nodes, values[0][kinds], step[kinds], x.is_noisy or bool(misfit.any()))


def _kinds(x: Traced, groups: Array) -> tuple[Array, Traced]:
    """Elements of one group with the same parameters behave alike. This gives each one's kind, and one of each."""
    require(len(x.owners) == 1, "its input is pooled before it is binarized", "Pool the data beforehand.")
    kinds = np.unique(groups, return_inverse=True)[1]
    for parameter in (array[0] for step in x.steps for array in step.parameters if array.size > 1):
        values = np.unique(parameter, return_inverse=True)[1]
        kinds = np.unique(kinds * len(values) + values, return_inverse=True)[1]
    return kinds, x.take(np.unique(kinds, return_index=True)[1])


def _edges(x: Traced) -> Array:
    """`(levels, elements)`: where each level of a quantized input starts."""
    points = [x.low]
    while ((following := x.first_change(np.minimum(points[-1], x.high))) <= x.high).any():
        if len(points) == _BYTE:
            raise InputError(f"{x.quantizer} leaves its input more than 8 bits", "Quantize it to at most 8.")
        require_at_most(len(points) * following.size, MAX_CONNECTIONS, "input levels")
        points.append(following)
    return np.concatenate(points)


def _of_owners(x: Traced, values: Array, counted: Array, size: int) -> Array:
    """A value for each unit of the source, on which all the elements that read it agree."""
    result = np.zeros(size, values.dtype)
    result[x.owners[counted]] = values[counted]
    require(
        (result[x.owners] == values)[counted].all(),
        "one value is compared with several thresholds",
        "Compare each with one.",
    )
    return result


def _not_bits(x: Traced, place: tuple[int, ...], cuts: Array) -> InputError:
    values = ", ".join(f"{float(x.at(point)[place]):.4g}" for point in (x.low, np.minimum(cuts, x.high), x.high))
    if x.quantizer.endswith("(Sign)"):
        cause = f"{x.quantizer} gives 0 at a sum that can occur, and 0 is no bit"
        return InputError(cause, "Binarize with >= 0, as in torch.where(x >= 0, 1.0, -1.0).")
    cause = f"{x.quantizer or 'the layer before'} gives multi-bit activations ({values}, ...)"
    return InputError(cause, "Train with activations of one bit.")
