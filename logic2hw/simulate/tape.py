"""From a netlist to a tape: fuse the gates, order them in long runs of one operation, and give each a slot."""

from dataclasses import dataclass

import numpy as np

from logic2hw.arrays import Array, segment_sums
from logic2hw.netlist import LUT, STEP, Netlist
from logic2hw.passes import fuse
from logic2hw.passes.levels import levels_of
from logic2hw.simulate import assembler
from logic2hw.simulate import operations as ops
from logic2hw.simulate.kernels import INPUT_ALIGNMENT


@dataclass(frozen=True)
class Tape:
    runs: Array  # uint32; `operations` describes them and their records
    records: Array
    planes: Array  # the slot of each bit of a row of scores
    used: Array  # whether a cell reads any bit of each byte of a packed row
    slots: int
    dtype: np.dtype  # of a score


def compile_tape(netlist: Netlist) -> Tape:
    n = fuse(netlist)
    sizes, is_lut = np.diff(n.starts), n.kinds == LUT
    small = is_lut & (sizes <= 3)
    choices = ops.GATE_CHOICES[sizes * small, (n.values & 255) * small]
    choices[~small, 0] = np.where(is_lut, np.where(sizes == 4, ops.LUT4, ops.LUT6), ops.ADD)[~small]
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
    used = np.packbits(state.readers[1 : n.first_cell]) != 0
    given = assembler.Cells(n.starts, n.pins, n.weights, n.values, choices)
    assembler.assemble(given, order, n.outputs, first_score, width, state)
    runs, records, slots = (int(state.counts[i]) for i in (assembler.RUNS, assembler.RECORDS, assembler.SLOTS))

    dtype = np.dtype(np.int32 if width + (not n.score_signed) <= 32 else np.int64)
    bits = np.arange(8 * dtype.itemsize)
    planes = first_score + width * np.arange(n.outputs)[:, None] + np.minimum(bits, width - 1)
    planes = (planes * ((bits < width) | n.score_signed)).ravel()  # above its width a score has its sign, or slot 0
    planes = np.concatenate([planes, np.zeros(max(0, 128 - len(planes)), int)]).astype(np.uint32)
    return Tape(state.runs[:runs].copy(), state.records[:records].copy(), planes, used, slots, dtype)


def _room(n: Netlist, sizes: Array, is_lut: Array) -> tuple[int, int, int]:
    """Upper bounds on the runs, on the record fields, and on the bits and carries of any one sum."""
    bits = segment_sums(np.bitwise_count(n.weights), n.starts)[~is_lut]
    summed = n.summing_cells[~is_lut]
    reach = np.maximum(segment_sums(np.abs(n.weights), n.starts)[summed], np.abs(n.values[summed]))
    columns = int((np.maximum(np.frexp(reach)[1] + 2, n.score_width)).sum())
    runs = 1 + n.gates + 2 * n.sums + 2 * columns
    fields = 3 + int((sizes[is_lut] * 2).sum()) + 3 * n.gates + 2 * int(bits.sum()) + 24 * columns
    return runs, fields, 2 * int(bits.max()) + 1024
