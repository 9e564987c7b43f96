"""Where branches meet: adding traced tensors, and concatenating them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.formats.onnx.codes import Codes
from logic2hw.formats.onnx.layers import Layers
from logic2hw.formats.onnx.rounding import epsilon_of
from logic2hw.formats.onnx.tracing import Origin, Traced, kinds_of, per_kind
from logic2hw.formats.onnx.weights import common_unit
from logic2hw.graph import ZERO, Concat

_NEGLIGIBLE = 2.0**-30  # of the range of a sum, below which a term's range is lost in the source's rounding


def added(
    layers: Layers, title: str, parts: Sequence[Codes], signs: Sequence[int], shape: tuple[int, ...], dtype: np.dtype
) -> Traced:
    """Add the parts, each times its sign, in a unit that divides all their steps."""
    owners, layout = _layout(layers, parts)
    order = np.argsort(owners)
    parts = [
        replace(part, base=sign * part.base, step=sign * part.step).take(order)
        for sign, part in zip(signs, parts, strict=True)
    ]
    if any(part.channel_steps(layout[-1]) is None for part in parts):
        layout = (len(owners),)
    channels = layout[-1]
    steps = np.array([part.channel_steps(channels) for part in parts])
    sizes = np.array([np.abs(part.ranges(layers)).reshape(-1, channels).max(axis=0) for part in parts])
    factors, unit = _factors(steps, sizes)
    sources = [layers.arranged(part.layer, part.owners.reshape(layout)) for part in parts]
    layer = layers.add(sources, factors[:, :1] if (factors == factors[:, :1]).all() else factors, name=title)

    positions = math.prod(layout[:-1])
    base = np.zeros(len(owners))
    error = np.zeros(len(owners))
    for part, step, size, factor in zip(parts, steps, sizes, factors, strict=True):
        # A part is taken at the scale that its factor has, so that its 0 stays 0.
        shift = part.shifts(np.tile(step, positions)).reshape(positions, channels)
        taken_step = factor * unit
        kept_step = np.where(factor == 0, step, taken_step)
        base += (shift * kept_step).ravel()
        error += part.error + (np.abs(step - taken_step) * size + np.abs((step - kept_step) * shift)).ravel()
    total = Codes(layer, np.arange(len(owners)), base, np.tile(unit, positions), error)
    return total.take(owners).traced(layers, Origin(layer, title, epsilon_of(dtype)), shape, dtype)


def _layout(layers: Layers, parts: Sequence[Codes]) -> tuple[Array, tuple[int, ...]]:
    """Choose the place of each element in the sum, and its shape: as in the latest layer that is read whole."""
    in_order = np.arange(len(parts[0].owners))
    for part in sorted(parts, key=lambda each: -each.layer):
        tensor = layers.tensors[part.layer]
        if tensor.size == len(in_order) and np.array_equal(np.sort(part.owners), in_order):
            return part.owners, tensor.shape
    return in_order, in_order.shape


def _factors(steps: Array, sizes: Array) -> tuple[Array, Array]:
    """Write `(parts, channels)` steps as integers times a unit for each channel. Their codes reach these `sizes`."""
    reach = np.abs(steps) * np.maximum(sizes, 1)
    steps = np.where(reach < _NEGLIGIBLE * reach.max(axis=0), 0, steps)
    kinds = kinds_of(*steps)
    found = [common_unit(steps[:, channel]) for channel in per_kind(kinds, np.arange(len(kinds)))]
    return np.array([factors for factors, _ in found])[kinds].T, np.array([unit for _, unit in found])[kinds]


def concatenated(
    layers: Layers, title: str, parts: Sequence[Codes], shapes: Sequence[tuple[int, ...]], axis: int, dtype: np.dtype
) -> Traced:
    """Join the channels of the parts' layers, or else all their values. Any other order is left to the reader."""
    sources = [part.layer for part in parts]
    if len({layers.tensors[source].positions for source in sources}) > 1:
        sources = [layers.flatten(source) for source in sources]
    layer = layers.apply(Concat(), *sources, name=title)
    owners = []
    first_channel = 0
    for part, source in zip(parts, sources, strict=True):
        positions, channels = np.divmod(part.owners, layers.tensors[source].channels)
        moved = positions * layers.tensors[layer].channels + first_channel + channels
        owners.append(np.where(part.owners == ZERO, ZERO, moved))
        first_channel += layers.tensors[source].channels

    def joined(columns: Sequence[Array]) -> Array:
        return np.concatenate([column.reshape(shape) for column, shape in zip(columns, shapes, strict=True)], axis)

    places = joined(owners)
    codes = Codes(
        layer=layer,
        owners=places.ravel(),
        base=joined([part.base for part in parts]).ravel(),
        step=joined([part.step for part in parts]).ravel(),
        error=joined([part.error for part in parts]).ravel(),
    )
    return codes.traced(layers, Origin(layer, title, epsilon_of(dtype)), places.shape, dtype)
