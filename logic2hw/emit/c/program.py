"""A netlist as the tables of steps that the compact C code runs. Signals are bits of one array, in the order made."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.netlist import LUT, Cell, Netlist
from logic2hw.passes.levels import levels_of

WORD = 32
GATES, LUTS, ADD, SUBTRACT, FIRE, SCORE, DENSE = range(7)
_LONGEST_STEP = 2**16 - 1
_SPARSE_BYTES = 2  # a term


@dataclass
class Dense:
    """Sums that read the same words. A weight is its input's scale times `least + step * digits`."""

    first_word: int
    words: int
    sums: int
    least: int
    step: int
    scales: list[int]
    planes: int  # the binary digits of a weight
    scores: bool
    masks: list[int]  # of each scale's inputs, and then of each plane of each sum


@dataclass
class Program:
    bits: int
    steps: list[tuple[int, int, int]] = field(default_factory=list)  # a kind, an argument and a count
    pins: list[int] = field(default_factory=list)
    tables: list[int] = field(default_factory=list)  # bytes
    constants: list[int] = field(default_factory=list)  # a sum
    dense: list[Dense] = field(default_factory=list)
    widest: int = 1  # the bits of a signed total

    @property
    def longest_sum(self) -> int:
        """The most pins that one step adds up. Compilers warn of code for more, as it would read past `pins`."""
        return max((count for kind, _, count in self.steps if kind in (ADD, SUBTRACT)), default=0)

    def step(self, kind: int, argument: int, count: int) -> None:
        self.steps += ((kind, argument, min(_LONGEST_STEP, count - done)) for done in range(0, count, _LONGEST_STEP))


def program_of(netlist: Netlist, packed_weights: bool = True) -> Program:
    """`netlist` is simplified, so no pin is constant or inverted."""
    program, places = Program(netlist.inputs), {1 + i: i for i in range(netlist.inputs)}
    cells, levels = list(netlist.cells()), levels_of(netlist).tolist()
    inner = sorted(cells[: -netlist.outputs], key=lambda cell: (levels[cell.node], _operation(cell)))
    runs = [list(run) for _, run in groupby(inner, lambda cell: (levels[cell.node], _operation(cell)))]
    for run in [*runs, cells[-netlist.outputs :]]:
        pins = [[places[pin >> 1] for pin in cell.pins] for cell in run]
        scores = run[-1] is cells[-1]
        if run[0].kind == LUT:
            _add_luts(program, run, pins)
        elif packed_weights and (dense := _dense(run, pins, scores)):
            program.step(DENSE, 0, 1)
            program.dense.append(dense)
            program.constants += (cell.value for cell in run)
        else:
            for cell, bits in zip(run, pins, strict=True):
                _add_sum(program, cell, bits, SCORE if scores else FIRE)
        for cell in () if scores else run:
            places[cell.node], program.bits = program.bits, program.bits + 1
    reaches = (abs(cell.value) + sum(map(abs, cell.weights)) for cell in cells if cell.kind != LUT)
    program.widest = max(reaches).bit_length() + 1
    return program


def _operation(cell: Cell) -> tuple[int, int, int]:
    return (cell.kind, len(cell.pins), cell.value * (len(cell.pins) == 2)) if cell.kind == LUT else (cell.kind, 0, 0)


def _add_luts(program: Program, run: list[Cell], pins: list[list[int]]) -> None:
    size = len(pins[0])
    program.step(*((GATES, run[0].value) if size == 2 else (LUTS, size)), len(run))
    program.pins += (pin for some in pins for pin in some)
    program.tables += (byte for cell in run if size > 2 for byte in cell.value.to_bytes(2**size // 8, "little"))


def _add_sum(program: Program, cell: Cell, bits: list[int], end: int) -> None:
    """A step for each sign and binary digit of the weights. SUBTRACT counts the bits that are 0."""
    groups = defaultdict(list)
    for weight, bit in zip(cell.weights, bits, strict=True):
        for digit in range(abs(weight).bit_length()):
            if abs(weight) >> digit & 1:
                groups[ADD if weight > 0 else SUBTRACT, digit].append(bit)
    for (kind, digit), members in sorted(groups.items()):
        program.step(kind, digit, len(members))
        program.pins += members
    program.step(end, 0, 1)
    program.constants.append(cell.value + sum(min(weight, 0) for weight in cell.weights))


def _dense(run: list[Cell], pins: list[list[int]], scores: bool) -> Dense | None:
    """Packed weights, if they take less room than lists of pins."""
    terms = sum(map(len, pins))
    if not terms:
        return None
    first = min(min(bits) for bits in pins if bits) // WORD
    words = max(max(bits) for bits in pins if bits) // WORD + 1 - first
    if 4 * words * (len(run) + 4) >= _SPARSE_BYTES * terms:
        return None
    weights = np.zeros((len(run), words * WORD), np.int64)
    for row, cell, bits in zip(weights, run, pins, strict=True):
        row[np.array(bits, int) - first * WORD] = cell.weights
    scale = np.gcd.reduce(weights, axis=0)
    weights, used = weights // np.maximum(scale, 1), scale > 0
    least = int(weights[:, used].min())
    step = int(np.gcd.reduce(weights[:, used] - least, axis=None)) or 1
    digits, scales = (weights - least) // step * used, np.unique(scale[used])
    planes = digits[:, None] >> np.arange(max(1, int(digits.max()).bit_length()))[:, None] & 1
    masks = _words(scale == scales[:, None]) + _words(planes)
    if 4 * len(masks) >= _SPARSE_BYTES * terms or len(scales) > 16:
        return None
    return Dense(first, words, len(run), least, step, scales.tolist(), planes.shape[1], scores, masks)


def _words(bits: Array) -> list[int]:
    words: list[int] = np.packbits(bits.astype(bool).ravel(), bitorder="little").view("<u4").tolist()
    return words
