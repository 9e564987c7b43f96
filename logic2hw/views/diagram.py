"""A circuit diagram of a small gate net or threshold net."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from logic2hw.arrays import Array
from logic2hw.networks import ZERO, GateNet, Network, ThresholdNet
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


def draw_diagram(axes: Axes, network: GateNet | ThresholdNet, bits: Array | None) -> None:
    """With `bits`, one encoded input, the nodes that are 1 are lit."""
    layers = [[_Box(name, np.zeros(0, int)) for name in input_names(network)]]
    layers += _gates(network) if isinstance(network, GateNet) else _neurons(network)
    places = np.array(
        [(x, 1 - (y + 0.5) / len(layer)) for x, layer in enumerate(layers) for y in range(len(layer))], float
    )
    boxes, on = [box for layer in layers for box in layer], np.zeros(len(places), bool)
    notes = [""] * len(boxes)
    if bits is not None:
        on[: -network.outputs] = active_nodes(network, bits)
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
    keys = {"wire (pin a is the upper)": _WIRE, "vote": _PLUS} if isinstance(network, GateNet) else keys
    handles = [Line2D([], [], color=colour, label=name) for name, colour in keys.items()]
    handles += [] if bits is None else [Line2D([], [], color=_ON, linewidth=8, label="is 1")]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=9)
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(0, 1))
    axes.set_axis_off()


def _gates(network: GateNet) -> list[list[_Box]]:
    layers = [
        [
            _Box(GATE_NAMES[function] if len(pins) == 2 else f"LUT {function:x}", pins)
            for pins, function in zip(layer.wiring, layer.functions.tolist(), strict=True)
        ]
        for layer in network.layers
    ]
    votes, cuts = network.votes, np.cumsum(network.votes.counts)[:-1]
    names = [
        f"{name}: Σ ≥ {-offset}" if network.fires else f"{name}: Σ" + f" {offset:+}" * bool(offset)
        for name, offset in zip(output_names(network), votes.offsets.tolist(), strict=True)
    ]
    return [*layers, list(map(_Box, names, np.split(votes.nodes, cuts), np.split(votes.weights, cuts)))]


def _neurons(network: ThresholdNet) -> list[list[_Box]]:
    layers = []
    for layer in network.layers:
        scored = network.fired is None and layer is network.layers[-1]
        layers.append(
            [
                _Box(f"Σ {bias:+g}" if scored else f"Σ ≥ {0 - bias:g}", layer.wiring[g, p], layer.weights[g, f])
                for (g, f, p), bias in np.ndenumerate(layer.bias.astype(float))
            ]
        )
    last = network.inputs + network.units - network.outputs + np.arange(network.outputs)
    nodes = last if network.fired is None else network.fired
    return [
        *layers,
        [_Box(name, np.array([node]), np.ones(1)) for name, node in zip(output_names(network), nodes, strict=True)],
    ]
