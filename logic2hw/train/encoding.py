"""Choosing an encoder for the columns of training data. Data that is all 0 and 1 needs none."""

from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.networks import Binary, Encoder, Legend, Tabular, Thermometer
from logic2hw.networks.scale import are_byte_pixels
from logic2hw.networks.tabular import Schema
from logic2hw.train.examples import Examples
from logic2hw.train.pictures import sample_of

_SAMPLED = 4096  # rows that place the thresholds
_USUAL_BITS = 256
_PIXEL_LEVELS = 7
_TWO_TONE = 0.9  # the share of the variance that one threshold must explain


def thermometer(examples: Examples, levels: int | None) -> Thermometer | Tabular | None:
    """Up to `levels` thresholds a column, which cut its values into equal shares. A constant column gets none."""
    features = examples.x.shape[1]
    levels = min(32, max(3, _USUAL_BITS // features)) if levels is None else levels
    _require_levels(levels)
    if examples.schema:
        fills = medians(examples)
        return tabular(examples.schema, fills, thermometer(expanded(examples, fills), levels))
    if examples.are_bits:
        return None
    x = examples.x
    sample = x[np.random.default_rng(0).permutation(len(x))[:_SAMPLED]]
    columns = np.sort(np.vstack([sample, x.min(axis=0), x.max(axis=0)]).T.astype(float, order="C"))
    cuts = [_cuts(column, levels) for column in columns]
    if not any(map(len, cuts)):
        raise InputError("every row has the same inputs", "Give rows that differ.", examples.source)
    thresholds = _on_scale(np.concatenate(cuts), x)
    return Thermometer(features, np.repeat(np.arange(features), list(map(len, cuts))), thresholds, True)


def medians(examples: Examples) -> Array:
    """Return the value that stands in for a missing one in each column: its median, or 0 if it has no value."""
    present = (column[~np.isnan(column)] for column in examples.x.T)
    return np.array([np.quantile(values, 0.5, method="lower") if len(values) else 0 for values in present], np.float32)


def expanded(examples: Examples, fills: Array) -> Examples:
    """Return the examples with their categories and gaps as plain columns of numbers."""
    if not examples.schema:
        return examples
    legend = Legend(outputs=examples.legend.outputs, classes=examples.legend.classes)
    return replace(examples, x=examples.schema.expand(examples.x, fills), legend=legend, schema=None)


def tabular(schema: Schema, fills: Array, inner: Encoder | None) -> Tabular:
    """Return the encoder of a table, from that of its expanded columns. If those are all bits, they have none."""
    inner = inner or Thermometer.per_feature(np.full(len(schema.roles), 0.5))
    return Tabular(len(fills), schema.categories, schema.gaps, fills, inner)


def pixel_thermometer(examples: Examples, levels: int | None) -> Thermometer | None:
    """Return the same thresholds for every pixel. By default, images that are nearly black and white get just one."""
    _require_levels(levels)
    if examples.are_bits:
        return None
    x = examples.x
    shades = np.sort(np.append(sample_of(x), [x.min(), x.max()]))
    require(shades[0] < shades[-1], "every row has the same inputs", "Give rows that differ.")
    cuts, explained = _best_cut(shades)
    if levels != 1 and (levels or explained < _TWO_TONE):
        cuts = _cuts(shades, levels or _PIXEL_LEVELS)
    return Thermometer.per_feature(np.tile(_on_scale(cuts, x), (x.shape[1], 1)))


def _best_cut(ordered: Array) -> tuple[Array, float]:
    """Return the one cut that explains most of the values' variance, by Otsu's method, and the share that it does."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    sums = np.cumsum(ordered - ordered.mean())[steps]
    shares = sums**2 / ((steps + 1) * (len(ordered) - steps - 1) * ordered.var())
    best = steps[[shares.argmax()]]
    return _between(ordered[best], ordered[best + 1]), float(shares.max())


def _require_levels(levels: int | None) -> None:
    valid = levels is None or 1 <= levels <= 1024
    require(valid, f"a column cannot have {levels} levels", "Give --levels from 1 to 1024.")


def _on_scale(thresholds: Array, x: Array) -> Array:
    """Move thresholds of byte pixels from 0.5, where they would say that the model takes 0 to 1, down to 0."""
    return np.floor(thresholds) if thresholds.max() < 1 and are_byte_pixels(x) else thresholds


def _cuts(ordered: Array, levels: int) -> Array:
    """Each cut lies midway between two values. A value that fills a share or more, such as black, gets just one."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) > levels:
        chosen, start = [], 0
        for left in range(levels, 0, -1):
            if not len(later := steps[steps >= start]):
                break
            chosen.append(later[np.abs(later + 1 - start - (len(ordered) - start) / (left + 1)).argmin()])
            start = chosen[-1] + 1
        steps = np.array(chosen)
    return _between(ordered[steps], ordered[steps + 1])


def _between(below: Array, above: Array) -> Array:
    """Return midpoints as short decimals, so that a value on one falls on the same side in float32 and float64."""
    middles = below / 2 + above / 2
    with np.errstate(over="ignore"):
        short = middles.astype(np.float32).astype(str).astype(np.float64)
    return np.where((below < short) & (short < above), short, middles)


def fixed_point(examples: Examples, width: int) -> tuple[Binary | None, Array, Array]:
    """Numbers of `width` bits over each column's range, with `low` and `step`: code c stands for `low + c * step`."""
    require(1 <= width <= 8, f"an input cannot have {width} bits", "Give --input-bits from 1 to 8.")
    features = examples.x.shape[1]
    if examples.are_bits:
        return None, np.zeros(features), np.ones(features)
    low, high = examples.x.min(axis=0).astype(float), examples.x.max(axis=0).astype(float)
    step = np.where(high > low, high - low, 1) / (2**width - 1)
    edges = (low[:, None] + step[:, None] * (np.arange(2**width - 1) + 0.5)).astype(np.float32)
    edges, groups = np.unique(edges, axis=0, return_inverse=True)
    return Binary(features, width, edges, groups.ravel()), low, step


def encoded(encoder: Encoder | None, x: Array) -> Array:
    """`(rows, bits)` uint8."""
    if not encoder:
        return x.astype(np.uint8)
    bits = np.empty((len(x), encoder.bits), np.uint8)
    for start in range(0, len(x), _SAMPLED):
        bits[start : start + _SAMPLED] = encoder.encode(x[start : start + _SAMPLED])
    return bits
