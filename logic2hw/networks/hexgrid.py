"""Hex gate grids: rows of AND, OR and XOR cells, each reading the two cells above it."""

from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, require_indices
from logic2hw.graph import ZERO, Graph, GraphBuilder, Luts, Votes
from logic2hw.netlist import Readout
from logic2hw.networks.encoders import OneHot
from logic2hw.networks.limits import MAX_INPUTS

AND, OR, XOR = 0, 1, 2
MAX_ROWS = 2**16

_FUNCTIONS = np.array([1, 7, 6], np.uint8)  # of AND, OR and XOR, as `Luts` numbers them


@dataclass(frozen=True, eq=False)
class HexGrid:
    """The grid widens for `ramp` rows and narrows for the last `ramp`. Column j of the last row is worth j + 1."""

    rows: int
    columns: int
    ramp: int
    cells: Array  # AND, OR or XOR, row after row

    def __post_init__(self) -> None:
        require(self.columns > 0, "the model has no inputs")
        require_at_most(self.columns, MAX_INPUTS, "inputs")
        require(1 <= self.ramp <= self.rows // 2, f"two ramps of {self.ramp} rows do not fit a grid of {self.rows}")
        require_at_most(self.rows, MAX_ROWS, "rows")
        require(self.cells.shape == (self.units,), f"the grid has {self.units} cells but {self.cells.size} gate types")
        require_indices(self.cells, "the grid", AND, XOR)

    @property
    def widths(self) -> list[int]:
        return row_widths(self.rows, self.columns, self.ramp)

    @property
    def units(self) -> int:
        return sum(self.widths)

    @property
    def encoder(self) -> OneHot:
        """The encoder for inputs from 0 to 1. An input of 0 lights no column."""
        return OneHot(1, np.arange(self.columns + 1) / self.columns, dark=1)

    @property
    def readout(self) -> Readout:
        """The readout for outputs in steps of `1 / columns`."""
        return Readout(scale=(1 / self.columns,))

    def graph(self) -> Graph:
        """Return the graph that has a layer of gates for each row."""
        builder = GraphBuilder([self.columns])
        above = builder.input
        for row, cells in enumerate(np.split(self.cells, np.cumsum(self.widths)[:-1])):
            wiring = self._wiring(row, len(cells), builder.tensors[above].channels)
            above = builder.apply(Luts(wiring, _FUNCTIONS[cells]), above)
        columns = np.arange(self.columns)
        worths = Votes(np.array([self.columns]), columns, columns + 1, np.zeros(1, np.int64))
        return builder.finish(builder.apply(worths, above))

    @property
    def parents(self) -> Array:
        """`(cells, 2)`: the nodes that each cell reads, with `ZERO` for one beyond the edge. The inputs come first."""
        above = np.arange(self.columns)
        rows = []
        for row, width in enumerate(self.widths):
            rows.append(np.append(above, ZERO)[self._wiring(row, width, len(above))])
            above = above[-1] + 1 + np.arange(width)
        return np.concatenate(rows)

    def first_parent(self, row: int) -> int:
        """Cell j of this row reads the cells `j + first_parent` and the next, above it."""
        if row >= self.rows - self.ramp:
            return 0
        return -1 if row < self.ramp else -((row - self.ramp) % 2)

    def _wiring(self, row: int, width: int, width_above: int) -> Array:
        """Return the two cells of the row above that each cell reads."""
        parents = np.arange(width)[:, None] + np.arange(2) + self.first_parent(row)
        return np.where((parents >= 0) & (parents < width_above), parents, ZERO)


def row_widths(rows: int, columns: int, ramp: int) -> list[int]:
    return [columns + min(row, ramp - 1, rows - 1 - row) for row in range(rows)]
