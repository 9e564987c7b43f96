from itertools import groupby

import logic2hw
from logic2hw.cli.options import Classes, Inputs, Json, Model
from logic2hw.cli.printing import show

_UNITS = {"gates": "gates", "threshold": "neurons", "hex": "cells"}


def info(model: Model, classes: Classes = None, inputs: Inputs = None, as_json: Json = False) -> None:
    """Describe a model: its kind, its size and the input that it expects."""
    facts = logic2hw.load(model, classes, inputs).info()
    runs = [(len(list(same)), width) for width, same in groupby(facts["layers"])]
    encoder = f" ({facts['encoder']} encoder)" if facts["encoder"] else ""
    lines = {
        "kind": facts["kind"],
        "expects": f"rows of {facts['features']:,}: {facts['expects']}",
        "inputs": f"{facts['inputs']:,} bits{encoder}",
        "outputs": f"{facts['outputs']:,} of {facts['score_width']} bits, {'' if facts['score_signed'] else 'un'}signed",
        "layers": ", ".join(f"{count} x {width}" if count > 1 else str(width) for count, width in runs),
        "trained": f"{facts['source_gates']:,} {_UNITS[facts['kind']]}, {facts['parameters']:,} parameters",
        "simplified": f"{facts['gates']:,} gates, {facts['sums']:,} sums",
    }
    if facts["scale"] != [1] or facts["offset"] != [0]:
        scale, offset = (" ".join(f"{value:.6g}" for value in facts[key]) for key in ("scale", "offset"))
        lines["real value"] = f"score * ({scale}) + ({offset})"
    show(facts, lines, as_json)
