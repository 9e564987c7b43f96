"""FanIn: a walk back from the votes, along the pins that hold each cell at its value.

A pin is left out only if changing it could never change the cell, whatever the other pins are. So on one row the
inputs that are reached hold every traced cell by themselves.
"""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import kernel
from logic2hw.netlist import LUT, Netlist

RISES, FALLS = 1, 2  # what a cell can do when the node on a pin goes from 0 to 1
_THRESHOLDS = np.arange(1, 10) / 10
_MOST_PATHS = 1e100


class FanIn:
    def __init__(self, n: Netlist) -> None:
        self._netlist = n
        self.effects = np.where(n.weights > 0, RISES, np.where(n.weights < 0, FALLS, 0)).astype(np.uint8)
        _lut_effects(n.kinds, n.starts, n.values, self.effects)
        swapped = (self.effects & 1) << 1 | self.effects >> 1
        self.effects = np.where(n.pins & 1, swapped, self.effects)

    def paths(self, chances: Array, outputs: Array, both: bool, threshold: float = 0.5) -> Array:
        """`(nodes, 2)`: the paths that reach a node and need it 0, or 1, each counted by the weights on it.

        They start at the votes that raise these `outputs`, and with `both` at those that lower them too. A path ends
        where the probability of the value that it needs is not above `threshold`.
        """
        n = self._netlist
        paths = np.zeros((n.nodes, 2))
        paths[n.nodes - n.outputs + outputs] = both, 1
        _walk(n.starts, n.pins, n.weights, self.effects, chances, threshold, paths)
        return paths

    def inputs(self, paths: Array) -> Array:
        """From -1 to 1 an input: above 0 if it matters by being on, and below by being off."""
        off, on = paths[1 : self._netlist.first_cell].T
        return normalised(on - off)

    def averaged(self, chances: Array, outputs: Array, both: bool) -> Array:
        """The mean map over thresholds."""
        return normalised(np.mean([self.inputs(self.paths(chances, outputs, both, at)) for at in _THRESHOLDS], axis=0))


def normalised(values: Array) -> Array:
    return np.asarray(values / (np.abs(values).max() or 1))


@kernel
def _lut_effects(kinds: Array, starts: Array, tables: Array, effects: Array) -> None:
    for cell in range(len(kinds)):
        pins = starts[cell + 1] - starts[cell] if kinds[cell] == LUT else 0
        for pin in range(pins):
            for entry in range(1 << pins):
                low, high = tables[cell] >> (entry & ~(1 << pin)) & 1, tables[cell] >> (entry | 1 << pin) & 1
                effects[starts[cell] + pin] |= RISES * (high > low) + FALLS * (high < low)


@kernel
def _walk(
    starts: Array, pins: Array, weights: Array, effects: Array, chances: Array, threshold: float, paths: Array
) -> None:
    first = len(paths) - len(starts) + 1
    for cell in range(len(starts) - 2, -1, -1):
        for value in range(2):
            count = min(paths[first + cell, value], _MOST_PATHS)
            for pin in range(starts[cell], starts[cell + 1] if count else 0):
                node = pins[pin] >> 1
                for needed in range(2):
                    chance = chances[node] if needed else 1 - chances[node]
                    if chance > threshold and effects[pin] & (RISES if needed == value else FALLS):
                        paths[node, needed] += count * max(1, abs(weights[pin]))
