from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logic2hw
from logic2hw.networks import ZERO, Legend
from logic2hw.views.grid import _centres, grid_figure
from logic2hw.views.model import show
from logic2hw.views.nodes import GATE_NAMES, active_nodes
from tests.nets import bits, gate_net, hex_grid, network_of, threshold_net

MODELS = Path(__file__).parents[2] / "models"


@pytest.mark.parametrize(
    ("name", "views", "text"),
    [
        ("sine", ["grid", "curve"], "summed error 0"),
        ("xor", ["decision map", "diagram"], "agrees on 100.0% of the four inputs"),
        ("circle", ["decision map", "diagram"], "Float net"),
        ("majority7", ["diagram"], "128 of 128 rows right"),
        ("digits", ["layers"], "Gate types"),
    ],
)
def test_each_kind_has_its_views(cli, tmp_path, name, views, text):
    model, data, picture = MODELS / f"{name}.l2hw", MODELS / f"{name}.csv", tmp_path / "a.svg"
    assert cli("show", model, "--data", data, "--row", 3, "-o", picture, "--json").json["views"] == views
    assert ElementTree.parse(picture).getroot().tag.endswith("svg") and text in picture.read_text()


@settings(max_examples=8)
@given(seed=st.integers(0, 10_000))
def test_any_network_is_drawn(tmp_path_factory, seed):
    circuit, picture = logic2hw.Circuit(network_of(seed)), tmp_path_factory.mktemp("show") / "a.png"
    show(circuit, picture, sample=bits(1, circuit.network.inputs, seed), encoded=True)
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("network", [gate_net(60, [50, 20], 2, pins=4), threshold_net([60, 9, 2])])
def test_a_large_net_is_summarised(tmp_path, network):
    assert show(logic2hw.Circuit(network), tmp_path / "a.png") == ["layers"]


@given(st.integers(2, 12), st.integers(1, 7), st.integers(1, 6))
def test_a_cell_is_drawn_between_the_parents_that_it_computes_from(rows, columns, ramp):
    network, x = hex_grid(rows, columns, min(ramp, rows // 2)), bits(1, columns, rows)[0]
    grid = network.grid
    centres, on = _centres(grid), np.append(active_nodes(network.lower(), x), False)
    offsets = centres[grid.parents, 0] - centres[columns:, :1]
    assert ((offsets == [-0.5, 0.5]) | (grid.parents == ZERO)).all()
    a, b = on[grid.parents].T
    assert (on[columns:-1] == np.choose(grid.cells, [a & b, a | b, a ^ b])).all()


def test_the_lit_cells_of_the_last_row_add_up_to_the_output():
    circuit = logic2hw.load(MODELS / "sine.l2hw")
    cells = grid_figure(circuit, circuit.network.grid, circuit.encode([[0.3]])[0], None).axes[0].collections[0]
    assert (cells.get_facecolor()[-10:, 3] > 0.5) @ np.arange(1, 11) == 8


def test_gate_names_are_their_functions():
    words = {"AND": "a&b", "OR": "a|b", "XOR": "a^b", "NAND": "~(a&b)", "NOR": "~(a|b)", "XNOR": "~(a^b)", "1": "15"}
    tables = [eval(words.get(name, name.replace("¬", "~")), {"a": 3, "b": 5}) & 15 for name in GATE_NAMES]
    assert tables == list(range(16))


def test_names_stay_text(tmp_path):
    names = ("<script>a()</script>", r"$\nosuch$ --> 猫")
    circuit = logic2hw.Circuit(replace(gate_net(2, [4], 2), legend=Legend(features=names, classes=names)))
    show(circuit, tmp_path / "a.svg")
    assert not [tag for tag in ElementTree.parse(tmp_path / "a.svg").iter() if tag.tag.endswith("script")]
    show(circuit, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "<script" not in page and "&lt;script&gt;a()" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.pdf", "End it in .svg"),
        ("-o a.png --input 1", "the model takes 2"),
        ("-o a.png --input 1,x", "--input cannot be"),
        ("-o a.png --input 1,2", "takes only 0 and 1"),
        ("-o a.png --row 0", "Give it with --data"),
    ],
)
def test_refusals(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("show", MODELS / "xor.l2hw", *options.split(), status=2).err
