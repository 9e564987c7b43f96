"""Rebuilding a netlist's outputs: from their truth tables, or as the totals behind fired bits."""

from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array, every_row, starts_of
from logic2hw.netlist import FALSE, LUT, SUM, Builder, Netlist
from logic2hw.passes.dead_cells import sweep
from logic2hw.passes.simplify import simplify

_MOST_INPUTS = 16
_MOST_BITS = 256  # in all the scores
_MOST_GATES = 4096
_ADDER = 5  # gates in a full adder
_CHOICE = 0b11001010  # of (low, high, select)


def may_resynthesize(netlist: Netlist) -> bool:
    return netlist.inputs <= _MOST_INPUTS and netlist.outputs * netlist.score_width <= _MOST_BITS


def resynthesize(netlist: Netlist, scores: Array) -> Netlist:
    """A decision diagram of the `scores` on `every_row`, if that is under half the size and has the same ports.

    The margin pays for the names of the model's gates, which the diagram does not have.
    """
    natural, best, most = np.arange(netlist.inputs), netlist, min(_gates(netlist) // 2, _MOST_GATES)
    interleaved = np.argsort(natural % -(-netlist.inputs // 2), kind="stable")  # suits a pair of numbers
    for order in (natural, natural[::-1], interleaved, interleaved[::-1]):
        try:
            made = _Diagram(netlist, order, most).of(scores)
        except _TooLargeError:
            continue
        if _gates(made) < most and (made.score_width, made.score_signed) == (netlist.score_width, netlist.score_signed):
            best, most = made, _gates(made)
    return best


def _gates(n: Netlist) -> int:
    """About how many two-input gates it takes."""
    lengths = np.diff(n.starts)
    logic = (2 ** np.maximum(lengths[n.kinds == LUT] - 1, 0) - 1).sum()
    free = np.minimum(lengths[n.kinds == SUM], 1).sum()
    return int(logic + _ADDER * (n.summed_bits - free))


class _TooLargeError(Exception):
    pass


class _Diagram:
    """Shannon's expansion, in which equal and complementary functions share a gate."""

    def __init__(self, source: Netlist, order: Array, most: int) -> None:
        self._source, self._order, self._most = source, order, most
        self._builder, self._layer = Builder(source.inputs), int(source.origins[:, 0].max()) + 1
        self._known: dict[tuple[int, int], int] = {}
        self._made = 0

    def of(self, scores: Array) -> Netlist:
        rows = every_row(len(self._order)) @ (1 << self._order)
        lows = scores.min(axis=0).astype(np.int64)
        places = np.arange(self._source.score_width)
        signals = [
            [self._signal(_table(column >> place & 1), len(self._order)) for place in places]
            for column in (scores[rows] - lows).T
        ]
        self._builder.sums(signals, 1 << places, lows, self._layer + 1)
        return simplify(self._builder.finish(len(lows), self._source.readout))

    def _signal(self, table: int, inputs: int) -> int:
        if table & 1:
            return self._signal(table ^ (1 << (1 << inputs)) - 1, inputs) ^ 1
        if table and (table, inputs) not in self._known:
            half = 1 << inputs - 1
            low, high = self._signal(table & (1 << half) - 1, inputs - 1), self._signal(table >> half, inputs - 1)
            self._known[table, inputs] = low if low == high else self._choice(low, high, self._order[inputs - 1])
        return self._known.get((table, inputs), FALSE)

    def _choice(self, low: int, high: int, select: int) -> int:
        self._made += 1
        if self._made > self._most + len(self._order):
            raise _TooLargeError
        pins = [[low, high, self._builder.inputs[select]]]
        return int(self._builder.luts(pins, [_CHOICE], self._layer, self._made - 1)[0])


def _table(bits: Array) -> int:
    return int.from_bytes(np.packbits(bits.astype(np.uint8), bitorder="little").tobytes(), "little")


def with_outputs(n: Netlist, counts: Array, pins: Array, weights: Array, constants: Array) -> Netlist:
    """The cells that these sums read, and the sums as the outputs."""
    cells, outputs = len(n) - n.outputs, len(counts)
    end, origins = n.starts[cells], np.column_stack([np.full(outputs, n.origins[-1, 0]), np.arange(outputs)])
    made = replace(
        n,
        outputs=outputs,
        kinds=np.append(n.kinds[:cells], np.full(outputs, SUM, np.uint8)),
        starts=np.append(n.starts[:cells], end + starts_of(counts)),
        pins=np.append(n.pins[:end], pins.astype(np.int32)),
        weights=np.append(n.weights[:end], weights.astype(np.int64)),
        values=np.append(n.values[:cells], constants.astype(np.int64)),
        origins=np.vstack([n.origins[:cells], origins.astype(np.int32)]),
    )
    return sweep(made)


def unfired(n: Netlist) -> Netlist:
    """For a simplified netlist whose scores are bits: one whose scores are at least 0 where those are 1."""
    pins, weights, constants = [], [], []
    for cell in range(len(n) - n.outputs, len(n)):
        span, sign, constant = slice(*n.starts[cell : cell + 2]), 1, n.values[cell] - 1
        read = (n.pins[span] >> 1) - n.first_cell
        if len(read) == 1 and read[0] >= 0 and n.kinds[read[0]] != LUT:
            summed = n.summing_cells[read[0]]
            offset = n.values[read[0]] if summed != read[0] else 0
            sign = int(n.weights[span][0])
            span = slice(*n.starts[summed : summed + 2])
            constant = sign * (n.values[summed] + offset) - (sign < 0)
        pins.append(n.pins[span])
        weights.append(sign * n.weights[span])
        constants.append(constant)
    counts = np.array([len(each) for each in pins])
    return with_outputs(n, counts, np.concatenate(pins), np.concatenate(weights), np.array(constants))
