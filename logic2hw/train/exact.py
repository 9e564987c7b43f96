"""A hex grid with zero error, posed as a SAT problem."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.networks import HexGrid
from logic2hw.networks.hexgrid import AND, OR, XOR
from logic2hw.train.running import Run

_FALSE = 1  # a variable that is held false
_SLICE = 2000  # conflicts between looks for Ctrl-C


def solve(grid: HexGrid, lit: Array, wanted: Array, conflicts: int, run: Run) -> tuple[str, Array | None]:
    """Cells for a grid of this shape on which column `lit[i]` scores `wanted[i]`: "found", "none" or "undecided".

    The search is bounded by conflicts rather than by time, so that it ends the same way on a busy machine.
    """
    from pysat.solvers import Cadical195

    # On the main thread PySAT takes Ctrl-C for itself, and jumps out of the solver.
    with Cadical195(bootstrap_with=_clauses(grid, lit, wanted)) as sat, ThreadPoolExecutor(1) as thread:
        for spent in run.steps("Solving", conflicts, _SLICE):
            sat.conf_budget(min(_SLICE, conflicts - spent))
            if (satisfied := thread.submit(sat.solve_limited).result()) is False:
                return "none", None
            if satisfied:
                one, both = (np.array(sat.get_model()[1 : 1 + 2 * grid.units]) > 0).reshape(-1, 2).T
                return "found", np.select([~one, both], [AND, OR], XOR).astype(np.int8)
            run.tell(f"SAT on {grid.rows} rows: {spent + _SLICE:,} of {conflicts:,} conflicts")
    return "undecided", None


def _clauses(grid: HexGrid, lit: Array, wanted: Array) -> Iterator[list[int]]:
    """Two variables say what a cell is: its result when one parent is on, and when both are."""
    yield [-_FALSE]
    kinds = [(2 + 2 * cell, 3 + 2 * cell) for cell in range(grid.units)]
    yield from map(list, kinds)
    fresh, parents = count(2 + 2 * grid.units), grid.parents.tolist()
    for column, target in zip(lit.tolist(), wanted.tolist(), strict=True):
        values = {column: -_FALSE}  # of the nodes that this column can reach
        for node, (pair, (one, both)) in enumerate(zip(parents, kinds, strict=True), grid.columns):
            a, b = (values.get(parent, _FALSE) for parent in pair)
            if a == b == _FALSE:
                continue
            values[node] = out = next(fresh)
            yield [a, b, -out]
            for unless, result in (([-a, b], one), ([a, -b], one), ([-a, -b], both)):
                yield from ([*unless, -result, out], [*unless, result, -out])
        last = [values.get(grid.units + place, _FALSE) for place in range(grid.columns)]
        yield from _adding_up(last, target, fresh)


def _adding_up(columns: list[int], target: int, fresh: Iterator[int]) -> Iterator[list[int]]:
    """From the dearest column down, a variable stands for each amount that may still be owed."""
    owed = {target: -_FALSE}
    for worth in range(len(columns), 0, -1):
        after: dict[int, int] = {}
        for amount, state in owed.items():
            for literal, rest in ((columns[worth - 1], amount - worth), (-columns[worth - 1], amount)):
                if 0 <= rest <= worth * (worth - 1) // 2 and rest not in after:
                    after[rest] = next(fresh)
                yield [-state, -literal, after.get(rest, _FALSE)]
        owed = after
