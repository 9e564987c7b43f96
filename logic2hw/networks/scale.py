"""Refusing data on another scale than a model's. Pixels come as 0 to 1 or as 0 to 255, and either would run."""

from weakref import WeakKeyDictionary

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.networks.encoders import Binary, Encoder, Thermometer

WHITE = 255
_GLANCE = 2**16  # values that are looked at
_BRIGHT = 100
_BRIGHT_SHARE = 0.02  # of the values of images, and more than outliers make up
_FAR_ABOVE_ONE = 16
_ENOUGH_VALUES = 16  # so that a table's row of small values is not taken for a change of scale
_SPANS = WeakKeyDictionary[Encoder, tuple[float, float]]()  # as finding one takes longer than predicting a row


def check_scale(encoder: Encoder | None, rows: Array) -> None:
    """Refuse `(rows, features)` values that cannot be on the scale of the encoder's thresholds."""
    if not (isinstance(encoder, Thermometer | Binary) and rows.size):
        return
    low, high = _SPANS.get(encoder) or _SPANS.setdefault(encoder, encoder.span)
    if low <= 1 and not 0 < high < 1 and high <= _FAR_ABOVE_ONE:
        return
    if high >= 1 and rows.item(rows.size // 2) > 1:  # which settles most calls at once
        return
    glance = rows[:: max(1, rows.size // _GLANCE)]
    if high < 1:
        _check_not_bytes(encoder, glance)
    elif _lies_in_unit_interval(glance) and _lies_in_unit_interval(rows):
        require(
            low <= 1 and not _has_fractions_for_bytes(encoder, glance),
            f"its values lie from 0 to 1, but the model takes {encoder.expects}",
            "Scale them as in training, or pass --encoded (encoded=True) if they are bits.",
        )


def are_byte_pixels(rows: Array) -> bool:
    """Whether values are shades from 0 to 255. Black and white alone mean the same on either scale."""
    top = rows.max()
    if not (_BRIGHT < top <= WHITE and rows.min() >= 0 and (rows == np.floor(rows)).all()):
        return False
    enough = (rows > _BRIGHT).sum() >= max(_ENOUGH_VALUES, _BRIGHT_SHARE * rows.size)
    return bool(enough and ((rows > 1) & (rows < top)).any())


def _check_not_bytes(encoder: Encoder, rows: Array) -> None:
    if not (top := float(rows.max())) > _BRIGHT:
        return
    require(
        not are_byte_pixels(rows),
        f"its values lie from 0 to {top:g}, but the model takes {encoder.expects}",
        "Divide them by 255, as in training. A --threshold that you give must be on the scale of the data.",
    )
    progress.note(f"note: the data reaches {top:g}, and the model takes {encoder.expects}. Should it be scaled?")


def _lies_in_unit_interval(rows: Array) -> bool:
    top = float(rows.max())
    return top <= 1 and 0 <= float(rows.min()) < top


def _has_fractions_for_bytes(encoder: Thermometer | Binary, rows: Array) -> bool:
    """Whether most fractions stand in features that have thresholds far above 1, though some are as low as 0.5."""
    if isinstance(encoder, Thermometer):
        reaches_far = np.zeros(encoder.features, bool)
        reaches_far[encoder.sources[encoder.thresholds > _FAR_ABOVE_ONE]] = True
    elif encoder.edges is not None:
        reaches_far = encoder.edges[encoder.groups, -1] > _FAR_ABOVE_ONE
    else:
        return False  # it takes no fraction at all, and says so itself
    fractions = ((rows > 0) & (rows < 1)).sum(axis=0)
    return bool(fractions[reaches_far].sum() >= max(_ENOUGH_VALUES, fractions.sum() / 2))
