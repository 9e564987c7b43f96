"""Results display themselves through the hooks that notebooks call."""

from dataclasses import replace
from pathlib import Path

import logic2hw
from logic2hw.explain import Explainer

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
