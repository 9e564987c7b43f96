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


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "m.l2hw", {"logic2hw": json.dumps({"version": 99})})
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        logic2hw.load(tmp_path / "m.l2hw")
