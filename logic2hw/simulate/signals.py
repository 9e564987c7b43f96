"""The value of every node, 64 rows to a word: for waveforms, explanations and clocked designs."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, kernel
from logic2hw.netlist import LUT, STEP, Netlist


def pack_rows(bits: Array) -> Array:
    """`(rows, n)` bits as `(n, words)` uint64. Row r is bit `r % 64` of word `r // 64`."""
    packed = np.zeros((bits.shape[1], -(-len(bits) // 64) * 8), np.uint8)
    groups = np.zeros((-(-len(bits) // 8), bits.shape[1]), np.uint8)
    for place in range(8):  # `np.packbits` is slow along this axis
        groups[: len(bits[place::8])] += bits[place::8].astype(np.uint8) * np.uint8(1 << place)
    packed[:, : len(groups)] = groups.T
    return packed.view(np.uint64)


def unpack_rows(words: Array, rows: int) -> Array:
    """`(n, rows)` bits."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, count=rows, bitorder="little")


def node_values(netlist: Netlist, bits: Array) -> Array:
    """`(nodes, words)`. The outputs, which are no bits, are left 0."""
    values = np.zeros((netlist.nodes, -(-len(bits) // 64)), np.uint64)
    values[1 : netlist.first_cell] = pack_rows(bits)
    settle(netlist, values)
    return values


def settle(n: Netlist, values: Array) -> None:
    """Fill in the cells' rows of `values`, from those of the inputs."""
    _settle(n.kinds, n.starts, n.pins, n.weights, n.values, n.outputs, values.view(np.int64), np.empty(64, np.int64))


@kernel
def _settle(
    kinds: Array, starts: Array, pins: Array, weights: Array, tables: Array, outputs: int, values: Array, scratch: Array
) -> None:
    first = len(values) - len(kinds)
    for cell in range(len(kinds) - outputs):
        begin, end = starts[cell], starts[cell + 1]
        constant = tables[cell]
        if kinds[cell] == STEP:
            summed = (pins[begin] >> 1) - first
            begin, end = starts[summed], starts[summed + 1]
            constant += tables[summed]
        if kinds[cell] == LUT and end - begin == 2:
            _gate(tables[cell], pins[begin], pins[begin + 1], values, values[first + cell])
            continue
        for word in range(values.shape[1]):
            if kinds[cell] == LUT:
                values[first + cell, word] = _lut_word(tables[cell], pins, begin, end, values, word, scratch)
                continue
            for row in range(64):
                scratch[row] = constant
            for pin in range(begin, end):
                mask, weight = values[pins[pin] >> 1, word] ^ -(pins[pin] & 1), weights[pin]
                for row in range(64):
                    scratch[row] += weight & -(mask >> row & 1)
            fired = 0
            for row in range(64):
                fired |= (scratch[row] >= 0) << row
            values[first + cell, word] = fired


@helper
def _gate(table: int, first: int, second: int, values: Array, result: Array) -> None:
    """The usual LUT, in a loop that becomes vector code."""
    at_0, at_1, at_2, at_3 = -(table & 1), -(table >> 1 & 1), -(table >> 2 & 1), -(table >> 3 & 1)
    firsts, seconds = values[first >> 1], values[second >> 1]
    for word in range(len(result)):
        a, b = firsts[word] ^ -(first & 1), seconds[word] ^ -(second & 1)
        result[word] = ~b & (~a & at_0 | a & at_1) | b & (~a & at_2 | a & at_3)


@helper
def _lut_word(table: int, pins: Array, begin: int, end: int, values: Array, word: int, scratch: Array) -> int:
    """A tree of choices, one level a pin."""
    size = 1 << (end - begin)
    for entry in range(size):
        scratch[entry] = -(table >> entry & 1)
    for pin in range(begin, end):
        mask, size = values[pins[pin] >> 1, word] ^ -(pins[pin] & 1), size >> 1
        for entry in range(size):
            scratch[entry] = scratch[2 * entry] ^ (mask & (scratch[2 * entry] ^ scratch[2 * entry + 1]))
    return int(scratch[0])
