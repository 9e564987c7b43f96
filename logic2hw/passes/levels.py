"""How far each node is from the inputs."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import kernel
from logic2hw.netlist import Netlist


def levels_of(netlist: Netlist) -> Array:
    """The cells on each node's longest path from the inputs. Outputs come after all others."""
    levels = np.zeros(netlist.nodes, np.int64)
    _longest_paths(netlist.starts, netlist.pins, levels)
    levels[-netlist.outputs :] = levels.max() + 1
    return levels


@kernel
def _longest_paths(starts: Array, pins: Array, levels: Array) -> None:
    first = len(levels) - len(starts) + 1
    for cell in range(len(starts) - 1):
        for pin in range(starts[cell], starts[cell + 1]):
            if levels[pins[pin] >> 1] >= levels[first + cell]:
                levels[first + cell] = levels[pins[pin] >> 1] + 1
