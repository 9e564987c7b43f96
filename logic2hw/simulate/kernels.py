"""The two kernels that run a tape: one on blocks of 512 rows, one on a few rows.

Both return whether every input byte was a bit. They read and write by address, within the sizes set out here.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import types

from logic2hw.common.arrays import Array
from logic2hw.common.jit import fixed, helper, int64, kernel
from logic2hw.simulate.execute import MOST_AHEAD, WIDE, execute_far, execute_narrow, execute_wide
from logic2hw.simulate.transpose import (
    PIECE,
    TILE,
    copy_padded,
    copy_words,
    gather,
    spread,
    squeeze,
    to_columns,
    to_rows,
)

BLOCK = 8 * WIDE  # rows
GROUPS = WIDE  # of eight rows, in a block
INPUT_ALIGNMENT = PIECE  # loading the inputs may spill into slots up to the next multiple of this
_NEAR_SLOTS = 2**15
_SLOTS_A_RECORD_AHEAD = 2**12
_AHEAD = 4096  # bytes of input that are fetched before they are needed


def work_bytes(slots: int, inputs: int, row_bytes: int) -> int:
    """Room for the slots, aligned, and behind them the staging areas of the loads or of `_store`."""
    staged = BLOCK * (PIECE + max(row_bytes, PIECE, inputs // 8 + 2))
    return WIDE + slots * WIDE + max((GROUPS + 8) * (inputs + TILE), staged)


def records_ahead(slots: int) -> int | None:
    """The more slots there are, the further away they lie, and the sooner they must be fetched."""
    return min(slots // _SLOTS_A_RECORD_AHEAD, MOST_AHEAD) if slots > _NEAR_SLOTS else None


@cache
def wide(fetches_ahead: bool) -> Callable[..., bool]:
    used = types.Array(types.boolean, 1, "C")
    return fixed(_run_wide, *_ARGUMENTS, used, types.int64, types.boolean, types.int64 if fetches_ahead else types.none)


@cache
def narrow() -> Callable[..., bool]:
    return fixed(_run_narrow, *_ARGUMENTS)


_INDICES = types.Array(types.uint32, 1, "C")
_ARGUMENTS = (
    *(_INDICES, _INDICES, _INDICES),
    types.Array(types.uint8, 2, "C", readonly=True),
    types.Array(types.uint8, 2, "C"),
    types.Array(types.uint8, 1, "C"),
)


@kernel
def _run_wide(
    runs: Array, records: Array, planes: Array, rows: Array, scores: Array, work: Array,
    used: Array, slots: int, packed: bool, ahead: int | None,
) -> bool:  # fmt: skip
    base = -int64(work.ctypes.data) & (WIDE - 1)
    address = int64(work.ctypes.data) + base
    stage = address + slots * WIDE
    for byte in range(WIDE):
        work[base + byte] = 0
    for first in range(0, len(rows), BLOCK):
        if packed:
            _load_packed(rows, first, used, address, stage)
        elif not _load(rows, first, address, stage):
            return False
        record = int64(records.ctypes.data)
        for run in range(0, len(runs), 3):
            if ahead is None:  # which is settled as the kernel is compiled
                record = execute_wide(runs[run], runs[run + 1], runs[run + 2], record, address, 0)
            else:
                record = execute_far(runs[run], runs[run + 1], runs[run + 2], record, address, ahead)
        _store(planes, scores, first, address, stage)
    return True


@helper
def _load(rows: Array, first: int, slots: int, stage: int) -> bool:
    """Rows to slots in two steps: each group of eight rows to a byte an input, then those bytes transposed."""
    width = rows.shape[1]
    tiles, stray = (width + TILE - 1) // TILE, 0
    for group in range(GROUPS):
        if first + 8 * group >= len(rows):
            break
        source = _padded(rows, first + 8 * group, int64(8), stage + GROUPS * tiles * TILE)
        stray |= squeeze(source, width, tiles, stage + group * tiles * TILE, source + 8 * width + _AHEAD)
    for column in range(0, width, PIECE):
        for group in range(0, GROUPS, TILE):
            to_columns(stage + group * tiles * TILE + column, tiles * TILE, slots + (1 + column) * WIDE + group, WIDE)
    return stray == 0


@helper
def _load_packed(rows: Array, first: int, used: Array, slots: int, stage: int) -> None:
    """The other way round: bytes are transposed, and then the bits of those that are `used`."""
    width = rows.shape[1]
    source = _padded(rows, first, int64(BLOCK), stage + BLOCK * PIECE)
    for column in range(0, width, PIECE):
        for group in range(0, GROUPS, TILE):
            for row in range(8):
                to_columns(source + (8 * group + row) * width + column, 8 * width, stage + row * TILE, 8 * TILE)
            for byte in range(column, column + PIECE):
                if byte < width and used[np.uint64(byte)]:
                    spread(stage + (byte - column) * 8 * TILE, TILE, slots + (1 + 8 * byte) * WIDE + group, WIDE)


@helper
def _padded(rows: Array, first: int, count: int, spare: int) -> int:
    """The address of `count` rows, after which a tile may be read. At the array's end it is that of a copy."""
    width = rows.shape[1]
    source: int = int64(rows.ctypes.data) + first * width
    left = (len(rows) - first) * width
    if left >= count * width + TILE:
        return source
    copy_padded(source, left, spare, count * width + TILE)
    return spare


@helper
def _store(planes: Array, scores: Array, first: int, slots: int, stage: int) -> None:
    """Slots to rows of integers, 16 bytes of each row at a time. The last 16 may overlap the ones before."""
    count, width = scores.shape
    stride, place = len(planes) // 8, int64(scores.ctypes.data) + first * width
    direct = stride == width and first + BLOCK <= count
    target = place if direct else stage + BLOCK * PIECE
    for piece in range(0, stride, PIECE):
        start = piece if piece + PIECE <= stride else stride - PIECE
        for group in range(0, GROUPS, TILE):
            for digit in range(PIECE if width > PIECE else width):
                listed = int64(planes.ctypes.data) + 32 * (start + digit)
                gather(listed, slots + group, stage + digit * TILE, PIECE * TILE)
            for bit in range(8):
                to_rows(stage + bit * PIECE * TILE, TILE, target + (8 * group + bit) * stride + start, 8 * stride)
    if not direct:
        copy_words(target, stride, place, width // 4, BLOCK if count - first > BLOCK else count - first)


@kernel
def _run_narrow(runs: Array, records: Array, planes: Array, rows: Array, scores: Array, work: Array) -> bool:
    seen = np.uint8(0)
    for first in range(0, len(rows), 8):
        count = 8 if len(rows) - first > 8 else len(rows) - first
        for slot in range(1 + rows.shape[1]):
            work[slot] = 0
        for row in range(count):
            for column in range(rows.shape[1]):
                byte = rows[np.uint64(first + row), column]
                seen |= byte
                work[1 + column] |= byte << row
        record = int64(records.ctypes.data)
        for run in range(0, len(runs), 3):
            record = execute_narrow(runs[run], runs[run + 1], runs[run + 2], record, work.ctypes.data, 0)
        for row in range(count):
            for digit in range(scores.shape[1]):
                value = 0
                for bit in range(8):
                    value |= (work[planes[8 * digit + bit]] >> row & 1) << bit
                scores[first + row, digit] = value
    return bool(seen <= 1)


@kernel
def narrow_to_bytes(values: Array, bits: Array) -> None:
    """Any value but 0 and 1 becomes 2, which the other kernels refuse."""
    for index in range(len(values)):
        bits[index] = 2 * np.uint8(values[index] != 0) - np.uint8(values[index] == 1)
