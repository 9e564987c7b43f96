"""Training data: read, checked, and split into rows to learn from and rows held out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array, first_true
from logic2hw.common.validation import require
from logic2hw.common.wording import named_columns
from logic2hw.errors import InputError, about
from logic2hw.formats import Layout, Wanted
from logic2hw.networks import Encoder, Legend
from logic2hw.networks.labels import class_names, class_numbers, from_text, numbered
from logic2hw.networks.scale import check_scale
from logic2hw.networks.tabular import Schema
from logic2hw.rows import Data, read_source

MOST_CLASSES = 1000
_ENOUGH_ROWS = 50  # to hold some out
_TABLE_INPUTS = 12
_HELD_SHARE, _MOST_HELD = 0.2, 10_000
_NEARLY_ALL = 0.9
_MOST_LIKELY_CLASSES = 100
_FEW_CLASSES = 20  # whole numbers of more kinds than this may be amounts
_FEWEST_OF_A_CLASS = 5
_NO_AMOUNTS = "This trainer predicts classes, not amounts: group the numbers into ranges, or give the classes names."


@dataclass(frozen=True)
class Examples:
    x: Array  # (rows, features)
    y: Array  # (rows, targets) numbers
    legend: Legend
    places: Array  # of each row in its source
    unit: str  # what `places` counts: lines or rows
    source: str
    label_columns: tuple[str | int, ...] = ()
    left_out: tuple[str, ...] = ()
    schema: Schema | None = None  # if a column holds categories or has gaps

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

    @property
    def facts(self) -> dict[str, Any]:
        """How the data was read, as `train --json` prints it."""
        read = {"label_columns": self.label_columns, "left_out": self.left_out, "class_names": self.legend.classes}
        return {key: list(value) for key, value in read.items() if value}

    @property
    def about_target(self) -> str:
        """A sentence that says which column of a table was taken, and how to take another."""
        if not self.label_columns:
            return ""
        return f"The target was taken from {named_columns(self.label_columns)}; --label-column names another."

    def require_varied_targets(self) -> None:
        """Refuse a constant target. Only a function's cases, with their targets given apart, may well be constant."""
        if (self.y == self.y[0]).all() and (self.label_columns or not self.is_table):
            remedy = self.about_target or "Give rows of two classes or more."
            raise InputError("every row has the same target, so there is nothing to learn", remedy, self.source)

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


def read_examples(data: Data, layout: Layout | None = None, like: Examples | None = None) -> Examples:
    """From a file, a data frame or a pair. Rows to test on take their columns and class names from `like`."""
    wanted = Wanted(layout=layout or Layout())
    if like:
        wanted = replace(wanted, legend=like.legend, schema=like.schema or Schema.plain(like.x.shape[1]))
    dataset, path = read_source(data, wanted)
    with about(source := str(path or "the data")):
        x = np.asarray(dataset.x)
        y = dataset.y
        if y is None:
            remedy = "Give a last column of them, --target-columns, or an array named y."
            raise InputError("has no targets", remedy if path else "Give a path, a data frame, or (x, y).")
        require(x.dtype.kind in "biuf", f"its inputs are of type {x.dtype}", "Give numbers.")
        require(x.ndim and x.size, "has no inputs", "Give a row a sample: its inputs, and then its target.")
        require(y.size and y.shape[:1] == x.shape[:1], f"has {len(x):,} rows but {y.size:,} targets", "Give one a row.")
        y, classes = _numbered(y, like)
        legend = Legend(x.shape[1:] if x.ndim > 2 else (), dataset.features, (), classes)
        places, unit = (np.arange(len(x)), "row") if dataset.lines is None else (dataset.lines, "line")
        x = x.view(np.uint8) if x.dtype == bool else x
        rows = x.reshape(len(x), -1)
        targets = y.reshape(len(x), -1).astype(float)
        examples = Examples(rows, targets, legend, places, unit, source, dataset.label_columns, dataset.left_out)
        examples = replace(examples, schema=like.schema if like else _schema(x, dataset.categories))
        gaps = examples.schema.gaps if examples.schema and len(examples.schema.gaps) == rows.shape[1] else False
        for values, may_be_missing in ((examples.x, gaps), (examples.y, False)):
            if values.dtype.kind == "f":
                usable = (np.abs(values) <= np.finfo(np.float32).max) | (np.isnan(values) & may_be_missing)
                examples.require_each(usable, values, "holds {}", "Correct that value, or remove the row.")
        if like:
            same = (examples.x.shape[1], examples.y.shape[1]) == (like.x.shape[1], like.y.shape[1])
            require(same, f"its columns are not those of {like.source}", "Give the same inputs and targets.")
        return examples


def _schema(x: Array, categories: tuple[tuple[str, ...], ...]) -> Schema | None:
    """Return what the columns hold, unless that is numbers that are all there. Images have no gaps."""
    if x.ndim > 2 or x.dtype.kind != "f":
        return None
    gaps = np.asarray(np.isnan(x.reshape(len(x), -1)).any(axis=0))
    schema = Schema(categories or ((),) * len(gaps), tuple(gaps.tolist()))
    return None if schema.is_plain else schema


def _numbered(y: Array, like: Examples | None) -> tuple[Array, tuple[str, ...]]:
    """Targets as numbers, and the names of their classes."""
    require(y.dtype.kind in "biufUS", f"its targets are of type {y.dtype}", "Give numbers or names.")
    if like:
        classes = like.legend.classes
        return class_numbers(y, classes, max(2, int(like.y.max()) + 1), "the training data"), classes
    y = from_text(y)
    classes = class_names(y) if y.dtype.kind == "U" else ()
    return numbered(y, classes, "the training data"), classes


@dataclass(frozen=True)
class Problem:
    """Rows to classify. The held-out rows are used for the final figure and for nothing else."""

    train: Examples
    held: Examples | None
    classes: int  # 0 where each target column is a bit of its own
    exact: bool  # a table, of which every row should be met

    @classmethod
    def read(cls, data: Data, test: Data, hold_out: float | None, layout: Layout, seed: int) -> Self:
        """Read, check and split the data, unless it is a problem already."""
        if isinstance(data, cls):
            return data
        require(seed >= 0, f"the seed cannot be {seed}", "Give 0 or more.")
        require(hold_out is None or 0 <= hold_out < 1, f"{hold_out} is no share to hold out", "Give 0 to 0.99.")
        require(test is None or not hold_out, "--test takes the place of --hold-out", "Give one of them.")
        examples = read_examples(data, layout)
        examples.require_varied_targets()
        if layout.label_column is None and layout.target_columns is None:
            _require_likely_target(examples)
        examples, classes = _with_classes(examples)
        exact = examples.is_table
        examples.check_agreement(examples.x, exact)
        if test is not None:
            held = read_examples(test, layout, examples)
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

    def check_held(self, encoder: Encoder | None) -> None:
        """Refuse rows to test on that are on another scale, before any time is spent on training."""
        if self.held:
            with about(self.held.source):
                check_scale(encoder, self.held.x)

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


def _with_classes(examples: Examples) -> tuple[Examples, int]:
    """The examples with their classes numbered from 0, and the count of those: 0 where each target is a bit."""
    y = examples.y
    found, places = np.unique(y, return_inverse=True)
    if len(found) == 1 and (examples.legend.classes or found[0] not in (0, 1)):
        raise InputError("every row has the same label", "Give rows of two classes or more.", examples.source)
    if y.shape[1] > 1 or found.tolist() == [-1, 1]:
        low = -1 if y.min() == -1 else 0
        remedy = "Give 0 or 1 in each target column, or one column of classes."
        examples.require_each((y == low) | (y == 1), y, "has the target {}, which is no bit", remedy)
        if y.shape[1] > 1 and examples.label_columns and all(isinstance(name, str) for name in examples.label_columns):
            examples = replace(
                examples, legend=replace(examples.legend, outputs=tuple(map(str, examples.label_columns)))
            )
        return examples, 0
    if _are_amounts(examples, found):
        cause = f"its target is numeric: it has {len(found):,} different values, from {found[0]:g} to {found[-1]:g}"
        raise InputError(cause, f"{_NO_AMOUNTS} {examples.about_target}".strip(), examples.source)
    remedy = f"Give names, or whole numbers below {MOST_CLASSES:,}. {examples.about_target}"
    valid = (np.abs(y) < MOST_CLASSES) & (y == np.floor(y))
    examples.require_each(valid, y, "has the target {}, which is no class", remedy.strip())
    if set(found.tolist()) <= {0, 1}:
        return examples, 2
    if found.tolist() != list(range(len(found))):  # the numbers become names, so that no class is empty
        legend = replace(examples.legend, classes=tuple(str(int(number)) for number in found))
        examples = replace(examples, y=places.astype(float), legend=legend)
    return examples, len(found)


def _are_amounts(examples: Examples, found: Array) -> bool:
    """Whether the distinct targets are many, and either rare or no plain numbering. A truth table's are classes."""
    if len(found) <= _FEW_CLASSES or examples.legend.classes or (examples.are_bits and examples.is_table):
        return False
    count_up = found[0] in (0, 1) and (np.diff(found) == 1).all()
    return not count_up or len(examples) < _FEWEST_OF_A_CLASS * len(found)


def _require_likely_target(examples: Examples) -> None:
    """Refuse a last column that hardly varies and has no name, if the first looks like the labels of such a table."""
    if examples.label_columns != (examples.x.shape[1] + 1,) or examples.is_table:
        return
    first = examples.x[:, 0]
    like_classes = (first == np.floor(first)).all() and len(np.unique(first)) <= _MOST_LIKELY_CLASSES
    if like_classes and _commonest_share(first) < _NEARLY_ALL <= _commonest_share(examples.y):
        cause = f"its last column has one value in {_commonest_share(examples.y):.1%} of rows"
        cause += ", and its first column may be the target instead"
        remedy = f"Say which, with --label-column 1 or --label-column {examples.label_columns[0]}."
        raise InputError(cause, remedy, examples.source)


def _commonest_share(values: Array) -> float:
    return float(np.unique(values, return_counts=True)[1].max() / values.size)
