"""A graph as a table: each layer with its shape, its bits and its weights, and arcs to the layers that it reads."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from logic2hw.common.figures import short
from logic2hw.graph import Graph, Linear
from logic2hw.layer_facts import layer_columns, layer_facts

MOST_ROWS = 200
ROW_INCHES = 0.24

_COLUMNS = {"layer": 0.06, "operator": 0.105, "shape": 0.185, "values": 0.29, "parameters": 0.47, "name": 0.73}
_HISTOGRAM_LEFT = 0.65
_HISTOGRAM_WIDTH = 0.07
_BINS = 15
_LONGEST_NAME = 48
_BLUE = "#0072b2"


def table_inches(graph: Graph) -> float:
    """Return the height that the table needs."""
    return ROW_INCHES * (min(len(graph.layers), MOST_ROWS) + 3)


def draw_layer_table(axes: Axes, graph: Graph) -> None:
    rows = layer_facts(graph)[:MOST_ROWS]
    for heading, x in (_COLUMNS | {"weights": _HISTOGRAM_LEFT}).items():
        axes.text(x, -1, heading, size=9, weight="bold", va="center")
    for index, facts in enumerate(rows):
        if index % 2 == 0:
            axes.axhspan(index - 0.5, index + 0.5, xmin=0.05, color="#f2f2f2", linewidth=0)
        texts = layer_columns(facts) | {"layer": str(index), "name": short(facts["name"], _LONGEST_NAME)}
        for heading, x in _COLUMNS.items():
            axes.text(x, index, texts[heading], size=8, va="center")
        for source in facts["sources"]:
            _draw_arc(axes, source, index)
        if isinstance(operator := graph.layers[index].operator, Linear) and operator.trained:
            _draw_histogram(axes, operator, index)
    if left_out := len(graph.layers) - len(rows):
        axes.text(_COLUMNS["layer"], len(rows), f"and {left_out:,} more layers: see `logic2hw info --json`", size=8)
    axes.set(xlim=(0, 1), ylim=(len(rows) + 0.5, -1.5))
    axes.set_axis_off()


def _draw_arc(axes: Axes, source: int, reader: int) -> None:
    """Join neighbours by a straight arrow, and a branch by a curve that bulges as far for any length."""
    skips = reader - source > 1
    bend = f"arc3,rad={3 / (reader - source + 1) if skips else 0}"
    colour = "#d55e00" if skips else "#777777"
    ends = (0.045, source), (0.045, reader)
    axes.add_patch(FancyArrowPatch(*ends, connectionstyle=bend, arrowstyle="-|>", mutation_scale=7, color=colour))


def _draw_histogram(axes: Axes, operator: Linear, row: int) -> None:
    """Show how the weights are spread, with 0 in the middle."""
    largest = max(-int(operator.weights.min()), int(operator.weights.max()))
    bins = min(2 * largest + 1, _BINS)
    counts, _ = np.histogram(operator.weights, bins, (-largest - 0.5, largest + 0.5))
    width = _HISTOGRAM_WIDTH / bins
    lefts = _HISTOGRAM_LEFT + width * np.arange(bins)
    axes.bar(lefts, -0.8 * counts / counts.max(), 0.85 * width, row + 0.4, align="edge", color=_BLUE)
