"""The loops that pool a chunk's sums, compare them with thresholds and store the results."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from logic2hw.simulate.llvm import F32, I32, I64, Value, Variable, choices, inlined, repeat
from logic2hw.simulate.loops.program import ELEMENTS, LANE_TYPES, LANES, ROUNDER, Mode, Record, Step, Storage

Activation = Callable[[Value], Value]

FLOATS = ir.VectorType(F32, LANES)
_WORDS = ir.VectorType(I32, LANES)


@inlined
def activate(constants: Value, offset: Value, work: Value, sums: Value, first: Value, count: Value) -> None:
    """Write `count` results, from the pooled position `first` on."""
    step = Record(Step, constants, offset)
    for element in choices(step.lane, LANE_TYPES):
        for mode in choices(step.mode, list(Mode)):
            if (element, mode) == (F32, Mode.KEEP):
                continue
            with repeat(step.vectors) as vector:
                activation = _ACTIVATIONS[mode](step, vector, element)
                column = sums + vector * (LANES * _size(element))
                for is_pooled in choices(step.pool.compare(">", 1).to(I64, signed=False), (False, True)):
                    with repeat(count) as position:
                        greatest = _pooled(step, column, position, element, is_pooled)
                        target = work + step.entry("targets", first + position)
                        _store(step, target, vector, activation(greatest), mode)


def _size(element: Any) -> int:
    return 8 if element == I64 else 4


def _pooled(step: Record, column: Value, position: Value, element: Any, is_pooled: bool) -> Value:
    kind = ir.VectorType(element, LANES)
    address = column + position * step.pool * step.pitch
    greatest = Variable(address.load(kind))
    if is_pooled:
        with repeat(step.pool - 1) as tap:
            greatest.set(greatest.get().at_least((address + (tap + 1) * step.pitch).load(kind)))
    return greatest.get()


def _store(step: Record, target: Value, vector: Value, results: Value, mode: Mode) -> None:
    if mode == Mode.BIT:
        (target + vector * (LANES // 8)).store(results.cast(ir.IntType(LANES)))
        return
    for storage in choices(step.storage, list(Storage)):
        if storage != Storage.BITS:
            element = ELEMENTS[storage]
            shifted = results.to(element) + step.shift.to(element).splat(LANES)
            (target + vector * (LANES * storage.bits // 8)).store(shifted)


def _keep(step: Record, vector: Value, element: Any) -> Activation:
    return lambda sums: sums


def _bit(step: Record, vector: Value, element: Any) -> Activation:
    thresholds = (step.address("table") + vector * (LANES * _size(element))).load(ir.VectorType(element, LANES))
    return lambda sums: sums.compare(">=", thresholds)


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
    found = table.constant(0, ir.VectorType(element, LANES))
    for lane in range(LANES):
        address = table + indices.lane(lane).to(I64, signed=False) * _size(element)
        found = found.with_lane(lane, address.load(element))
    return found


_ACTIVATIONS = {Mode.KEEP: _keep, Mode.BIT: _bit, Mode.COUNT: _count, Mode.SEARCH: _search}
