"""Giving each cell a pipeline stage, so that the slowest stage is as fast as can be."""

from logic2hw.synth.cells import Adder, MappedCell
from logic2hw.synth.families import Family

_PRECISION = 0.01  # ns


def assign(cells: list[MappedCell], family: Family, stages: int, period: float | None = None) -> tuple[int, float]:
    """Set `stage` and `level`. With a `period` in ns, the fewest stages that are estimated to meet it are added.

    Returns the number of stages and the estimated period. With 0 stages there are no registers.
    """
    steps = [(cell.reads, cell.makes, _delay(cell, family)) for cell in cells]
    low, high = max((delay for _, _, delay in steps), default=0), _schedule(steps, float("inf"))[1]
    if period is not None:
        stages = max(stages, 1 + max(_schedule(steps, max(low, period - family.register_ns))[0], default=0))
    while stages > 1 and high - low > _PRECISION:
        middle = (low + high) / 2
        low, high = (low, middle) if max(_schedule(steps, middle)[0]) < stages else (middle, high)
    chosen, slowest = _schedule(steps, high)
    levels: dict[int, tuple[int, int]] = {}
    for cell, stage, (reads, makes, _) in zip(cells, chosen, steps, strict=True):
        adders, luts = max((levels.get(pin, (0, 0)) for pin in reads), default=(0, 0))
        cell.stage, cell.level = stage, (adders + 1, 0) if isinstance(cell, Adder) else (adders, luts + 1)
        levels |= dict.fromkeys(makes, cell.level)
    return stages, slowest + family.register_ns


def _delay(cell: MappedCell, family: Family) -> float:
    if isinstance(cell, Adder):
        return family.chain_ns + family.carry_ns * max(len(cell.links), family.longest_chain / 2)
    return family.lut_ns * (1 if family.lut_pins or len(cell.reads) > 2 else 0.5)


def _schedule(steps: list[tuple[list[int], list[int], float]], limit: float) -> tuple[list[int], float]:
    """Each cell in the first stage that has time left for it, and the longest stage."""
    ready: dict[int, tuple[int, float]] = {}
    stages, slowest = [], 0.0
    for reads, makes, delay in steps:
        stage, time = max((ready.get(pin, (0, 0.0)) for pin in reads), default=(0, 0.0))
        stage, time = (stage, time + delay) if time + delay <= limit else (stage + 1, delay)
        for signal in makes:
            ready[signal] = stage, time
        stages.append(stage)
        slowest = max(slowest, time)
    return stages, slowest
