"""The gate table: `n_inputs`, `n_classes`, and for layer i the arrays `a{i}`, `b{i}` and `gate{i}`."""

import re

import numpy as np

from logic2hw.formats.saved import Hints, Saved, needed
from logic2hw.networks import GateLayer, GateNet, Votes
from logic2hw.networks.validation import MAX_INPUTS, require, require_at_most, whole

_LAYER_KEY = re.compile(r"(?:a|b|gate)(\d{1,9})")


def read(saved: Saved, hints: Hints) -> GateNet | None:
    if "gate0" not in saved.tensors and not {"a0", "b0"} <= saved.tensors.keys():
        return None
    depth = 1 + max(int(match[1]) for name in saved.tensors if (match := _LAYER_KEY.fullmatch(name)))
    inputs = needed("inputs", saved.count("n_inputs"), hints.inputs)
    require_at_most(inputs, MAX_INPUTS, "inputs")
    layers, first, width = [], 0, inputs
    for i in range(depth):
        a, b, gates = (saved.tensor(f"{part}{i}") for part in ("a", "b", "gate"))
        require(
            gates.ndim == 1 and a.shape == b.shape == gates.shape, f"a{i}, b{i} and gate{i} are not lists of one length"
        )
        require(gates.size, f"layer {i} has no gates")
        wiring = np.stack([whole(a, f"the wiring a{i}", 0, width - 1), whole(b, f"the wiring b{i}", 0, width - 1)], 1)
        layers.append(GateLayer((first + wiring).astype(np.int32), whole(gates, f"gate{i}", 0, 15).astype(np.uint8)))
        first, width = first + width, len(gates)
    votes = Votes.group_sum(first + np.arange(width), needed("classes", saved.count("n_classes"), hints.classes))
    return GateNet(inputs=inputs, layers=layers, votes=votes)
