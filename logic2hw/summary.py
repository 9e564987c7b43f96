"""A model's facts in words, for the terminal and for notebooks."""

from itertools import groupby
from typing import Any

from logic2hw.common.wording import counted, numbered_names, printable
from logic2hw.layer_facts import layer_columns

UNITS = {"gates": "gate", "threshold": "neuron", "hex": "cell"}
_MOST_LAYERS = 200


def reading_in_words(reading: dict[str, Any]) -> str:
    """Say whether a model was compared with its source, and what was assumed, from `Circuit.info()["reading"]`."""
    if reading["confirmed"]:
        verdict = f"confirmed by {' and by '.join(reading['confirmed_by'])}"
    else:
        verdict = "not confirmed against the source (see --expect)"
    if reading["assumed"]:
        return f"{verdict}; assumed: {'; '.join(reading['assumed'])}"
    return verdict if reading["confirmed"] else f"{verdict}; nothing assumed"


def _layer_lines(layers: list[dict[str, Any]]) -> dict[str, str]:
    """Describe each layer of a graph in one line."""
    lines = {}
    for index, facts in enumerate(layers[:_MOST_LAYERS]):
        columns = layer_columns(facts)
        parts = [columns["operator"], columns["shape"], columns["values"]]
        if facts["sources"] not in ([], [index - 1]):
            parts[0] += f" of {' and '.join(map(str, facts['sources']))}"
        if columns["parameters"]:
            parts.append(f"parameters: {columns['parameters']}")
        lines[f"layer {index}"] = "; ".join(parts)
    if len(layers) > _MOST_LAYERS:
        lines["..."] = f"--json lists all {len(layers):,} layers"
    return lines


def summary(facts: dict[str, Any], with_layers: bool = False) -> dict[str, str]:
    """Put the facts of `Circuit.info` into words."""
    runs = [(len(list(same)), width) for width, same in groupby(facts["layers"])]
    encoder = f" ({facts['encoder']} encoder)" if facts["encoder"] else ""
    shape = f" ({' x '.join(map(str, facts['shape']))})" if len(facts.get("shape", ())) > 1 else ""
    sign = "signed" if facts["score_signed"] else "unsigned"
    lines = {
        "kind": facts["kind"],
        "expects": f"rows of {facts['features']:,}{shape}: {facts['expects']}",
        "inputs": counted(facts["inputs"], "bit") + encoder,
        "outputs": f"{facts['outputs']:,} of {counted(facts['score_width'], 'bit')}, {sign}",
        "layers": ", ".join(f"{count} x {width}" if count > 1 else str(width) for count, width in runs),
        "trained": f"{counted(facts['source_gates'], UNITS[facts['kind']])}, {facts['parameters']:,} parameters",
    }
    cells = f"{counted(facts['gates'], 'gate')}, {counted(facts['sums'], 'sum')}"
    lines |= {"simplified": cells} if facts["simplified"] else {"unrolled": f"up to {cells}"}
    if with_layers:
        del lines["layers"]
        lines |= _layer_lines(facts["graph"])
    lines["estimate"] = (
        f"{facts['estimated_cells']:,} four-input cells unrolled and before simplifying, "
        f"{facts['estimated_flash_bytes']:,} bytes of parameters in flash"
    )
    if facts["scale"] != [1] or facts["offset"] != [0]:
        scale, offset = (" ".join(f"{value:.6g}" for value in facts[key]) for key in ("scale", "offset"))
        lines["real value"] = f"score * ({scale}) + ({offset})"
    for name, categories in facts.get("categories", {}).items():
        lines[f"categories of {name!r}"] = numbered_names(categories)
    if facts.get("may_be_missing"):
        lines["may be missing"] = ", ".join(map(repr, facts["may_be_missing"]))
    lines["reading"] = printable(reading_in_words(facts["reading"]))
    return lines | {
        key.replace("_", " "): ", ".join(map(repr, names)) for key, names in facts.items() if "names" in key
    }
