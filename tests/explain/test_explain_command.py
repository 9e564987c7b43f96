import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import logic2hw
from logic2hw import Circuit
from logic2hw.networks import Legend
from tests.nets import bits, gate_net, hex_grid, ranked_net, threshold_net

NAMES = ("</script><b id=evil>", r"$\frac{$", "a&b")
NETS = {
    "small": lambda: gate_net(9, [14, 12], 3, legend=Legend(features=NAMES * 3, classes=NAMES)),
    "large": lambda: gate_net(100, [500, 600], 3, pins=6),
    "threshold": lambda: threshold_net([10, 8, 1], weight=2),
    "hex": hex_grid,
    "ranked": ranked_net,
}


def saved(folder, kind="small"):
    """The model and data whose row 0 is labelled otherwise than it is predicted."""
    circuit = Circuit(NETS[kind]())
    x = np.linspace(1, 0, 6)[:, None] if kind == "hex" else bits(40, circuit.network.inputs, 1)
    y = circuit.predict(x)
    y[0] = y[0] == 0
    circuit.save(folder / "net.l2hw")
    np.savez(folder / "rows.npz", x=x, y=y / 5 if kind == "hex" else y)
    return folder / "net.l2hw", folder / "rows.npz"


def test_a_wrong_prediction_shows_both_classes(cli, tmp_path):
    result = cli("explain", *saved(tmp_path), "--row", 0, "-o", tmp_path / "row.svg", "--json").json
    assert result["predicted"] != result["true"]
    sides = [(each["kind"], each["class"]) for each in result["maps"]]
    assert sides == [("local", result["predicted"]), ("local", result["true"]), ("flips", result["predicted"])]
    assert result["counterfactual"]["predicted"] != result["predicted"]
    assert ElementTree.parse(tmp_path / "row.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("kind", ["threshold", "hex"])
def test_class_maps_and_probabilities(cli, tmp_path, kind):
    model, data = saved(tmp_path, kind)
    cli("explain", model, data, "-o", tmp_path / "all.png")
    assert Image.open(tmp_path / "all.png").width > 500
    cli("explain", model, data, "--analytic", "-o", tmp_path / "all.json")
    result, network = json.loads((tmp_path / "all.json").read_text()), logic2hw.load(model).network
    assert [each["kind"] for each in result["maps"][:2]] == ["global", "class"]
    assert {len(each) for each in result["probabilities"].values()} == {network.inputs + network.units}


def test_a_class_by_name_and_a_comparison(cli, tmp_path):
    assert cli("explain", *saved(tmp_path), "--class", NAMES[0], "--json").json["class"] == 0
    out = cli("explain", *saved(tmp_path), "--compare", "-o", tmp_path / "switch.png").out
    assert all(name in out for name in ("exact flips", "FanIn", "random", "vanilla", "integrated"))
    assert Image.open(tmp_path / "switch.png").width > 500


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--row", 40], "rows.npz: there is no row 40"),
        (["--row", -1], "Give 0 to 39"),
        (["--class", 3], "net.l2hw: the model has no class 3"),
        (["--row", 1, "--class", 1], "does not go with"),
        (["--timeout", 1], "Add --row"),
        (["-o", "map.gif"], "End it in .png"),
        (["--compare", "-o", "page.html"], "End it in .png"),
    ],
)
def test_refusals(cli, tmp_path, arguments, message):
    assert message in cli("explain", *saved(tmp_path), *arguments, status=2).err
