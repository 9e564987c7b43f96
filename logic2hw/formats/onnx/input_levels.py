"""The values that a graph with no input quantizer takes. The file does not hold them, so the user gives them."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.expectation import Expectation
from logic2hw.formats.hints import Hints
from logic2hw.networks import Binary, Levels
from logic2hw.networks.encoders import MAX_WIDTH
from logic2hw.networks.number_formats import FixedPoint

_BYTE = 256
_BYTES = FixedPoint(signed=False, bits=8)
_PIXELS = FixedPoint(signed=False, bits=8, divisor=255)
_SLACK = 1e-3  # of a step, by which float32 arithmetic may miss a level
_FEWEST_REPEATS = 2  # values for each distinct one, below which levels are not inferred for single features


class InputLevels(NamedTuple):
    encoder: Binary
    values: Array  # (groups, levels), evenly spaced
    groups: Array  # of each feature
    assumption: str = ""


def input_levels(shape: tuple[int, ...], dtype: np.dtype, hints: Hints) -> InputLevels:
    """From the format that the user names, or else from the rows that they expect, or else the type's bytes."""
    features = math.prod(shape)
    if hints.input_format:
        return _of_format(hints.input_format, features)
    if hints.expect and hints.expect.x[0].size == features:
        return _seen_in(hints.expect, shape)
    if dtype.itemsize == 1:
        return _of_format(FixedPoint(signed=dtype.kind == "i", bits=8), features)
    return _of_format(_BYTES, features)._replace(assumption="the inputs are whole numbers from 0 to 255")


def _of_format(number: FixedPoint, features: int) -> InputLevels:
    cause = f"the input format {number} has more than the {MAX_WIDTH} bits that an input can have"
    require(number.bits <= MAX_WIDTH, cause, "Give a narrower --input-format.")
    values = (number.numbers / number.divisor)[None]
    groups = np.zeros(features, np.int64)
    if not number.signed and number.divisor == 1:
        return InputLevels(Binary(features, number.bits), values, groups)
    return InputLevels(Levels.of(values, groups), values, groups)


def _seen_in(expect: Expectation, shape: tuple[int, ...]) -> InputLevels:
    rows = expect.x.reshape(len(expect.x), -1).astype(float)
    features = rows.shape[1]
    distinct = np.unique(rows)
    if len(distinct) > 2 or not _levels_through(distinct).size:
        for number in (_BYTES, _PIXELS):
            if _lie_on(distinct, 0, 1 / number.divisor) and distinct[0] >= 0 and distinct[-1] * number.divisor < 255.5:
                return _of_format(number, features)
    for groups in _groupings(shape):
        if groups.max() > 0 and rows.size < _FEWEST_REPEATS * len(distinct):
            continue
        if (values := _levels_of_groups(rows, groups)) is not None:
            assumption = f"the inputs take only the evenly spaced levels seen in {expect.name}"
            return InputLevels(Levels.of(values, groups), values, groups, assumption)
    raise InputError(
        f"the graph has no input quantizer, and the rows of {expect.name} do not lie on {_BYTE} evenly spaced levels",
        "Give more rows, or name the levels with --input-format, or quantize the input in the graph.",
    )


def _groupings(shape: tuple[int, ...]) -> list[Array]:
    """The ways in which features may have been normalised: all alike, or by a first or a last axis of channels."""
    sides = [side for side in shape if side > 1]
    places = np.arange(math.prod(shape))
    return [0 * places, places // math.prod(sides[1:]), places % sides[-1]] if sides else [places]


def _levels_of_groups(rows: Array, groups: Array) -> Array | None:
    """`(groups, levels)`. Levels that the same bits can hold beyond those seen are added at both ends."""
    found = []
    for group in range(groups.max() + 1):
        found.append(_levels_through(np.unique(rows[:, groups == group])))
        if not found[-1].size:
            return None
    count = 2 ** (max(map(len, found)) - 1).bit_length()
    lines = []
    for levels in found:
        step = (levels[-1] - levels[0]) / (len(levels) - 1)
        lines.append(levels[0] + step * (np.arange(count) - (count - len(levels)) // 2))
    return np.array(lines)


def _levels_through(distinct: Array) -> Array:
    """The fewest evenly spaced levels from the least value to the greatest that hold them all. Empty if none do."""
    span = distinct[-1] - distinct[0]
    if 0 < span < np.inf and len(distinct) <= 4 * _BYTE:  # rounding may give a level in a few spellings
        for steps in range(1, _BYTE):
            if _lie_on(distinct, distinct[0], span / steps):
                return np.linspace(distinct[0], distinct[-1], steps + 1)
    return np.zeros(0)


def _lie_on(values: Array, start: float, step: float) -> bool:
    counts = (values - start) / step
    return bool((np.abs(counts - np.round(counts)) <= _SLACK).all())
