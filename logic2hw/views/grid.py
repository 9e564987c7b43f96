"""A hex grid with its gate types and active paths, and the curve that it computes."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.figures import new_figure
from logic2hw.common.validation import require
from logic2hw.graph import ZERO
from logic2hw.networks import HexGrid
from logic2hw.rows import Rows
from logic2hw.views.nodes import active_nodes

_KINDS = {"AND": ("#0072b2", "&"), "OR": ("#009e73", "≥1"), "XOR": ("#e69f00", "=1")}
_ROW_PITCH = math.sqrt(3) / 2
_CORNERS = np.array([[math.sin(turn), math.cos(turn)] for turn in np.arange(6) * math.pi / 3]) / math.sqrt(3)
_MOST_MARKED, _MOST_CELLS = 800, 100_000


def grid_figure(circuit: Circuit, grid: HexGrid, bits: Array | None, rows: Rows | None) -> Figure:
    """`bits` is one encoded input, whose paths are lit. `rows` give the target curve."""
    require(grid.units <= _MOST_CELLS, f"{grid.units:,} cells are too many to draw", "Use `logic2hw info`.")
    figure = new_figure(12, 7.5)
    panels = figure.subplot_mosaic("g.;gc;g.", width_ratios=[5, 3], height_ratios=[1, 3, 1])
    _draw_grid(panels["g"], circuit, grid, bits)
    _draw_curve(panels["c"], circuit, bits, rows)
    return figure


def _centres(grid: HexGrid) -> Array:
    """Of the inputs and then the cells. Each cell lies between its two parents."""
    left, places = 0.0, [[column, 0.0] for column in range(grid.columns)]
    for row, width in enumerate(grid.widths):
        left += grid.first_parent(row) + 0.5
        places += [[left + column, -(row + 1) * _ROW_PITCH] for column in range(width)]
    return np.array(places)


def _draw_grid(axes: Axes, circuit: Circuit, grid: HexGrid, bits: Array | None) -> None:
    centres, (colours, marks) = _centres(grid), zip(*_KINDS.values(), strict=True)
    on = np.ones(len(centres), bool) if bits is None else active_nodes(circuit.network.lower(), bits)
    faces = ["#555555"] * grid.columns + [colours[kind] for kind in grid.cells]
    cells = PolyCollection(list(centres[:, None] + 0.94 * _CORNERS), facecolors=faces, linewidths=0)
    cells.set_alpha(np.where(on, 0.9, 0.17).tolist())
    axes.add_collection(cells)
    if bits is not None:
        paths = [
            centres[[parent, node]]
            for node, parents in enumerate(grid.parents, grid.columns)
            for parent in parents
            if parent != ZERO and on[parent] and on[node]
        ]
        axes.add_collection(LineCollection(paths, colors="black", linewidths=1.4, capstyle="round"))
    if grid.units <= _MOST_MARKED:
        size, scale = min(10, 135 / max(grid.rows, *grid.widths)), circuit.network.readout.scale[0]
        for node, kind in enumerate(grid.cells, grid.columns):
            if bits is None or not on[node]:
                colour = "white" if on[node] else "#999999"
                axes.text(
                    centres[node, 0], centres[node, 1], marks[kind], ha="center", va="center", size=size, color=colour
                )
        for column in range(grid.columns):
            for (x, y), shift in ((centres[column], 0.95), (centres[column - grid.columns], -0.95)):
                axes.text(x, y + shift, f"{(column + 1) * scale:.2g}", ha="center", va="center", size=size + 1)
    handles = [Patch(color=colour, label=f"{name} ({mark})") for name, (colour, mark) in _KINDS.items()]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    (left, bottom), (right, top) = centres.min(axis=0), centres.max(axis=0)
    axes.set(xlim=(left - 1, right + 1), ylim=(bottom - 1.5, top + 1.5), aspect="equal")
    axes.set_title(f"{grid.rows} rows, {grid.columns} columns, ramp {grid.ramp}: {grid.units:,} cells")
    axes.set_axis_off()


def _draw_curve(axes: Axes, circuit: Circuit, bits: Array | None, rows: Rows | None) -> None:
    columns, readout = circuit.network.inputs, circuit.network.readout

    def points(inputs: Array) -> tuple[Array, Array]:
        outputs = circuit.reference(inputs, encoded=True)[:, 0] * readout.scale[0] + readout.offset[0]
        return inputs @ np.arange(1, columns + 1) / columns, outputs

    title = "What the grid computes"
    if rows and rows.y is not None:
        (x, y), target = points(rows.samples.bits()), rows.y.reshape(len(rows), -1)[:, 0]
        order, title = x.argsort(), f"{title}: summed error {round(float(np.abs(y - target).sum()), 6):g}"
        axes.plot(x[order], target[order], "s--", color="#999999", markersize=10, fillstyle="none", label="target")
    axes.plot(*points(np.eye(columns + 1, columns, -1, np.uint8)), "o-", color="#0072b2", label="learned")
    if bits is not None:
        x, y = points(bits[None])
        axes.plot(x, y, "*", color="#d55e00", markersize=16, label=f"shown: {x[0]:.3g} → {y[0]:.3g}")
    axes.set(title=title, xlabel="input", ylabel="output")
    axes.grid(alpha=0.3)
    axes.legend()
