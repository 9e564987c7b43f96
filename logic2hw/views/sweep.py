"""Plots of a sweep's table."""

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logic2hw.common.figures import new_figure, save_figure, short

_ACROSS = 3
_MOST_TICKS = 12


def draw_sweep(rows: Sequence[Mapping[str, Any]], plots: Sequence[Mapping[str, str]], path: Path) -> None:
    """A panel for each plot: column `y` against `x`, a line for each value of `by`. Lines join the means of dots."""
    across, down = min(len(plots), _ACROSS), math.ceil(len(plots) / _ACROSS)
    figure = new_figure(5.2 * across, 4 * down)
    for number, plot in enumerate(plots, 1):
        _panel(figure.add_subplot(down, across, number), rows, plot["x"], plot["y"], plot.get("by", ""))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        save_figure(figure, path)


def _panel(axes: Axes, rows: Sequence[Mapping[str, Any]], x: str, y: str, by: str) -> None:
    rows = [row for row in rows if x in row and isinstance(row.get(y), int | float)]
    values = list(dict.fromkeys(row[x] for row in rows))
    numeric = not any(isinstance(value, str | bool) for value in values)
    places = {value: value if numeric else index for index, value in enumerate(values)}
    groups, lines = list(dict.fromkeys(str(row.get(by, "")) for row in rows)), []
    for group, marker in zip(groups, cycle("os^Dv")):
        dots = np.array([(places[row[x]], row[y]) for row in rows if str(row.get(by, "")) == group], float)
        steps = np.unique(dots[:, 0])
        means = [dots[dots[:, 0] == step, 1].mean() for step in steps]
        lines += axes.plot(steps, means, marker=marker, fillstyle="none", linestyle="-" if numeric else "")
        axes.scatter(dots[:, 0], dots[:, 1], 10, color=lines[-1].get_color(), alpha=0.5)
    if not numeric or len(values) <= _MOST_TICKS:
        axes.set_xticks(list(places.values()), [short(str(value)) for value in values], rotation=0 if numeric else 20)
    if by and lines:
        axes.legend(lines, list(map(short, groups)), title=by, fontsize=8)
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
