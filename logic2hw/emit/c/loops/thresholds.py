"""Counting the thresholds that a value reaches, in the form that takes the least flash."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.emit.c.loops.code import Code, added, literal, plus, times
from logic2hw.graph import Tensor, Thresholds

_FEW_STEPS = 3  # up to here, the value is compared with each
_LONGEST_PERIOD = 8  # thresholds


def level(code: Code, layer: int, operator: Thresholds, source: Tensor, value: str) -> str:
    """Return the activation of `value`, a variable that holds channel `c` of the source."""
    rows = operator.thresholds.astype(np.int64).clip(source.least, source.greatest + 1)
    # Thresholds that no channel's values lie on both sides of are left out, but for one.
    first = min(int((rows == source.least).all(axis=0).sum()), operator.steps - 1)
    last = max(int((rows <= source.greatest).any(axis=0).sum()), first + 1)
    rows = rows[:, first:last]
    if rows.shape[1] <= _FEW_STEPS:
        count = _compared(code, layer, rows, value)
    elif len(rows) == 1 and (period := _period_of(rows[0])):
        count = _shifted(code, layer, rows[0], period, value)
    else:
        count = _searched(code, layer, rows, value)
    return plus(count, operator.low + first)


def _reaches(value: str, threshold: str) -> str:
    return f"(int32_t){value} >= (int32_t){threshold}"


def _compared(code: Code, layer: int, rows: Array, value: str) -> str:
    thresholds = [code.lookup(f"thresholds{layer}_{step}", column, "c") for step, column in enumerate(rows.T)]
    return added(*(f"(uint32_t)({_reaches(value, threshold)})" for threshold in thresholds))


def _period_of(row: Array) -> int | None:
    """Return after how many thresholds their pattern repeats, if it does so at a distance that is a power of two.

    So it does for a quantizer whose scale is a power of two. Rounding ties to even doubles the period.
    """
    for period in range(1, min(_LONGEST_PERIOD + 1, len(row))):
        distances = row[period:] - row[:-period]
        if (distances == distances[0]).all() and int(distances[0]).bit_count() == 1:
            return period
    return None


def _shifted(code: Code, layer: int, row: Array, period: int, value: str) -> str:
    first = int(row[0])
    distance = int(row[period]) - first
    offsets = (row[:period] - first).tolist()
    above = code.let(f"above{layer}", plus(value, -first))
    within = [f"({above} % {literal(distance)} >= {literal(offset)})" for offset in offsets if 0 < offset < distance]
    count = code.let(f"count{layer}", added(times(f"{above} / {literal(distance)}", period), *within))
    code.line(f"{count} += {offsets.count(0)};")
    code.line(f"if ({_reaches(value, literal(int(row[-1])))}) {count} = {len(row)};")
    code.line(f"if (!({_reaches(value, literal(first))})) {count} = 0;")
    return count


def _searched(code: Code, layer: int, rows: Array, value: str) -> str:
    """Search a row by halves. The first comparison leaves a stretch of one less than a power of two."""
    steps = rows.shape[1]
    table = code.table(f"thresholds{layer}", rows)
    start = times("c", steps) if len(rows) > 1 else "0"
    top = 1 << (steps.bit_length() - 1)
    upper = _reaches(value, f"{table}[{added(start, str(steps - top))}]")
    count = code.let(f"count{layer}", f"{upper} ? {steps - top + 1} : 0")
    with code.block(f"for (uint32_t half = {top // 2}; half; half /= 2)"):
        code.line(f"if ({_reaches(value, f'{table}[{added(start, count)} + half - 1]')}) {count} += half;")
    return count
