"""From a gate's trained numbers to its function, in the order that `Luts` keeps."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_finite
from logic2hw.formats.choices import Choices, Question
from logic2hw.netlist import MAX_LUT_PINS

FORMS = ("warp", "light", "walsh")  # that a user may name; `raw` and `dwn` show in a file's structure
_FORM = Question(
    "the file does not say whether the tables of its gates are in the warp or the light form",
    "give the parametrization that it was trained with: --gate-form warp, light or walsh (gate_form= in Python)",
)


def unstored_form(numbers: int, pins: int, given: str | None, choices: Choices) -> str:
    """The parametrization of gates of so many trained numbers, in a file that does not name it."""
    if numbers != 2**pins:
        return "raw"
    return given or choices.settle(_FORM, {f"its gates are in the {form} form": form for form in FORMS})


def functions_of(weights: Array, pins: int, form: str, name: str) -> Array:
    """The functions of gates whose numbers lie along the last axis. DWN's are for its pins in reverse."""
    require_finite(weights, name)
    require(1 <= pins <= MAX_LUT_PINS, f"{name} is for gates of {pins} inputs", "Train with LUTs of at most 6 inputs.")
    numbers = weights.shape[-1]
    fits = (pins, numbers) == (2, 16) if form == "raw" else numbers == 2**pins and (form != "walsh" or pins == 2)
    require(fits, f"{name} has {numbers} numbers for each gate of {pins} inputs, which is not the {form} form")
    if form == "raw":
        functions: Array = weights.argmax(axis=-1).astype(np.uint8)
        return functions
    entries = np.arange(2**pins)
    if form == "warp":
        signs = 1 - 2 * (np.bitwise_count(entries[:, None] & entries) & 1).astype(float)
        table = weights @ signs < 0
    elif form == "walsh":  # torchlogix 0.1.0 weighs 1, A, B and AB, where a pin that is 0 counts as -1
        a, b = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]], float)
        table = weights @ np.array([np.ones(4), a, b, a * b]) > 0
    else:
        table = weights > 0
    packed = (table << entries[::-1].astype(np.uint64)).sum(axis=-1, dtype=np.uint64)
    return np.asarray(packed, np.min_scalar_type(2**2**pins - 1))


def chosen(scores: Array, candidates: Array | None, name: str) -> Array:
    """Learned wiring: for each pin, the candidate along the first axis that scores highest."""
    require_finite(scores, name)
    best: Array = scores.argmax(axis=0)
    return best if candidates is None else np.take_along_axis(candidates, best[None], axis=0)[0]
