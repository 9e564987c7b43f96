import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import logic2hw
from logic2hw import InputError
from tests import nets
from tests.formats.modules import module

FIXTURES = Path(__file__).parents[1] / "fixtures" / "torch"


def assert_matches_torch(file, **hints):
    recorded = np.load(FIXTURES / f"{file.partition('.')[0]}.npz")
    circuit = logic2hw.load(FIXTURES / file, **hints)
    readout = circuit.network.readout
    real = circuit.scores(recorded["x"]) * np.array(readout.scale) + readout.offset
    np.testing.assert_allclose(real, recorded["outputs"], atol=1e-5)
    assert (circuit.predict(recorded["x"]) == recorded["outputs"].argmax(axis=1)).all()


@pytest.mark.parametrize("file", sorted(path.name for path in FIXTURES.glob("*.module.pt")))
def test_whole_modules(file):
    assert_matches_torch(file, torchlogix_release="0.2.2" if file == "softplus.module.pt" else None)


@pytest.mark.parametrize("form", ["legacy.pt", "pickle.pt", "half.pt", "bfloat16.pt", "cuda.pt", "circuit.json"])
def test_ways_of_saving(form):
    assert_matches_torch(f"raw.{form}")


@pytest.mark.parametrize(
    ("file", "hints"),
    [
        ("warp2.state.pt", {"classes": 3, "gate_form": "warp"}),
        ("light6.state.pt", {"classes": 3, "gate_form": "light"}),
        ("thermometer.state.pt", {"classes": 3}),
        ("lut.state.pt", {"classes": 4}),
    ],
)
def test_state_dicts(file, hints):
    assert_matches_torch(file, **hints)


@pytest.mark.parametrize(
    ("file", "hints", "tau", "beta"),
    [("raw.checkpoint", {}, 4, 2), ("learned.state", {"classes": 3}, 1, 0.5)],
)
def test_a_state_dict_has_no_beta(file, hints, tau, beta):
    recorded = np.load(FIXTURES / f"{file.partition('.')[0]}.npz")
    circuit = logic2hw.load(FIXTURES / f"{file}.pt", **hints)
    assert (circuit.scores(recorded["x"]) == recorded["outputs"] * tau - beta).all()
    assert circuit.network.readout.scale == (1 / tau,)


@pytest.mark.parametrize(
    ("file", "classes", "cause"),
    [
        ("warp2.state.pt", 3, "warp or the light form"),
        ("softplus.state.pt", 3, "temperature"),
        ("softplus.module.pt", 3, "release of torchlogix"),
        ("conv.state.pt", 3, "pooling and padding"),
        ("difflogic.state.pt", 3, "but no wiring"),
        ("thermometer.state.pt", None, "number of classes"),
        ("thermometer.state.pt", 2, "9 gates do not divide into 2 classes"),
        ("raw.module.pt", 2, "has 3 classes, not 2"),
    ],
)
def test_nothing_is_guessed(file, classes, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(FIXTURES / file, classes)


def test_an_object_with_no_forward_is_read_by_its_attributes():
    layer = module("LogicLayer", in_dim=2, weights=np.eye(16)[[1, 6]], indices=([0, 0], [1, 1]))
    model = module("Sequential", [layer, module("GroupSum", k=2, tau=2)])
    assert logic2hw.load(model).scores(nets.all_rows(2)).tolist() == [[0, 0], [0, 1], [0, 1], [1, 0]]
    with pytest.raises(InputError, match="layer of type Linear"):
        logic2hw.load(module("Sequential", [layer, module("Linear")]))


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_is_read_and_never_run(tmp_path, protocol):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    table = nets.gate_table(5, [8], 2)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(table | {"config": MakesAFolder()}, protocol))
    x = nets.all_rows(5)
    assert (logic2hw.load(tmp_path / "m.pkl").scores(x) == logic2hw.load(table).scores(x)).all()
    assert not (tmp_path / "ran").exists()
