import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import logic2hw
from logic2hw import Circuit, InputError
from tests import nets
from tests.formats.modules import module, state_dict
from tests.nets import weights_of

OR, NAND, AND = ([1, 1], -1), ([-1, -1], 1), ([1, 1], -2)


def load(tmp_path, units, header=None):
    parts = ("weight", "bias", "inputs")
    tensors = {
        f"{name}.{part}".lstrip("."): np.array(value, np.float32, ndmin=1)
        for name, values in units.items()
        for part, value in zip(parts, values, strict=False)
    }
    safetensors.numpy.save_file(tensors, tmp_path / "m.safetensors", header)
    return logic2hw.load(tmp_path / "m.safetensors")


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ({"": AND}, [0, 0, 0, 1]),
        ({"layer1.neuron1": OR, "layer1.neuron2": NAND, "layer2": AND}, [0, 1, 1, 0]),
        ({"layer1.or": OR, "layer1.nand": NAND, "layer2": AND}, [0, 1, 1, 0]),
        ({"hidden": ([OR[0], NAND[0]], [-1, 1]), "classifier": AND}, [0, 1, 1, 0]),
        ({"layer1.n2": OR, "layer1.n10": AND, "output": ([1, -1], -1)}, [0, 1, 1, 0]),
    ],
)
def test_layers_and_neurons(tmp_path, units, expected):
    assert load(tmp_path, units).predict(nets.all_rows(2)).tolist() == expected


@pytest.mark.parametrize(
    ("units", "cause"),
    [
        ({"layer1.or": OR, "layer1.and": AND, "layer2": ([1, -1], -1)}, "not the wiring"),
        ({"not8.0": ([-1], 0), "not8.1": ([-1], 0)}, "not the wiring"),
        ({"and8.0": AND, "and8.1": AND}, "not the wiring"),
        ({"enc": (np.eye(2), [0, 0]), "dec": (np.eye(2), [0, 0])}, "in which order"),
        ({"layer1": (np.eye(3), [0, 0, 0]), "layer2": AND}, "do not form a chain"),
        ({"layer1": (np.eye(2),)}, "no bias for 'layer1.weight'"),
        ({"layer1": (np.ones((2, 3)), [0, 0, 0])}, "there are 3 biases"),
    ],
)
def test_what_is_left_out_is_not_guessed(tmp_path, units, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, units)


STEP_NET = {"0.weight": np.array([[1.0, 1], [-1, -1]]), "0.bias": np.array([-0.5, 1.5])}
SECOND_LAYER = {"weight": np.array([[1.0, 1]]), "bias": np.array([-1.5])}
XOR = (nets.all_rows(2), np.array([0, 1, 1, 0]))


def two_layers(second):
    return STEP_NET | {f"{second}.{key}": array for key, array in SECOND_LAYER.items()}


@pytest.mark.parametrize(
    "source",
    [
        Path(__file__).parents[1] / "fixtures/cases/relu-half.pt",
        module("Sequential", [module("Linear", **SECOND_LAYER), module("Tanh")]),
        state_dict(two_layers("1"), ["0", "relu1", "1"]),
        two_layers("1") | {"config": {"hidden_act": "mine"}},
        two_layers("1") | {"activations": ["step", "sigmoid"]},
        two_layers("1") | {"layers": [{"type": "Linear"}, {"type": "LeakyReLU"}]},
    ],
)
def test_a_layer_that_is_no_step_is_refused_whatever_the_rows_say(source):
    with pytest.raises(InputError, match=r"no exact circuit|not a step"):
        logic2hw.load(source, expect=XOR)


def test_so_is_one_that_a_header_names(tmp_path):
    with pytest.raises(InputError, match="'relu', not a step"):
        load(tmp_path, {"": AND}, {"activation": "relu"})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({key: array / 4 for key, array in two_layers("1").items()}, "not integers, such as 0.25"),
        ({key: np.float16(array * 0.3) for key, array in two_layers("1").items()}, "not integers"),
        (two_layers("2"), "a layer between '0' and '2'"),
        (state_dict(two_layers("1"), ["0", "1", "squash"]), "a layer 'squash'"),
    ],
)
def test_a_doubtful_step_net_needs_rows_or_its_own_word(source, cause):
    with pytest.raises(InputError, match=f"{cause}.*--expect"):
        logic2hw.load(source)
    with pytest.raises(InputError, match="differs"):
        logic2hw.load(source, expect=(XOR[0], 1 - XOR[1]))
    for circuit in (logic2hw.load(source, expect=XOR), logic2hw.load(dict(source) | {"activation": "step"})):
        assert (circuit.predict(XOR[0]) == XOR[1]).all()


def test_whole_weights_are_taken_for_steps_and_that_is_said():
    circuit = logic2hw.load(two_layers("1"))
    assert (circuit.predict(XOR[0]) == XOR[1]).all()
    assert "w . x + b >= 0" in circuit.info()["reading"]["assumed"][0]


def test_fractions_that_were_written_here_come_back(tmp_path):
    logic2hw.load({key: array / 4 for key, array in two_layers("1").items()}, expect=XOR).save(
        tmp_path / "m.safetensors"
    )
    assert (logic2hw.load(tmp_path / "m.safetensors").predict(XOR[0]) == XOR[1]).all()


def registry(*names):
    return {"signal_registry": json.dumps(dict(enumerate(names)))}


def test_a_wired_graph(tmp_path):
    units = {
        "sum": (*AND, [5, 4]),
        "or": (*OR, [2, 3]),
        "nand": (*NAND, [2, 3]),
        "carry": ([1, 1, 1, 5], -3, [2, 3, 1, 0]),
    }
    circuit = load(tmp_path, units, registry("#0", "#1", "$a", "$b", "nand", "or"))
    assert circuit.scores(nets.all_rows(2)).tolist() == [[0, 0], [0, 1], [0, 1], [1, 0]]
    assert circuit.info()["output_names"] == ["carry", "sum"]


@pytest.mark.parametrize(
    ("units", "cause"),
    [
        ({"g": (*AND, [0, 1])}, "depends on a loop"),
        ({"g": (*AND, [0, 9])}, "an id that has no name"),
        ({"g": (*AND, [0])}, "does not match its 2 weights"),
        ({"g": (*AND, [0, 0]), "h": AND}, "no wiring for 'h'"),
    ],
)
def test_broken_graphs(tmp_path, units, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, units, registry("$a", "g"))


def test_twelve_layers_come_back_from_plain_safetensors_in_order(tmp_path):
    circuit, x = Circuit(nets.threshold_net([6] * 13, weight=3)), nets.all_rows(6)
    circuit.save(tmp_path / "m.safetensors")
    again = logic2hw.load(tmp_path / "m.safetensors")
    assert (again.scores(x) == circuit.reference(x)).all()
    assert all((a == b).all() for a, b in zip(weights_of(again.network), weights_of(circuit.network), strict=True))
