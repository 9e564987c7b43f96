"""Matrix products, convolutions and sum poolings of traced tensors, as integer sums of codes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_finite
from logic2hw.formats.onnx.codes import FLOAT64_ROUNDING, Codes
from logic2hw.formats.onnx.evaluation import weighted_sums
from logic2hw.formats.onnx.layers import Layers, border_of, inner, widened_window
from logic2hw.formats.onnx.model import Node
from logic2hw.formats.onnx.reading import Reading
from logic2hw.formats.onnx.rounding import SumError, epsilon_of, quantum, sum_error
from logic2hw.formats.onnx.tracing import Integers, Origin, Traced, even_spread
from logic2hw.formats.onnx.weights import Factored, FloatWeightsError, factored, rounded
from logic2hw.graph import ZERO, Linear, Window
from logic2hw.graph.tensor import narrowed

_MOST_PARTS = 2**16  # into which the unit of a sum is cut, for the bias of its edges
_RESOLUTION = 2**25  # parts in a sum's standard deviation, from which the rounding of a bias is below float32's


class _Channels(NamedTuple):
    """Each channel of a layer's input is `step * (code + shift)`, at all but constant or padded positions."""

    step: Array
    shift: Array
    error: Array  # in steps
    low: Array
    high: Array
    shifts: Array  # of every element, in the input's shape

    @property
    def peak(self) -> Array:
        """The greatest size of a value, in steps."""
        return np.asarray(np.maximum(np.abs(self.low + self.shift), np.abs(self.high + self.shift)))


class _Operands(NamedTuple):
    """What the weights apply to."""

    layer: int
    extras: Array  # what each element of the padded input has beyond its code and its channel's shift
    places: Array | None = None  # of each input in that layer, if the weights are to be put in its order


class _Bias(NamedTuple):
    """What the extras add to each sum. The part that differs by position goes into the layer, to leave none."""

    of_middle: Array  # for each channel
    of_edges: Array  # beyond that, in whole parts
    parts: int = 1  # into which the unit of the sums is cut
    misfit: float = 0  # in parts


def integer_sums(
    reading: Reading, node: Node, x: Traced, weights: Array, window: Window | None, trained: bool
) -> Traced:
    """Compute `Evaluator.products`. A sum is exact, and rounded once."""
    require_finite(weights, "its weights")
    codes = reading.codes(x)
    layers = reading.layers
    channels = _channels(layers, codes, x.shape)
    filters, error = _filters(reading, node, weights, codes, channels)
    matrix = filters.integers.reshape(weights.shape)
    spread = np.sqrt(_weighed(_squares(filters.integers), even_spread(channels.high - channels.low) ** 2))

    operands = _operands(layers, codes, channels, window, node.title)
    bias = _bias(operands.extras, matrix, window, spread)
    if bias.parts > 1:
        matrix = narrowed(matrix.astype(np.int64) * bias.parts)
    if operands.places is not None:
        matrix = _in_stored_order(matrix, operands.places, layers.tensors[operands.layer].size)
    layer = layers.apply(Linear(matrix, bias.of_edges, trained), operands.layer, name=node.title)

    tensor = layers.tensors[layer]
    low, high = tensor.channel_ranges()
    integers = Integers(
        low=low,
        high=high,
        unit=filters.unit.ravel() / bias.parts,
        shift=(_weighed(filters.integers, channels.shift) + bias.of_middle) * bias.parts,
        spread=spread * bias.parts,
        fixed_error=error.fixed * bias.parts + bias.misfit,
        relative_error=error.relative,
    )
    origin = Origin(layer, node.title, epsilon_of(weights.dtype), _per_bit(channels, bias.parts))
    kinds = np.tile(np.arange(tensor.channels), math.prod(tensor.positions))
    return Traced.scaled(origin, tensor.shape, weights.dtype, np.arange(tensor.size), kinds, integers)


def _channels(layers: Layers, codes: Codes, shape: tuple[int, ...]) -> _Channels:
    count = shape[-1]
    step = codes.channel_steps(count)
    require(step is not None, "its input has another scale at each position", "Scale by channel only.")
    assert step is not None
    shifts = codes.shifts(np.tile(step, math.prod(shape[:-1]))).reshape(-1, count)
    errors = codes.error.reshape(-1, count) / np.abs(step)
    low, high = (bound.reshape(-1, count) for bound in codes.ranges(layers))
    typical = (codes.step != 0).reshape(-1, count).argmax(axis=0)
    shift = shifts[typical, np.arange(count)]
    return _Channels(step, shift, errors.max(axis=0), low.min(axis=0), high.max(axis=0), shifts.reshape(shape))


def _filters(
    reading: Reading, node: Node, weights: Array, codes: Codes, channels: _Channels
) -> tuple[Factored, SumError]:
    """Return the weights as `(groups, filters, k)` integers on the codes, and the source's error in their unit."""
    groups, count, taps, inputs = weights.shape
    rows = weights.reshape(groups, count, taps * inputs)
    rows = rows if rows.dtype.kind == "f" else rows.astype(float)
    steps = _along_filters(channels.step, groups, taps)[:, None]
    try:
        filters = factored(rows, steps)
    except FloatWeightsError:
        if not reading.hints.round_weights:
            raise
        filters = rounded(rows * steps, reading.hints.round_weights)
        rows = (filters.integers * filters.unit / steps).astype(weights.dtype)
        reading.rounded_weights[node.outputs[0]] = rows.reshape(weights.shape)

    squares = _squares(filters.integers)
    misfits = _weighed(squares, channels.error**2) if channels.error.any() else np.zeros(groups * count)
    if not filters.is_exact:
        misfits += _weighed(((rows * steps - filters.unit * filters.integers) / filters.unit) ** 2, channels.peak**2)
    norm = np.sqrt(_weighed(squares, channels.peak**2))
    misfits[misfits <= (FLOAT64_ROUNDING * norm) ** 2] = 0
    finest = np.zeros(groups * count)
    if not misfits.all():
        sizes = np.abs(rows).max(axis=2, keepdims=True) if filters.is_exact else rows
        finest_input = quantum(np.unique([codes.base, codes.step])).min()
        finest = quantum(sizes.astype(float)).min(axis=2).ravel() * finest_input / filters.unit.ravel()
    error = sum_error(
        terms=np.count_nonzero(filters.integers, axis=2).ravel(),
        reach=_weighed(np.abs(filters.integers, dtype=np.float32), channels.peak),
        norm=norm,
        finest=np.where(misfits == 0, finest, 0),
        misfit=np.sqrt(misfits),
        dtype=weights.dtype,
    )
    return filters, error


def _operands(layers: Layers, codes: Codes, channels: _Channels, window: Window | None, title: str) -> _Operands:
    index = codes.owners.reshape(channels.shifts.shape)
    if window is None:
        extras = channels.shifts - channels.shift
        if index.ndim == 1 and layers.tensors[codes.layer].size <= index.size:
            return _Operands(layers.flatten(codes.layer), extras, index)
        return _Operands(layers.arranged(codes.layer, index), extras)
    border = border_of(index == ZERO)  # which a Pad node made, and which the window now adds
    image = layers.arranged(codes.layer, index[inner(index.shape, border)])
    extras = np.pad(channels.shifts, [*zip(window.before, window.after, strict=True), (0, 0)]) - channels.shift
    window = widened_window(window, border)
    is_padding = np.ones(extras.shape[:-1], bool)
    is_padding[inner(extras.shape, list(zip(window.before, window.after, strict=True)))] = False
    fill = float(np.median(extras[is_padding][0])) if is_padding.any() else 0
    if fill % 1 == 0 and layers.tensors[image].least <= fill <= layers.tensors[image].greatest:
        window = replace(window, fill=int(fill))
        extras[is_padding] -= fill
    return _Operands(layers.window(image, window, title), extras)


def _bias(extras: Array, matrix: Array, window: Window | None, spread: Array) -> _Bias:
    none = np.zeros(len(spread), np.int8)
    if not extras.any():
        return _Bias(none, none)
    unpadded = Window.of(window.kernel, window.strides, window.dilations) if window else None
    totals = weighted_sums(extras, matrix.astype(float), unpadded)
    middle = totals[tuple(side // 2 for side in totals.shape[:-1])]
    edges = totals - middle
    has_fractions = (edges % 1).reshape(-1, len(spread)).any(axis=0)
    narrowest = max(spread[has_fractions].min(initial=_RESOLUTION), 1)
    finest = min(_MOST_PARTS, 2 ** int(_RESOLUTION / narrowest).bit_length())
    parts = next((parts for parts in (1, 2) if not (edges * parts % 1).any()), finest)
    whole = np.rint(edges * parts)
    misfit = float(np.abs(edges * parts - whole).max())
    return _Bias(middle, narrowed(whole.astype(np.int64)) if whole.any() else none, parts, misfit)


def _in_stored_order(matrix: Array, index: Array, size: int) -> Array:
    """Return dense weights for all the values of a layer of this size, from those for its values `index`."""
    if np.array_equal(index, np.arange(size)):
        return np.ascontiguousarray(matrix)
    is_read = index != ZERO
    if np.bincount(index[is_read], minlength=1).max() <= 1:
        stored = np.zeros((*matrix.shape[:-1], size), matrix.dtype)
        stored[..., index[is_read]] = matrix[..., is_read]
        return stored
    stored = np.zeros((*matrix.shape[:-1], size), np.int64)
    np.add.at(stored.T, index[is_read], matrix.T[is_read])
    return narrowed(stored)


def _per_bit(channels: _Channels, parts: int) -> int:
    """Return `Origin.per_bit` for sums of these channels."""
    if (channels.high - channels.low).max() > 1:
        return 0
    are_signs = (channels.shift == -0.5)[channels.high > channels.low]
    return 2 if parts == 1 and are_signs.size and are_signs.all() else 1


def _along_filters(values: Array, groups: int, taps: int) -> Array:
    """Turn one value for each channel into `(groups, k)` values, one for each weight of a filter."""
    return np.tile(values.reshape(groups, -1), taps)


def _weighed(weights: Array, values: Array) -> Array:
    """Apply `(groups, filters, k)` weights to one value for each channel."""
    groups, _, length = weights.shape
    vectors = _along_filters(values, groups, length * groups // len(values))
    wide = np.dtype(np.float32 if weights.dtype == np.float32 else np.float64)
    totals: Array = weights.astype(wide, copy=False) @ vectors.astype(wide)[..., None]
    return totals.astype(float).ravel()


def _squares(integers: Array) -> Array:
    """Square in float32, which is enough for estimates."""
    return np.square(integers, dtype=np.float32)
