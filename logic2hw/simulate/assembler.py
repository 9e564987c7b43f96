"""The kernel that writes a tape from ordered cells.

A slot is free again after its last read, and the slot freed last is taken first. So most results overwrite one of
their own operands, which is in the nearest cache.
"""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, int64, kernel
from logic2hw.netlist import Netlist
from logic2hw.simulate.operations import (
    ADD,
    ADD_BITS,
    ADD_INVERTED,
    ADD_PLANES,
    COPY,
    FIRST_VOTING,
    GATE_CHOICES,
    LUT4,
    LUT6,
    OPERATIONS,
)

SCRATCH_SLOTS = 64  # after the slot of ones: a neuron's total, or a LUT's functions of two pins
RUNS, RECORDS, SLOTS, FREE, ONES = range(5)
COMPARE = 255  # in place of an operation, for a step. It must follow its sum, or another step of that sum.
_AND = int(GATE_CHOICES[2, 0b1000, 0])
_OR = int(GATE_CHOICES[2, 0b1110, 0])


class Cells(NamedTuple):
    starts: Array
    pins: Array
    weights: Array
    values: Array
    choices: Array  # the operation of each cell, then for a gate the pin of each operand
    voting: Array  # for a gate that its one reader computes as it counts, the operation that does; else 0


class State(NamedTuple):
    counts: Array  # the fill of `runs` and `records`, the slots in all, the fill of `free`, and the slot of ones
    runs: Array
    records: Array
    slot_of: Array  # a node
    readers: Array  # that a node still has
    free: Array
    bits: Array  # the slots that one run adds
    carries: Array  # a queue of slots, in the order of their columns
    column_ends: Array  # in `carries`


def start(n: Netlist, ones: int, first_free: int, runs: int, fields: int, bits: int) -> State:
    return State(
        np.array([0, 0, first_free, 0, ones], np.int64),
        np.empty(3 * runs, np.uint32),
        np.empty(fields, np.uint32),
        np.arange(n.nodes, dtype=np.int64),
        np.bincount(n.pins >> 1, minlength=n.nodes),
        *(np.empty(size, np.int64) for size in (n.nodes + bits, bits, bits, SCRATCH_SLOTS + ADD_PLANES)),
    )


@kernel
def assemble(cells: Cells, order: Array, outputs: int, first_score: int, score_width: int, state: State) -> None:
    first = len(state.slot_of) - len(cells.values)
    zero = int64(0)
    ones, scratch = state.counts[ONES], state.counts[ONES] + 1
    _begin(state, zero + LUT4, scratch)  # the slot of ones is a LUT whose table is all ones
    for field in range(7):
        _put(state, zero if field < 4 else ones if field == 4 else zero + 0xFFFF)
    width = zero  # of the latest neuron's total
    for cell in order:
        begin, end, operation = cells.starts[cell], cells.starts[cell + 1], int64(cells.choices[cell, 0])
        output = cell - (len(cells.values) - outputs)
        if output >= 0:
            _sum(cells, cell, state, first_score + output * score_width, score_width, zero)
            continue
        if cells.voting[cell]:
            continue
        if operation == ADD:
            width = _sign_width(cells, cell)
            _sum(cells, cell, state, scratch, width, int64(1) << (width - 1))
            _begin(state, zero + COPY, zero)
            _put(state, scratch + width - 1)
        elif operation == COMPARE:
            _compare(state, scratch, width, (int64(1) << (width - 1)) - cells.values[cell])
        elif operation <= LUT6:
            _begin(state, operation, scratch)
            for pin in range(begin, begin + (4 if operation == LUT4 else 6)):
                _put(state, state.slot_of[cells.pins[pin] >> 1] if pin < end else zero)
        else:
            _begin(state, operation, zero)
            for operand in range(end - begin):
                _put(state, state.slot_of[cells.pins[begin + cells.choices[cell, 1 + operand]] >> 1])
        for pin in range(begin, end):
            node = cells.pins[pin] >> 1
            state.readers[node] -= 1
            if state.readers[node] == 0:
                _release(state, state.slot_of[node])
        state.slot_of[first + cell] = _take(state)
        _put(state, state.slot_of[first + cell])
        if operation <= LUT6:
            _put(state, cells.values[cell])
            _put(state, cells.values[cell] >> 32)


@helper
def _put(state: State, field: int) -> None:
    state.records[state.counts[RECORDS]] = field
    state.counts[RECORDS] += 1


@helper
def _begin(state: State, operation: int, plane: int) -> None:
    """Start a record, in the last run if that is of the same kind."""
    end = state.counts[RUNS]
    if end and state.runs[end - 3] == operation and state.runs[end - 1] == plane:
        state.runs[end - 2] += 1
    else:
        state.runs[end], state.runs[end + 1], state.runs[end + 2] = operation, 1, plane
        state.counts[RUNS] += 3


@helper
def _release(state: State, slot: int) -> None:
    state.free[state.counts[FREE]] = slot
    state.counts[FREE] += 1


@helper
def _take(state: State) -> int:
    if state.counts[FREE]:
        state.counts[FREE] -= 1
        return int(state.free[state.counts[FREE]])
    state.counts[SLOTS] += 1
    return int(state.counts[SLOTS] - 1)


@helper
def _sign_width(cells: Cells, cell: int) -> int:
    """The bits that hold a neuron's total in two's complement."""
    low = high = cells.values[cell]
    for pin in range(cells.starts[cell], cells.starts[cell + 1]):
        if cells.weights[pin] < 0:
            low += cells.weights[pin]
        else:
            high += cells.weights[pin]
    width = 1
    while (high | ~low) >> (width - 1):
        width += 1
    return width


@helper
def _compare(state: State, plane: int, width: int, least: int) -> None:
    """Compare the number in these slots with `least`, which is above 0. The caller puts the last result's slot."""
    zero = int64(0)
    reached = plane + SCRATCH_SLOTS - 1
    lowest = 0
    while not least >> lowest & 1:
        lowest += 1
    _begin(state, zero + COPY, zero)
    _put(state, plane + lowest)
    for place in range(lowest + 1, width):
        _put(state, reached)
        _begin(state, zero + (_AND if least >> place & 1 else _OR), zero)
        _put(state, reached)
        _put(state, plane + place)


@helper
def _sum(cells: Cells, cell: int, state: State, plane: int, width: int, constant: int) -> None:
    """Leave the cell's total plus `constant` in `width` slots from `plane` on. The next two slots get rubbish."""
    begin, end, zero = cells.starts[cell], cells.starts[cell + 1], int64(0)
    constant += cells.values[cell]
    magnitudes = 0
    for pin in range(begin, end):
        magnitudes |= abs(cells.weights[pin])
        constant += cells.weights[pin] if cells.weights[pin] < 0 else 0  # -w * bit is w * not bit - w
    for column in range(width):
        _begin(state, zero + COPY, zero)
        _put(state, state.counts[ONES] * (constant >> column & 1))
        _put(state, plane + column)

    head = zero
    tail = _count_voting_gates(cells, cell, state, plane, width)
    for column in range(width):
        for inverted in range(2):
            count = 0
            for pin in range(begin, end if magnitudes >> column & 1 else begin):
                is_due = abs(cells.weights[pin]) >> column & 1 and (cells.weights[pin] < 0) == inverted
                if is_due and _voting_operation(cells, state, pin) == 0:
                    state.bits[count] = state.slot_of[cells.pins[pin] >> 1]
                    count += 1
            pins = count
            while column >= ADD_PLANES and head < state.column_ends[column]:
                state.bits[count] = state.carries[head]
                head, count = head + 1, count + 1
            for group in range(0, count, ADD_BITS):
                _begin(state, zero + (ADD_INVERTED if inverted else ADD), plane + column)
                for bit in range(group, group + ADD_BITS):
                    _put(state, state.bits[bit] if bit < count else state.counts[ONES] * inverted)
                    if pins <= bit < count:
                        _release(state, state.bits[bit])
                tail = _put_carry(state, tail, column + ADD_PLANES < width)
        state.column_ends[column + ADD_PLANES] = tail


@helper
def _put_carry(state: State, tail: int, is_needed: bool) -> int:
    """End a record with a slot for its carry, and return the new end of the queue."""
    carry = _take(state)
    _put(state, carry)
    if is_needed:
        state.carries[tail] = carry
        return tail + 1
    _release(state, carry)
    return tail


@helper
def _voting_operation(cells: Cells, state: State, pin: int) -> int:
    gate = (cells.pins[pin] >> 1) - (len(state.slot_of) - len(cells.values))
    return int64(cells.voting[gate]) if gate >= 0 else 0


@helper
def _count_voting_gates(cells: Cells, cell: int, state: State, plane: int, width: int) -> int:
    """Add the gates that this sum computes itself to its first column, and return how many carries that queued."""
    first = len(state.slot_of) - len(cells.values)
    tail = int64(0)
    for operation in range(FIRST_VOTING, OPERATIONS):
        count = 0
        for pin in range(cells.starts[cell], cells.starts[cell + 1]):
            if _voting_operation(cells, state, pin) != operation:
                continue
            if count % ADD_BITS == 0:
                _begin(state, operation, plane)
            gate = (cells.pins[pin] >> 1) - first
            for operand in range(2):
                _put(state, state.slot_of[cells.pins[cells.starts[gate] + cells.choices[gate, 1 + operand]] >> 1])
            count += 1
            if count % ADD_BITS == 0:
                tail = _put_carry(state, tail, width > ADD_PLANES)
    return tail
