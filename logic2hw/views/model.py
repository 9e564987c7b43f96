"""The picture of a model, as an image or a page."""

import base64
import html
import io
import os
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from logic2hw.circuit import Circuit
from logic2hw.common import files
from logic2hw.common.arrays import Array
from logic2hw.common.figures import new_figure, save_figure, short
from logic2hw.common.validation import require
from logic2hw.errors import about
from logic2hw.formats.data.sources import keep_data
from logic2hw.networks import Tabular
from logic2hw.rows import Data, Rows, read_rows, samples_of
from logic2hw.views.decision import draw_decisions
from logic2hw.views.diagram import draw_diagram, is_small, tallest
from logic2hw.views.grid import grid_figure
from logic2hw.views.layer_table import draw_layer_table, table_inches
from logic2hw.views.layers import draw_layers

SUFFIXES = (".svg", ".png", ".html")
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{name}</title>
<style>body {{font: 15px system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em}} img {{width: 100%}}
th {{text-align: left; padding-right: 2em; vertical-align: top; }} td {{overflow-wrap: anywhere}}</style>
<h1>{name}</h1><img alt="{views}" src="data:image/svg+xml;base64,{image}"><table>{facts}</table></html>
"""


def show(
    circuit: Circuit,
    path: str | os.PathLike[str],
    *,
    data: Data = None,
    sample: ArrayLike | None = None,
    encoded: bool = False,
) -> list[str]:
    """Write a .svg, .png or .html, and return the names of its views.

    `data` gives the target curve, or the points on a decision map. `sample` is one input, whose paths are lit.
    """
    output, network = Path(path), circuit.network
    files.require_suffix(output, *SUFFIXES)
    rows = None if data is None else read_rows(network, data, encoded)
    files.keep_inputs(output, [circuit.path])
    keep_data(output, [None if rows is None else rows.path])
    with about(rows.path if rows and rows.path else "the data"):
        scores = circuit.simulate(rows.samples) if rows else None
        right = None if not rows or rows.y is None or scores is None else circuit.correct_rows(scores, rows.y)
    with about("the input"):
        bits = None if sample is None else samples_of(network, sample, encoded).bits()
        require(bits is None or len(bits) == 1, "is not one sample", "Give a value for each feature.")
    figure, views = _figure(circuit, None if bits is None else bits[0], rows)
    title = [short(circuit.path.name if circuit.path else circuit.name), network.kind]
    title += [f"{network.inputs:,} in, {network.outputs:,} out"]
    title += [] if right is None else [f"{right.sum():,} of {len(right):,} rows right"]
    if bits is not None and not network.grid:
        label = int(circuit.predict(bits, encoded=True)[0])
        title.append(f"this input gives {short(circuit.class_name(label))}")
    figure.suptitle("  ·  ".join(title))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if output.suffix.lower() == ".html":
            files.write(output, _page(circuit, figure, views).encode(errors="replace"))
        else:
            save_figure(figure, output)
    return views


def _figure(circuit: Circuit, bits: Array | None, rows: Rows | None) -> tuple[Figure, list[str]]:
    network = circuit.network
    if network.grid:
        return grid_figure(circuit, network.grid, bits, rows), ["grid", "curve"]
    has_plane = network.features == 2 and not isinstance(network.encoder, Tabular)
    heights = {"decision map": 5.0} if has_plane else {}
    if not (network.graph.is_flat and network.unrolls_cheaply):
        heights["graph"] = table_inches(network.graph)
    elif is_small(network):
        heights["diagram"] = max(4, 1.2 + 0.28 * tallest(network))
    else:
        heights["layers"] = min(10, 2.6 + 0.45 * len(network.widths))
    figure = new_figure(11, sum(heights.values()) + 0.4)
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=list(heights.values()))[:, 0]
    if has_plane:
        draw_decisions(parts[0], circuit, rows)
    if "graph" in heights:
        draw_layer_table(parts[-1].subplots(), network.graph)
    elif "diagram" in heights:
        draw_diagram(parts[-1].subplots(), network, bits)
    else:
        draw_layers(parts[-1], circuit)
    return figure, list(heights)


def _page(circuit: Circuit, figure: Figure, views: list[str]) -> str:
    figure.savefig(image := io.BytesIO(), format="svg")
    facts = circuit.summary()
    return _PAGE.format(
        name=html.escape(circuit.path.name if circuit.path else circuit.name),
        views=", ".join(views),
        image=base64.b64encode(image.getvalue()).decode(),
        facts="".join(f"<tr><th>{html.escape(key)}<td>{html.escape(value)}" for key, value in facts.items()),
    )
