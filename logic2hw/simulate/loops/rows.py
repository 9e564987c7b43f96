"""The loops that read the user's rows and write their scores. Those that read may pass a row's end by a register."""

from llvmlite import ir

from logic2hw.simulate.llvm import I8, I32, I64, REGISTER_BYTES, Value, Variable, choices, inlined, repeat
from logic2hw.simulate.loops.activations import FLOATS
from logic2hw.simulate.loops.program import LANES, ROUNDER, Header, Record, Step, Storage
from logic2hw.simulate.loops.sums import load_value

_BYTES = ir.VectorType(I8, REGISTER_BYTES)
_AHEAD = 4096  # bytes of input that are fetched before they are needed
_COPY, _CUT_TO_BYTES, _CUT_TO_BITS = range(3)


@inlined
def read_bytes(constants: Value, offset: Value, work: Value, rows: Value, first: Value, count: Value) -> Value:
    """Copy or cut `count` rows into the block, from its row `first` on. Returns 1 if a byte is too great."""
    step = Record(Step, constants, offset)
    greatest = Variable(rows.constant(0, _BYTES))
    form = step.reading + (step.reading & step.storage.compare("==", Storage.BITS.value).to(I64))
    for case in choices(form, (_COPY, _CUT_TO_BYTES, _CUT_TO_BITS)):
        with repeat(count) as row:
            target = work + step.entry("targets", first + row)
            with repeat((step.pitch + (REGISTER_BYTES - 1)) // REGISTER_BYTES) as index:
                column = index * REGISTER_BYTES
                source = rows + row * step.pitch + column
                (source + _AHEAD).prefetch(1)
                values = source.load(_BYTES)
                greatest.set(values.compare(">", greatest.get(), signed=False).choose(values, greatest.get()))
                if case == _COPY:
                    (target + column).store(values)
                    continue
                passed = values.compare(">", (step.address("table") + column).load(_BYTES), signed=False)
                if case == _CUT_TO_BYTES:
                    (target + column).store(passed.to(I8, signed=False))
                else:
                    (target + index * (REGISTER_BYTES // 8)).store(passed.cast(ir.IntType(REGISTER_BYTES)))
    return greatest.get().compare(">", step.top.to(I8).splat(REGISTER_BYTES), signed=False).nonzero()


@inlined
def off_grid(constants: Value, offset: Value, rows: Value, count: Value) -> Value:
    """Returns 1 if any float of `count` rows is not finite, or not near enough to a value that it may have."""
    step = Record(Step, constants, offset)
    strays = Variable(rows.constant(0, ir.VectorType(I32, LANES)))
    for has_grid in choices(step.grid.compare("!=", 0).to(I64, signed=False), (False, True)):
        with repeat(count) as row, repeat(step.vectors) as vector:
            source = rows + row * step.pitch + vector * (4 * LANES)
            (source + _AHEAD).prefetch(1)
            values = source.load(FLOATS)
            miss = _grid_miss(step, vector, values) if has_grid else values - values
            strays.set(strays.get() | miss.cast(strays.get().ir.type))
    return strays.get().nonzero()


def _grid_miss(step: Record, vector: Value, values: Value) -> Value:
    """Return 0 in the lanes that are near enough."""
    grid = step.address("grid") + vector * (4 * 4 * LANES)
    first, density, last, slack = ((grid + 4 * LANES * field).load(FLOATS) for field in range(4))
    index = (values - first) * density
    miss = index - (index.at_least(0.0).at_most(last) + ROUNDER - ROUNDER)
    return miss.intrinsic(f"fabs.v{LANES}f32", FLOATS).compare("<=", slack).choose(values.constant(0.0), 1.0)


@inlined
def write_scores(constants: Value, work: Value, scores: Value, rows: Value, outputs: Value, is_long: Value) -> None:
    header = Record(Header, constants, 0)
    for element in choices(is_long, (I32, I64)):
        for storage in choices(header.output_storage, list(Storage)):
            with repeat(rows) as row, repeat(outputs) as output:
                start = work + header.output_place + row * header.output_pitch
                value = load_value(start, header.entry("outputs", output), storage) + header.output_zero
                (scores + (row * outputs + output) * (element.width // 8)).store(value.to(element))
