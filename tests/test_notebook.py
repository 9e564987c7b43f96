"""Results display themselves through the hooks that notebooks call."""

from dataclasses import replace
from pathlib import Path

import pytest

import logic2hw
from logic2hw.explain import Explainer, compare
from logic2hw.explain.image_grid import image_grid
from logic2hw.networks import Legend
from logic2hw.prune import prune
from logic2hw.train import train_gates
from tests import nets

MODELS = Path(__file__).parents[1] / "models"


def test_a_circuit_is_a_table_in_which_names_stay_text():
    network = logic2hw.load(MODELS / "digits.l2hw").network
    named = replace(network, legend=replace(network.legend, classes=("<b>", *"123456789")))
    page = logic2hw.Circuit(named)._repr_html_()
    assert page.startswith("<table>")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_a_report_shows_its_checks(tmp_path):
    assert "proved" in logic2hw.build(logic2hw.load(MODELS / "digits.l2hw"), tmp_path)._repr_html_()


def test_each_explanation_is_a_picture_of_its_own():
    explainer = Explainer(logic2hw.load(MODELS / "digits.l2hw"), MODELS / "digits.csv")
    pictures = {each._repr_png_() for each in (explainer.of_row(0), explainer.of_row(1), explainer.of_class(3))}
    assert [picture[:4] for picture in pictures] == [b"\x89PNG"] * 3


def test_pruning_training_and_comparing_show_what_their_commands_print():
    circuit, data = logic2hw.load(MODELS / "digits.l2hw"), MODELS / "digits.csv"
    assert "95% interval" in prune(circuit, data, max_loss=2)._repr_html_()
    assert "4 of 4 training rows" in train_gates(MODELS / "xor.csv")._repr_html_()
    assert "SwitchDist, 3 rows" in compare(Explainer(circuit, data), 3)._repr_html_()


@pytest.mark.parametrize(
    ("names", "grid"),
    [
        ("r0c0 r0c1 r0c2 r1c0 r1c1 r1c2", [[0, 1, 2], [3, 4, 5]]),
        ("1x1 2x1 10x1 1x2 2x2 10x2", [[0, 3], [1, 4], [2, 5]]),
        ("r0c0 r0c1 r0c2 r1c0 r1c1 r2c2", None),
        ("a0_0 a0_1 a0_2 b1_0 b1_1 b1_2", None),
        ("x0 x1 x2 x3 x4 x5", None),
    ],
)
def test_columns_that_are_named_as_pixels_are_drawn_as_an_image(names, grid):
    found = image_grid(nets.gate_net(6, [4], 2, legend=Legend(features=tuple(names.split()))))
    assert grid == (None if found is None else found.tolist())
