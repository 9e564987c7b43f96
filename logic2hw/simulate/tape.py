"""From a netlist to a tape: fuse the gates, order them in long runs of one operation, and give each a slot."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, segment_sums
from logic2hw.netlist import LUT, MAX_LUT_PINS, STEP, Netlist
from logic2hw.passes import fuse
from logic2hw.passes.levels import levels_of
from logic2hw.simulate import assembler
from logic2hw.simulate import operations as ops
from logic2hw.simulate.execute import MOST_AHEAD
from logic2hw.simulate.kernels import INPUT_ALIGNMENT


@dataclass(frozen=True)
class Tape:
    runs: Array  # uint32; `operations` describes them and their records
    records: Array
    planes: Array  # the slot of each bit of a row of scores
    used: Array  # whether a cell reads any bit of each byte of a packed row
    slots: int
    dtype: np.dtype  # of a score


class Body(NamedTuple):
    """A tape that leaves each output, a bit, wherever its gate put it."""

    runs: Array
    records: Array
    slots: int
    inputs: Array  # those that it reads. Input i is in slot i + 1.
    outlets: Array  # the slot of each output
    inverted: Array  # whether the output is that slot's complement


class _Assembled(NamedTuple):
    runs: Array
    records: Array
    slots: int
    is_read: Array  # each input
    slot_of: Array  # each node
    first_score: int


def compile_tape(netlist: Netlist) -> Tape:
    n = fuse(netlist)
    made = _assemble(n, with_scores=True)
    width = n.score_width
    dtype = np.dtype(np.int32 if width + (not n.score_signed) <= 32 else np.int64)
    bits = np.arange(8 * dtype.itemsize)
    planes = made.first_score + width * np.arange(n.outputs)[:, None] + np.minimum(bits, width - 1)
    planes = (planes * ((bits < width) | n.score_signed)).ravel()  # above its width a score has its sign, or slot 0
    planes = np.concatenate([planes, np.zeros(max(0, 128 - len(planes)), int)]).astype(np.uint32)
    return Tape(made.runs, made.records, planes, np.packbits(made.is_read) != 0, made.slots, dtype)


def compile_body(netlist: Netlist) -> Body:
    """Compile a netlist whose scores are each one signal or a constant bit."""
    n = fuse(netlist)
    made = _assemble(n, with_scores=False)
    starts = n.starts[-n.outputs - 1 :]
    has_pin = np.diff(starts) > 0
    outlets = np.zeros(n.outputs, np.int64)
    outlets[has_pin] = made.slot_of[n.pins[starts[:-1][has_pin]] >> 1]
    return Body(made.runs, made.records, made.slots, np.flatnonzero(made.is_read), outlets, n.values[-n.outputs :] == 1)


def _assemble(n: Netlist, with_scores: bool) -> _Assembled:
    sizes, is_lut = np.diff(n.starts), n.kinds == LUT
    small = is_lut & (sizes <= 3)
    choices = ops.GATE_CHOICES[sizes * small, (n.values & 255) * small]
    choices[~small, 0] = np.where(is_lut, np.where(sizes == 4, ops.LUT4, ops.LUT6), ops.ADD)[~small]
    _choose_wide_gates(n, np.flatnonzero(is_lut & ~small), choices)
    keys = levels_of(n)[n.first_cell :] * 256 + choices[:, 0]
    if (is_step := n.kinds == STEP).any():
        order = np.lexsort((n.summing_cells, keys[n.summing_cells]))
        choices[is_step, 0] = assembler.COMPARE
    else:
        order = np.argsort(keys, kind="stable")

    width = n.score_width
    ones = 1 + -(-n.inputs // INPUT_ALIGNMENT) * INPUT_ALIGNMENT
    first_score = ones + 1 + assembler.SCRATCH_SLOTS
    first_free = first_score + n.outputs * width + ops.ADD_PLANES
    state = assembler.start(n, ones, first_free, *_room(n, sizes, is_lut))
    is_read = state.readers[1 : n.first_cell] > 0
    voting = _voting_gates(n, choices[:, 0], state.readers)
    given = assembler.Cells(n.starts, n.pins, n.weights, n.values, choices, voting)
    assembler.assemble(given, order if with_scores else order[: -n.outputs], n.outputs, first_score, width, state)
    runs, records, slots = (int(state.counts[i]) for i in (assembler.RUNS, assembler.RECORDS, assembler.SLOTS))
    padded = np.concatenate([state.records[:records], np.zeros(MOST_AHEAD * ops.MOST_FIELDS, np.uint32)])
    return _Assembled(state.runs[:runs].copy(), padded, slots, is_read, state.slot_of, first_score)


def _choose_wide_gates(n: Netlist, luts: Array, choices: Array) -> None:
    """Give a LUT that is true in one row, or in all rows but the first, a gate that is far cheaper."""
    pins = n.starts[luts + 1] - n.starts[luts]
    tables = n.values[luts].view(np.uint64)
    true_rows = np.bitwise_count(tables)
    is_gate = (true_rows == 1) | (true_rows == 2**pins - 1)
    rows = np.where(true_rows == 1, np.bitwise_count(tables - np.uint64(1)), 0)[is_gate]
    is_clear = (rows[:, None] >> np.arange(MAX_LUT_PINS)) & 1 == 0
    choices[luts[is_gate], 0] = ops.WIDE_GATES[pins[is_gate], np.bitwise_count(rows)]
    choices[luts[is_gate], 1:] = np.argsort(is_clear, axis=1, kind="stable")


def _voting_gates(n: Netlist, operations: Array, readers: Array) -> Array:
    """Find gates of two pins whose only use is one vote, in whole records of a kind, and give each its operation."""
    starts = n.starts[-n.outputs - 1 :]
    nodes = n.pins[starts[0] : starts[-1]] >> 1
    weights = n.weights[starts[0] : starts[-1]]
    cells = np.maximum(nodes - n.first_cell, 0)
    kinds = operations[cells].astype(np.int64) - (ops.COPY + 1)
    is_two_pin_gate = (nodes >= n.first_cell) & (kinds >= 0) & (kinds < len(ops.VOTING_GATES))
    votes = np.flatnonzero(is_two_pin_gate & (readers[nodes] == 1) & (np.abs(weights) == 1))
    wanted = ops.FIRST_VOTING + 2 * kinds[votes] + (weights[votes] < 0)
    keys = np.repeat(np.arange(n.outputs), np.diff(starts))[votes] * ops.OPERATIONS + wanted
    order = np.argsort(keys, kind="stable")
    counts = np.unique(keys, return_counts=True)[1]
    ends = np.repeat(counts.cumsum() - counts % ops.ADD_BITS, counts)
    chosen = order[np.arange(len(order)) < ends]
    voting = np.zeros(len(n), np.uint8)
    voting[cells[votes[chosen]]] = wanted[chosen]
    return voting


def _room(n: Netlist, sizes: Array, is_lut: Array) -> tuple[int, int, int]:
    """Upper bounds on the runs, on the record fields, and on the bits and carries of any one sum."""
    bits = segment_sums(np.bitwise_count(n.weights), n.starts)[~is_lut]
    summed = n.summing_cells[~is_lut]
    reach = np.maximum(segment_sums(np.abs(n.weights), n.starts)[summed], np.abs(n.values[summed]))
    columns = int((np.maximum(np.frexp(reach)[1] + 2, n.score_width)).sum())
    runs = 1 + n.gates + (2 + 2 * len(ops.VOTING_GATES)) * n.sums + 2 * columns
    fields = 3 + int((sizes[is_lut] * 2).sum()) + 3 * n.gates + 2 * int(bits.sum()) + 24 * columns
    return runs, fields, 2 * int(bits.max()) + 1024
