"""Sorting a freely wired graph into layers."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.errors import InputError


def by_level(reads: list[list[int]], names: list[str] | Array) -> list[Array]:
    """The units of each level, given the units that each reads."""
    readers: list[list[int]] = [[] for _ in reads]
    for unit, sources in enumerate(reads):
        for source in sources:
            readers[source].append(unit)
    waiting = [len(sources) for sources in reads]
    levels, ready = [], [unit for unit, count in enumerate(waiting) if not count]
    while ready:
        levels.append(np.array(sorted(ready)))
        freed = []
        for reader in (reader for unit in ready for reader in readers[unit]):
            waiting[reader] -= 1
            if not waiting[reader]:
                freed.append(reader)
        ready = freed
    if any(waiting):
        stuck = names[next(unit for unit, count in enumerate(waiting) if count)]
        raise InputError(f"gate {stuck} depends on a loop, so the net is not combinational", "Cut the feedback.")
    return levels
