"""The loops that pool a chunk's sums, compare them with thresholds and store the results."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from logic2hw.simulate.llvm import F32, I32, I64, Value, Variable, choices, inlined, repeat, when
from logic2hw.simulate.loops.program import (
    ELEMENTS,
    FEW_LEVELS,
    LANE_TYPES,
    LANES,
    ROUNDER,
    Mode,
    Record,
    Step,
    Storage,
)

Activation = Callable[[Value], Value]

FLOATS = ir.VectorType(F32, LANES)
_WORDS = ir.VectorType(I32, LANES)


@inlined
def activate(constants: Value, offset: Value, work: Value, sums: Value, first: Value, count: Value) -> None:
    """Write `count` results, from the pooled position `first` on."""
    step = Record(Step, constants, offset)
    for element in choices(step.lane, LANE_TYPES):
        if element != F32:
            with when(step.pool.compare(">", 1)):
                _pool(step, sums, count, element)
        for mode in choices(step.mode, list(Mode)):
            if (element, mode) == (F32, Mode.KEEP):
                continue
            for storage in [Storage.BITS] if mode == Mode.BIT else choices(step.storage - 1, list(ELEMENTS)):
                with repeat(step.vectors) as vector:
                    activation = _ACTIVATIONS[mode](step, vector, element)
                    column = sums + vector * (LANES * _size(element))
                    with repeat(count) as position:
                        target = work + step.entry("targets", first + position) + vector * (LANES * storage.bits // 8)
                        results = activation((column + position * step.pool * step.pitch).load(_sums_type(element)))
                        target.store(_stored(step, results, storage))


def _size(element: Any) -> int:
    return 8 if element == I64 else 4


def _sums_type(element: Any) -> Any:
    return ir.VectorType(element, LANES)


def _pool(step: Record, sums: Value, count: Value, element: Any) -> None:
    """Leave each pool's greatest sums in its first position."""
    with repeat(step.vectors) as vector, repeat(count) as position:
        address = sums + position * step.pool * step.pitch + vector * (LANES * _size(element))
        greatest = Variable(address.load(_sums_type(element)))
        with repeat(step.pool - 1) as tap:
            greatest.set(greatest.get().at_least((address + (tap + 1) * step.pitch).load(_sums_type(element))))
        address.store(greatest.get())


def _stored(step: Record, results: Value, storage: Storage) -> Value:
    if storage == Storage.BITS:
        return results.cast(ir.IntType(LANES))
    element = ELEMENTS[storage]
    return results.to(element) + step.shift.to(element).splat(LANES)


def _keep(step: Record, vector: Value, element: Any) -> Activation:
    return lambda sums: sums


def _bit(step: Record, vector: Value, element: Any) -> Activation:
    thresholds = (step.address("table") + vector * (LANES * _size(element))).load(_sums_type(element))
    return lambda sums: sums.compare(">=", thresholds)


def _few(step: Record, vector: Value, element: Any) -> Activation:
    size = LANES * _size(element)
    table = step.address("table") + vector * (FEW_LEVELS * size)
    rows = [(table + level * size).load(_sums_type(element)) for level in range(FEW_LEVELS)]

    def count(sums: Value) -> Value:
        reached = sums.constant(0, _WORDS)
        for level, thresholds in enumerate(rows, 1):
            reached = sums.compare(">=", thresholds).choose(reached.constant(level), reached)
        return reached

    return count


def _count(step: Record, vector: Value, element: Any) -> Activation:
    size = LANES * _size(element)
    table = step.address("table") + vector * step.levels * size

    def count(sums: Value) -> Value:
        reached = Variable(sums.constant(0, _WORDS))
        with repeat(step.levels) as level:
            reached.set(reached.get() - sums.compare(">=", (table + level * size).load(sums.ir.type)).to(I32))
        return reached.get()

    return count


def _search(step: Record, vector: Value, element: Any) -> Activation:
    guesses = step.address("guesses") + vector * (5 * 4 * LANES)
    slopes, intercepts, least, greatest = ((guesses + 4 * LANES * field).load(FLOATS) for field in range(4))
    rows = (guesses + 4 * LANES * 4).load(_WORDS)
    under, repeats, steps = (field.to(I32).splat(LANES) for field in (step.under, step.repeats, step.steps))

    def search(sums: Value) -> Value:
        guess = (sums.to(F32) * slopes + intercepts).at_least(least).at_most(greatest)
        level = Variable((guess + ROUNDER).cast(_WORDS) - guess.constant(ROUNDER).cast(_WORDS))
        with repeat(step.levels) as probe:
            stride = (probe.constant(1) << (step.levels - probe - 1)).to(I32).splat(LANES)
            further = level.get() + stride
            thresholds = _look_up(step.address("table"), rows + further, element)
            level.set(sums.compare(">=", thresholds).choose(further, level.get()))
        return ((level.get() - under) * repeats).at_most(steps)

    return search


def _look_up(table: Value, indices: Value, element: Any) -> Value:
    found = table.constant(0, _sums_type(element))
    for lane in range(LANES):
        address = table + indices.lane(lane).to(I64, signed=False) * _size(element)
        found = found.with_lane(lane, address.load(element))
    return found


_ACTIVATIONS = {Mode.KEEP: _keep, Mode.BIT: _bit, Mode.FEW: _few, Mode.COUNT: _count, Mode.SEARCH: _search}
