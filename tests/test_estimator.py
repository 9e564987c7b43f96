"""The scikit-learn estimator, and the names at the top of the package."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import logic2hw
from logic2hw import InputError, LogicClassifier

ROOT = Path(__file__).parents[1]
QUICK = {"layers": [60], "epochs": 60, "noise": 0}


@parametrize_with_checks([LogicClassifier(**QUICK)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_frame_goes_in_and_the_users_labels_come_out():
    table = pd.read_csv(ROOT / "tests/fixtures/cases/mixed-table.csv")
    x, y = table.drop(columns="label"), table["label"]
    assert cross_val_score(LogicClassifier(**QUICK), x, y, cv=2).min() > y.value_counts(normalize=True).max()
    model = LogicClassifier(**QUICK).fit(x, y)
    labels = model.predict(x)
    assert set(labels) == {"left", "stayed"}
    assert (model.classes_[model.predict_proba(x).argmax(axis=1)] == labels).all()
    assert (pickle.loads(pickle.dumps(model)).predict(x) == labels).all()
    found = logic2hw.Explainer(model.circuit_, x, y).of_row(0)
    assert (found.facts["answer"], found.facts["true_answer"]) == (labels[0], y[0])
    changed = pd.DataFrame([found.counterfactual.sample], columns=found.features.names).assign(id=0)[x.columns]
    assert model.predict(changed)[0] == found.counterfactual.answer != labels[0]
    with pytest.raises(InputError, match="'gold', a category that training did not see"):
        model.predict(x.assign(plan="gold"))


@pytest.mark.parametrize("classes", [[False, True], [-1, 1], [2, 10], [1.0, 2.0], ["Yes", "no"], ["a", "A"]])
def test_labels_of_any_type_are_kept(classes):
    x = np.arange(40.0)[:, None] % 2 + [0, 5]
    y = np.array(classes)[np.arange(40) % 2]
    found = LogicClassifier(**QUICK).fit(x, y).predict(x)
    assert (found.dtype, found.tolist()) == (y.dtype, y.tolist())


def test_the_trainers_and_prune_take_rows_and_labels():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    for train in (logic2hw.train_gates, logic2hw.train_luts, logic2hw.train_mlp, logic2hw.train_threshold):
        assert train(x.tolist(), [0, 1, 1, 1]).circuit.predict(x).tolist() == [0, 1, 1, 1]
    assert logic2hw.train_hex([0.1, 0.2], [0.2, 0.1], rows=6).facts["accuracy"] == 1
    table = np.loadtxt(ROOT / "models/digits.csv", delimiter=",", skiprows=1)
    pruned = logic2hw.prune(logic2hw.load(ROOT / "models/digits.l2hw"), table[:, :-1], table[:, -1], max_loss=5)
    assert pruned.estimate.labelled
    with pytest.raises(InputError, match="Give a path alone"):
        logic2hw.train_gates(ROOT / "models/xor.csv", [0, 1, 1, 0])


def test_only_the_estimator_needs_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from logic2hw import *; from logic2hw import LogicClassifier"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT).stderr
    assert 'pip install "logic2hw[sklearn]"' in error.splitlines()[-1]
