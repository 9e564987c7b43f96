"""The loops that leave a chunk's sums in the scratch area."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from logic2hw.simulate.llvm import I8, I32, I64, REGISTER_BYTES, Value, Variable, choices, inlined, repeat
from logic2hw.simulate.loops.products import Arithmetic, arithmetic
from logic2hw.simulate.loops.program import (
    DOTS,
    ELEMENTS,
    LANE_TYPES,
    LANES,
    MOST_POSITIONS,
    Lane,
    Operation,
    Part,
    Record,
    Step,
    Storage,
)

_TOTALS = 16 if REGISTER_BYTES == 64 else 8  # that fit in registers beside the weights
_LINE = 64  # bytes
_FETCHED_LINES = 2


@dataclass(frozen=True)
class _Chunk:
    """One part's work. Its positions count from 0."""

    step: Record
    part: Record
    work: Value
    scratch: Value
    first: Value  # among the positions of the block
    count: Value
    upcoming: Value  # the address of the rows that the next block reads
    row_bytes: Value  # of those, or 0 if this part is not to fetch them

    def start(self, position: Value) -> Value:
        return self.work + self.part.entry("starts", self.first + position)

    def bias(self, position: Value) -> Value:
        return self.step.constants + self.step.entry("biases", self.first + position)

    def sums(self, position: Value) -> Value:
        return self.scratch + position * self.step.pitch

    def fetch_upcoming(self, positions: list[Value], tap: Value, pace: Value) -> None:
        """Fetch a little of the next block's rows with each tap of a tile, so that memory and arithmetic overlap."""
        turn = (self.first + positions[0]) // len(positions) * self.part.tap_count + tap
        for line in range(_FETCHED_LINES):
            (self.upcoming + turn * pace + line * _LINE).prefetch(2)


@inlined
def add_part(
    constants: Value, step: Value, part: Value, work: Value, scratch: Value, first: Value, count: Value,
    upcoming: Value, row_bytes: Value,
) -> None:  # fmt: skip
    chunk = _Chunk(
        Record(Step, constants, step), Record(Part, constants, part), work, scratch, first, count, upcoming, row_bytes
    )
    for operation in choices(chunk.part.operation, list(Operation)):
        if operation == Operation.DOT:
            for product, vectors in choices(chunk.part.variant, DOTS):
                _dots(chunk, arithmetic(product), vectors)
        elif operation == Operation.LUTS:
            _luts(chunk)
        else:
            loop = _scale if operation == Operation.SCALE else _gather
            for element in choices(chunk.step.lane, LANE_TYPES[: Lane.FLOAT]):
                for storage in choices(chunk.part.variant, list(Storage)):
                    loop(chunk, storage, element)


def _dots(chunk: _Chunk, math: Arithmetic, vectors: int) -> None:
    """Take as many positions at once as registers allow, and the rest singly."""
    height = min(MOST_POSITIONS, _TOTALS // (vectors // math.vectors) // (math.element.width // 32))
    tiles = chunk.count // height
    pace = (chunk.row_bytes * height // (chunk.step.positions * chunk.part.tap_count)).at_most(_FETCHED_LINES * _LINE)
    with repeat(tiles) as tile:
        _dot_tile(chunk, math, [tile * height + row for row in range(height)], vectors, pace)
    with repeat(chunk.count - tiles * height) as rest:
        _dot_tile(chunk, math, [tiles * height + rest], vectors, pace)


def _dot_tile(chunk: _Chunk, math: Arithmetic, positions: list[Value], vectors: int, pace: Value) -> None:
    part = chunk.part
    kind = ir.VectorType(math.element, LANES)
    size = LANES * math.element.width // 8
    starts = [chunk.start(position) for position in positions]

    zero = part.tap_count.constant(0)
    width = vectors // math.vectors  # totals for each position

    def zeros(of: Any, count: int) -> list[list[Variable]]:
        return [[Variable(zero.constant(0, of)) for _ in range(count)] for _ in positions]

    def multiply(first: Value, count: Value) -> list[list[Variable]]:
        totals = zeros(math.total, width)
        with repeat(count) as index:
            tap = part.entry("taps", first + index)
            address = part.address("weights") + (first + index) * (width * math.planes * size)
            if width > 1 and len(positions) > 1:  # the other loops have no loads to spare
                chunk.fetch_upcoming(positions, first + index, pace)
            weights = [(address + size * each).load(kind) for each in range(width * math.planes)]
            for start, row in zip(starts, totals, strict=True):
                unit = math.unit(start + tap, part.address("counts"))
                for column, total in enumerate(row):
                    total.set(math.add(total.get(), *unit, *weights[column::width]))
        return totals

    if math.widen:
        totals = zeros(kind, vectors)
        with repeat((part.tap_count + part.span - 1) // part.span) as index:
            done = index * part.span
            narrow_totals = multiply(done, (part.tap_count - done).at_most(part.span))
            for row, narrow_row in zip(totals, narrow_totals, strict=True):
                widened = [sums for narrow in narrow_row for sums in math.widen(narrow.get())]
                for total, sums in zip(row, widened, strict=True):
                    total.set(total.get() + sums)
    else:
        totals = multiply(zero, part.tap_count)

    scales = [(part.address("scales") + size * vector).load(kind) for vector in range(vectors)]
    for position, row in zip(positions, totals, strict=True):
        bias = chunk.bias(position) + part.column
        sums = chunk.sums(position) + part.column
        for vector, total in enumerate(row):
            (sums + size * vector).store(total.get() * scales[vector] + (bias + size * vector).load(kind))


def _scale(chunk: _Chunk, storage: Storage, element: Any) -> None:
    if storage == Storage.BITS:  # they are gathered into bytes first
        return
    part = chunk.part
    kind = ir.VectorType(element, LANES)
    size = LANES * element.width // 8
    with repeat(chunk.count) as position:
        start = chunk.start(position)
        sums = chunk.sums(position)
        initial = part.adds.compare("!=", 0).choose(sums, chunk.bias(position))
        with repeat(chunk.step.vectors) as vector:
            total = Variable((initial + vector * size).load(kind))
            source = start + vector * (LANES * storage.bits // 8)
            with repeat(part.tap_count) as index:
                values = (source + part.entry("taps", index)).load(ir.VectorType(ELEMENTS[storage], LANES))
                weights = (part.address("weights") + (vector * part.tap_count + index) * size).load(kind)
                total.set(total.get() + values.to(element, signed=storage != Storage.BYTES) * weights)
            (sums + vector * size).store(total.get())


def load_value(start: Value, index: Value, storage: Storage) -> Value:
    """Load one stored value, as int64."""
    if storage == Storage.BITS:
        return ((start + (index >> 3)).load(I8).to(I64) >> (index & 7)) & 1
    return (start + index * (storage.bits // 8)).load(ELEMENTS[storage]).to(I64, signed=storage != Storage.BYTES)


def _gather(chunk: _Chunk, storage: Storage, element: Any) -> None:
    part = chunk.part
    with repeat(chunk.count) as position:
        start = chunk.start(position)
        with repeat(part.tap_count) as channel:
            index = part.entry("taps", channel)
            value = index.compare(">=", 0).choose(load_value(start, index.at_least(0), storage) + part.zero, part.fill)
            (chunk.sums(position) + channel * (element.width // 8)).store(value.to(element))


def _luts(chunk: _Chunk) -> None:
    """Look up one gate at a time. A net that is all gates runs on tapes instead."""
    part = chunk.part
    with repeat(chunk.count) as position:
        start = chunk.start(position)
        with repeat(part.gates) as gate:
            address = Variable(gate.constant(0))
            with repeat(part.tap_count) as pin:
                index = part.entry("taps", gate * part.tap_count + pin)
                bit = index.compare(">=", 0).choose(load_value(start, index.at_least(0), Storage.BYTES) + part.zero, 0)
                address.set(address.get() * 2 + (bit ^ 1))  # a table lists its results from the top bit down
            result = (part.entry("weights", gate) >> address.get()) & 1
            (chunk.sums(position) + gate * 4).store(result.to(I32))
