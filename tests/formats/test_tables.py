"""Headers, names of columns and labels, in files and in data frames."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logic2hw import Circuit, InputError
from logic2hw.formats import Layout
from logic2hw.formats.data import names
from logic2hw.networks import Legend
from logic2hw.rows import read_rows
from tests import nets
from tests.formats.test_data import table

FEATURES = ("wind speed", "Temp (C)", "wet", "r1_11")
X = nets.all_rows(4)


def model(classes=(), features=FEATURES, outputs=3):
    return Circuit(replace(nets.gate_net(4, [30], outputs, seed=3), legend=Legend((), features, (), classes)))


def run(cli, tmp_path, circuit, frame, *options, status=0):
    circuit.save(tmp_path / "m.l2hw")
    frame.to_csv(tmp_path / "d.csv", index=False)
    return cli("run", tmp_path / "m.l2hw", tmp_path / "d.csv", "--json", *options, status=status)


@pytest.mark.parametrize(
    "header",
    [
        FEATURES,
        ("wind_speed", "Temp (C)", "wet", "r1_11"),
        ("WindSpeed", "temp_c", "WET", "r1.11"),
        ("wind.speed", "Temp..C.", "\N{FULLWIDTH LATIN SMALL LETTER W}et", "R1 11"),
    ],
)
def test_columns_are_matched_by_name_in_any_spelling(cli, tmp_path, header):
    circuit = model()
    labels = circuit.predict(X)
    frame = pd.DataFrame(X, columns=header).assign(id=range(16), label=labels, notes="seen").iloc[:, ::-1]
    assert (circuit.predict(X[:, ::-1]) != labels).any()
    assert run(cli, tmp_path, circuit, frame).json["accuracy"] == 1
    assert (circuit.predict(frame) == labels).all()
    assert (circuit.reference(frame) == circuit.scores(X)).all()
    assert (circuit.encode(frame) == X).all()
    assert (circuit.encode(frame.iloc[1]) == X[1]).all()
    assert (circuit.encode(frame.to_records()) == X).all()


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (("gust", "Temp (C)", "wet", "r1_11"), "the model's 'wind speed', and the model does not know its 'gust'"),
        (("wind speed", "Temp (C)", "wet", "r11_1"), "no column for the model's 'r1_11'"),
        (("wind speed", "wet", "wet", "r1_11"), "which column is the model's 'wet'"),
    ],
)
def test_names_that_match_in_part_are_refused(cli, tmp_path, header, cause):
    frame = pd.DataFrame(X, columns=header)
    assert cause in run(cli, tmp_path, model(), frame, status=2).err
    with pytest.raises(InputError, match=cause):
        model().predict(frame)


@pytest.mark.parametrize("header", [None, list("pqrs")])
def test_columns_with_no_name_of_the_model_are_taken_in_order(header):
    assert (model().encode(pd.DataFrame(X, columns=header)) == X).all()


def test_features_may_differ_only_in_case_or_be_named_as_labels_are(tmp_path):
    assert table(tmp_path, "t,T\n0,1\n", features=("T", "t")).x.tolist() == [[1, 0]]
    assert table(tmp_path, "a,a,label\n0,1,1\n", features=("a", "a")).x.tolist() == [[0, 1]]
    data = table(tmp_path, "class,id,lived\n3,7,1\n", features=("id", "class"))
    assert (data.x.tolist(), data.y.tolist()) == ([[7, 3]], [[1]])


def test_matching_looks_at_each_name_a_few_times(tmp_path, monkeypatch):
    class Key(str):
        comparisons = 0
        __hash__ = str.__hash__

        def __eq__(self, other):
            Key.comparisons += 1
            return str.__eq__(self, other)

    key = names.name_key
    monkeypatch.setattr(names, "name_key", lambda name: Key(key(name)))
    count = 30_000
    order = np.random.default_rng(0).permutation(count)
    text = ",".join(f"Gene_{i}" for i in order) + "\n" + ",".join(map(str, order)) + "\n"
    data = table(tmp_path, text, count, tuple(f"gene {i}" for i in range(count)))
    assert (data.x == np.arange(count)).all()
    assert count <= Key.comparisons < 20 * count


@pytest.mark.parametrize(
    "types", [["Int64"] * 4, ["boolean", "Float32", "UInt8", bool], [object, "category", "string", float]]
)
def test_a_frame_may_have_nullable_and_mixed_types(types):
    frame = pd.DataFrame(X, columns=FEATURES).astype(dict(zip(FEATURES, types, strict=True)))
    assert (model().encode(frame) == X).all()
    assert (model().encode(frame.to_numpy(object)) == X).all()


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pd.array([1, None], "boolean"), "row 1, column 'wet' is empty"),
        (pd.array([1, None], "Int64"), "row 1, .*(is empty|holds nan)"),
        (["1", "damp"], "row 1, column 'wet' holds 'damp'"),
        (pd.to_datetime(["2020-01-01"] * 2), "row 0, column 'wet' holds '2020"),
    ],
)
def test_a_cell_of_a_frame_that_is_no_number_is_refused(column, cause):
    with pytest.raises(InputError, match=cause):
        model().predict(pd.DataFrame(X[:2], columns=FEATURES).assign(wet=column))


@pytest.mark.parametrize(
    "classes", [("maybe", "no", "yes"), ("true", "false", "unknown"), ("1", "2", "many"), ("3", "1", "2")]
)
@pytest.mark.parametrize("absent", range(3))
def test_a_file_may_hold_only_some_of_the_classes(cli, tmp_path, classes, absent):
    circuit = model(classes)
    labels = circuit.predict(X)
    frame = pd.DataFrame(X, columns=FEATURES).assign(label=np.array(classes)[labels])[labels != absent]
    assert run(cli, tmp_path, circuit, frame).json["accuracy"] == 1
    assert read_rows(circuit.network, frame).y.ravel().tolist() == labels[labels != absent].tolist()


@pytest.mark.parametrize(
    ("classes", "outputs", "labels", "numbers"),
    [
        ((), 2, ["Yes", "yes"], [1, 1]),
        ((), 2, ["TRUE", "no"], [1, 0]),
        (("yes", "no"), 2, ["True", "False"], [0, 1]),
        (("caf\u00e9", "tea"), 2, ["CAFE\u0301", "tea."], [0, 1]),
        (("cat", "dog"), 2, [1, 0], [1, 0]),
        (("1", "2"), 2, [1.0, 2.0], [0, 1]),
        ((), 12, ["10", "2"], [10, 2]),
        ((), 3, ["yes", "no"], None),
        (("cat", "dog"), 2, ["yes", "no"], None),
        (("1", "2"), 2, [0, 1], None),
    ],
)
def test_labels_become_the_models_classes_or_are_refused(classes, outputs, labels, numbers):
    network = replace(nets.gate_net(4, [12], outputs), legend=Legend(classes=classes))
    if numbers is None:
        with pytest.raises(InputError, match=r"no class of the model|name 2 classes"):
            read_rows(network, (X[:2], labels))
    else:
        assert read_rows(network, (X[:2], labels)).y.tolist() == numbers


def test_the_labels_are_found_among_other_columns(cli, tmp_path):
    circuit = model(("ash", "elm", "oak"))
    labels = circuit.predict(X)
    frame = pd.DataFrame(X, columns=FEATURES).assign(site="north", tree=np.array(["ash", "elm", "oak"])[labels])
    result = run(cli, tmp_path, circuit, frame).json
    assert (result["label_columns"], result["accuracy"]) == (["tree"], 1)
    frame["tree"] = labels
    assert "which of 'site', 'tree' holds the labels" in run(cli, tmp_path, circuit, frame, status=2).err
    assert run(cli, tmp_path, circuit, frame, "--label-column", "Tree").json["accuracy"] == 1
    assert "accuracy" not in run(cli, tmp_path, circuit, frame, "--target-columns", 0).json
    assert "has no column 'bush'" in run(cli, tmp_path, circuit, frame, "--label-column", "bush", status=2).err


@pytest.mark.parametrize("above", ["", "a,b,c\n", "a,b,label\n", "Title\n\na,b,c\n"])
@pytest.mark.parametrize(
    "row", ["NA,NA,NA", "nan,nan,nan", "?,?,?", "#N/A,#N/A,#N/A", "NA,NA,cat", "-,-,-", ",,1", "x,x,x", "5 kg,6 kg,7%"]
)
def test_a_first_row_with_no_numbers_is_refused_by_its_line(tmp_path, above, row):
    (tmp_path / "d.csv").write_text(f"{above}{row}\n0,1,1\n1,1,0\n")
    line = above.count("\n") + 1
    with pytest.raises(InputError, match=rf"line {line}\b"):
        read_rows(nets.gate_net(2, [4], 2), tmp_path / "d.csv", layout=Layout(target_columns=1)).samples.check()


@pytest.mark.parametrize("first", ["1,2,3,4", "1,2,3,4,5,6", "0,1,2", "1,2,class1", "1,2,y"])
def test_a_first_row_of_numbers_is_data(tmp_path, first):
    second = first.replace("1,2", "7,7")
    assert table(tmp_path, f"{first}\n{second}\n", None).lines.tolist() == [1, 2]


def test_a_row_that_may_be_a_header_needs_the_users_word(tmp_path):
    text = "0,1,2,3\n4,5,6,7\n"
    with pytest.raises(InputError, match="--header or --no-header"):
        table(tmp_path, text, 4)
    assert table(tmp_path, text, 4, header=True).lines.tolist() == [2]
    assert table(tmp_path, text, 4, header=False).lines.tolist() == [1, 2]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("x", [X, np.random.default_rng(0).integers(0, 256, (3, 64))])
def test_pandas_numbers_the_columns_that_have_no_names(tmp_path, x, index):
    assert (table(tmp_path, pd.DataFrame(x).to_csv(index=index), x.shape[1]).x == x).all()


@pytest.mark.parametrize(
    "top",
    [
        "Oslo,May,dry\n\na,b,c",
        "# Oslo,May,dry\na,b,c",
        "2019,2020,label",
        "No,Na,label",
        "Weather,,\na,b,label",
        "a,b,label\nm/s,C,",
        "a,b,kind\n(m),(s),-",
    ],
)
def test_headers_that_look_like_data(tmp_path, top):
    assert table(tmp_path, f"{top}\n0.5,1,cat\n1,0,dog\n", None).x.tolist() == [[0.5, 1], [1, 0]]


@given(st.lists(st.lists(st.integers(0, 5), min_size=4, max_size=4), min_size=1, max_size=6), st.booleans())
def test_no_row_is_dropped(tmp_path, rows, header):
    text = "a,b,c,d\n" * header + "".join(",".join(map(str, row)) + "\n" for row in rows)
    if rows[0] == [0, 1, 2, 3] and not header:
        assert table(tmp_path, text, 4, header=False).x.tolist() == rows
    else:
        assert table(tmp_path, text, 4).x.tolist() == rows


@pytest.mark.parametrize(
    ("name", "cells", "is_feature"),
    [
        ("id", (1, 2, 3), False),
        ("ID", ("a7", "a7", "b1"), False),
        ("PassengerId", (9, 4, 5), False),
        ("row_id", (1, 2, 3), False),
        ("Unnamed: 0", (0, 1, 2), False),
        ("sensor_id", (1, 2, 1), True),
        ("id", (0.5, 1.5, 2), True),
        ("acid", (1, 2, 3), True),
    ],
)
def test_an_id_is_no_feature(tmp_path, name, cells, is_feature):
    text = f"{name},a,label\n" + "".join(f"{cell},1,0\n" for cell in cells)
    assert table(tmp_path, text, None).features == ((name, "a") if is_feature else ("a",))


def test_each_result_has_its_line(cli, tmp_path):
    circuit = model()
    circuit.save(tmp_path / "m.l2hw")
    header = ",".join(FEATURES)
    (tmp_path / "d.csv").write_text(f'Title\n{header},notes\n0,0,0,0,"two\nlines"\n\n1,0,0,0,5" pipe\n,,,,\n0,1,0,0,\n')
    cli("run", tmp_path / "m.l2hw", tmp_path / "d.csv", "--target-columns", 0, "-o", tmp_path / "s.csv")
    head, *rows = csv.reader((tmp_path / "s.csv").read_text().splitlines())
    assert head == ["line", "score0", "score1", "score2"]
    scores = circuit.scores([[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]])
    assert (np.array(rows, int) == np.column_stack([[3, 6, 8], scores])).all()


def test_a_quote_that_is_not_closed_swallows_no_rows(tmp_path):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        table(tmp_path, 'a,b,label\n0,1,"cat\n1,1,dog\n')


@pytest.mark.parametrize("title", ["Readings\n", "Readings,,\n,,\n", "# Readings, May\n"])
def test_a_title_needs_no_header_below_it(tmp_path, title):
    assert table(tmp_path, f"{title}0,1,1\n1,1,0\n", 3).x.tolist() == [[0, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize("remark", ["checked", ""])
def test_training_leaves_out_a_column_that_says_nothing(tmp_path, remark):
    text = "a,remarks,label\n" + f"0,{remark},1\n" * 60
    assert table(tmp_path, text, None).left_out == ("remarks",)
    assert table(tmp_path, text + "1,faulty,0\n", None).features == ("a", "remarks")
