"""No command harms what it reads, or lets a user's text command the terminal."""

import csv
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from logic2hw import Circuit, InputError, load
from logic2hw.networks import Legend, Thermometer
from logic2hw.views.model import show
from tests import nets
from tests.formats.test_data import idx

RED = "\x1b[31m\x9b2J\x07"
TRAIN = "train threshold --generations 1 --data images"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def images(tmp_path, monkeypatch):
    """A model and a folder of images for it, in the working folder."""
    monkeypatch.chdir(tmp_path)
    encoder = Thermometer.per_feature(np.full(4, 127.0))
    Circuit(replace(nets.gate_net(4, [30], 2), encoder=encoder)).save("m.l2hw")
    for number, bits in enumerate(nets.all_rows(4)):
        (folder := tmp_path / "images" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(255 * bits.reshape(2, 2).astype(np.uint8)).save(folder / f"{number}.png")
    return tmp_path / "images"


@pytest.mark.parametrize(
    "command",
    [
        "explain m.l2hw images -o",
        "show m.l2hw --data images -o",
        "prune m.l2hw --data images -o p.l2hw --plot",
        f"{TRAIN} -o t.l2hw --plot",
        "train gates --data m.l2hw --test images -o t.l2hw --plot",
    ],
)
@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("images/0/0.png", "is an input"),
        ("images/0/new.png", "one of the images"),
        ("images/a.png", "one of the images"),
    ],
)
def test_no_output_replaces_or_joins_the_images(cli, images, command, output, cause):
    before = contents(images.parent)
    assert cause in cli(*command.split(), output, status=2).err
    assert contents(images.parent) == before


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        ("run m.l2hw DATA -o", ".csv"),
        ("run m.l2hw DATA --trace", ".vcd"),
        ("explain m.l2hw DATA -o", ".json"),
        ("show m.l2hw --data DATA -o", ".svg"),
        ("prune m.l2hw --data DATA -o", ".l2hw"),
    ],
)
@pytest.mark.parametrize(
    ("data", "read"),
    [("images", "images/1/1.png"), ("t-images-idx3", "t-labels-idx1"), ("images", "m.l2hw"), ("images", "e.npz")],
)
def test_no_output_replaces_an_input_through_a_link(cli, images, command, suffix, data, read):
    (images.parent / "t-images-idx3").write_bytes(idx(np.zeros((2, 2, 2))))
    (images.parent / "t-labels-idx1").write_bytes(idx(np.array([0, 1])))
    np.savez("e.npz", x=np.zeros((1, 4)), y=[0])
    (link := images.parent / f"link{suffix}").symlink_to(read)
    assert "is an input" in cli(*command.replace("DATA", data).split(), link, "--expect", "e.npz", status=2).err


def test_the_api_and_a_sweep_keep_the_images_too(cli, images):
    with pytest.raises(InputError, match="is an input"):
        show(load("m.l2hw"), "images/0/0.png", data="images")
    (images.parent / "plan.toml").write_text('[train]\nkind = "gates"\ndata = "images"\n')
    before = contents(images)
    assert "one of the images" in cli("sweep", "plan.toml", "-o", "images/out", status=2).err
    assert contents(images) == before


def test_a_model_may_be_kept_among_its_images(cli, images):
    Image.new("L", (9, 9)).save(images / "earlier.loss.png")
    for _ in range(2):
        assert cli(*TRAIN.split(), "-o", "images/t.l2hw", "--json").json["plot"] == "images/t.loss.svg"
    assert cli("run", "images/t.l2hw", "images", "-o", "images/s.csv", "--json").json["rows"] == 16
    rows = list(csv.DictReader((images / "s.csv").read_text().splitlines()))
    assert [row["file"] for row in rows[:2]] == ["0/0.png", "0/2.png"]


@pytest.fixture
def coloured(tmp_path, monkeypatch):
    """A model and a table with escape codes in every name."""
    monkeypatch.chdir(tmp_path)
    legend = Legend((), tuple(f"{RED}{i}" for i in range(8)), (), (f"{RED}a", f"{RED}é"))
    circuit = Circuit(replace(nets.gate_net(8, [40], 2, seed=1), legend=legend))
    circuit.save(f"{RED}.l2hw")
    x = np.tile(nets.all_rows(8), (2, 1))
    labels = np.array(legend.classes)[x[:, 0]]
    rows = [(*legend.features, "label"), *((*map(str, row), label) for row, label in zip(x, labels, strict=True))]
    (tmp_path / f"{RED}.csv").write_text("\n".join(map(",".join, rows)), "utf-8")
    (tmp_path / "plan.toml").write_text('model = "m.l2hw"\n[prune]\nclass = "\\u001b[31m"\n')
    circuit.save("m.l2hw")


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("info @.l2hw", 0),
        ("run @.l2hw @.csv -o @s.csv", 0),
        ("run @.l2hw @.csv --target-columns 0", 0),
        ("run @.l2hw @missing.csv", 2),
        ("explain @.l2hw @.csv --row 0", 0),
        ("explain @.l2hw @.csv --class @b", 2),
        ("prune @.l2hw --data @.csv --class @a -o p.l2hw", 0),
        ("show @.l2hw -o @.svg", 0),
        ("convert @.l2hw -o @2.l2hw", 0),
        ("build @.l2hw -o @design --no-synth", 0),
        ("train threshold --generations 1 --no-plot --data @.csv -o t.l2hw", 0),
        ("sweep plan.toml -o @results --workers 1", 1),
    ],
)
def test_escape_codes_reach_the_terminal_as_text(cli, coloured, command, status):
    result = cli(*command.replace("@", RED).split(), status=status)
    printed = result.out + result.err
    assert r"\x1b[31m" in printed
    assert printed.replace("\n", "").isprintable()


def test_names_are_printed_in_any_locale(coloured):
    command = [sys.executable, "-m", "logic2hw", "info", "m.l2hw"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"\xe9" in done.stdout


def test_pandas_is_never_imported():
    script = "import sys, logic2hw.train, logic2hw.views.model; print('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
