"""A summary of a net that is too large to draw: each layer's size, and what it is made of."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.graph import Linear, Luts
from logic2hw.summary import UNITS
from logic2hw.views.nodes import GATE_NAMES

_MOST_LABELLED = 24


def draw_layers(figure: SubFigure, circuit: Circuit) -> None:
    """Draw a net in which each layer's units are cells of the netlist."""
    network = circuit.network
    sizes, mix = figure.subplots(1, 2, sharey=True, width_ratios=[2, 3])
    depths = np.arange(len(network.widths))
    origins = circuit.netlist.origins[:, 0]
    left = np.bincount(origins[origins >= 0], minlength=len(depths))[depths]
    for shift, counts, colour, name in (
        (-0.2, network.widths, "#999999", "trained"),
        (0.2, left, "#0072b2", "simplified"),
    ):
        bars = sizes.barh(depths + shift, counts, 0.38, color=colour, label=name)
        if len(depths) <= _MOST_LABELLED:
            sizes.bar_label(bars, [f"{count:,}" for count in counts], padding=3, size=8)
    sizes.set(title=f"{UNITS[network.kind].capitalize()}s a layer", ylabel="layer")
    sizes.margins(x=0.2)
    sizes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    sizes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2, frameon=False)
    operators = [layer.operator for layer in network.graph.layers]
    if neurons := [operator for operator in operators if isinstance(operator, Linear)]:
        _draw_mix(mix, *_weight_mix(neurons))
    elif gates := [operator for operator in operators if isinstance(operator, Luts)]:
        _draw_mix(mix, *_gate_mix(gates))
    else:
        mix.set_axis_off()


def _draw_mix(axes: Axes, title: str, names: list[str], counts: Array) -> None:
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", aspect="auto", vmin=0)
    if len(shares) <= _MOST_LABELLED:
        for (depth, column), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 * shares.max() else "black"
            axes.text(column, depth, f"{share:.0f}", ha="center", va="center", size=8, color=colour)
    axes.set_xticks(range(len(names)), names, rotation=60 * (len(names) > 7), size=9)
    axes.set_title(f"{title}, % of each layer")


def _gate_mix(layers: list[Luts]) -> tuple[str, list[str], Array]:
    if all(layer.wiring.shape[1] == 2 for layer in layers):
        counts = [np.bincount(layer.functions.astype(int), minlength=16) for layer in layers]
        return "Gate types", list(GATE_NAMES), np.array(counts)
    ones = [np.bitwise_count(layer.functions).astype(int) * 8 >> layer.wiring.shape[1] for layer in layers]
    counts = [np.bincount(each, minlength=9) for each in ones]
    return "Share of a gate's table that is 1", [f"{eighths}/8" for eighths in range(9)], np.array(counts)


def _weight_mix(layers: list[Linear]) -> tuple[str, list[str], Array]:
    counts = [np.bincount(np.sign(layer.weights).ravel() + 1, minlength=3) for layer in layers]
    return "Weights", ["below 0", "0", "above 0"], np.array(counts)
