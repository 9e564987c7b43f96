"""Choosing a number format for each feature, so that hardware encodes the user's values as the model does."""

import math

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.networks.encoders import Binary, Encoder, Levels
from logic2hw.networks.number_formats import MAX_BITS, FixedPoint, Float32, NumberFormat, parse_format
from logic2hw.networks.raw_rows import RawLayout
from logic2hw.networks.tabular import Tabular, schema_of

_BYTES = FixedPoint(False, 8)
_UNIT_BYTES = FixedPoint(False, 8, 255)
_DIVISORS = sorted({255, 65_535, *(2**power for power in range(17)), *(10**power for power in range(7))})
_FEWEST_VALUES = 32  # that must lie on a grid before later ones are taken to lie on it too
_FEWEST_PIXELS = 256
_GLANCE = 64  # rows, on which most divisors already fail
_WHOLE_BITS = 32  # that a wide format has before its point, at the least


def whole_number_format(encoder: Encoder) -> FixedPoint | None:
    """Return the format of an encoder that takes only whole numbers and passes their bits on."""
    return FixedPoint(False, encoder.width) if isinstance(encoder, Binary) and encoder.edges is None else None


def parse_formats(text: str, encoder: Encoder) -> list[NumberFormat]:
    """Read one format for all features, or one for each with commas between."""
    formats = [parse_format(part) for part in text.split(",")]
    require(
        len(formats) in (1, encoder.features),
        f"{len(formats):,} raw formats were given for {encoder.features:,} features",
        "Give one for all, or one for each.",
    )
    formats *= encoder.features // len(formats)
    for feature in np.flatnonzero(schema_of(encoder).gaps):
        cause = f"feature {feature} may be missing, which {formats[feature]} cannot say"
        require(formats[feature] == Float32(), cause, "Give it f32, in which NaN is a missing value.")
    return formats


def suiting_formats(encoder: Encoder, values: Array | None) -> list[NumberFormat]:
    """Return fixed point where the rows `values` lie on its grid, and otherwise float32 unless that is too coarse."""
    if own := whole_number_format(encoder):
        return [own] * encoder.features
    if isinstance(encoder, Tabular):
        return _table_formats(encoder, values)
    return _number_formats(encoder, values)


def _table_formats(encoder: Tabular, values: Array | None) -> list[NumberFormat]:
    """Return float32 for a feature that may be missing, and just enough bits for the place of a category."""
    schema = encoder.schema
    formats = _number_formats(encoder.inner, None if values is None else encoder.expand(values))
    chosen: list[NumberFormat] = []
    for column, categories, has_gaps in zip(schema.first_columns, schema.categories, schema.gaps, strict=True):
        if has_gaps:
            chosen.append(Float32())
        else:
            chosen.append(FixedPoint.spanning(0, len(categories) - 1, 1) if categories else formats[column])
    return chosen


def _number_formats(encoder: Encoder, values: Array | None) -> list[NumberFormat]:
    if values is None and isinstance(encoder, Levels):
        values = encoder.values[encoder.groups].T  # which are all that it takes
    if values is not None and (pixels := _pixel_format(encoder, values)):
        return [pixels] * encoder.features
    floats = RawLayout(encoder, [Float32()] * encoder.features)
    if values is None and (pixels := _lossless_pixel_format(floats)):
        return [pixels] * encoder.features
    cuts = _cuts(floats)
    too_coarse = _misjudged_whole_numbers(floats)
    if values is not None:
        too_coarse |= _misjudged(floats, values)
    formats = [_wide_format(cuts[feature]) if wide else Float32() for feature, wide in enumerate(too_coarse)]
    if values is None or len(values) < _FEWEST_VALUES:
        return formats
    for feature, column in enumerate(values.T):
        formats[feature] = _grid_format(np.ascontiguousarray(column), cuts[feature]) or formats[feature]
    misjudged = _misjudged(RawLayout(encoder, formats), values) & ~too_coarse
    return [Float32() if wrong else form for form, wrong in zip(formats, misjudged, strict=True)]


def blurred_features(layout: RawLayout) -> Array:
    """Return the features that keep at most half of the levels which the encoder tells apart."""
    if whole_number_format(layout.encoder):
        return np.zeros(0, int)
    floats = RawLayout(layout.encoder, [Float32()] * len(layout.formats))
    kept, all_ = (1 + np.bincount(each.steps.features, minlength=len(layout.formats)) for each in (layout, floats))
    return np.flatnonzero(2 * kept <= all_)


def _byte_format(encoder: Encoder) -> FixedPoint | None:
    """Return the format of a pixel, if the encoder's cuts lie as for pixels."""
    low, high = encoder.span
    if low < 0 or 1 < high < 16 or high > 255:
        return None
    return _UNIT_BYTES if high <= 1 else _BYTES


def _lossless_pixel_format(floats: RawLayout) -> FixedPoint | None:
    """Return a byte for each pixel of an image, where every cut is just where rounding changes, as `>= 127.5` is."""
    encoder = floats.encoder
    if encoder.features < _FEWEST_PIXELS or not (form := _byte_format(encoder)):
        return None
    at_cuts, _ = floats.rows_holding(*floats.steps)
    both_sides = Float32().values_of(np.concatenate([at_cuts, at_cuts - 1]))
    return None if _misjudged(RawLayout(encoder, [form] * encoder.features), both_sides).any() else form


def _pixel_format(encoder: Encoder, values: Array) -> FixedPoint | None:
    """Return a byte for every feature, where both the encoder's cuts and the values lie as for pixels."""
    form = _byte_format(encoder)
    if not form or np.count_nonzero(values) < _FEWEST_VALUES:
        return None
    layout = RawLayout(encoder, [form] * encoder.features)
    within = values.min() >= 0 and values.max() <= form.highest / form.divisor
    on_grid = within and all(_on_grid(values[span], form.divisor) for span in layout.spans(len(values)))
    return form if on_grid and not _misjudged(layout, values).any() else None


def _grid_format(column: Array, cuts: Array) -> FixedPoint | None:
    """Return the narrowest format that holds each value, and a number on both sides of each cut."""
    grids = (divisor for divisor in _DIVISORS if _on_grid(column[:_GLANCE], divisor) and _on_grid(column, divisor))
    if (divisor := next(grids, None)) is None:
        return None
    above_cuts = [math.ceil(cut * divisor) for cut in cuts.tolist()]
    values = np.unique(column)
    # A few values may lie on a grid by chance. They do if the model tells apart what lies between.
    parts_cuts = len(set(above_cuts)) == len(cuts)
    if len(cuts) and len(values) < (2 if parts_cuts else _FEWEST_VALUES):
        return None
    extremes = [round(float(value) * divisor) for value in values[[0, -1]]]
    numbers = [*extremes, *above_cuts, *(number - 1 for number in above_cuts)]
    form = FixedPoint.spanning(min(numbers), max(numbers), divisor)
    return form if form.bits <= (MAX_BITS if divisor == 1 else Float32.bits - 1) else None


def _on_grid(values: Array, divisor: float) -> bool:
    """Return whether each value is a whole number over the divisor, as nearly as a float64 or a float32 is."""
    if values.dtype.kind != "f":
        return True
    with np.errstate(over="ignore"):
        nearest = np.round(values.astype(np.float64) * divisor) / divisor
        return bool(((nearest == values) | (nearest.astype(np.float32) == values)).all())


def _wide_format(cuts: Array) -> NumberFormat:
    """Return the finest format that reaches well past the cuts, and past every 32-bit whole number."""
    whole_bits = max(_WHOLE_BITS, int(np.abs(cuts).max(initial=0)).bit_length() + 1)
    fraction_bits = MAX_BITS - 1 - whole_bits
    return FixedPoint(True, MAX_BITS, 2**fraction_bits) if fraction_bits >= 0 else Float32()


def _cuts(floats: RawLayout) -> list[Array]:
    """Return, for each feature, the least float32 of each level but the first."""
    features, keys = floats.steps
    return np.split(Float32().values_of(keys), np.searchsorted(features, np.arange(1, len(floats.formats))))


def _misjudged(layout: RawLayout, values: Array) -> Array:
    """Return, for each feature, whether its format changes the encoder's bits for any of the rows."""
    changed = np.zeros(layout.encoder.bits, bool)
    for span in layout.spans(len(values)):
        changed |= (layout.encode(layout.keys_of(values[span])) != layout.encoder.encode(values[span])).any(axis=0)
    return np.bincount(layout.encoder.feature_of_bits[changed], minlength=len(layout.formats)) > 0


def _misjudged_whole_numbers(floats: RawLayout) -> Array:
    """Return, for each feature, whether it has a cut where float32 cannot tell whole numbers apart."""
    features = len(floats.formats)
    if max(map(abs, floats.encoder.span)) < 2 ** np.finfo(np.float32).nmant:
        return np.zeros(features, bool)
    whole = RawLayout(floats.encoder, [FixedPoint(True, MAX_BITS)] * features)
    rows, _ = whole.rows_holding(*whole.steps)
    return _misjudged(floats, np.concatenate([rows, rows - 1]).astype(np.float64))
