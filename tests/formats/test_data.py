import gzip

import numpy as np
import pytest
from PIL import Image

from logic2hw import Circuit, InputError
from logic2hw.formats import Layout, Wanted, read_data
from logic2hw.networks import Legend
from tests import nets


def table(tmp_path, text, width=2, features=(), **layout):
    (tmp_path / "d.csv").write_bytes(text.encode())
    return read_data(tmp_path / "d.csv", Wanted(width, Legend(features=features), Layout(**layout)))


@pytest.mark.parametrize("value", [0.5, 300, -1])
def test_a_number_that_is_no_byte_keeps_its_value(tmp_path, value):
    assert table(tmp_path, f"0,1\n1,{value}\n").x.tolist() == [[0, 1], [1, value]]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,label\n0,1.5,1\n1,0,0\n",
        "\ufeffa;b;Label\r\n0;1,5;1\r\n\r\n1;0;0\r\n;;\r\n",
        "sep=;\nMy data, 2024;;\n;;\na;b;TARGET\n0;1,5;1\n1;0;0",
        "Results\n\na\tb\ty\nFALSE\t1.5\t1\ntrue\t0\tfalse\n",
        ",a,b,class\n0,0,1.5,1\n1,1,0,0\n",
        ",0,1,label\n7,0,1.5,1\n8,1,0,0\n",
        "label,a,b\n1,0,1.5\n0,1,0\n",
        "x,y,label\n0,1.5,1\n1,0,0\n",
        '"a","b","label"\r"0","1,5","1"\r"1","0","0"\r',
        "a, b, label,\n0, 1.5, 1,\n1, 0, 0,\n",
        "# a b label\n0  1.5e0 1\n1  0     0\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    data = table(tmp_path, text)
    assert (data.x.tolist(), data.y.tolist()) == ([[0, 1.5], [1, 0]], [[1], [0]])


def test_without_a_header_labels_are_only_those_asked_for(tmp_path):
    assert table(tmp_path, "0,1\n1,1\n").y is None
    assert table(tmp_path, "x,y\n0,1\n1,1\n").y is None
    assert table(tmp_path, "0,1,cat\n1,1,dog\n", target_columns=1).y.tolist() == ["cat", "dog"]
    assert table(tmp_path, "0,1,1,0\n", target_columns=2).y.tolist() == [[1, 0]]


def test_named_features_are_matched_by_name(tmp_path):
    assert table(tmp_path, "B,a\n0,1\n", features=("a", "b")).x.tolist() == [[1, 0]]
    assert table(tmp_path, "a,kind,b\n0,7,1\n", features=("a", "b")).y.tolist() == [[7]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,1\n", "rows have 3 values, but the model takes 2. If the last 1 are labels, pass --target-columns 1"),
        ("a,b,c\n0,1,1\n", "--target-columns"),
        ("0,1\n\n1,\n1,1\n", "line 3, column 2 is empty"),
        ("0,1\n1,1\n1,0,1\n", "line 3 has 3 cells"),
        ("1,O\n1,1\n", "line 1, column 2 holds 'O'"),
        ("O,1\n1,1\n", "line 1, column 1 holds 'O'"),
        ("a,b\n,1\n1,1\n0,0", "line 2, column 1 is empty"),
        ("1.234;1\n1,5;1\n", "may group thousands"),
        ("1,234\t1\n2\t1\n", "decimal mark or group thousands"),
        ("a,b,label\n0,1,\n1,1,1\n", "line 2 has no label"),
        ("a,b\n", "no row of numbers"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table(tmp_path, text)


def test_class_names_are_numbered_in_sorted_order(cli, tmp_path):
    circuit, x = Circuit(nets.gate_net(4, [30], 3, seed=3)), nets.all_rows(4)
    circuit.save(tmp_path / "m.l2hw")
    names = np.array(["ant", "bee", "cat"])[circuit.predict(x)]
    rows = ["a,b,c,d,label", *(",".join([*map(str, row), name]) for row, name in zip(x, names, strict=True))]
    (tmp_path / "d.csv").write_text("\n".join(rows))
    assert cli("run", tmp_path / "m.l2hw", tmp_path / "d.csv", "--json").json["accuracy"] == 1
    (tmp_path / "d.csv").write_text("\n".join(rows[:2]))
    assert "name 1 classes" in cli("run", tmp_path / "m.l2hw", tmp_path / "d.csv", status=2).err


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype(np.uint8).tobytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_images_find_their_labels(tmp_path, pack):
    images = np.arange(24).reshape(2, 3, 4)
    (tmp_path / "t-images-idx3").write_bytes(pack(idx(images)))
    (tmp_path / "t-labels-idx1").write_bytes(pack(idx(np.array([7, 2]))))
    data = read_data(tmp_path / "t-images-idx3", Wanted(12))
    assert (data.x.tolist(), data.y.tolist()) == (images.tolist(), [7, 2])


def test_a_folder_of_images_is_read_in_natural_order(tmp_path):
    for folder, number in ((0, 10), (0, 9), (1, 1)):
        (tmp_path / str(folder)).mkdir(exist_ok=True)
        Image.new("RGB", (2, 2), (number,) * 3).save(tmp_path / f"{folder}/{number}.png")
    data = read_data(tmp_path, Wanted(4))
    assert (data.x[:, 0, 0].tolist(), data.y.tolist()) == ([9, 10, 1], [0, 0, 1])


def test_colour_follows_the_models_layout(tmp_path):
    Image.new("RGB", (2, 1), (1, 2, 3)).save(path := tmp_path / "c.png")
    assert read_data(path, Wanted(6, Legend((3, 1, 2)))).x.ravel().tolist() == [1, 1, 2, 2, 3, 3]
    assert read_data(path, Wanted(6, Legend((1, 2, 3)))).x.ravel().tolist() == [1, 2, 3, 1, 2, 3]
    with pytest.raises(InputError, match="is in colour"):
        read_data(path, Wanted(6))
