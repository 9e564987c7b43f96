"""A scikit-learn classifier whose fitted model is a circuit."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.train import train_luts
from logic2hw.train.examples import MOST_CLASSES, Problem, read_examples

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError('LogicClassifier needs scikit-learn 1.6 or later: pip install "logic2hw[sklearn]"') from error


class LogicClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A net of lookup tables, trained by `train_luts` on every row. The parameters are that function's.

    Rows may be a data frame with categories and missing values. After `fit`, `circuit_` is the `Circuit` to explain,
    prune or build. It predicts places in `classes_`.
    """

    def __init__(
        self,
        *,
        layers: Sequence[int] | None = None,
        pins: int | None = None,
        levels: int | None = None,
        epochs: int | None = None,
        batch_size: int = 256,
        learning_rate: float | None = None,
        noise: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.layers = layers
        self.pins = pins
        self.levels = levels
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.noise = noise
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        require(y is not None, "LogicClassifier requires y to be passed, but the target y is None", "Give the labels.")
        rows = self._checked(X, reset=True)
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(rows, labels)
        check_classification_targets(labels)
        classes, places = np.unique(labels, return_inverse=True)
        require(len(classes) > 1, "y has only one class", "Give rows of two classes or more.")
        require(len(classes) <= MOST_CLASSES, f"y has {len(classes):,} classes", f"Give up to {MOST_CLASSES:,}.")

        examples = read_examples((rows, places))
        examples = replace(examples, legend=replace(examples.legend, classes=tuple(map(str, classes))))
        options = self.get_params()
        state = options.pop("random_state")
        seed = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1))
        self.circuit_ = train_luts(Problem(examples, None, len(classes), exact=False), seed=seed, **options).circuit
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> Array:
        """Return the label of each row, as `fit` was given them."""
        rows = self._checked(X, reset=False)
        return np.asarray(self.classes_[self.circuit_.predict(rows)])

    def predict_proba(self, X: Any) -> Array:
        """Return the softmax of the votes, as in training. It is not calibrated on rows that were held out."""
        rows = self._checked(X, reset=False)
        logits = self.circuit_.real_outputs(self.circuit_.scores(rows))
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _checked(self, X: Any, reset: bool) -> Any:
        """Return a data frame as it is, and anything else as an array, once scikit-learn has checked it."""
        if not reset:
            check_is_fitted(self)
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            if X.dtype == object:
                _require_cells(X)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the circuit's compiled simulator."""
        state = dict(super().__getstate__())
        if "circuit_" in state:
            state["circuit_"] = Circuit(self.circuit_.network)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _require_cells(rows: Array) -> None:
    for cell in rows.flat:
        if isinstance(cell, dict | list | set | tuple | np.ndarray):
            raise TypeError(f"each cell of the argument must be a string or a number, not {type(cell).__name__}")
