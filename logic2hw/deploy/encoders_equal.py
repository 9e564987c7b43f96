"""Whether two models turn every sample of float32 values, or of whole numbers, into the same bits."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks import Encoder
from logic2hw.networks.number_formats import MAX_BITS, FixedPoint, Float32
from logic2hw.networks.raw_formats import whole_number_format
from logic2hw.networks.raw_rows import RawLayout
from logic2hw.networks.tabular import schema_of


def encoder_difference(one: Encoder | None, other: Encoder | None) -> str | None:
    """Return a sentence on where two encoders differ, if they do. A model with none takes the bits themselves."""
    if not one or not other:
        return _difference_from_bits(one or other)
    if one.features != other.features:
        return f"the first takes {one.features:,} features, and the second {other.features:,}"
    if schema_of(one) != schema_of(other):
        return "they have other categories, or take missing values in other features"
    gaps = np.where(schema_of(one).gaps, np.nan, 0)[None]
    if not np.array_equal(one.feature_of_bits, other.feature_of_bits):
        return "their bits come from other features"
    if np.isnan(gaps).any() and not np.array_equal(_bits_of_gaps(one, gaps), _bits_of_gaps(other, gaps)):
        return "they encode missing values differently"
    if whole_number_format(one) != whole_number_format(other):
        return f"the first takes {one.expects}, and the second {other.expects}"
    return None if whole_number_format(one) else _first_difference(one, other) or _first_difference(other, one)


def _bits_of_gaps(encoder: Encoder, row: Array) -> Array:
    """Return the bits of the features that are missing in one row."""
    return np.asarray(encoder.encode(row)[0, np.isnan(row[0, encoder.feature_of_bits])])


def _difference_from_bits(encoder: Encoder | None) -> str | None:
    """A model with no encoder takes only 0 and 1, so the other must pass those on."""
    if not encoder:
        return None
    if not schema_of(encoder).is_plain:
        return f"one takes bits, and the other {encoder.expects}"
    bits = np.repeat([[0], [1]], encoder.features, axis=1)
    if np.array_equal(encoder.feature_of_bits, np.arange(encoder.features)) and (encoder.encode(bits) == bits).all():
        return None
    return f"one takes bits, and the other {encoder.expects}"


def _first_difference(one: Encoder, other: Encoder) -> str | None:
    """Both are constant between their steps, so it is enough to look at each step's two sides and at the ends."""
    for form in (Float32(), FixedPoint(True, MAX_BITS)):
        layout = RawLayout(one, [form] * one.features)
        at_steps, _ = layout.rows_holding(*layout.steps)
        keys = np.vstack([at_steps, at_steps - 1, layout.lowest, layout.highest])
        for span in layout.spans(len(keys)):
            values = form.values_of(keys[span])
            rows, bits = (one.encode(values) != other.encode(values)).nonzero()
            if len(rows):
                feature = one.feature_of_bits[bits[0]]
                return f"they encode the value {values[rows[0], feature]!s} of feature {feature} differently"
    return None
