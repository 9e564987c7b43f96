"""Matrix products, convolutions and sum poolings of traced tensors, as integer sums of codes."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx.codes import Codes
from logic2hw.formats.onnx.evaluation import weighted_sums
from logic2hw.formats.onnx.layers import Layers, border_of, inner, widened_window
from logic2hw.formats.onnx.model import Node
from logic2hw.formats.onnx.reading import Reading
from logic2hw.formats.onnx.rounding import SumError, epsilon_of, quantum, sum_error
from logic2hw.formats.onnx.tracing import Integers, Origin, Traced, even_spread
from logic2hw.formats.onnx.weights import Factored, FloatWeightsError, factored, rounded
from logic2hw.graph import ZERO, Linear, Window
from logic2hw.graph.tensor import narrowed
from logic2hw.networks.validation import require, require_finite

_FINE = 2**16  # parts of a unit, in which an edge's bias is given if it is no half


class _Channels(NamedTuple):
    """Each channel of a layer's input is `step * (code + shift)`, at all but constant or padded positions."""

    step: Array
    shift: Array
    error: Array  # in steps
    low: Array
    high: Array

    @property
    def peak(self) -> Array:
        """The greatest size of a value, in steps."""
        return np.asarray(np.maximum(np.abs(self.low + self.shift), np.abs(self.high + self.shift)))


def integer_sums(
    reading: Reading, node: Node, x: Traced, weights: Array, window: Window | None, trained: bool
) -> Traced:
    """Compute `Evaluator.products`. A sum is exact, and rounded once."""
    require_finite(weights, "its weights")
    codes = reading.codes(x)
    layers = reading.layers
    channels, shifts = _channels(layers, codes, x.shape)
    filters, error = _filters(reading, node, weights, channels)
    integers = filters.integers
    index = codes.owners.reshape(x.shape)

    source, extras = _operands(layers, codes.layer, index, shifts, channels, window, node.title)
    bias: Array = np.zeros(filters.unit.size)
    if extras.any():
        unpadded = window and Window.of(window.kernel, window.strides, window.dilations)
        bias = weighted_sums(extras, integers.reshape(weights.shape).astype(float), unpadded)
    middle = bias[tuple(side // 2 for side in bias.shape[:-1])]
    parts = _parts_of_a_unit(bias - middle)
    matrix = (integers if parts == 1 else narrowed(integers.astype(np.int64) * parts)).reshape(weights.shape)
    if source is None:
        source, matrix = layers.flatten(codes.layer), _in_stored_order(layers, codes.layer, index, matrix)
    edge_bias = np.rint((bias - middle) * parts).astype(np.int64)
    linear = Linear(matrix, narrowed(edge_bias if edge_bias.any() else np.zeros(len(middle), np.int64)), trained)
    layer = layers.apply(linear, source, name=node.title)

    tensor = layers.tensors[layer]
    low, high = tensor.channel_ranges()
    described = Integers(
        low=low,
        high=high,
        unit=filters.unit.ravel() / parts,
        shift=(_weighed(integers, channels.shift) + middle) * parts,
        spread=np.sqrt(_weighed(_squares(integers), even_spread(channels.high - channels.low) ** 2)) * parts,
        fixed_error=error.fixed * parts,
        relative_error=error.relative,
    )
    origin = Origin(layer, node.title, epsilon_of(weights.dtype), _per_bit(channels, parts))
    owners = np.arange(tensor.size)
    kinds = np.tile(np.arange(tensor.channels), math.prod(tensor.positions))
    return Traced.scaled(origin, tensor.shape, weights.dtype, owners, kinds, described)


def _channels(layers: Layers, codes: Codes, shape: tuple[int, ...]) -> tuple[_Channels, Array]:
    """Describe each channel, and return the shift of each element too."""
    count = shape[-1]
    step = codes.channel_steps(count)
    require(step is not None, "its input has another scale at each position", "Scale by channel only.")
    assert step is not None
    shifts, errors = (each.reshape(-1, count) for each in codes.shifts(np.tile(step, math.prod(shape[:-1]))))
    low, high = (bound.reshape(-1, count) for bound in codes.ranges(layers))
    typical = (codes.step != 0).reshape(-1, count).argmax(axis=0)
    shift = shifts[typical, np.arange(count)]
    return _Channels(step, shift, errors.max(axis=0), low.min(axis=0), high.max(axis=0)), shifts.reshape(shape)


def _filters(reading: Reading, node: Node, weights: Array, channels: _Channels) -> tuple[Factored, SumError]:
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
    unit = filters.unit.ravel()
    error = sum_error(
        terms=np.count_nonzero(filters.integers, axis=2).ravel(),
        reach=_weighed(np.sqrt(squares), channels.peak),
        norm=np.sqrt(_weighed(squares, channels.peak**2)),
        finest=np.where(misfits == 0, quantum(unit) / unit * quantum(channels.shift).min(initial=1), 0),
        misfit=np.sqrt(misfits),
        dtype=weights.dtype,
    )
    return filters, error


def _operands(
    layers: Layers, layer: int, index: Array, shifts: Array, channels: _Channels, window: Window | None, title: str
) -> tuple[int | None, Array]:
    """Return the layer that the weights apply to, and what each padded element has beyond its code and its shift.

    There is no such layer if the weights can be put in the order of the codes instead.
    """
    if window is None:
        is_dense = index.ndim == 1 and layers.tensors[layer].size <= index.size
        return None if is_dense else layers.arranged(layer, index), shifts - channels.shift
    sides = border_of(index == ZERO)
    image = layers.arranged(layer, index[inner(index.shape, sides)])
    padding = list(zip(window.before, window.after, strict=True))
    extras = np.pad(shifts, [*padding, (0, 0)]) - channels.shift
    fill = float(
        np.median(extras[(0,) * len(padding) if np.any(np.add(sides, padding)[:, 0]) else (-1,) * len(padding)])
    )
    if fill % 1 or not layers.tensors[image].least <= fill <= layers.tensors[image].greatest:
        fill = 0
    extras -= fill
    extras[inner(extras.shape, np.add(sides, padding).tolist())] += fill
    return layers.window(image, widened_window(window, sides, int(fill)), title), extras


def _in_stored_order(layers: Layers, layer: int, index: Array, matrix: Array) -> Array:
    """Return dense weights for all the values of a layer, from those for its values `index`."""
    size = layers.tensors[layer].size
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


def _parts_of_a_unit(bias: Array) -> int:
    """Return into how many parts the unit of a sum must be cut, for the bias of each position to be whole."""
    return next((parts for parts in (1, 2) if np.abs(bias * parts - np.rint(bias * parts)).max() < 1 / _FINE), _FINE)


def _per_bit(channels: _Channels, parts: int) -> int:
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
