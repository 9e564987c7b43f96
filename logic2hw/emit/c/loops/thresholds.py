"""Counting the thresholds that a value reaches, in the form that takes the least flash."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.emit.c.loops.code import Code, added, literal, plus, times
from logic2hw.emit.c.loops.staircases import Lines, Staircases, common_row, lines_of, period_of
from logic2hw.graph import Tensor, Thresholds

_FEW_STEPS = 3  # up to here, the value is compared with each
_SHORT_ROW = 7  # thresholds, which take no more room than a line


def level(code: Code, layer: int, operator: Thresholds, source: Tensor, value: str) -> str:
    """Return the activation of `value`, a variable that holds channel `c` of the source."""
    rows = operator.thresholds.astype(np.int64).clip(source.least, source.greatest + 1)
    # Thresholds that no channel's values lie on both sides of are left out, but for one.
    first = min(int((rows == source.least).all(axis=0).sum()), operator.steps - 1)
    last = max(int((rows <= source.greatest).any(axis=0).sum()), first + 1)
    rows = rows[:, first:last]
    low, high = source.channel_ranges() if len(rows) > 1 else (np.array([source.least]), np.array([source.greatest]))
    return plus(_count(code, layer, Staircases(rows, low[:, None], high[:, None]), value), operator.low + first)


def _count(code: Code, layer: int, stairs: Staircases, value: str) -> str:
    steps = stairs.rows.shape[1]
    if steps <= _FEW_STEPS:
        return _compared(code, layer, stairs.rows, value)
    count = code.let(f"count{layer}", "0")
    if len(stairs.rows) == 1:
        _by_one_row(code, layer, stairs.rows[0], value, count)
    elif common := common_row(stairs):
        row, moves = common
        moved = code.let(f"moved{layer}", f"{value} - {code.lookup(f'moves{layer}', moves, 'c')}")
        _by_one_row(code, layer, row, moved, count)
    elif steps > _SHORT_ROW and (lines := lines_of(stairs)).fits.any():
        _by_lines(code, layer, stairs.rows, lines, value, count)
    else:
        _searched(code, layer, stairs.rows, "c", value, count)
    return count


def _by_one_row(code: Code, layer: int, row: Array, value: str, count: str) -> None:
    if period := period_of(row):
        _shifted(code, layer, row, period, value, count)
    else:
        _searched(code, layer, row[None], "0", value, count)


def _by_lines(code: Code, layer: int, rows: Array, lines: Lines, value: str, count: str) -> None:
    """Follow each channel's line. The few channels that have none keep their rows."""
    steps = rows.shape[1]
    slope = code.lookup(f"slopes{layer}", lines.slopes, "c")
    intercepts = code.table(f"intercepts{layer}", lines.intercepts, "int64_t")
    line = f"line{layer}"
    code.line(f"int64_t {line} = (int64_t)(int32_t){value} * (int32_t){slope} + {intercepts}[c];")
    code.line(
        f"if ({line} > 0) {count} = {line} >> {lines.shift} > {steps} ? {steps} : (uint32_t)({line} >> {lines.shift});"
    )
    if not lines.fits.all():
        numbers = np.where(lines.fits, 0, np.cumsum(~lines.fits))
        number = code.let(f"row{layer}", code.lookup(f"rows{layer}", numbers, "c"))
        with code.block(f"if ({number})"):
            _searched(code, layer, rows[~lines.fits], f"({number} - 1)", value, count)


def _reaches(value: str, threshold: str) -> str:
    return f"(int32_t){value} >= (int32_t){threshold}"


def _compared(code: Code, layer: int, rows: Array, value: str) -> str:
    thresholds = [code.lookup(f"thresholds{layer}_{step}", column, "c") for step, column in enumerate(rows.T)]
    return added(*(f"(uint32_t)({_reaches(value, threshold)})" for threshold in thresholds))


def _shifted(code: Code, layer: int, row: Array, period: int, value: str, count: str) -> None:
    first = int(row[0])
    distance = int(row[period]) - first
    offsets = (row[:period] - first).tolist()
    above = code.let(f"above{layer}", plus(value, -first))
    within = [f"({above} % {literal(distance)} >= {literal(offset)})" for offset in offsets if 0 < offset < distance]
    whole_periods = times(f"{above} / {literal(distance)}", period)
    code.line(f"{count} = {added(whole_periods, *within, literal(offsets.count(0)))};")
    code.line(f"if ({_reaches(value, literal(int(row[-1])))}) {count} = {len(row)};")
    code.line(f"if (!({_reaches(value, literal(first))})) {count} = 0;")


def _searched(code: Code, layer: int, rows: Array, row: str, value: str, count: str) -> None:
    """Search a row by halves. The first comparison leaves a stretch of one less than a power of two."""
    steps = rows.shape[1]
    table = code.table(f"thresholds{layer}", rows)
    start = times(row, steps)
    top = 1 << (steps.bit_length() - 1)
    upper = _reaches(value, f"{table}[{added(start, str(steps - top))}]")
    code.line(f"{count} = {upper} ? {steps - top + 1} : 0;")
    with code.block(f"for (uint32_t half = {top // 2}; half; half /= 2)"):
        code.line(f"if ({_reaches(value, f'{table}[{added(start, count)} + half - 1]')}) {count} += half;")
