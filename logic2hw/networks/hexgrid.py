"""Hex gate grids: rows of AND, OR and XOR cells, each reading the two cells above it."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from logic2hw.arrays import Array
from logic2hw.netlist import FALSE, Builder, Netlist, Readout
from logic2hw.networks.encoders import OneHot
from logic2hw.networks.network import ZERO, Network
from logic2hw.networks.validation import require, require_at_most, require_indices

AND, OR, XOR = 0, 1, 2
MAX_ROWS = 2**16


@dataclass(frozen=True, eq=False, kw_only=True)
class HexGrid(Network):
    """The grid widens for `ramp` rows and narrows for the last `ramp`. Column j of the last row is worth j + 1."""

    kind: ClassVar[str] = "hex"

    rows: int
    ramp: int
    cells: Array  # AND, OR or XOR, row after row

    @classmethod
    def on_unit_interval(cls, rows: int, columns: int, ramp: int, cells: Array) -> Self:
        """A grid from 0..1 to a number in steps of `1 / columns`. An input of 0 lights no column."""
        encoder, readout = OneHot(1, np.arange(columns + 1) / columns, dark=1), Readout(scale=(1 / columns,))
        return cls(inputs=columns, encoder=encoder, readout=readout, rows=rows, ramp=ramp, cells=cells)

    def _validate(self) -> None:
        require(1 <= self.ramp <= self.rows // 2, f"two ramps of {self.ramp} rows do not fit a grid of {self.rows}")
        require_at_most(self.rows, MAX_ROWS, "rows")
        require(self.cells.shape == (self.units,), f"the grid has {self.units} cells but {self.cells.size} gate types")
        require_indices(self.cells, "the grid", AND, XOR)

    @property
    def outputs(self) -> int:
        return 1

    @property
    def widths(self) -> list[int]:
        return row_widths(self.rows, self.inputs, self.ramp)

    @property
    def forward_rows(self) -> int:
        return math.ceil(2**22 / (self.inputs + self.ramp))

    def forward(self, bits: Array) -> Array:
        above, done, looks_left = np.packbits(bits.T, axis=1), 0, True  # a byte holds eight samples
        for row, width in enumerate(self.widths):
            looks_left = row < self.ramp or (row < self.rows - self.ramp and not looks_left)
            padded = np.pad(above, ((int(looks_left), 1), (0, 0)))
            a, b = padded[:width], padded[1 : width + 1]
            gates = self.cells[done : done + width]
            above = np.stack([a & b, a | b, a ^ b])[gates, np.arange(width)]
            done += width
        scores: Array = np.unpackbits(above, axis=1, count=len(bits)).T @ np.arange(1, self.inputs + 1)[:, None]
        return scores

    def lower(self) -> Netlist:
        builder = Builder(self.inputs)
        tables = np.array([0b1000, 0b1110, 0b0110])[self.cells]
        signals = builder.inputs
        for row, row_tables in enumerate(np.split(tables, np.cumsum(self.widths)[:-1])):
            parents = np.arange(len(row_tables))[:, None] + np.arange(2) + self.first_parent(row)
            present = (parents >= 0) & (parents < len(signals))
            signals = builder.luts(np.where(present, signals.take(parents, mode="clip"), FALSE), row_tables, row)
        builder.sums(signals, [range(1, self.inputs + 1)], [0], self.rows)
        return builder.finish(1, self.readout)

    @property
    def parents(self) -> Array:
        """`(cells, 2)`: the nodes that each cell reads, with `ZERO` for one beyond the edge."""
        above, rows = np.arange(self.inputs), []
        for row, width in enumerate(self.widths):
            padded = np.concatenate([[ZERO], above, [ZERO]])
            rows.append(padded[np.arange(width)[:, None] + np.arange(1, 3) + self.first_parent(row)])
            above = above[-1] + 1 + np.arange(width)
        return np.concatenate(rows)

    def first_parent(self, row: int) -> int:
        """Cell j of this row reads the cells `j + first_parent` and the next, above it."""
        if row >= self.rows - self.ramp:
            return 0
        return -1 if row < self.ramp else -((row - self.ramp) % 2)


def row_widths(rows: int, columns: int, ramp: int) -> list[int]:
    return [columns + min(row, ramp - 1, rows - 1 - row) for row in range(rows)]
