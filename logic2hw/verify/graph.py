"""The prover's own graph of truth tables, in which equal structure is one node.

Node 0 is the constant 0, the inputs follow, and then the gates. A signal is `2 * node + inverted`. A mask is an integer
that holds a signal's value in many rows, a bit for each, and `full` is the mask that is 1 in all of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from logic2hw.netlist import Builder, Netlist

Gate: TypeAlias = tuple[tuple[int, ...], int]  # pins and a table. An input has no pins.

FALSE, TRUE = 0, 1
AND, OR, XOR = 0x8, 0xE, 0x6
PARITY, MAJORITY = 0x96, 0xE8
CHOICE = 0xCA  # pin 1 if pin 2 is set, and otherwise pin 0


def node_of(signal: int) -> int:
    return signal >> 1


def is_inverted(signal: int) -> int:
    return signal & 1


def negated(signal: int) -> int:
    return signal ^ 1


def translated(signal: int, signal_of_node: Sequence[int]) -> int:
    """Return what a signal of one graph has become in another."""
    return signal_of_node[signal >> 1] ^ (signal & 1)


class GateGraph:
    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.gates: list[Gate] = [((), 0)] * (1 + inputs)
        self._signals: dict[Gate, int] = {}

    def leaves(self) -> list[int]:
        """Return the signals of the constant and of the inputs, by node."""
        return list(range(0, 2 * (1 + self.inputs), 2))

    def gate(self, pins: Sequence[int], table: int) -> int:
        """Return the signal of a function of these pins, adding a node only if there is none like it."""
        nodes = sorted({0, *[pin >> 1 for pin in pins]})
        local_pins = tuple([2 * nodes.index(pin >> 1) + (pin & 1) for pin in pins])
        kept, table, inverted = _normal_form(table, local_pins)
        if not kept:
            return inverted
        if len(kept) == 1:
            return 2 * nodes[kept[0]] + inverted
        gate = tuple([2 * nodes[place] for place in kept]), table
        if gate not in self._signals:
            self._signals[gate] = 2 * len(self.gates)
            self.gates.append(gate)
        return self._signals[gate] ^ inverted

    def netlist(self, outputs: Sequence[int]) -> Netlist:
        """Return the graph for the simulator, with each of `outputs` as a score of one bit."""
        gates = self.gates[1 + self.inputs :]
        lengths = np.array([len(pins) for pins, _ in gates], np.int64)
        all_pins = np.array([pin for pins, _ in gates for pin in pins])
        builder = Builder(self.inputs)
        builder.ragged_luts(lengths, all_pins, [table for _, table in gates])
        builder.bits(np.array(outputs))
        return builder.finish(len(outputs))


@cache
def _normal_form(table: int, pins: tuple[int, ...]) -> tuple[tuple[int, ...], int, int]:
    """Return the nodes that matter, a table on those that is 0 at 0, and whether that is the complement.

    The pins read nodes that are numbered from 1 without gaps, or the constant.
    """
    nodes = range(1, 1 + node_of(max(pins, default=0)))
    masks, full = free_variables(nodes)
    table = evaluate(table, _masks_of(pins, masks, full), full)

    def matters(node: int) -> bool:
        where_set: int = (table & masks[node]) >> 2 ** (node - 1)
        return where_set != table & ~masks[node]

    kept = tuple(filter(matters, nodes))
    masks, full = free_variables(kept)
    table = evaluate(table, [masks.get(node, 0) for node in nodes], full)
    inverted = table & 1
    return kept, table ^ full if inverted else table, inverted


def evaluate(table: int, masks: Sequence[int], full: int) -> int:
    """Return the mask of a gate whose pins have these masks."""
    result = 0
    for product in _products(table, len(masks)):
        term = full
        for pin in product:
            term &= masks[pin]
        result ^= term
    return result


@cache
def _products(table: int, pins: int) -> list[tuple[int, ...]]:
    """Return the table as an XOR of ANDs of pins. It is `low ^ (low ^ high) & last`, and so on for each half."""
    if table == 0:
        return []
    if pins == 0:
        return [()]
    last = pins - 1
    high, low = divmod(table, 2**2**last)
    return _products(low, last) + [(*product, last) for product in _products(low ^ high, last)]


def free_variables(nodes: Iterable[int]) -> tuple[dict[int, int], int]:
    """Return masks that give the nodes every combination of values, and `full`. Node 0 stays 0."""
    free = [node for node in dict.fromkeys(nodes) if node]
    masks, full = _patterns(len(free))
    return {0: 0} | dict(zip(free, masks, strict=True)), full


@cache
def _patterns(count: int) -> tuple[list[int], int]:
    """Return, for each variable, the mask of the rows whose number has its bit set."""
    full = 2**2**count - 1
    run_lengths = [2**place for place in range(count)]
    return [full // (2**run + 1) << run for run in run_lengths], full


def simulate(
    gates: list[Gate], signals: Iterable[int], masks: dict[int, int], full: int, limit: int
) -> list[int] | None:
    """Return the signals' masks, or None if the nodes in `masks` do not decide them within `limit` more gates."""
    signals = list(signals)
    most_known = len(masks) + limit
    pending = [node_of(signal) for signal in signals]
    while pending:
        node = pending[-1]
        pins, table = gates[node]
        if node in masks:
            pending.pop()
        elif not pins or len(masks) > most_known or len(pending) > 8 * most_known:
            return None
        elif missing := [pin >> 1 for pin in pins if pin >> 1 not in masks]:
            pending += missing
        else:
            masks[pending.pop()] = evaluate(table, _masks_of(pins, masks, full), full)
    return _masks_of(signals, masks, full)


def _masks_of(signals: Iterable[int], masks: Mapping[int, int], full: int) -> list[int]:
    return [masks[signal >> 1] ^ full if signal & 1 else masks[signal >> 1] for signal in signals]
