"""The baselines: gradients of a score through the real-valued forms of the cells.

A neuron's form is a sigmoid, as wide as its total varies on random inputs.
"""

import math

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import kernel
from logic2hw.explain.probability import chance_of, lut_chance
from logic2hw.netlist import LUT, Netlist

_STEPS = 20


def vanilla(n: Netlist, x: Array, output: int) -> Array:
    chances, slopes = np.concatenate([[0.0], x, np.zeros(len(n))]), np.zeros(n.nodes)
    slopes[n.nodes - n.outputs + output] = 1
    _differentiate(n.kinds, n.starts, n.pins, n.weights, n.values, n.outputs, chances, slopes)
    return slopes[1 : n.first_cell]


def integrated(netlist: Netlist, x: Array, output: int) -> Array:
    """Along the line from the row of zeros."""
    return np.asarray(x * np.mean([vanilla(netlist, x * (step + 0.5) / _STEPS, output) for step in range(_STEPS)], 0))


@kernel
def _differentiate(
    kinds: Array, starts: Array, pins: Array, weights: Array, tables: Array, outputs: int, chances: Array, slopes: Array
) -> None:
    first, scratch, steepness = len(chances) - len(kinds), np.empty(64), np.ones(len(kinds))
    for cell in range(len(kinds) - outputs):
        if kinds[cell] == LUT:
            chances[first + cell] = lut_chance(
                tables[cell], pins[starts[cell] : starts[cell + 1]], chances, scratch, -1
            )
            continue
        total, squares = tables[cell] + 0.5, 0.0
        for pin in range(starts[cell], starts[cell + 1]):
            total += weights[pin] * chance_of(pins[pin], chances)
            squares += float(weights[pin]) ** 2
        width = math.sqrt(max(squares, 1.0)) / 2
        chance = (1 + math.tanh(total / width / 2)) / 2
        chances[first + cell], steepness[cell] = chance, chance * (1 - chance) / width
    for cell in range(len(kinds) - 1, -1, -1):
        begin, end = starts[cell], starts[cell + 1]
        for pin in range(begin, end if slopes[first + cell] else begin):
            if kinds[cell] == LUT:
                slope = lut_chance(tables[cell], pins[begin:end], chances, scratch, pin - begin)
            else:
                slope = weights[pin] * steepness[cell]
            slopes[pins[pin] >> 1] += (-slope if pins[pin] & 1 else slope) * slopes[first + cell]
