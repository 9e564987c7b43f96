"""The gate table: `n_inputs`, `n_classes`, and for layer i the arrays `a{i}`, `b{i}` and `gate{i}`."""

import re

import numpy as np

from logic2hw.common.validation import require, require_at_most, whole
from logic2hw.formats.gates.group_sums import unstored_group_sum
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.hints import Hints
from logic2hw.formats.saved import Saved
from logic2hw.networks import Network
from logic2hw.networks.limits import MAX_UNITS

_LAYER_KEY = re.compile(r"(?:a|b|gate)(\d{1,9})")


def read(saved: Saved, hints: Hints) -> Network | None:
    if len({"a0", "b0", "gate0"} & saved.tensors.keys()) < 2:
        return None
    depth = 1 + max(int(match[1]) for name in saved.tensors if (match := _LAYER_KEY.fullmatch(name)))
    stack = GateStack([hints.input_count(saved.count("n_inputs"))])
    require_at_most(sum(saved.tensor(f"gate{i}").size for i in range(depth)), MAX_UNITS, "gates")
    for i in range(depth):
        a, b, gates = (saved.tensor(f"{part}{i}") for part in ("a", "b", "gate"))
        require(
            gates.ndim == 1 and a.shape == b.shape == gates.shape, f"a{i}, b{i} and gate{i} are not lists of one length"
        )
        stack.dense(np.stack([a, b], axis=1), whole(gates, f"gate{i}", 0, 15).astype(np.uint8), f"a{i}, b{i}")
    classes = saved.count("n_classes")
    return stack.group_sum(classes) if classes else unstored_group_sum(stack, hints)
