"""A model's facts in words, for the terminal and for notebooks."""

from itertools import groupby
from typing import Any

from logic2hw.wording import counted, printable

UNITS = {"gates": "gate", "threshold": "neuron", "hex": "cell"}


def reading_in_words(reading: dict[str, Any]) -> str:
    """Say whether a model was compared with its source, and what was assumed, from `Circuit.info()["reading"]`."""
    if reading["confirmed"]:
        verdict = f"confirmed by {' and by '.join(reading['confirmed_by'])}"
    else:
        verdict = "not confirmed against the source (see --expect)"
    if reading["assumed"]:
        return f"{verdict}; assumed: {'; '.join(reading['assumed'])}"
    return verdict if reading["confirmed"] else f"{verdict}; nothing assumed"


def summary(facts: dict[str, Any]) -> dict[str, str]:
    """From those of `Circuit.info`."""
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
        "simplified": f"{counted(facts['gates'], 'gate')}, {counted(facts['sums'], 'sum')}",
    }
    if facts["scale"] != [1] or facts["offset"] != [0]:
        scale, offset = (" ".join(f"{value:.6g}" for value in facts[key]) for key in ("scale", "offset"))
        lines["real value"] = f"score * ({scale}) + ({offset})"
    lines["reading"] = printable(reading_in_words(facts["reading"]))
    return lines | {
        key.replace("_", " "): ", ".join(map(repr, names)) for key, names in facts.items() if "names" in key
    }
