"""Simulated annealing of a hex grid, as E. Buehler published it, with 64 candidates to a machine word."""

import math
from dataclasses import dataclass, replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, kernel
from logic2hw.common.validation import require
from logic2hw.networks import HexGrid
from logic2hw.networks.hexgrid import AND, XOR
from logic2hw.train.helpers import below, copy, generator, uniform
from logic2hw.train.result import Chart
from logic2hw.train.running import Run, require_positive

_LANES = 64
_POINTS = 250  # of the chart
_LONGEST_STRIDE = 1000


@dataclass(frozen=True)
class Schedule:
    """The defaults are the published ones."""

    steps: int = 50_000
    candidates: int = 64  # mutated copies in a step, of which the best is offered
    start_temperature: float = 1.0
    end_temperature: float = 0.001
    mutations: int = 12  # of a copy at first, falling to 1
    mutation_decay: float = 0.99  # a step
    restart_after: int = 5_000  # steps with no gain
    penalty: float = 1e6  # for an input at which no output fires where one should

    def __post_init__(self) -> None:
        require_positive(**{name: value for name, value in vars(self).items() if name != "penalty"})
        require(self.mutation_decay <= 1, "--mutation-decay is above 1", "Give a factor such as 0.99.")
        require(0 <= self.penalty <= 1e12, f"--penalty cannot be {self.penalty}", "Give 0 to 1e12.")


def anneal(
    grid: HexGrid, lit: Array, wanted: Array, schedule: Schedule, seed: int, run: Run, chart: Chart
) -> tuple[HexGrid, int]:
    """The best grid of this shape on which column `lit[i]` should score `wanted[i]`, and the steps taken."""
    values = np.zeros((grid.columns + grid.units + 1, len(lit)), np.int64)  # the last row is ZERO
    values[lit, np.arange(len(lit))] = -1
    parents, state = (grid.parents % len(values)).astype(np.uint32), generator(seed)
    cells = np.tile(grid.cells, (2, 1))  # the current grid and the best
    losses = np.full(3, np.inf)  # current, best since the restart, and best
    ages = np.array([0, schedule.restart_after])  # steps since the restart, and since a gain
    limits = schedule.candidates, schedule.mutations, schedule.restart_after
    rates = float(schedule.mutation_decay), float(schedule.penalty)
    cooling = (schedule.end_temperature / schedule.start_temperature) ** (1 / max(1, schedule.steps - 1))
    stride, done = min(math.ceil(schedule.steps / _POINTS), _LONGEST_STRIDE), 0
    for first in run.steps("Annealing", schedule.steps, stride):
        heats = schedule.start_temperature * cooling ** np.arange(first, min(first + stride, schedule.steps))
        done += _anneal(parents, values, wanted, cells, losses, ages, heats, limits, rates, state)
        chart.add(done, {"current": losses[0], "best": losses[2]})
        run.tell(f"step {done:,} of {schedule.steps:,}: best loss {losses[2]:g}")
        if not losses[2]:
            break
    return replace(grid, cells=cells[1].copy()), done


@kernel
def _anneal(
    parents: Array,
    values: Array,
    wanted: Array,
    cells: Array,
    losses: Array,
    ages: Array,
    heats: Array,
    limits: tuple[int, int, int],
    rates: tuple[float, float],
    state: Array,
) -> int:
    """A step at each temperature, or until the loss is 0. Returns the steps taken."""
    (candidates, mutations, restart_after), (decay, penalty) = limits, rates
    units = len(parents)
    one, both, offered = np.empty(units, np.int64), np.empty(units, np.int64), np.empty(units, np.int8)
    scores, lane_losses = np.empty(_LANES, np.int64), np.empty(_LANES)
    for step in range(len(heats)):
        if ages[1] >= restart_after:
            for cell in range(units):
                cells[0, cell] = below(state, 3)
            losses[0], losses[1], ages[0], ages[1] = np.inf, np.inf, 0, 0
        changes, least = max(1, int(mutations * decay ** float(ages[0]) + 0.5)), np.inf
        for first in range(0, candidates, _LANES):
            lanes = min(_LANES, candidates - first)
            _mutate(cells[0], lanes, changes, one, both, state)
            _evaluate(parents, one, both, values)
            _measure(values, len(values) - 1 - units, wanted, penalty, scores, lane_losses)
            lane = lane_losses[:lanes].argmin()
            if lane_losses[lane] < least:
                least = lane_losses[lane]
                for cell in range(units):
                    offered[cell] = (one[cell] >> lane & 1) * (2 - (both[cell] >> lane & 1))
        if least <= losses[0] or uniform(state) < math.exp((losses[0] - least) / heats[step]):
            losses[0] = least
            copy(offered, cells[0])
        ages[0], ages[1] = ages[0] + 1, 0 if least < losses[1] else ages[1] + 1
        losses[1] = min(losses[1], least)
        if least < losses[2]:
            losses[2] = least
            copy(offered, cells[1])
            if least == 0:
                return step + 1
    return len(heats)


@helper
def _mutate(cells: Array, lanes: int, changes: int, one: Array, both: Array, state: Array) -> None:
    """Bit i of `one` and `both` is what the cell of candidate i gives when one parent is on, and when both are."""
    for cell in range(len(cells)):
        one[cell], both[cell] = -int(cells[cell] != AND), -int(cells[cell] != XOR)
    for lane in range(lanes):
        for _ in range(changes):
            choice = below(state, 2 * len(cells))
            cell = choice >> 1
            kind, others = (cells[cell] + 1 + (choice & 1)) % 3, ~(1 << lane)
            one[cell] = one[cell] & others | int(kind != AND) << lane
            both[cell] = both[cell] & others | int(kind != XOR) << lane


@helper
def _evaluate(parents: Array, one: Array, both: Array, values: Array) -> None:
    first = len(values) - 1 - len(parents)
    for cell in range(len(parents)):
        a, b, node, on_one, on_both = parents[cell, 0], parents[cell, 1], np.uint32(first + cell), one[cell], both[cell]
        for case in range(values.shape[1]):
            left, right = values[a, case], values[b, case]
            values[node, case] = (left ^ right) & on_one | left & right & on_both


@helper
def _measure(values: Array, columns: int, wanted: Array, penalty: float, scores: Array, losses: Array) -> None:
    for lane in range(_LANES):
        losses[lane] = 0
    for case in range(len(wanted)):
        for lane in range(_LANES):
            scores[lane] = 0
        for column in range(columns):
            word = values[len(values) - 1 - columns + column, case]
            for lane in range(_LANES):
                scores[lane] += (column + 1) & -(word >> lane & 1)
        target = wanted[case]
        silence = penalty * columns if target else 0.0
        for lane in range(_LANES):
            losses[lane] += abs(scores[lane] - target) + (0.0 if scores[lane] else silence)
    for lane in range(_LANES):
        losses[lane] /= columns
