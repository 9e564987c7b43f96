import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given

import logic2hw
from logic2hw import Circuit, InputError
from logic2hw.formats import to_l2hw
from logic2hw.networks import Network
from tests import nets
from tests.graph.random_graphs import graph_of

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "l2hw-1"


@given(network=nets.networks | nets.seeds.map(lambda seed: Network(graph=graph_of(seed))))
def test_any_network_comes_back_whole(tmp_path, network):
    Circuit(network).save(tmp_path / "m.l2hw")
    again, x = logic2hw.load(tmp_path / "m.l2hw"), nets.bits(50, network.inputs)
    assert (again.scores(x, encoded=True) == network.forward(x)).all()
    assert to_l2hw(again.network) == to_l2hw(network)


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.l2hw")), ids=lambda path: path.stem)
def test_version_1_files_still_open(path):
    """These files are never remade: they stand for what users have saved."""
    circuit, recorded = logic2hw.load(path), np.load(path.with_suffix(".npz"))
    assert (circuit.scores(recorded["x"]) == recorded["scores"]).all()
    assert (circuit.predict(recorded["x"]) == recorded["labels"]).all()


@pytest.mark.parametrize(
    "path",
    sorted(path for folder in ("l2hw-1-wired", "l2hw-2") for path in (VERSION_1.parent / folder).glob("*.l2hw")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_stored_graphs_open_whole_and_are_saved_so(tmp_path, path):
    """These files are never remade either. Those of version 1 have wiring that skips layers, or repeats."""
    recorded = np.load(path.with_suffix(".npz"))
    logic2hw.load(path).save(tmp_path / "again.l2hw")
    for circuit in map(logic2hw.load, (path, tmp_path / "again.l2hw")):
        assert (circuit.reference(recorded["bits"], encoded=True) == recorded["scores"]).all()
        assert (circuit.predict(recorded["bits"], encoded=True) == recorded["labels"]).all()
        facts = circuit.info()
        assert (facts["layers"], facts["parameters"]) == (recorded["layers"].tolist(), recorded["parameters"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"step":1,"shape":[40]', '"step":1,"shape":[40000000000]', "more than the limit"),
        ('"step":1,"shape":[40]', '"step":2,"shape":[40]', "out of range"),
        ('"sources":[1]', '"sources":[2]', "not before it"),
        ('"type":"luts"', '"type":"spline"', "unknown type 'spline'"),
        ('"width":1', '"width":[1]', "wrong type"),
    ],
)
def test_a_description_that_is_no_graph_is_refused(tmp_path, old, new, cause):
    path = tmp_path / "m.l2hw"
    Circuit(nets.gate_net(9, [40], 2)).save(path)
    with safetensors.safe_open(path, "numpy") as stored:
        text = stored.metadata()["logic2hw"]
    assert old in text
    safetensors.numpy.save_file(safetensors.numpy.load_file(path), path, {"logic2hw": text.replace(old, new)})
    with pytest.raises(InputError, match=cause):
        logic2hw.load(path)


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "m.l2hw", {"logic2hw": json.dumps({"version": 99})})
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        logic2hw.load(tmp_path / "m.l2hw")
