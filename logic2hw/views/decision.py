"""Decision maps of a net with two inputs: the float net, where there is one, beside the discrete net."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.networks import Binary, Levels, Network, Thermometer
from logic2hw.networks.sigmoid import decisions
from logic2hw.rows import Rows
from logic2hw.views.nodes import class_names, feature_names

_SIDE = 256
_MOST_POINTS, _MOST_NAMED = 1500, 12


def draw_decisions(figure: SubFigure, circuit: Circuit, rows: Rows | None) -> None:
    network = circuit.network
    soft = network.float_net
    points = rows.samples.values[:_MOST_POINTS] if rows and (not network.encoder or not rows.samples.encoded) else None
    (x0, x1), (y0, y1) = (_range(network, feature, points) for feature in (0, 1))
    plane = np.stack(np.meshgrid(np.linspace(x0, x1, _SIDE), np.linspace(y0, y1, _SIDE)), axis=-1).reshape(-1, 2)
    hard = circuit.predict(_nearest_taken(network, plane))
    maps = {"Hardened net" if soft else "Decision map": hard}
    if soft:
        outputs = soft.forward(plane)
        fires = network.fires
        labels = network.readout.labels(decisions(outputs, fires))
        same = network.readout.labels(decisions(soft.forward(plane if network.encoder else plane > 0.5), fires)) == hard
        where = "the map" if network.encoder else "the four inputs"
        maps = {"Float net": labels, f"Hardened net: agrees on {same.mean():.1%} of {where}": hard}
    found = np.union1d(np.arange(max(2, network.outputs)), hard)
    colours = colormaps["tab10" if len(found) <= 10 else "tab20"](np.arange(len(found)) % 20)
    style: dict[str, Any] = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(found) - 0.5}
    for axes, (title, labels) in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps.items(), strict=True):
        image = np.searchsorted(found, labels).reshape(_SIDE, _SIDE)
        axes.imshow(image, origin="lower", extent=(x0, x1, y0, y1), aspect="auto", alpha=0.35, **style)
        if soft and labels is not hard and network.outputs == 1 and outputs.min() < 0.1 and outputs.max() > 0.9:
            contour = outputs.reshape(_SIDE, _SIDE)
            lines = axes.contour(contour, [0.1, 0.5, 0.9], extent=(x0, x1, y0, y1), colors="#333333", linewidths=0.6)
            axes.clabel(lines, fontsize=7)
        if rows and points is not None and rows.y is not None:
            y = rows.y[:_MOST_POINTS].reshape(len(points), -1)
            wanted = np.searchsorted(found, y[:, 0] if y.shape[1] == 1 else y.argmax(axis=1))
            size = 60 if len(points) < 50 else 9
            axes.scatter(points[:, 0], points[:, 1], size, wanted, edgecolors="white", linewidths=0.3, **style)
        axes.set(title=title, xlabel=feature_names(network)[0], ylabel=feature_names(network)[1], box_aspect=1)
    if len(found) <= _MOST_NAMED:
        names = dict(enumerate(class_names(network)))
        handles = [Patch(color=colour) for colour in colours]
        axes.legend(
            handles, [names.get(each, str(each)) for each in found.tolist()], loc="upper left", bbox_to_anchor=(1, 1)
        )


def _range(network: Network, feature: int, points: Array | None) -> tuple[float, float]:
    encoder = network.encoder
    if not encoder:
        return -0.25, 1.25
    values = np.array(encoder.span)
    if isinstance(encoder, Thermometer) and feature in encoder.sources:
        values = encoder.thresholds[encoder.sources == feature]
    elif isinstance(encoder, Binary) and encoder.edges is not None and encoder.groups is not None:
        values = encoder.edges[encoder.groups[feature]]
    values = values if points is None else np.append(values, points[:, feature])
    low, high = float(values.min()), float(values.max())
    margin = (high - low) * (0.1 if points is None and isinstance(encoder, Thermometer) else 0.02) or abs(low) or 1
    return low - margin, high + margin


def _nearest_taken(network: Network, plane: Array) -> Array:
    """The nearest points that the net takes as input."""
    encoder = network.encoder
    if not encoder:
        return plane > 0.5
    if isinstance(encoder, Levels):
        return encoder.nearest(plane)
    if encoder.accepts(plane).all():
        return plane
    return np.rint(plane.clip(0, encoder.span[1])) if isinstance(encoder, Binary) else plane.clip(*encoder.span)
