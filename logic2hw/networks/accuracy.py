"""Comparing scores with a data set's labels."""

from typing import Any

import numpy as np

from logic2hw.common.arrays import Array, first_true
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.netlist import Readout


def correct_rows(readout: Readout, are_bits: bool, scores: Array, y: Array) -> Array:
    """Which rows the scores get right. `y` holds a class a row, or a value for each output.

    A one-output net's label is its real value, or its class if it is a logit. Where the outputs are bits, a value for
    each is the wanted bits; otherwise it is a one-hot class.
    """
    rows, outputs = scores.shape
    require(y.dtype.kind in "biuf", f"the labels are of type {y.dtype}", "Give class numbers, from 0.")
    require(
        y.shape in ((rows,), (rows, 1), (rows, outputs)),
        f"the labels have shape {list(y.shape)}, for {rows:,} rows and {outputs} outputs",
        "Give one label a row.",
    )
    y = y.reshape(rows, 1 if y.ndim == 1 else y.shape[1]).astype(float)
    correct: Any
    if y.shape[1] == outputs and (are_bits or readout.cut):
        _require_labels(y, (y == (-1 if y.min(initial=0) < 0 else 0)) | (y == 1), "0 or 1")
        answers = readout.labels(scores)[:, None] if readout.cut else scores
        correct = (answers == (y > 0)).all(axis=1)
    elif outputs == 1:
        _require_labels(y, np.isfinite(y), "a number")
        correct = np.abs(readout.scale[0] * scores + readout.offset[0] - y)[:, 0] <= abs(readout.scale[0]) / 2
    elif y.shape[1] == outputs:
        _require_labels(y, ((y == 0) | (y == 1)) & (y.sum(axis=1, keepdims=True) == 1), "one-hot")
        correct = readout.labels(scores) == y.argmax(axis=1)
    else:
        _require_labels(y, (y >= 0) & (y < outputs) & (y == np.floor(y)), f"a class from 0 to {outputs - 1}")
        correct = readout.labels(scores) == y[:, 0]
    return np.asarray(correct)


def _require_labels(y: Array, valid: Array, wanted: str) -> None:
    if not valid.all():
        row = first_true(~valid)[0]
        label = " ".join(f"{value:g}" for value in y[row][:16])
        raise InputError(
            f"the label of row {row} is {label}, not {wanted}", "Check that the data belongs to this model."
        )
