"""One self-contained page that runs the net: toggle inputs, trace a decision, race maps, carve out a MiniNet."""

import base64
from importlib.resources import files as package_files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from logic2hw.arrays import Array
from logic2hw.explain import Explainer, Explanation
from logic2hw.explain.switching import against
from logic2hw.networks.validation import require
from logic2hw.prune.cone import best_threshold
from logic2hw.views.explain import input_grid

_MOST_PINS = 2**22
_MOST_OUTPUTS = 1024
_SAMPLES = 12


def page(explainer: Explainer, explanation: Explanation) -> bytes:
    n, circuit = explainer.netlist, explainer.circuit
    cause = f"{len(n.pins):,} connections and {n.outputs:,} outputs are too many for a page"
    require(len(n.pins) <= _MOST_PINS and n.outputs <= _MOST_OUTPUTS, cause, "Write a .png, .svg or .json.")
    readout, tables = n.readout, n.values.view(np.uint32).reshape(-1, 2)
    arrays = {
        "kinds": n.kinds,
        "starts": n.starts,
        "pins": n.pins,
        "weights": n.weights,
        "constants": n.values * n.kinds,
    }
    arrays |= {"tables": tables, "layers": n.origins[:, 0], "effects": explainer.fan_in.effects}
    data = {
        "inputs": n.inputs,
        "outputs": n.outputs,
        "arrays": {name: _packed(values) for name, values in arrays.items()},
        "ranks": None if readout.ranks is None or readout.cut else readout.ranks.tolist(),
        "cut": readout.cut,
        "lowest": readout.lowest,
        "bothWays": explainer.both_ways,
        "grid": input_grid(circuit.network).tolist(),
        "inputNames": _input_names(explainer),
        "classes": circuit.network.legend.classes,
        "thresholds": [best_threshold(explainer.scores[:, k], explainer.truth == k) for k in range(n.outputs)],
        "samples": [_sample(explainer, index) for index in _sample_rows(explainer, explanation)],
        "maps": [{"title": each.title, "values": each.values.round(3).tolist()} for each in explanation.maps],
    }
    folder = package_files("logic2hw.views") / "templates"
    html, style, engine, script = (
        (folder / f"explain{end}").read_text(encoding="utf-8") for end in (".html", ".css", "-net.js", ".js")
    )
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(html)
    return template.render(name=circuit.name, data=data, style=style, script=engine + script).encode()


def _packed(values: Array) -> list[str]:
    """The narrowest JavaScript array that holds them, and its bytes."""
    for name, kind in (("Int8", "i1"), ("Int16", "<i2"), ("Int32", "<i4"), ("Float64", "<f8")):  # noqa: B007
        if ((narrow := values.astype(kind)) == values).all():
            break
    return [f"{name}Array", base64.b64encode(narrow.tobytes()).decode()]


def _input_names(explainer: Explainer) -> list[str]:
    network = explainer.circuit.network
    features = network.encoder.feature_of_bits if network.encoder else range(network.inputs)
    return [network.legend.features[feature] for feature in features] if network.legend.features else []


def _sample_rows(explainer: Explainer, explanation: Explanation) -> list[int]:
    """The row or the class that was asked for, a row of each class, and some that the net gets wrong."""
    facts, truth = explanation.facts, explainer.truth
    asked = [facts["row"]] if "row" in facts else np.flatnonzero(truth == facts.get("class", truth[0]))[:3].tolist()
    wrong = np.flatnonzero(explainer.predicted != truth)[:3].tolist()
    return list(dict.fromkeys([*asked, *np.unique(truth, return_index=True)[1][:_SAMPLES].tolist(), *wrong]))


def _sample(explainer: Explainer, index: int) -> dict[str, Any]:
    row, label = explainer.bits[index], int(explainer.predicted[index])
    values, _ = explainer.flipper.search(row, explainer.local_map(row, label))
    true = int(explainer.truth[index]) if explainer.labelled else None
    return {"row": index, "x": row.tolist(), "true": true, "flips": against(row, values).tolist()}
