"""The prover's own graph of truth tables, in which equal structure is one node. A signal is `2 * node + inverted`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from logic2hw.netlist import Builder, Netlist

Gate: TypeAlias = tuple[tuple[int, ...], int]  # pins and a table. An input has no pins.

AND, OR, XOR, PARITY, MAJORITY, CHOICE = 0x8, 0xE, 0x6, 0x96, 0xE8, 0xCA


class Graph:
    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.gates: list[Gate] = [((), 0)] * (1 + inputs)
        self._signals: dict[Gate, int] = {}

    def gate(self, pins: Sequence[int], table: int) -> int:
        nodes = sorted({pin >> 1 for pin in pins} | {0})
        kept, table, inverted = _normal(table, tuple([2 * nodes.index(pin >> 1) + (pin & 1) for pin in pins]))
        if len(kept) < 2:
            return (2 * nodes[kept[0]] if kept else 0) ^ inverted
        gate = tuple([2 * nodes[place] for place in kept]), table
        if gate not in self._signals:
            self._signals[gate] = 2 * len(self.gates)
            self.gates.append(gate)
        return self._signals[gate] ^ inverted

    def netlist(self, outputs: Sequence[int]) -> Netlist:
        """For simulation, with each of `outputs` as a score of one bit."""
        builder, gates = Builder(self.inputs), self.gates[1 + self.inputs :]
        lengths = np.array([len(pins) for pins, _ in gates], np.int64)
        builder.ragged_luts(
            lengths, np.array([pin for pins, _ in gates for pin in pins]), [table for _, table in gates]
        )
        builder.bits(np.array(outputs))
        return builder.finish(len(outputs))


@cache
def _normal(table: int, pins: tuple[int, ...]) -> tuple[tuple[int, ...], int, int]:
    """The variables that matter, a table on those that is 0 at 0, and whether that is the complement."""
    count = max(pins, default=0) >> 1
    masks, full = free_variables(range(1, 1 + count))
    table = evaluate(table, [masks[pin >> 1] ^ full * (pin & 1) for pin in pins], full)
    kept = tuple(
        node for node in range(1, 1 + count) if (table & masks[node]) >> 2 ** (node - 1) != table & ~masks[node]
    )
    masks, full = free_variables(kept)
    table = evaluate(table, [masks.get(node, 0) for node in range(1, 1 + count)], full)
    return kept, table ^ full * (table & 1), table & 1


def evaluate(table: int, masks: Sequence[int], full: int) -> int:
    """A gate on many rows at once. Bit r of each mask is a pin's value in row r."""
    result = 0
    for product in _products(table, len(masks)):
        term = full
        for pin in product:
            term &= masks[pin]
        result ^= term
    return result


@cache
def _products(table: int, pins: int) -> list[tuple[int, ...]]:
    """The table as an XOR of ANDs of pins. It is `low ^ (low ^ high) & last`, and so on for each half."""
    if table == 0 or not pins:
        return [()] if table else []
    high, low = divmod(table, 1 << (1 << pins - 1))
    return _products(low, pins - 1) + [(*product, pins - 1) for product in _products(low ^ high, pins - 1)]


def free_variables(nodes: Iterable[int]) -> tuple[dict[int, int], int]:
    """Masks that give the nodes every combination of values, and the mask of all rows. Node 0 stays 0."""
    free = [node for node in dict.fromkeys(nodes) if node]
    masks, full = _patterns(len(free))
    return {0: 0} | dict(zip(free, masks, strict=True)), full


@cache
def _patterns(count: int) -> tuple[list[int], int]:
    full = 2**2**count - 1
    return [full // (2**2**place + 1) << 2**place for place in range(count)], full


def simulate(
    gates: list[Gate], signals: Iterable[int], masks: dict[int, int], full: int, limit: int
) -> list[int] | None:
    """The signals' masks, or None if the nodes in `masks` do not decide them within `limit` more."""
    signals, limit = list(signals), limit + len(masks)
    pending = [signal >> 1 for signal in signals]
    while pending:
        pins, table = gates[pending[-1]]
        if pending[-1] in masks:
            pending.pop()
        elif not pins or len(masks) > limit or len(pending) > 8 * limit:
            return None
        elif missing := [pin >> 1 for pin in pins if pin >> 1 not in masks]:
            pending += missing
        else:
            masks[pending.pop()] = evaluate(table, [masks[pin >> 1] ^ full * (pin & 1) for pin in pins], full)
    return [masks[signal >> 1] ^ full * (signal & 1) for signal in signals]
