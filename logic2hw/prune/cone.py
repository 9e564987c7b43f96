"""The published MiniNet: all of one class's votes and their fan-in cone, with a fitted threshold."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.netlist import Netlist
from logic2hw.passes.resynthesis import with_outputs


def best_threshold(scores: Array, yes: Array) -> int:
    """The least score to answer yes to, for the fewest mistakes."""
    values, places = np.unique(scores, return_inverse=True)
    mistakes = np.append(0, np.cumsum(np.bincount(places, np.where(yes, 1, -1))))
    return int(np.append(values, values[-1] + 1)[mistakes.argmin()])


def cone(n: Netlist, label: int, threshold: int) -> Netlist:
    """Its one output is at least 0 for yes."""
    cell = len(n) - n.outputs + label
    span = slice(*n.starts[cell : cell + 2])
    return with_outputs(n, np.diff(n.starts)[[cell]], n.pins[span], n.weights[span], n.values[[cell]] - threshold)
