"""The kernel that runs a program. It reads and writes by address, within the sizes that the program sets out."""

from collections.abc import Callable
from functools import cache

from numba import types

from logic2hw.common.arrays import Array
from logic2hw.common.jit import fixed, helper, int64, kernel
from logic2hw.simulate.llvm import I64, REGISTER_BYTES, Value, inlined
from logic2hw.simulate.loops.activations import activate
from logic2hw.simulate.loops.program import Header, Part, Reading, Step, record_bytes
from logic2hw.simulate.loops.rows import off_grid, read_bytes, write_scores
from logic2hw.simulate.loops.sums import add_part
from logic2hw.simulate.transpose import copy_padded

_STEP_BYTES = record_bytes(Step)
_PART_BYTES = record_bytes(Part)
_QUANTIZE = Reading.QUANTIZE.value
_BLOCK, _STEPS, _STEP_COUNT, _SCRATCH = map(Header._fields.index, ("block", "steps", "step_count", "scratch"))
_POSITIONS, _CHUNK, _PITCH, _POOL = map(Step._fields.index, ("positions", "chunk", "pitch", "pool"))
_PARTS, _PART_COUNT, _READING = map(Step._fields.index, ("parts", "part_count", "reading"))


@cache
def runner() -> Callable[..., bool]:
    memory = types.Array(types.uint8, 1, "C")
    rows = types.Array(types.uint8, 2, "C", readonly=True)
    return fixed(_run, memory, types.int64, rows, types.Array(types.uint8, 2, "C"), types.int64, memory)


@inlined
def _field(record: Value, index: Value) -> Value:
    return (record + index * 8).load(I64)


@kernel
def _run(program: Array, reader: int, rows: Array, scores: Array, outputs: int, memory: Array) -> bool:
    """Returns False, with the scores unfinished, if the step `reader` does not accept a value."""
    constants = int64(program.ctypes.data)
    work = int64(memory.ctypes.data)
    scratch = work + _field(constants, _SCRATCH)
    block = _field(constants, _BLOCK)
    for first in range(0, len(rows), block):
        count = block if first + block < len(rows) else len(rows) - first
        source = int64(rows.ctypes.data) + first * rows.shape[1]
        if not _read(constants, reader, work, scratch, source, (len(rows) - first) * rows.shape[1], count):
            return False
        upcoming = source + count * rows.shape[1]
        for index in range(_field(constants, _STEP_COUNT)):
            step = _field(constants, _STEPS) + index * _STEP_BYTES
            _step(constants, step, work, scratch, count, upcoming, 0 if index else rows.shape[1])
        target = int64(scores.ctypes.data) + first * scores.shape[1]
        write_scores(constants, work, target, count, outputs, scores.shape[1] // (8 * outputs))
    return True


@helper
def _read(constants: int, step: int, work: int, scratch: int, source: int, bytes_left: int, rows: int) -> bool:
    chunk = _field(constants + step, _CHUNK)
    pitch = _field(constants + step, _PITCH)
    for first in range(0, rows, chunk):
        count = chunk if first + chunk < rows else rows - first
        address = source + first * pitch
        if (first + count) * pitch + REGISTER_BYTES > bytes_left:  # so that nothing is read past the array's end
            copy_padded(address, count * pitch, scratch, count * pitch + REGISTER_BYTES)
            address = scratch
        if _field(constants + step, _READING) == _QUANTIZE:
            if off_grid(constants, step, address, count):
                return False
            _activate(constants, step, work, address, first, count)
        elif read_bytes(constants, step, work, address, first, count):
            return False
    return True


@helper
def _step(constants: int, step: int, work: int, scratch: int, rows: int, upcoming: int, row_bytes: int) -> None:
    """The first part also fetches the `upcoming` rows, unless they are given no bytes."""
    record = constants + step
    positions = rows * _field(record, _POSITIONS)
    chunk = _field(record, _CHUNK)
    pool = _field(record, _POOL)
    for first in range(0, positions, chunk):
        count = chunk if first + chunk < positions else positions - first
        for index in range(_field(record, _PART_COUNT)):
            part = _field(record, _PARTS) + index * _PART_BYTES
            add_part(constants, step, part, work, scratch, first, count, upcoming, 0 if index else row_bytes)
        _activate(constants, step, work, scratch, first // pool, count // pool)


@helper
def _activate(constants: int, step: int, work: int, sums: int, first: int, count: int) -> None:
    activate(constants, step, work, sums, first, count)
