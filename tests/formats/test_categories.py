"""Tables with categories and missing values, from training to C."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import InputError
from logic2hw.train import train_gates, train_mlp, train_threshold
from logic2hw.train.examples import read_examples

MIXED = Path(__file__).parents[1] / "fixtures/cases/mixed-table.csv"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("mixed") / "churn.l2hw"
    train_gates(MIXED, layers=[120, 120], epochs=150).circuit.save(path)
    return path


def examples_of(folder, text):
    (folder / "d.csv").write_text(text)
    return read_examples(folder / "d.csv")


def test_a_mixed_table_trains_and_runs_as_it_is(cli, model):
    frame = pd.read_csv(MIXED)
    assert cli("run", model, MIXED, "--json").json["accuracy"] > frame["label"].value_counts(normalize=True).max() + 0.1
    facts = cli("info", model, "--json").json
    assert facts["categories"] == {"plan": ["basic", "family plan", "plus"], "paid late": ["False", "True"]}
    assert facts["may_be_missing"] == ["age", "monthly spend"]
    assert "1 is 'family plan'" in cli("info", model).out


def test_every_form_of_a_row_gives_the_same_bits(model):
    circuit = logic2hw.load(model)
    frame = pd.read_csv(MIXED)
    features = frame[["age", "plan", "monthly spend", "paid late"]]
    bits = circuit.encode(read_examples(MIXED).x)
    listed = features.astype(object).where(features.notna(), None).to_numpy().tolist()
    shouted = frame.assign(plan=frame["plan"].str.upper(), **{"paid late": frame["paid late"].astype(int)})
    for rows in (
        frame,
        frame.convert_dtypes(),
        frame.astype({"plan": "category"}),
        shouted,
        features.to_numpy(),
        listed,
    ):
        assert np.array_equal(circuit.encode(rows), bits)
    assert np.array_equal(circuit.encode(listed[2]), bits[2:3])
    assert np.array_equal(circuit.encode(frame.iloc[2]), bits[2:3])


def test_a_missing_value_has_a_code_of_its_own(model):
    circuit = logic2hw.load(model)
    codes = circuit.encode([[age, "basic", 20, False] for age in [None, *range(120)]])
    assert (codes[1:] != codes[0]).any(axis=1).all()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([30, "gold", 5, True], r"'plan'\)? holds 'gold', a category that training did not see\. Give one of 'basic'"),
        ([30, None, 5, True], r"'plan'\)? has no value"),
        ([30, "plus", 5, None], "has no value"),
        (["old", "plus", 5, True], "holds 'old', which is no number"),
    ],
)
def test_what_training_did_not_see_is_refused(cli, tmp_path, model, row, cause):
    frame = pd.DataFrame([row], columns=["age", "plan", "monthly spend", "paid late"])
    frame.to_csv(tmp_path / "d.csv", index=False)
    assert "line 2" in cli("run", model, tmp_path / "d.csv", status=2).err
    for rows in (frame, [row]):
        with pytest.raises(InputError, match=cause):
            logic2hw.load(model).predict(rows)


@pytest.mark.parametrize("place", [-1, 0.5, 3, np.nan])
def test_a_number_that_is_no_category_is_refused(model, place):
    with pytest.raises(InputError, match="row 0, input 1"):
        logic2hw.load(model).predict(np.array([[30, place, 5, 1]]))


@pytest.mark.parametrize("target", ["c", "wasm", "cortex-m0"])
def test_compiled_code_encodes_as_the_model_does(tmp_path, model, target):
    report = logic2hw.build(logic2hw.load(model), tmp_path, target=target, data=MIXED)
    assert report.passed
    assert any("raw entry point" in check.what for check in report.checks)


def test_the_other_trainers_take_a_frame_with_gaps(cli, tmp_path):
    frame = pd.read_csv(MIXED)
    frame.loc[::7, "plan"] = None
    frame.to_csv(tmp_path / "d.csv", index=False)
    assert train_threshold(frame, generations=100, test=tmp_path / "d.csv").facts["accuracy"] > 0.7
    train_mlp(frame, layers=[4, 1], epochs=100).circuit.save(tmp_path / "m.l2hw")
    assert cli("run", tmp_path / "m.l2hw", tmp_path / "d.csv", "--float", "--json").json["accuracy"] > 0.7
    cli("show", tmp_path / "m.l2hw", "-o", tmp_path / "m.svg")


def test_a_teacher_must_number_the_categories_alike(model):
    frame = pd.read_csv(MIXED)
    assert train_gates(frame, start=model, teacher=model, epochs=2, noise=0).facts["accuracy"] > 0.7
    with pytest.raises(InputError, match="its categories are not those of"):
        train_gates(frame[frame["plan"] != "basic"], teacher=model)


cells = st.sampled_from(["red", "dark, green", "none", "", "NA"]), st.sampled_from(["1.5", "-2", "", "?", "NaN"])


@given(st.lists(st.tuples(*cells), max_size=8))
def test_each_cell_is_read_as_what_it_says(tmp_path, rows):
    rows = [("red", "1"), *rows]
    examples = examples_of(tmp_path, "colour,size,label\n" + "".join(f'"{a}",{b},0\n' for a, b in [("blue", 0), *rows]))
    names = examples.schema.categories[0]
    for (colour, size), (place, number) in zip(rows, examples.x[1:], strict=True):
        assert (None if np.isnan(place) else names[int(place)]) == (None if colour in ("", "NA") else colour)
        assert np.isnan(number) if size in ("", "?", "NaN") else number == float(size)


def test_a_table_of_words_with_no_header_keeps_its_first_row(tmp_path):
    rows = ["red,round,eat", "green,long,eat", "red,long,avoid", "green,round,avoid"]
    assert len(examples_of(tmp_path, "\n".join(rows))) == 4
    assert len(examples_of(tmp_path, "\n".join(["colour,shape,advice", *rows]))) == 4


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (lambda row: f"Person {row}", "column 'a' holds too many different texts"),
        (lambda row: f"${row}", r"line 2, column 1 holds '\$0'"),
        (lambda row: "1O" if row == 7 else row, "line 9, column 1 holds '1O'"),
    ],
)
def test_text_that_is_no_category_is_refused(tmp_path, cell, cause):
    with pytest.raises(InputError, match=cause):
        examples_of(tmp_path, "a,label\n" + "".join(f"{cell(row)},{row % 2}\n" for row in range(60)))


@pytest.mark.parametrize("y", [np.arange(400), np.arange(400) % 60 + 18, np.linspace(0, 9, 400)])
def test_a_numeric_target_is_refused_as_such(y):
    with pytest.raises(InputError, match=r"its target is numeric.*predicts classes, not amounts"):
        train_gates((np.random.default_rng(0).random((400, 2)), y))
