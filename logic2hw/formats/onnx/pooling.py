"""Max pooling of a traced tensor. The greatest value of a monotone function is its value at an extreme integer."""

import math
from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.codes import as_traced
from logic2hw.formats.onnx.evaluation import places_of, weighted_sums
from logic2hw.formats.onnx.layers import border_of, inner, widened_window
from logic2hw.formats.onnx.reading import Reading
from logic2hw.formats.onnx.tracing import InputPooling, Origin, Step, Traced, by_channel
from logic2hw.graph import Window


def max_pooled(reading: Reading, title: str, x: Traced, window: Window) -> Traced:
    """Compute `Evaluator.pool`."""
    x, window = _without_padding(x, window)
    if by_channel(x.kinds, x.shape) is None:
        codes = reading.codes(x)
        codes = replace(codes, error=np.full_like(codes.error, codes.error.max()))
        x = as_traced(reading.layers, codes, reading.on_layer(x))
    channel_kinds = by_channel(x.kinds, x.shape)
    require(channel_kinds is not None, "its input has other levels at each position", "Scale by channel only.")
    assert channel_kinds is not None
    first, last = x.ends()
    signs = np.where(last < first, -1, 1)
    shape = (*window.result_shape(x.shape)[:-1], x.shape[-1])
    owners = np.arange(math.prod(shape))
    kinds = np.tile(channel_kinds, math.prod(shape[:-1]))
    if not isinstance(x.source, Origin):
        steps = (replace(x.steps[0], identity=object()), *x.steps[1:])
        pooling = InputPooling(x, window, signs[channel_kinds])
        return replace(x, source=pooling, shape=shape, owners=owners, kinds=kinds, steps=steps)
    layers = reading.layers
    image = layers.arranged(x.source.layer, x.owners.reshape(x.shape))
    layer = layers.max_pool(layers.turned(image, signs[channel_kinds]), window, title)
    return replace(_turned(x, signs), source=x.source._replace(layer=layer), shape=shape, owners=owners, kinds=kinds)


def _turned(x: Traced, signs: Array) -> Traced:
    """Return the same values as functions of each kind's integer times its sign."""
    ends = signs * np.stack([x.low, x.high])
    integers = x.integers._replace(
        low=ends.min(axis=0), high=ends.max(axis=0), unit=signs * x.integers.unit, shift=signs * x.integers.shift
    )
    return replace(x, integers=integers, steps=(Step(np.multiply, (signs,)), *x.steps))


def _without_padding(x: Traced, window: Window) -> tuple[Traced, Window]:
    """Leave to the window a constant border that never wins, as a Pad node gives."""
    first, last = x.ends()
    is_constant = (first == last)[x.kinds].reshape(x.shape)
    sides = border_of(is_constant)
    if not np.any(sides):
        return x, window
    least = np.minimum(first, last)[x.kinds].reshape(x.shape)
    is_inner = np.zeros(x.shape, bool)
    is_inner[inner(x.shape, sides)] = True
    floor = least[is_inner].reshape(-1, x.shape[-1]).min(axis=0)
    counts = weighted_sums(is_inner[..., :1].astype(float), np.ones((1, 1, window.taps, 1)), window)
    if not (is_inner | (least <= floor)).all() or not counts.all():
        return x, window
    return x.take(places_of(x)[inner(x.shape, sides)]), widened_window(window, sides)
