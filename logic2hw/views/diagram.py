"""A circuit diagram of a small gate net or threshold net."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from logic2hw.common.arrays import Array
from logic2hw.graph import ZERO
from logic2hw.netlist import LUT, Cell, Netlist
from logic2hw.networks import Network
from logic2hw.views.nodes import GATE_NAMES, active_nodes, input_names, output_names

_MOST_IN_LAYER, _MOST_LAYERS = 40, 8
_PLUS, _MINUS, _WIRE, _ON = "#0072b2", "#d55e00", "#777777", "#ffe680"


@dataclass(frozen=True)
class _Box:
    text: str
    sources: Array  # nodes
    weights: Array | None = None  # or the sources are a gate's pins, from the top


def is_small(network: Network) -> bool:
    return tallest(network) <= _MOST_IN_LAYER and len(network.widths) <= _MOST_LAYERS


def tallest(network: Network) -> int:
    return max(network.inputs, network.outputs, *network.widths)


def draw_diagram(axes: Axes, network: Network, bits: Array | None) -> None:
    """With `bits`, one encoded input, the nodes that are 1 are lit."""
    layers = [[_Box(name, np.zeros(0, int)) for name in input_names(network)]]
    netlist = network.lower()
    layers += _cell_boxes(netlist, output_names(network))
    places = np.array(
        [(x, 1 - (y + 0.5) / len(layer)) for x, layer in enumerate(layers) for y in range(len(layer))], float
    )
    boxes, on = [box for layer in layers for box in layer], np.zeros(len(places), bool)
    notes = [""] * len(boxes)
    if bits is not None:
        on[: -network.outputs] = active_nodes(netlist, bits)
        notes[-network.outputs :] = [f" = {score}" for score in network.forward(bits[None])[0]]
    size, pitch = 10 if tallest(network) <= 16 else 7, 1 / max(8, tallest(network))
    for box, place, lit, note in zip(boxes, places, on, notes, strict=True):
        face = {"boxstyle": "round,pad=0.3", "facecolor": _ON if lit else "white", "edgecolor": "#333333"}
        side = "right" if not place[0] else "left" if place[0] == len(layers) - 1 else "center"
        axes.text(place[0], place[1], box.text + note, ha=side, va="center", size=size, bbox=face, zorder=3)
        weights = np.ones(len(box.sources)) if box.weights is None else box.weights.astype(float)
        pins = np.linspace(0.16, -0.16, len(weights)) * pitch * (box.weights is None)
        for source, weight, pin in zip(box.sources, weights, pins, strict=True):
            if source != ZERO and weight:
                colour = _WIRE if box.weights is None else _PLUS if weight > 0 else _MINUS
                faint = bits is not None and not on[source]
                path = [places[source], place + np.array([-0.15, pin]), place + np.array([0, pin])]
                path = path if box.weights is None else [places[source], place]
                width = (0.3 + abs(weight) / np.abs(weights).max()) * size / 10
                axes.add_collection(
                    LineCollection([path], colors=colour, linewidths=width, alpha=0.15 if faint else 0.7)
                )
                if box.weights is not None and tallest(network) <= 4 and side == "center":
                    plate = {"facecolor": "white", "linewidth": 0, "pad": 1}
                    x, y = 0.7 * place + 0.3 * places[source]
                    axes.text(x, y, f"{weight:+g}", color=colour, size=9, bbox=plate)
    keys = {"weight above 0": _PLUS, "weight below 0": _MINUS}
    keys = {"wire (pin a is the upper)": _WIRE, "vote": _PLUS} if netlist.gates else keys
    handles = [Line2D([], [], color=colour, label=name) for name, colour in keys.items()]
    handles += [] if bits is None else [Line2D([], [], color=_ON, linewidth=8, label="is 1")]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=9)
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(0, 1))
    axes.set_axis_off()


def _cell_boxes(netlist: Netlist, names: list[str]) -> list[list[_Box]]:
    """Return a column of boxes for each layer of an unsimplified netlist, and last one for its outputs."""
    cells = list(netlist.cells())
    hidden = groupby(cells[: -netlist.outputs], lambda cell: cell.origin[0])
    layers = [
        [_gate(cell) if cell.kind == LUT else _sum(cell, f"Σ ≥ {-cell.value}") for cell in run] for _, run in hidden
    ]
    return [*layers, list(map(_score, cells[-netlist.outputs :], names))]


def _gate(cell: Cell) -> _Box:
    """`Luts` lowers a gate to its own function, on its pins in reverse."""
    text = GATE_NAMES[cell.value] if len(cell.pins) == 2 else f"LUT {cell.value:x}"
    return _Box(text, _nodes(cell)[::-1])


def _score(cell: Cell, name: str) -> _Box:
    if cell.value:
        return _sum(cell, f"{name}: Σ {cell.value:+}")
    return _sum(cell, name if cell.weights == [1] else f"{name}: Σ")


def _sum(cell: Cell, text: str) -> _Box:
    return _Box(text, _nodes(cell), np.array(cell.weights))


def _nodes(cell: Cell) -> Array:
    """Number what a cell reads as the boxes are numbered, with `ZERO` for the constant."""
    return np.array([(pin >> 1) + ZERO for pin in cell.pins], int)
