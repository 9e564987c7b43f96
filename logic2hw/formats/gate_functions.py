"""From a gate's trained numbers to its function, in the order that `GateLayer` keeps."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.netlist import MAX_LUT_PINS
from logic2hw.networks.validation import require, require_finite

FORMS = ("warp", "light")  # that a user may name; `raw` and `dwn` show in a file's structure


def functions_of(weights: Array, pins: int, form: str | None, name: str) -> Array:
    """The functions of gates whose numbers lie along the last axis. DWN's are for its pins in reverse."""
    require_finite(weights, name)
    require(1 <= pins <= MAX_LUT_PINS, f"{name} is for gates of {pins} inputs", "Train with LUTs of at most 6 inputs.")
    if pins == 2 and weights.shape[-1] == 16:
        functions: Array = weights.argmax(axis=-1).astype(np.uint8)
        return functions
    require(weights.shape[-1] == 2**pins, f"{name} has {weights.shape[-1]} numbers for each gate of {pins} inputs")
    if form not in (*FORMS, "dwn"):
        raise InputError(
            f"the file does not say whether the {2**pins} numbers a gate in {name} are in the warp or the light form",
            "Give the parametrization that it was trained with: --gate-form warp or light (gate_form= in Python).",
        )
    entries = np.arange(2**pins)
    if form == "warp":
        signs = 1 - 2 * (np.bitwise_count(entries[:, None] & entries) & 1).astype(float)
        table = weights @ signs < 0
    else:
        table = weights > 0
    packed = (table << entries[::-1].astype(np.uint64)).sum(axis=-1, dtype=np.uint64)
    return np.asarray(packed, np.min_scalar_type(2**2**pins - 1))


def chosen(scores: Array, candidates: Array | None, name: str) -> Array:
    """Learned wiring: for each pin, the candidate along the first axis that scores highest."""
    require_finite(scores, name)
    best: Array = scores.argmax(axis=0)
    return best if candidates is None else np.take_along_axis(candidates, best[None], axis=0)[0]
