"""Signal probabilities: how often each node is 1. The outputs, which are no bits, get 0."""

import math

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, kernel
from logic2hw.netlist import LUT, Netlist
from logic2hw.simulate.signals import node_values, pack_rows

_MOST_WORDS = 2**22  # of node values at a time
_MOST_TOTALS = 4096  # that a neuron may have for its distribution to be worked out exactly


def empirical(netlist: Netlist, bits: Array) -> Array:
    """Over these rows."""
    ones, step = np.zeros(netlist.nodes, np.int64), 64 * max(1, _MOST_WORDS // netlist.nodes)
    with progress.task("Counting signals", len(bits)) as advance:
        for start in range(0, len(bits), step):
            rows = bits[start : start + step]
            values = node_values(netlist, rows)
            values[:, -1] &= pack_rows(np.ones((len(rows), 1), np.uint8))[0, -1]
            ones += np.bitwise_count(values).sum(axis=1, dtype=np.int64)
            advance(len(rows))
    return ones / max(1, len(bits))


def analytic(n: Netlist, inputs: Array) -> Array:
    """From the inputs' probabilities, as if the pins of each cell were independent."""
    chances = np.concatenate([[0.0], inputs, np.zeros(len(n))])
    _propagate(n.kinds, n.starts, n.pins, n.weights, n.values, n.outputs, chances, np.empty(_MOST_TOTALS + 1))
    return chances


@helper
def chance_of(signal: int, chances: Array) -> float:
    return float(1 - chances[signal >> 1] if signal & 1 else chances[signal >> 1])


@helper
def lut_chance(table: int, pins: Array, chances: Array, scratch: Array, varied: int) -> float:
    """The real-valued form of a gate, in which AND is ab; or its derivative in the pin `varied`, unless that is -1."""
    size = 1 << len(pins)
    for entry in range(size):
        scratch[entry] = table >> entry & 1
    for pin in range(len(pins)):
        chance, size = chance_of(pins[pin], chances), size >> 1
        for entry in range(size):
            rise = scratch[2 * entry + 1] - scratch[2 * entry]
            scratch[entry] = rise if pin == varied else scratch[2 * entry] + chance * rise
    return float(scratch[0])


@helper
def _neuron_chance(constant: int, pins: Array, weights: Array, chances: Array, scratch: Array) -> float:
    """From the distribution of the total, or where that is too wide, from a normal one."""
    mean, variance, reach = float(constant), 0.0, 0
    for pin in range(len(pins)):
        chance, weight = chance_of(pins[pin], chances), float(weights[pin])
        mean, variance = mean + weight * chance, variance + weight * weight * chance * (1 - chance)
        reach += abs(weights[pin])
    if variance == 0:
        return 1.0 if mean >= 0 else 0.0
    if reach > _MOST_TOTALS:
        return math.erfc(-(mean + 0.5) / math.sqrt(2 * variance)) / 2
    for total in range(reach + 1):
        scratch[total] = total == 0
    top = 0
    for pin in range(len(pins)):
        chance, step = chance_of(pins[pin] ^ (weights[pin] < 0), chances), abs(weights[pin])
        constant += min(weights[pin], 0)
        for total in range(top, -1, -1):
            moved = scratch[total] * chance
            scratch[total] -= moved
            scratch[total + step] += moved
        top += step
    fires = 0.0
    for total in range(max(0, -constant), reach + 1):
        fires += scratch[total]
    return min(fires, 1.0)


@kernel
def _propagate(
    kinds: Array,
    starts: Array,
    pins: Array,
    weights: Array,
    tables: Array,
    outputs: int,
    chances: Array,
    scratch: Array,
) -> None:
    first = len(chances) - len(kinds)
    for cell in range(len(kinds) - outputs):
        begin, end = starts[cell], starts[cell + 1]
        if kinds[cell] == LUT:
            chances[first + cell] = lut_chance(tables[cell], pins[begin:end], chances, scratch, -1)
        else:
            chances[first + cell] = _neuron_chance(tables[cell], pins[begin:end], weights[begin:end], chances, scratch)
