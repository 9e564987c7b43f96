"""Which column is learned, and what its classes and the features are called."""

import numpy as np
import pandas as pd
import pytest

import logic2hw
from logic2hw import InputError
from logic2hw.train import train_gates, train_mlp, train_threshold

QUICK = ["--layers", "60,60", "--epochs", 150, "--no-plot", "--json"]
Y = np.arange(120) % 3
X = np.column_stack([10 * Y, np.zeros(120)]) + np.random.default_rng(0).random((120, 2)).round(3)


@pytest.fixture
def train(cli, tmp_path):
    def run(frame, *options, header=True, kind="gates", status=0):
        frame.to_csv(tmp_path / "d.csv", index=False, header=header)
        return cli("train", kind, "--data", tmp_path / "d.csv", "-o", tmp_path / "m.l2hw", *options, status=status)

    return run


def weather(labels=Y):
    return pd.DataFrame({"id": np.argsort(Y), "wind speed": X[:, 0], "rain": X[:, 1], "label": labels})


@pytest.mark.parametrize("whole", [True, False])
def test_a_frame_gives_the_model_its_names(whole):
    frame = weather(pd.Categorical.from_codes(Y, ["maybe", "no", "yes"])).convert_dtypes()
    data = frame if whole else (frame.drop(columns="label"), frame["label"])
    trained = train_gates(data, layers=[60, 60], epochs=150, test=frame.iloc[:, ::-1])
    legend = trained.circuit.network.legend
    assert (legend.features, legend.classes) == (("wind speed", "rain"), ("maybe", "no", "yes"))
    assert trained.facts["accuracy"] > 0.9
    assert (trained.circuit.predict(frame[["rain", "wind speed"]]) == trained.circuit.predict(X)).all()


def test_a_missing_label_of_a_frame_is_no_class():
    with pytest.raises(InputError, match="row 1 has no label"):
        train_gates((X[:3], pd.Series(["a", None, "b"])))


def test_the_result_says_how_the_table_was_read(train):
    result = train(weather(Y + 1), *QUICK[:-1])
    lines = result.out + result.err
    assert "column 'label'" in lines and "column 'id'" in lines and "0 is '1', 1 is '2', 2 is '3'" in lines


@pytest.mark.parametrize("classes", [(1, 2, 3), (2, 4, 10), (-1, 0, 1)])
def test_no_class_is_empty(cli, train, tmp_path, classes):
    frame = weather(np.array(classes)[Y])
    facts = train(frame, *QUICK, "--test", tmp_path / "d.csv").json
    circuit = logic2hw.load(tmp_path / "m.l2hw")
    assert (circuit.network.outputs, circuit.network.legend.classes) == (3, tuple(map(str, classes)))
    assert facts["correct"] == (circuit.predict(X) == Y).sum() > 110
    np.savez(tmp_path / "d.npz", x=X, y=frame["label"])
    for data in ("d.csv", "d.npz"):
        assert cli("run", tmp_path / "m.l2hw", tmp_path / data, "--json").json["correct"] == facts["correct"]
    assert circuit.find_class(str(classes[0])) == 0


def test_a_class_is_not_found_by_a_number_that_is_not_its_name():
    circuit = train_threshold((X, Y + 1), generations=1).circuit
    with pytest.raises(InputError, match=r"no class 0\. Give 1, 2, 3"):
        circuit.find_class("0")


def test_yes_and_no_are_one_and_zero_in_any_case():
    labels = np.array(["no", "Yes", "Yes", "true"] * 30)
    assert train_threshold((X, labels), generations=1).circuit.network.legend.classes == ("no", "Yes")


@pytest.mark.parametrize("kind", ["gates", "mlp", "threshold"])
def test_a_constant_target_is_refused(train, kind):
    error = train(pd.DataFrame(np.column_stack([Y, X, 0 * Y])), header=False, kind=kind, status=2).err
    assert "same target" in error and "column 4; --label-column" in error


def test_a_constant_target_is_refused_for_a_grid_and_for_arrays(train):
    assert "same target" in train(pd.DataFrame({"x": [0.1, 0.2], "y": 0.3}), kind="hex", status=2).err
    with pytest.raises(InputError, match="same target"):
        train_mlp((X, np.ones((120, 2))))


def test_labels_that_come_first_are_named_by_the_user(cli, train, tmp_path):
    frame = pd.DataFrame(np.column_stack([Y, X, np.arange(120) == 7]))
    assert "--label-column 1 or --label-column 4" in train(frame, *QUICK, header=False, status=2).err
    facts = train(frame, *QUICK, "--label-column", 1, header=False).json
    assert facts["label_columns"] == [1] and facts["accuracy"] > 0.9
    np.save(tmp_path / "d.npy", frame)
    for data in ("d.csv", "d.npy"):
        assert cli("run", tmp_path / "m.l2hw", tmp_path / data, "--label-column", 1, "--json").json["accuracy"] > 0.9


@pytest.mark.parametrize(("header", "target"), [("y,a,b", "y"), ("y,x,kind", "kind"), ("a,Class,b", "Class")])
def test_the_header_says_which_column_is_the_target(train, header, target):
    frame = pd.DataFrame(np.column_stack([Y] * 3), columns=header.split(","))
    assert train(frame, "--generations", 1, "--no-plot", "--json", kind="threshold").json["label_columns"] == [target]
