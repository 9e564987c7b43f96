"""Removing the cells that no output depends on."""

from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.common.jit import kernel
from logic2hw.netlist import Netlist


def sweep(netlist: Netlist) -> Netlist:
    n = netlist
    live = np.zeros(n.nodes, np.bool_)
    live[: n.first_cell] = live[-n.outputs :] = True
    _mark(n.starts, n.pins, n.first_cell, live)
    if live.all():
        return netlist
    kept, lengths = live[n.first_cell :], np.diff(n.starts)
    kept_pins = np.repeat(kept, lengths)
    pins = n.pins[kept_pins]
    renumbered = np.cumsum(live, dtype=np.int32) - 1
    return replace(
        netlist,
        kinds=n.kinds[kept],
        starts=starts_of(lengths[kept]),
        pins=2 * renumbered[pins >> 1] + (pins & 1),
        weights=n.weights[kept_pins],
        values=n.values[kept],
        origins=np.compress(kept, n.origins, axis=0),
    )


@kernel
def _mark(starts: Array, pins: Array, first_cell: int, live: Array) -> None:
    for cell in range(len(starts) - 2, -1, -1):
        if live[first_cell + cell]:
            for pin in range(starts[cell], starts[cell + 1]):
                live[pins[pin] >> 1] = True
