"""Training data: read, checked, and split into rows to learn from and rows held out."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from logic2hw import progress
from logic2hw.arrays import Array, first_true
from logic2hw.errors import InputError, about
from logic2hw.formats import Dataset, Wanted, read_data
from logic2hw.networks import Legend
from logic2hw.networks.accuracy import distinct_names
from logic2hw.networks.validation import require
from logic2hw.rows import Data

MOST_CLASSES = 1000
_ENOUGH_ROWS = 50  # to hold some out
_TABLE_INPUTS = 12
_HELD_SHARE, _MOST_HELD = 0.2, 10_000


@dataclass(frozen=True)
class Examples:
    x: Array  # (rows, features)
    y: Array  # (rows, targets) numbers
    legend: Legend
    places: Array  # of each row in its source
    unit: str  # what `places` counts: lines or rows
    source: str

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array) -> Self:
        return replace(self, x=self.x[rows], y=self.y[rows], places=self.places[rows])

    @property
    def are_bits(self) -> bool:
        return bool(self.x.max() <= 1 and ((self.x == 0) | (self.x == 1)).all())

    @property
    def is_table(self) -> bool:
        """Whether the rows list a function's cases, to be met exactly, rather than sample them."""
        if self.x.shape[1] <= _TABLE_INPUTS and self.are_bits and len(self) <= 2 * len(np.unique(self.x, axis=0)):
            return True
        return len(self) < _ENOUGH_ROWS

    def require_each(self, valid: Array, values: Array, cause: str, remedy: str) -> None:
        """Refuse the first row with an entry that is not valid. `cause` has a place for the entry."""
        if not valid.all():
            entry = first_true(~valid)
            cause = f"{self.unit} {self.places[entry[0]]} {cause.format(f'{values[entry]:g}')}"
            raise InputError(cause, remedy, self.source)

    def check_agreement(self, inputs: Array, exactly: bool) -> None:
        """Rows with the same `inputs` and different targets are refused, or noted if the data may be noisy."""
        seen: dict[bytes, int] = {}
        first = np.array([seen.setdefault(row.tobytes(), index) for index, row in enumerate(inputs)])
        if not (clashes := (self.y != self.y[first]).any(axis=1)).any():
            return
        row = int(clashes.argmax())
        cause = f"{self.unit}s {self.places[first[row]]} and {self.places[row]} contradict each other"
        cause += ": the same inputs have different targets"
        if exactly:
            raise InputError(cause, "Correct or remove one of them.", self.source)
        progress.note(f"note: {self.source}: {cause}. Rows that contradict an earlier one: {clashes.sum():,}.")


def read_examples(data: Data, target_columns: int | None = None, like: Examples | None = None) -> Examples:
    """From a file or a pair of arrays. Rows to test on take their columns and class names from `like`."""
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    with about(source := str(path or "the data")):
        if path:
            dataset = read_data(path, Wanted(None, like.legend if like else Legend(), target_columns))
        else:
            require(isinstance(data, tuple) and len(data) == 2, "is no file and no pair", "Give a path, or (x, y).")
            dataset = Dataset(np.asarray(data[0]), np.asarray(data[1]))
        x, y = dataset.x, dataset.y
        if y is None:
            raise InputError("has no targets", "Give a last column of them, --target-columns, or an array named y.")
        require(x.dtype.kind in "biuf", f"its inputs are of type {x.dtype}", "Give numbers.")
        require(x.ndim and x.size, "has no inputs", "Give a row a sample: its inputs, and then its target.")
        require(y.size and y.shape[:1] == x.shape[:1], f"has {len(x):,} rows but {y.size:,} targets", "Give one a row.")
        y, classes = _numbered(y, like.legend.classes if like else ())
        legend = Legend(x.shape[1:] if x.ndim > 2 else (), dataset.features, (), classes)
        places, unit = (np.arange(len(x)), "row") if dataset.lines is None else (dataset.lines, "line")
        x = x.view(np.uint8) if x.dtype == bool else x
        examples = Examples(x.reshape(len(x), -1), y.reshape(len(x), -1), legend, places, unit, source)
        for values in (examples.x, examples.y):
            if values.dtype.kind == "f":
                usable = np.abs(values) <= np.finfo(np.float32).max
                examples.require_each(usable, values, "holds {}", "Correct that value, or remove the row.")
        if like:
            same = (examples.x.shape[1], examples.y.shape[1]) == (like.x.shape[1], like.y.shape[1])
            require(same, f"its columns are not those of {like.source}", "Give the same inputs and targets.")
        return examples


def _numbered(y: Array, known: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    if y.dtype.kind in "biuf":
        return y.astype(float), known
    found, inverse = np.unique(y.astype(str), return_inverse=True)
    names = known or tuple(distinct_names(found))
    numbers = {name.casefold(): number for number, name in enumerate(names)}
    for name in found.tolist():
        require(name.casefold() in numbers, f"the label {name!r} is not in the training data", "Remove its rows.")
    return np.array([numbers[name.casefold()] for name in found.tolist()], float)[inverse], names


@dataclass(frozen=True)
class Problem:
    """Rows to classify. The held-out rows are used for the final figure and for nothing else."""

    train: Examples
    held: Examples | None
    classes: int  # 0 where each target column is a bit of its own
    exact: bool  # a table, of which every row should be met

    @classmethod
    def read(cls, data: Data, test: Data, hold_out: float | None, target_columns: int | None, seed: int) -> Self:
        require(seed >= 0, f"the seed cannot be {seed}", "Give 0 or more.")
        require(hold_out is None or 0 <= hold_out < 1, f"{hold_out} is no share to hold out", "Give 0 to 0.99.")
        require(test is None or not hold_out, "--test takes the place of --hold-out", "Give one of them.")
        examples = read_examples(data, target_columns)
        classes, exact = _classes(examples), examples.is_table
        examples.check_agreement(examples.x, exact)
        if test is not None:
            held = read_examples(test, target_columns, examples)
            known = (held.y < (classes or 2)) & (held.y >= min(0, examples.y.min())) & (held.y == np.floor(held.y))
            held.require_each(known, held.y, "has the target {}, which training does not", "Remove that row.")
            return cls(examples, held, classes, exact)
        rows = len(examples)
        usual = 0 if exact else min(round(rows * _HELD_SHARE), _MOST_HELD)
        count = usual if hold_out is None else min(round(rows * hold_out), rows - 1)
        if not count:
            return cls(examples, None, classes, exact)
        order = np.random.default_rng(seed).permutation(rows)
        return cls(examples.take(np.sort(order[count:])), examples.take(np.sort(order[:count])), classes, exact)

    def targets(self, pair: bool = False) -> Array:
        """`(rows, outputs)` bits for the training rows. Two classes share one output, unless they are to `pair`."""
        y = self.train.y
        one_hot = self.classes > 2 or (pair and self.classes)
        return np.asarray(y == np.arange(self.classes) if one_hot else y > 0, np.uint8)

    @staticmethod
    def correct(scores: Array, y: Array) -> Array:
        """Which rows a net's scores get right."""
        if scores.shape[1] == y.shape[1]:
            return np.asarray((scores == (y > 0)).all(axis=1))
        return np.asarray(scores.argmax(axis=1) == y[:, 0])


def _classes(examples: Examples) -> int:
    y = examples.y
    if y.shape[1] > 1 or set(np.unique(y)) == {-1, 1}:
        low = -1 if y.min() == -1 else 0
        remedy = "Give 0 or 1 in each target column, or one column of classes."
        examples.require_each((y == low) | (y == 1), y, "has the target {}, which is no bit", remedy)
        return 0
    remedy = f"Give names, or whole numbers from 0 to {MOST_CLASSES - 1}, in the last column."
    valid = (y >= 0) & (y < MOST_CLASSES) & (y == np.floor(y))
    examples.require_each(valid, y, "has the target {}, which is no class", remedy)
    if len(examples.legend.classes) == 1:
        raise InputError("every row has the same label", "Give rows of two classes or more.", examples.source)
    return max(2, int(y.max()) + 1)
