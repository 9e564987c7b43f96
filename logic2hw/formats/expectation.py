"""Rows with the source model's own answers, which a reading of that model must reproduce."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import about
from logic2hw.formats import containers
from logic2hw.formats.ordering import listing
from logic2hw.formats.pytorch import checkpoints
from logic2hw.formats.pytorch.tensors import to_array

_TELLING_ROWS = 16  # whose answer is not the commonest
_HOW_TO_SAVE = "Save rows with the model's answers: np.savez(file, x=x, outputs=model(x)), or y= for its classes."

_CHECK_THE_ROWS = (
    "Check that those are this model's own answers in eval mode, not the true labels, for x shaped and scaled as the "
    "model takes it. If they are, the model does something that its file does not hold."
)


@dataclass(frozen=True, eq=False)
class Expectation:
    """At least one of `y` and `outputs` is there."""

    x: Array  # (rows, ...), shaped and typed as the source takes them
    y: Array | None = None  # (rows,) the source's own classes
    outputs: Array | None = None  # (rows, outputs) the source's own real outputs
    name: str = "the given answers"  # for messages
    remedy: str = _CHECK_THE_ROWS  # for a reading that disagrees

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return tuple(self.x.shape[1:])

    @property
    def classes(self) -> Array:
        """`y`, or else the highest output of each row."""
        if self.y is not None:
            return self.y
        assert self.outputs is not None
        return np.asarray(self.outputs.argmax(axis=1))

    @cached_property
    def is_telling(self) -> bool:
        """Whether the answers vary enough that a wrong reading will not give them all by chance."""
        _, counts = np.unique(self.classes if self.outputs is None else self.outputs, axis=0, return_counts=True)
        return bool(len(self.x) - counts.max() >= _TELLING_ROWS)

    def binarized(self, threshold: float | None) -> "Expectation":
        """For a model that takes bits, and is given an encoder by `--threshold`. The rows may be bits already."""
        if threshold is None or np.isin(self.x, (0, 1)).all():
            return self
        return replace(self, x=(self.x > threshold).astype(np.uint8))

    def head(self, rows: int) -> "Expectation":
        y, outputs = (None if answers is None else answers[:rows] for answers in (self.y, self.outputs))
        return replace(self, x=self.x[:rows], y=y, outputs=outputs)


def read_expectation(source: object) -> Expectation:
    """Take the path of an `.npz`, a mapping with the same keys, or a pair of rows and their classes or outputs."""
    if isinstance(source, Expectation):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        with about(path):
            require(containers.head_of(path).startswith(b"PK"), "is not an .npz archive", _HOW_TO_SAVE)
            return _checked(checkpoints.read_zip(path).tensors, path.name)
    with about("expect"), containers.decoding("rows with their answers"):
        return _checked({key: _as_array(value) for key, value in _named(source).items()}, Expectation.name)


def _named(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    is_pair = isinstance(source, tuple | list) and len(source) == 2
    require(is_pair, f"it is a {type(source).__name__}", "Give the path of an .npz, a dict, or the pair (x, y).")
    x, answers = source
    are_classes = _as_array(answers).ndim == 1 and _are_whole(_as_array(answers))
    return {"x": x, "y" if are_classes else "outputs": answers}


def _as_array(value: Any) -> Array:
    return to_array(value) if hasattr(value, "detach") else np.asarray(value)


def _are_whole(values: Array) -> bool:
    return bool((np.isfinite(values) & (values == np.floor(values))).all())


def _checked(arrays: Mapping[str, Array], name: str) -> Expectation:
    has_answers = "y" in arrays or "outputs" in arrays
    require(
        "x" in arrays and has_answers, f"it needs 'x', and 'y' or 'outputs', but has {listing(arrays)}", _HOW_TO_SAVE
    )
    x = arrays["x"]
    require(x.ndim and x.size, "'x' has no rows", _HOW_TO_SAVE)
    for key in sorted(arrays.keys() & {"x", "y", "outputs"}):
        values = arrays[key]
        require(values.dtype.kind in "biuf", f"{key!r} holds {values.dtype} values, not numbers", _HOW_TO_SAVE)
        require(values.shape[:1] == x.shape[:1], f"{key!r} does not have the {len(x):,} rows of 'x'", _HOW_TO_SAVE)
        require(not np.isnan(values).any(), f"{key!r} holds NaN", "Leave those rows out.")
    y = arrays.get("y")
    if y is not None:
        require(y.size == len(x) and _are_whole(y), "'y' is not one class a row", _HOW_TO_SAVE)
        y = y.ravel().astype(np.int64)
    outputs = arrays.get("outputs")
    if outputs is not None:
        outputs = outputs.reshape(len(x), -1)
    return Expectation(x if x.ndim > 1 else x[:, None], y, outputs, name)
