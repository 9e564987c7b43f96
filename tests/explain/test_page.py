"""The page in Chromium: it computes what the library does, and follows each edit."""

from pathlib import Path

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.common.wording import counted
from logic2hw.explain import Explainer
from logic2hw.networks import Legend
from logic2hw.prune import prune
from logic2hw.views.explain_page import page as page_of
from tests.explain.test_counterfactuals import TABLE
from tests.explain.test_explain_command import NETS, saved
from tests.graph.random_graphs import residual_net
from tests.nets import bits, gate_net, threshold_net

MODELS = Path(__file__).parents[2] / "models"


def example(name):
    return Explainer(logic2hw.load(MODELS / f"{name}.l2hw"), MODELS / f"{name}.csv")


def visit(page, folder, explainer, row=0):
    (folder / "page.html").write_bytes(page_of(explainer, explainer.of_row(row, timeout=0)))
    page.goto((folder / "page.html").as_uri())
    settle(page)


def settle(page):
    page.wait_for_function("state.found")


def race(page):
    page.click("#race")
    page.wait_for_function("document.querySelectorAll('#lanes .finished').length === 3")
    return page.locator("#lanes .finished").all_inner_texts()


def assert_follows(page, explainer):
    """The page's bits are those of the values that it shows, and its answer and evidence are the library's."""
    settle(page)
    circuit = explainer.circuit
    x = np.array([page.evaluate("state.row.numbers")], float)
    row = circuit.encode(x)[0]
    answer = explainer.answers.of(circuit.scores(x))[0]
    assert page.evaluate("state.row.x") == row.tolist()
    assert page.inner_text("#answer") == explainer.answers.text(answer)
    marks = explainer.features.totals(np.abs(explainer.local_map(row, None if len(answer) > 1 else int(answer[0]))))
    shown = np.array(page.evaluate("evidence(state.result, outputsOf(state.result)).strengths"))
    assert np.allclose(shown / (shown.max() or 1), marks / (marks.max() or 1))


def test_every_kind_of_model_follows_its_counterfactuals(page, tmp_path):
    explainers = [Explainer(logic2hw.load(model), data) for model, data in (saved(tmp_path, kind) for kind in NETS)]
    explainers += [example("circle"), Explainer(Circuit(residual_net()), bits(9, 48))]
    several = Circuit(threshold_net([5, 3], legend=Legend(outputs=("p", "q", "r"))))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    for explainer in (*explainers, Explainer(several, bits(9, 5))):
        visit(page, tmp_path, explainer)
        for _ in range(2):
            assert_follows(page, explainer)
            before = page.inner_text("#answer")
            promised = page.inner_text("#counterfactual")
            if page.is_enabled("#apply"):
                page.click("#apply")
                assert promised.endswith(f"gives the answer {page.inner_text('#answer')}.")
                assert page.inner_text("#answer") != before
        assert page.locator(".output").count() == explainer.netlist.outputs
        assert page.locator("#evil").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert len(requests) == len(explainers) + 1


def test_each_feature_has_a_named_control(page, tmp_path):
    circuit = Circuit(gate_net(9, [30, 30], 3, encoder=TABLE, legend=Legend(features=("age", "colour", "size"))))
    explainer = Explainer(circuit, [[None, "green", 0.1], [2.5, "red", 4]])
    visit(page, tmp_path, explainer)
    assert page.get_by_label("age, as a number").input_value() == ""
    assert page.is_hidden("#mini")
    for age in ("0.25", "0.26", "", "-7"):
        page.get_by_label("age, as a number").fill(age)
        page.keyboard.press("Enter")
        assert page.evaluate("state.row.numbers[0]") == (float(age) if age else None)
        assert_follows(page, explainer)
    page.get_by_label("colour").select_option(label="blue")
    assert_follows(page, explainer)
    assert "colour = blue" in page.inner_text("#maps")
    assert len(race(page)) == 3

    visit(page, tmp_path, example("sine"), row=3)
    assert page.inner_text("#answer") == "0.8"
    page.get_by_label("x", exact=True).press("ArrowLeft")
    assert (page.inner_text("#answer"), sum(page.evaluate("state.row.x"))) == ("0.6", 1)

    visit(page, tmp_path, example("parity8"))
    page.get_by_label("x5").press("Space")
    assert (page.inner_text("#answer"), page.evaluate("state.row.x.indexOf(1)")) == ("1", 5)


def test_an_image_its_network_and_its_mini_nets(page, tmp_path):
    explainer = example("digits")
    visit(page, tmp_path, explainer)
    other = explainer.of_row(0, timeout=0).counterfactual
    assert race(page)[0] == f"{counted(len(other.changes), 'change')}, now {other.answer}"

    page.select_option("#sample", index=3)
    assert_follows(page, explainer)
    assert page.inner_text("#maps h3 >> nth=0") == "Evidence for 3"
    assert page.locator(".output.winner").text_content().startswith("3: ")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_function("document.querySelector('#sample').value.startsWith(`${state.sample.row}:`)")

    page.select_option("#sample", index=3)
    page.select_option("#class", "8")
    assert page.locator("#maps h3").all_inner_texts()[::2] == ["Evidence for 8", "Class 8, in general"]
    page.click("#mini")
    for label in (1, 3):
        page.select_option("#class", str(label))
        mini = prune(explainer.circuit, explainer.rows, label=label).circuit
        verdict = "yes" if mini.predict(explainer.bits[3])[0] else "no"
        assert f"Is it {label}? It says {verdict}" in page.inner_text("#status")
        assert "separate" in page.inner_text("#status")

    page.click("#signals")
    height = page.locator("#network svg").bounding_box()["height"]
    assert page.locator(".output text").first.bounding_box()["height"] > 10
    page.click("#zoom-in")
    assert page.locator("#network svg").bounding_box()["height"] == pytest.approx(1.4 * height, abs=1)

    page.click("#clear")
    page.locator("#inputs canvas").scroll_into_view_if_needed()
    box = page.locator("#inputs canvas").bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + 3, box["y"] + box["height"] - 3)
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    assert np.flatnonzero(page.evaluate("state.row.x")).tolist() == [*range(0, 35, 5), 31]
    assert_follows(page, explainer)
