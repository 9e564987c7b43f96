"""Windows in ONNX: convolutions, max pools, and any other window as slices."""

from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.emit.onnx.model import EXACT_IN_FLOAT32, Model
from logic2hw.graph import Linear, Tensor, Window

MAX_AXES = 3  # of positions, over which runtimes slide a window


def convolution(model: Model, window: Window, linear: Linear, source: Tensor, values: str, dtype: np.dtype) -> str:
    """Take and return floats of `dtype` with their channels first."""
    groups, filters, _, _ = linear.weights.shape
    weights = np.moveaxis(linear.weights.reshape(groups * filters, *window.kernel, -1), -1, 1).astype(np.int64)
    bias = np.moveaxis(linear.bias, -1, 0)
    attributes = _geometry(window) | {"group": groups}
    if window.constant:
        pads = [0, 0, *window.before, 0, 0, *window.after]
        values = model.node("Pad", values, np.array(pads), np.array(window.fill, dtype))
        del attributes["pads"]
    if dtype == np.float32 and bias.ndim == 1:
        return model.node("Conv", values, weights.astype(dtype), bias.astype(dtype), **attributes)
    if dtype == np.float32:
        sums = model.node("Conv", values, weights.astype(dtype), **attributes)
    else:
        largest = max(-source.least, source.greatest, abs(window.constant or 0))
        sums = _in_parts(model, values, largest, weights, attributes)
    by_position = bias.reshape(-1, *[1] * len(window.kernel)) if bias.ndim == 1 else bias
    return model.node("Add", sums, by_position.astype(dtype))


def _in_parts(model: Model, values: str, largest: int, weights: Array, attributes: dict[str, Any]) -> str:
    """Convolve float64 values, for which runtimes have no `Conv`.

    Values and weights are cut into digits that keep their sign, so small that float32 adds their products exactly.
    """
    terms = []
    for weight_place, digits in _weight_digits(weights):
        reach = int(np.abs(digits).reshape(len(digits), -1).sum(axis=1).max(initial=1))
        base = max(2, EXACT_IN_FLOAT32 // reach + 1)
        for value_place, part in _value_digits(model, values, largest, base):
            sums = model.cast(model.node("Conv", part, digits.astype(np.float32), **attributes), np.float64)
            place = weight_place * value_place
            terms.append(sums if place == 1 else model.node("Mul", sums, np.array(place, np.float64)))
    return model.node("Sum", *terms) if len(terms) > 1 else terms[0]


def _weight_digits(weights: Array) -> list[tuple[int, Array]]:
    """Return each place value with its digits. Those of one filter add up to no more than float32 holds exactly."""
    base = max(2, EXACT_IN_FLOAT32 // weights[0].size)
    magnitudes = np.abs(weights)
    return [(place, np.sign(weights) * (magnitudes // place % base)) for place in _places(int(magnitudes.max()), base)]


def _value_digits(model: Model, values: str, largest: int, base: int) -> list[tuple[int, str]]:
    if largest < base:
        return [(1, model.cast(values, np.float32))]
    rest = model.cast(values, np.int64)
    digits = []
    for place in _places(largest, base):
        higher = model.node("Div", rest, np.array(base))
        digit = model.node("Sub", rest, model.node("Mul", higher, np.array(base)))
        digits.append((place, model.cast(digit, np.float32)))
        rest = higher
    return digits


def _places(largest: int, base: int) -> list[int]:
    places = [1]
    while places[-1] * base <= largest:
        places.append(places[-1] * base)
    return places


def pools_natively(window: Window, source: Tensor) -> bool:
    """Return whether `MaxPool` gives the same, whose padding never wins and may fill no window."""
    if window.constant is None:
        return True
    sides = zip(window.before + window.after, window.kernel * 2, strict=True)
    return window.fill <= source.least and set(window.dilations) == {1} and all(pad < size for pad, size in sides)


def max_pool(model: Model, window: Window, values: str) -> str:
    return model.node("MaxPool", values, **_geometry(window))


def window_taps(model: Model, window: Window, source: Tensor, values: str, dtype: np.dtype) -> str:
    """Take and return floats with their channels last. Each tap is a slice of the padded values."""
    if window.constant is not None:
        pads = [0, *window.before, 0, 0, *window.after, 0]
        values = model.node("Pad", values, np.array(pads), np.array(window.fill, dtype))
    strides = np.array(window.strides)
    lengths = (np.array(window.result_shape(source.shape)[:-1]) - 1) * strides + 1
    axes = np.arange(len(strides)) + 1
    starts = [np.array(tap) * window.dilations for tap in np.ndindex(window.kernel)]
    slices = [model.node("Slice", values, start, start + lengths, axes, strides) for start in starts]
    return model.node("Concat", *slices, axis=-1)


def _geometry(window: Window) -> dict[str, Any]:
    return {
        "kernel_shape": window.kernel,
        "strides": window.strides,
        "dilations": window.dilations,
        "pads": window.before + window.after,
    }
