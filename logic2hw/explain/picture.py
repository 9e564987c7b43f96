"""Pictures of explanations: maps of an image, or named bars for any other inputs."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from logic2hw.common.arrays import Array
from logic2hw.common.figures import new_figure, save_figure, short
from logic2hw.explain import Comparison, Explanation
from logic2hw.explain.image_grid import image_grid

_IMAGES_ACROSS = 6
_BARS_ACROSS = 3
_MOST_BARS = 12
_LONGEST_LABEL = 40
_LONGEST_LINE = 600
_LETTERS_AN_INCH = 12
_LINE_INCHES = 0.2
_HIGH = "#c0302b"
_LOW = "#2166ac"
_OTHER = "#6b5b95"


def draw_explanation(explanation: Explanation, path: Path) -> None:
    with _any_glyphs():
        save_figure(_figure(explanation), path)


def explanation_png(explanation: Explanation) -> bytes:
    with _any_glyphs():
        _figure(explanation).savefig(stream := io.BytesIO(), format="png")
    return stream.getvalue()


@contextmanager
def _any_glyphs() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _figure(explanation: Explanation) -> Figure:
    grid = image_grid(explanation.circuit.network, in_bits=not explanation.features.encoder)
    figure = _bars(explanation) if grid is None else _images(explanation, grid)
    width, height = figure.get_size_inches()
    lines = [
        line
        for sentence in _sentences(explanation)
        for line in textwrap.wrap(short(sentence, _LONGEST_LINE), int(_LETTERS_AN_INCH * width))
    ]
    figure.set_size_inches(width, height + _LINE_INCHES * len(lines))
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=10)
    return figure


def _sentences(explanation: Explanation) -> list[str]:
    facts = explanation.facts
    if not explanation.certificate:
        return [f"The inputs that the model relies on, over {facts['rows']:,} rows."]
    label = "" if facts["true_answer"] is None else f" Its label is {facts['true_answer']}."
    other = explanation.counterfactual
    texts = [other.text if other else "no change was found that alters it", explanation.certificate.text]
    answer = f"Row {facts['row']}: the model answers {facts['answer']}.{label}"
    return [answer, *(f"{text[0].upper()}{text[1:]}." for text in texts)]


def _panels(count: int, most_across: int, width: float, height: float) -> tuple[Figure, Any]:
    """Return a figure with room for a key, and its `count` axes of about this many inches."""
    across = min(count, most_across)
    down = math.ceil(count / across)
    figure = new_figure(max(7, width * across), height * down + 0.7)
    places = figure.subplots(down, across, squeeze=False).ravel()
    for axes in places[count:]:
        axes.set_axis_off()
    return figure, places[:count]


def _bars(explanation: Explanation) -> Figure:
    features = explanation.features
    most = max(1, min(_MOST_BARS, len(features)))
    figure, places = _panels(len(explanation.maps), _BARS_ACROSS, 4.4, 0.8 + 0.28 * most)
    has_no_order = features.is_category | (False if explanation.numbers is None else np.isnan(explanation.numbers))
    for axes, found in zip(places, explanation.maps, strict=True):
        strongest = explanation.strongest(found, most)
        shown = np.array([feature for feature, _ in strongest], int)
        colours = np.where(has_no_order[shown], _OTHER, np.where(found.features[shown] > 0, _HIGH, _LOW))
        axes.barh(range(len(shown)), np.abs(found.features[shown]), color=colours.tolist())
        axes.set_yticks(range(len(shown)), [short(text, _LONGEST_LABEL) for _, text in strongest], fontsize=9)
        axes.set_xticks([0, 1], ["none", "most"], fontsize=9)
        axes.set(xlim=(0, 1.02), ylim=(most - 0.4, -0.6))
        axes.set_title(short(found.title, _LONGEST_LABEL), fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    key = {"matters by being high": _HIGH, "by being low": _LOW}
    if has_no_order.any():
        key["by its category, or by being missing"] = _OTHER
    handles = [Patch(color=colour) for colour in key.values()]
    figure.legend(handles, list(key), loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _images(explanation: Explanation, grid: Array) -> Figure:
    numbers = explanation.numbers
    other = explanation.counterfactual
    panels: list[tuple[str, Array, dict[str, Any]]] = [
        (found.title, found.features, {"cmap": "RdBu_r", "vmin": -1, "vmax": 1}) for found in explanation.maps
    ]
    if numbers is not None:
        changed = np.array(other.sample) if other else numbers
        both = np.append(numbers, changed)
        greys = {"cmap": "Greys", "vmin": min(0, both.min()), "vmax": both.max() or 1}
        panels.insert(0, (f"Row {explanation.facts['row']}", numbers, greys))
        if other:
            panels.append((f"{len(other.changes)} changed (ringed): {other.answer}", changed, greys))
    height = float(np.clip(2.4 * grid.shape[0] / grid.shape[1], 0.6, 3.2))
    figure, places = _panels(len(panels), _IMAGES_ACROSS, 2.6, height + 0.4)
    images = {}
    for axes, (title, values, style) in zip(places, panels, strict=True):
        images[style["cmap"]] = axes.imshow(values[grid], interpolation="nearest", **style)
        axes.set_title(short(title, _LONGEST_LABEL), fontsize=10)
        axes.set(xticks=[], yticks=[])
    if other:
        ys, xs = np.nonzero(np.isin(grid, [change.feature for change in other.changes]))
        places[-1].scatter(xs, ys, s=45, facecolors="none", edgecolors="C1", linewidths=1.5)
    shrink = min(0.6, 1.6 / min(len(places), _IMAGES_ACROSS))
    bar = figure.colorbar(images["RdBu_r"], ax=places, location="bottom", shrink=shrink, aspect=30)
    bar.set_ticks([-1, 0, 1], labels=["matters by being low", "", "matters by being high"], fontsize=9)
    return figure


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
