"""Pictures of explanations."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from logic2hw.arrays import Array
from logic2hw.explain import Comparison, Explanation
from logic2hw.networks import Network
from logic2hw.views.figures import new_figure, save_figure

_MOST_NAMES = 32
_INDEX = re.compile(r"[0-9]{1,6}")
_ACROSS = 6  # panels


def input_grid(network: Network) -> Array:
    """Which input bit to draw at each place, or -1.

    An image's channels and encoder bits lie side by side. Other features get a line each.
    """
    features, encoder = network.features, network.encoder
    bits = np.argsort(encoder.feature_of_bits, kind="stable") if encoder else np.arange(features)
    shape, side = [size for size in network.legend.shape if size > 1], math.isqrt(features)
    numbered = len({_INDEX.sub("0", name) for name in network.legend.features}) < 2
    if len(shape) < 2 and numbered and len(bits) % features == 0:
        if (named := _named_pixels(network.legend.features)) is not None:
            shape, bits = list(named.shape), bits.reshape(features, -1)[named].ravel()
        elif side**2 == features and side >= 8:
            shape = [side, side]
    if len(bits) % features == 0 and len(shape) >= 2:
        if len(shape) == 3 and shape[2] <= 4 < shape[0]:
            return bits.reshape(shape[0], shape[1], -1).transpose(0, 2, 1).reshape(shape[0], -1)
        return bits.reshape(-1, *shape[-2:], len(bits) // features).transpose(1, 0, 3, 2).reshape(shape[-2], -1)
    if len(bits) % features == 0 and features <= _MOST_NAMES and (encoder or network.legend.features):
        return bits.reshape(features, -1)
    width = len(bits) if len(bits) <= 16 else math.ceil(math.sqrt(len(bits)))
    return np.append(bits, np.full(-len(bits) % width, -1)).reshape(-1, width)


def _named_pixels(names: tuple[str, ...]) -> Array | None:
    """The feature at each place, where names such as `r0c4`, `pixel_0_4` or `1x5` fill a rectangle."""
    places = {tuple(map(int, _INDEX.findall(name))): feature for feature, name in enumerate(names)}
    axes = [sorted(set(axis)) for axis in zip(*places, strict=True)]
    if len(axes) != 2 or min(map(len, axes)) < 2 or not len(axes[0]) * len(axes[1]) == len(places) == len(names):
        return None
    return np.array([[places[row, column] for column in axes[1]] for row in axes[0]])


def draw_explanation(explanation: Explanation, path: Path) -> None:
    save_figure(_panels(explanation), path)


def explanation_png(explanation: Explanation) -> bytes:
    _panels(explanation).savefig(stream := io.BytesIO(), format="png")
    return stream.getvalue()


def _panels(explanation: Explanation) -> Figure:
    circuit = explanation.circuit
    grid, row, found = input_grid(circuit.network), explanation.row, explanation.counterfactual
    panels = [(each.title, each.values, "RdBu_r", -1) for each in explanation.maps]
    if row is not None:
        panels.insert(0, (f"Row {explanation.facts['row']}", row, "Greys", 0))
    if found:
        title = f"{len(found.flips)} flipped: {circuit.class_name(found.label)}"
        panels.append((title, found.row, "Greys", 0))
    across, down = min(len(panels), _ACROSS), math.ceil(len(panels) / _ACROSS)
    height = float(np.clip(2.4 * grid.shape[0] / grid.shape[1], 0.6, 3.2))
    figure = new_figure(max(5, 2.6 * across), (height + 0.4) * down + 0.8)
    names, places, images = circuit.network.legend.features, figure.subplots(down, across, squeeze=False).ravel(), {}
    for axes, (title, values, colours, least) in zip(places, panels, strict=False):
        shown = np.ma.masked_where(grid < 0, values[grid])
        images[colours] = axes.imshow(shown, cmap=colours, vmin=least, vmax=1, interpolation="nearest")
        axes.set_title(_printable(title), fontsize=10, parse_math=False)
        axes.set(xticks=[], yticks=[])
    if len(names) == len(grid) <= _MOST_NAMES:
        places[0].set_yticks(range(len(names)), map(_printable, names), parse_math=False, fontsize=8)
    if found:
        ys, xs = np.nonzero(np.isin(grid, found.flips))
        places[len(panels) - 1].scatter(xs, ys, s=45, facecolors="none", edgecolors="C1", linewidths=1.5)
    for axes in places[len(panels) :]:
        axes.set_axis_off()
    bar = figure.colorbar(images["RdBu_r"], ax=places, location="bottom", shrink=min(0.7, 1.6 / across), aspect=30)
    bar.set_ticks([-1, 0, 1], labels=["matters by being off", "", "matters by being on"], fontsize=9)
    return figure


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text[:48])


def draw_comparison(comparison: Comparison, path: Path) -> None:
    figure = new_figure(10, 4)
    panels: Any = figure.subplots(1, 2, sharey=True)
    for axes, form, title in zip(panels, ("flips", "distances"), ("flips", "distance"), strict=True):
        ends = np.concatenate([getattr(each, form) for each in comparison.methods.values()])
        edge = 1.1 * ends[np.isfinite(ends)].max(initial=1)
        for name, each in comparison.methods.items():
            values = np.sort(getattr(each, form))
            steps = np.append(values[np.isfinite(values)], edge)
            shares = 100 * np.searchsorted(values, steps, side="right") / len(values)
            axes.step(np.append(steps[0], steps), np.append(0, shares), where="post", label=name)
        axes.set(xscale="log", xlabel=title, ylim=(0, 102))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("rows whose prediction has changed, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(f"SwitchDist on {len(comparison.rows):,} rows: further left is better")
    save_figure(figure, path)
