"""The graph's input: the encoder that its first reader calls for, and the codes that this gives to every reader."""

import math
from dataclasses import dataclass, replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.edges import edges_of
from logic2hw.formats.onnx.input_levels import input_levels
from logic2hw.formats.onnx.model import Input
from logic2hw.formats.onnx.tensors import integer_limits
from logic2hw.formats.onnx.tracing import Integers, Origin, Step, Traced, per_kind
from logic2hw.netlist import MAX_SUM
from logic2hw.networks import Binary, Encoder, Thermometer
from logic2hw.networks.limits import MAX_CONNECTIONS, MAX_INPUTS

_LARGEST = {4: 2.0**125, 8: 2.0**1021}  # input that is tried, by its bytes. It leaves room for a little arithmetic.
_ONE_QUANTIZER = "Quantize the input once, before the graph branches."


def traced_input(given: Input) -> Traced:
    """Trace every value of the input's type."""
    dtype = given.dtype
    if dtype.kind == "f":
        high = int(_number_of(np.array(_LARGEST[_numbered_as(dtype).itemsize]), dtype))
        low = -high
    else:
        low, high = integer_limits(dtype)
        high = min(high, np.iinfo(np.int64).max - 1)
    owners = np.arange(math.prod(given.shape))
    step = Step(lambda numbers: _nth_value(numbers, dtype).astype(dtype))
    integers = Integers.exact(np.array([low]), np.array([high]))
    return Traced(None, given.shape, dtype, owners, np.zeros_like(owners), integers, (step,))


@dataclass(frozen=True, eq=False)
class Encoding:
    """Code k of feature f stands for the inputs that are numbered from `firsts[groups[f], k]` to `lasts[...]`."""

    encoder: Encoder | None
    firsts: Array
    lasts: Array
    groups: Array
    assumption: str = ""

    @property
    def width(self) -> int:
        """The bits of one feature."""
        return (int(self.firsts.shape[1]) - 1).bit_length()

    def on_codes(self, x: Traced, layer: int, groups: Array) -> Traced:
        """Return a function of the input as one of a layer of its codes, given the group of each element."""
        x = x.split_by(groups)
        groups = per_kind(x.kinds, groups)
        if self.lasts is not self.firsts:
            require_at_most(len(groups) * self.firsts.shape[1], MAX_CONNECTIONS, "input levels")
            follows = np.array_equal(x.at(self.firsts[groups].T), x.at(self.lasts[groups].T))
            require(follows, "reads the graph's input with another quantizer than an earlier node does", _ONE_QUANTIZER)
        top = self.firsts.shape[1] - 1
        lookup = Step(self._first_input, (groups,))
        integers = Integers.exact(np.zeros_like(groups), np.full_like(groups, top))
        return replace(x, source=Origin(layer, "the input"), integers=integers, steps=(lookup, *x.steps))

    def _first_input(self, codes: Array, groups: Array) -> Array:
        numbers: Array = self.firsts[groups, codes.clip(0, self.firsts.shape[1] - 1).astype(np.int64)]
        return numbers


def encoding_for(x: Traced, given: Input, hints: Hints) -> Encoding:
    """Choose the encoder, from the first function of the input that a layer reads."""
    features = math.prod(given.shape)
    is_bool = given.dtype.kind == "b"
    if hints.input_format:
        cause = f"the graph's input has its own quantizer, {x.quantizer or 'the type bool'}"
        require(not x.quantizer and not is_bool, cause, "Leave out --input-format.")
    if is_bool:
        numbers = np.array([[0, 1]])
        return Encoding(None, numbers, numbers, np.zeros(features, np.int64))
    encoding = _quantized(x, given.dtype, features) if x.quantizer else _unquantized(given, hints)
    require_at_most(features * encoding.width, MAX_INPUTS, "input bits")
    return encoding


def _quantized(x: Traced, dtype: np.dtype, features: int) -> Encoding:
    """Give the input the levels of its quantizer."""
    edges = edges_of(x)
    counts = edges.counts(len(x.low))
    steps = max(int(counts.max()), 1)
    require_at_most(len(counts) * steps, MAX_CONNECTIONS, "input levels")
    cuts = np.repeat(x.high[:, None], steps, axis=1) if steps > 1 else np.zeros((len(counts), 1), np.int64)
    cuts[edges.kinds, edges.places()] = edges.cuts
    varies = counts[x.kinds] > 0
    groups = np.zeros(features, np.int64)
    groups[x.owners] = x.kinds
    groups[x.owners[varies]] = x.kinds[varies]
    rows = np.unique(cuts, axis=0, return_inverse=True)[1].ravel()
    agrees = (rows[groups[x.owners]] == rows[x.kinds])[varies].all()
    require(agrees, "one value is compared with several thresholds", "Compare each with one.")

    thresholds = _real(cuts, dtype)
    encoder: Encoder
    if steps == 1:
        encoder = Thermometer.per_feature(thresholds[groups, 0], strict=False)
    else:
        encoder = Binary(features, steps.bit_length(), thresholds, groups)
    return Encoding(encoder, np.column_stack([x.low, cuts]), np.column_stack([cuts - 1, x.high]), groups)


def _unquantized(given: Input, hints: Hints) -> Encoding:
    """Give an input with no quantizer the levels that the user's data has."""
    levels = input_levels(given.shape, given.dtype, hints)
    if given.dtype.kind != "f":
        lowest, highest = integer_limits(given.dtype)
        fit = (levels.values % 1 == 0).all() and lowest <= levels.values.min() and levels.values.max() <= highest
        cause = f"the graph's input is of type {given.dtype}, which does not hold {levels.encoder.expects}"
        require(fit, cause, "Name its values with --input-format.")
    numbers = _number_of(levels.values, given.dtype)
    return Encoding(levels.encoder, numbers, numbers, levels.groups, levels.assumption)


def _real(numbers: Array, dtype: np.dtype) -> Array:
    """Return thresholds on the input, in a float type that holds them exactly."""
    if dtype.kind == "f":
        return _nth_value(numbers, dtype)
    cause = "the graph compares its input with a whole number of 2**53 or more, which is unsupported"
    require((np.abs(numbers.astype(float)) < MAX_SUM).all(), cause, "Subtract an offset from the data first.")
    return numbers.astype(np.float32 if dtype.itemsize <= 2 else np.float64)


def _numbered_as(dtype: np.dtype) -> np.dtype:
    """Half floats are numbered as float32, so that a threshold on the user's data takes in the rounding to them."""
    return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)


def _nth_value(numbers: Array, dtype: np.dtype) -> Array:
    """Return the inputs of this type that are so many places from zero."""
    if dtype.kind != "f":
        return numbers
    floats = _numbered_as(dtype)
    sizes = np.abs(numbers).astype(f"i{floats.itemsize}").view(floats)
    return np.where(numbers < 0, -sizes, sizes)


def _number_of(values: Array, dtype: np.dtype) -> Array:
    """Invert `_nth_value`."""
    if dtype.kind != "f":
        return values.astype(np.int64)
    floats = _numbered_as(dtype)
    sizes = np.asarray(np.abs(values), floats).view(f"i{floats.itemsize}").astype(np.int64)
    return np.where(values < 0, -sizes, sizes)
