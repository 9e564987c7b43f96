"""The two kernels that run a tape: one on blocks of 512 rows, one on a few rows.

Both return whether every input byte was a bit. They read and write by address, within the sizes set out here.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import types

from logic2hw.arrays import Array
from logic2hw.jit import fixed, helper, int64, kernel
from logic2hw.simulate.execute import WIDE, execute_narrow, execute_wide
from logic2hw.simulate.transpose import TILE, gather, spread, squeeze, transpose_bytes

BLOCK = 8 * WIDE  # rows
GROUPS = WIDE  # of eight rows, in a block
INPUT_ALIGNMENT = 8 * TILE  # loading the inputs may spill into slots up to the next multiple of this
_PIECE = 16  # the rows that `transpose_bytes` takes
_AHEAD = 4096  # bytes of input that are fetched before they are needed


def work_bytes(slots: int, inputs: int, row_bytes: int) -> int:
    """Room for the slots, aligned, and behind them the staging areas of `_load` or of `_store`."""
    padded = inputs + INPUT_ALIGNMENT
    return WIDE + slots * WIDE + max((GROUPS + 8) * padded, BLOCK * (_PIECE + max(row_bytes, _PIECE)))


@cache
def wide() -> Callable[..., bool]:
    return fixed(_run_wide, *_ARGUMENTS, types.int64, types.boolean)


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
    runs: Array, records: Array, planes: Array, rows: Array, scores: Array, work: Array, slots: int, packed: bool
) -> bool:
    base = -int64(work.ctypes.data) & (WIDE - 1)
    address = int64(work.ctypes.data) + base
    for byte in range(WIDE):
        work[base + byte] = 0
    for first in range(0, len(rows), BLOCK):
        if not _load(rows, first, packed, work, base, base + slots * WIDE):
            return False
        record = int64(records.ctypes.data)
        for run in range(0, len(runs), 3):
            record = execute_wide(runs[run], runs[run + 1], runs[run + 2], record, address)
        _store(planes, scores, first, work, base, base + slots * WIDE)
    return True


@helper
def _load(rows: Array, first: int, packed: bool, work: Array, base: int, stage: int) -> bool:
    """Rows to slots in two steps: each group of eight rows to a byte an input, then those bytes transposed."""
    count, width = rows.shape
    address, tiles = int64(work.ctypes.data), (width + TILE - 1) // TILE
    phases = 8 if packed else 1
    stride = phases * tiles * TILE
    spare, stray = stage + GROUPS * stride, 0
    for group in range(GROUPS):
        row = first + 8 * group
        if row >= count:
            break
        source = int64(rows.ctypes.data) + row * width
        if (row + 7) * width + tiles * TILE > count * width:  # whole tiles would reach past the end of the array
            for byte in range(8 * width + TILE):
                work[spare + byte] = 0
            for late in range(8 if count - row > 8 else count - row):
                for column in range(width):
                    work[np.uint64(spare + late * width + column)] = rows[np.uint64(row + late), column]
            source = address + spare
        target = address + stage + group * stride
        if packed:
            for tile in range(0, tiles * TILE, TILE):
                spread(source + tile, width, target + tile, tiles * TILE)
        else:
            stray |= squeeze(source, width, tiles, target, source + 8 * width + _AHEAD)
    for phase in range(phases):
        for tile in range(tiles):
            for group in range(0, GROUPS, _PIECE):
                source = address + stage + group * stride + (phase * tiles + tile) * TILE
                slot = 1 + phase + tile * TILE * phases
                transpose_bytes(source, stride, address + base + slot * WIDE + group, phases * WIDE)
    return stray == 0


@helper
def _store(planes: Array, scores: Array, first: int, work: Array, base: int, stage: int) -> None:
    """Slots to rows of integers, 16 bytes of each row at a time. The last 16 may overlap the ones before."""
    count, width = scores.shape
    address, stride = int64(work.ctypes.data), len(planes) // 8
    spare = stage + BLOCK * _PIECE
    direct = stride == width and first + BLOCK <= count
    target = int64(scores.ctypes.data) + first * width if direct else address + spare
    for piece in range(0, stride, _PIECE):
        start = piece if piece + _PIECE <= stride else stride - _PIECE
        for group in range(0, GROUPS, TILE):
            for digit in range(_PIECE):
                listed = int64(planes.ctypes.data) + 32 * (start + digit)
                gather(listed, address + base + group, address + stage + digit * TILE, _PIECE * TILE)
            for bit in range(8):
                row = target + (8 * group + bit) * stride + start
                transpose_bytes(address + stage + bit * _PIECE * TILE, TILE, row, 8 * stride)
    if not direct:
        for late in range(BLOCK if count - first > BLOCK else count - first):
            for byte in range(width):
                scores[np.uint64(first + late), byte] = work[np.uint64(spare + late * stride + byte)]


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
            record = execute_narrow(runs[run], runs[run + 1], runs[run + 2], record, work.ctypes.data)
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
