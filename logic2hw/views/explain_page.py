"""One self-contained page that runs the net, in which a reader changes the inputs and sees the answer follow."""

import base64
from contextlib import suppress
from importlib.resources import files as package_files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.explain import Explainer, Explanation
from logic2hw.explain.fanin import FanIn
from logic2hw.explain.features import Features
from logic2hw.explain.image_grid import image_grid
from logic2hw.explain.levels import Levels
from logic2hw.netlist import Netlist, spelled_out
from logic2hw.networks.input_names import bit_names
from logic2hw.networks.tabular import schema_of
from logic2hw.prune import Pruned, prune
from logic2hw.views.nodes import GATE_NAMES

_MOST_PINS = 2**22
_MOST_OUTPUTS = 1024
_CLASSES = 12  # that get a row in the menu, a map and a MiniNet
_BARS = 8  # of a map
_FEW_ROWS = 16  # which are all in the menu
_QUICK_PINS = 5_000  # up to which each of those classes gets a MiniNet, and not only those of the first row
_LOSSES = (None, 5)  # points that a MiniNet may lose: as many as `prune` allows, or if none is that good, more
_SCRIPTS = ("net", "search", "draw", "inputs", "network", "race", "main")


def page(explainer: Explainer, explanation: Explanation) -> bytes:
    netlist = explainer.netlist
    circuit = explainer.circuit
    cause = f"{len(netlist.pins):,} connections and {netlist.outputs:,} outputs are too many for a page"
    require(len(netlist.pins) <= _MOST_PINS and netlist.outputs <= _MOST_OUTPUTS, cause, "Write a .png, .svg or .json.")
    grid = image_grid(circuit.network, explainer.in_bits)
    rows = _sample_rows(explainer, explanation)
    asked = [explanation.facts["class"]] if "class" in explanation.facts else []
    own = [*asked, int(explainer.predicted[rows[0]]), int(explainer.truth[rows[0]])]
    labels = sorted({*own, *explainer.commonest_labels(_CLASSES)})
    data = {
        "net": _net(netlist),
        "kind": explainer.answers.kind,
        "fires": circuit.scores_are_bits,
        "bothWays": explainer.both_ways,
        "outputNames": _output_names(explainer),
        "classNames": circuit.network.legend.classes,
        "askedClass": asked[0] if asked else None,
        "gateNames": GATE_NAMES,
        "bitNames": bit_names(circuit.network),
        "grid": None if grid is None else grid.tolist(),
        **_features(explainer.features),
        "samples": [_sample(explainer, explanation, row) for row in rows],
        "classMaps": _class_maps(explainer, explanation, labels),
        "miniNets": _mini_nets(explainer, labels if len(netlist.pins) <= _QUICK_PINS else own),
    }
    folder = package_files("logic2hw.views") / "templates"

    def text(name: str) -> str:
        return (folder / name).read_text(encoding="utf-8")

    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(text("explain.html"))
    script = "\n".join(text(f"explain-{name}.js") for name in _SCRIPTS)
    return template.render(name=circuit.name, data=data, style=text("explain.css"), script=script).encode()


def _net(netlist: Netlist) -> dict[str, Any]:
    readout = netlist.readout
    arrays = {
        "kinds": netlist.kinds,
        "starts": netlist.starts,
        "pins": netlist.pins,
        "weights": netlist.weights,
        "constants": netlist.values * netlist.kinds,
        "tables": netlist.values.view(np.uint32),
        "effects": FanIn(netlist).effects,
    }
    return {
        "inputs": netlist.inputs,
        "outputs": netlist.outputs,
        "arrays": {name: _packed(values) for name, values in arrays.items()},
        "ranks": None if readout.ranks is None or readout.cut else readout.ranks.tolist(),
        "cut": readout.cut,
        "lowest": readout.lowest,
        "scale": readout.scale,
        "offset": readout.offset,
    }


def _packed(values: Array) -> list[str]:
    """Return the narrowest JavaScript array that holds the values, and its bytes."""
    for name, kind in (("Int8", "i1"), ("Int16", "<i2"), ("Int32", "<i4"), ("Float64", "<f8")):  # noqa: B007
        if ((narrow := values.astype(kind)) == values).all():
            break
    return [f"{name}Array", base64.b64encode(narrow.tobytes()).decode()]


def _output_names(explainer: Explainer) -> list[str]:
    network = explainer.circuit.network
    if network.outputs == 1:
        return list(network.legend.outputs) or ["output"]
    return [explainer.answers.label_text(output) for output in range(network.outputs)]


def _features(features: Features) -> dict[str, Any]:
    """Describe each feature. The last row of the codes holds those of missing values."""
    gaps = schema_of(features.encoder).gaps if features.encoder else (False,) * len(features)
    distinct = {levels: place for place, levels in enumerate(dict.fromkeys(features.levels))}
    missing = features.encode(np.where(gaps, np.nan, [levels.values[0] for levels in features.levels])[None])
    return {
        "features": [
            {"name": name, "bits": features.bits_of(feature).tolist(), "levels": distinct[levels], "hasGaps": has_gaps}
            for feature, (name, levels, has_gaps) in enumerate(zip(features.names, features.levels, gaps, strict=True))
        ],
        "levels": list(map(_levels, distinct)),
        "risingBits": _packed(features.rising_bits),
        "codes": _packed(np.vstack([features.codes, missing])),
    }


def _levels(levels: Levels) -> dict[str, Any]:
    return {
        "values": levels.values.tolist(),
        "categories": levels.categories,
        "highs": levels.highs[:-1].tolist() if levels.are_ranges else None,
        "hasHigh": levels.has_high,
        "isWhole": levels.has_low and levels.has_high,
    }


def _sample_rows(explainer: Explainer, explanation: Explanation) -> list[int]:
    """Return the row or the class that was asked for, a row of each class, and some that the net gets wrong."""
    facts = explanation.facts
    asked = [facts.get("row", 0)]
    if "class" in facts:
        asked = np.flatnonzero(explainer.members(facts["class"]))[:3].tolist()
    if len(explainer.bits) <= _FEW_ROWS:
        return list(dict.fromkeys([*asked, *range(len(explainer.bits))]))
    truth = explainer.true_answers
    of_each_class = np.unique(truth, axis=0, return_index=True)[1][:_CLASSES].tolist()
    wrong = np.flatnonzero((explainer.answers.of(explainer.scores) != truth).any(axis=1))[:3].tolist()
    return list(dict.fromkeys([*asked, *sorted([*of_each_class, *wrong])]))


def _sample(explainer: Explainer, asked: Explanation, index: int) -> dict[str, Any]:
    """Describe one row of the menu. Only the row that was asked for has had time for SAT."""
    found = asked if asked.facts.get("row") == index else explainer.of_row(index, timeout=0)
    features = explainer.features
    other = found.counterfactual
    moves = []
    if other:
        levels = features.levels_of(other.row)
        for change in other.changes:
            level = int(levels[change.feature])
            number = level if features.is_category[change.feature] else change.after
            moves.append({"feature": change.feature, "level": level, "number": number})
    return {
        "row": index,
        "x": explainer.bits[index].tolist(),
        "levels": features.levels_of(explainer.bits[index]).tolist(),
        "numbers": [None if np.isnan(number) else number for number in explainer.numbers(index).tolist()],
        "label": found.facts["true_answer"],
        "moves": moves,
        "counterfactual": other.text if other else None,
        "certificate": found.certificate.claim if found.certificate else None,
    }


def _class_maps(explainer: Explainer, asked: Explanation, labels: list[int]) -> dict[str, Any]:
    """Return the map of each class that has rows, by its label, and that of all rows."""
    known = {found.label: found for found in asked.maps if asked.row is None}
    maps = {}
    for label in (None, *(label for label in labels if explainer.members(label).any())):
        found = known.get(label) or explainer.map_of(label)
        maps["all" if label is None else str(label)] = {
            "title": found.title,
            "values": found.features.tolist(),
            "texts": dict(asked.strongest(found, _BARS)),
        }
    return maps


def _mini_net(explainer: Explainer, label: int) -> Pruned | None:
    for max_loss in _LOSSES:
        with suppress(InputError):
            return prune(explainer.circuit, explainer.rows, label=label, max_loss=max_loss)
    return None


def _mini_nets(explainer: Explainer, labels: list[int]) -> dict[str, Any]:
    """Fit a detector for each of these classes, where there are three or more to tell it from, and enough rows."""
    fitted: dict[str, Any] = {}
    if explainer.answers.kind != "class" or explainer.netlist.outputs < 3:
        return fitted
    for label in dict.fromkeys(labels):
        pruned = _mini_net(explainer, label)
        if pruned and pruned.estimate:
            fitted[str(label)] = {
                "net": _net(spelled_out(pruned.circuit.simplified)),
                "accuracy": pruned.estimate.chosen.accuracy,
                "recall": pruned.estimate.chosen.recall,
                "rows": pruned.estimate.held_out_rows,
            }
    return fitted
