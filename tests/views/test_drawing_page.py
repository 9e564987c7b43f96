"""The page in `targets/browser`, which reads what is drawn on it."""

import functools
import http.server
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import logic2hw
from logic2hw.networks import Thermometer
from tests.nets import gate_net

ROOT = Path(__file__).parents[2]
# The strokes of each digit, as x and y from 0 to 9 with y downwards.
DIGITS = [
    "40 21 14 17 39 59 77 84 71 50 40",
    "50 49",
    "22 30 50 72 64 19 89",
    "21 40 61 63 44 65 77 69 49 28",
    "30 15 85 | 61 69",
    "70 30 24 54 76 68 49 28",
    "60 32 25 28 49 68 76 55 26",
    "10 80 49",
    "50 31 33 66 68 49 28 26 63 71 50",
    "71 50 31 23 44 63 71 69",
]
PLACES = [(28, 30, 30), (12, 10, 10), (15, 170, 160), (20, 110, 20)]  # the size of a step, and the corner


@pytest.fixture
def address(tmp_path):
    shutil.copy(ROOT / "targets/browser/index.html", tmp_path)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def draw(page, digit, step, left, top):
    page.evaluate("document.querySelector('button').click()")
    box = page.locator("#pad").bounding_box()
    for stroke in digit.split("|"):
        for index, (x, y) in enumerate(stroke.split()):
            page.mouse.move(box["x"] + left + step * int(x), box["y"] + top + step * int(y))
            if not index:
                page.mouse.down()
        page.mouse.up()


def shown(page):
    """Return the pixels that the net was given, and the scores on the page."""
    scores = page.locator("#scores output").all_inner_texts()
    return page.evaluate("Array.from(window.pixels)"), list(map(int, scores))


def test_digits_are_read_at_any_size_and_place(tmp_path, page, address):
    page.goto(address)
    page.get_by_text("logic2hw build").wait_for()
    assert page.is_hidden("#pad")

    circuit = logic2hw.load(ROOT / "models/mnist28.l2hw")
    logic2hw.build(circuit, tmp_path / "build", target="wasm", name="net")
    page.goto(address)
    page.get_by_text("Nothing is drawn yet").wait_for()
    read = []
    for label, digit in enumerate(DIGITS):
        draw(page, digit, *PLACES[label % len(PLACES)])
        read.append(int(page.inner_text("#label").removeprefix("It reads ")))
    assert np.count_nonzero(np.array(read) == range(10)) >= 9, read
    pixels, scores = shown(page)
    assert scores == circuit.scores(pixels, encoded=True)[0].tolist()


def test_a_model_of_several_bits_a_pixel_gets_shades(tmp_path, page, address):
    circuit = logic2hw.Circuit(gate_net(128, [60], 3, encoder=Thermometer.per_feature([[40, 150]] * 64)))
    logic2hw.build(circuit, tmp_path / "build", target="wasm", name="net")
    page.goto(address)
    page.get_by_text("Nothing is drawn yet").wait_for()
    draw(page, DIGITS[8], *PLACES[0])
    pixels, scores = shown(page)
    assert max(pixels) > 150
    assert scores == circuit.scores(pixels)[0].tolist()
