"""What a file leaves open is refused until an option, a config or the source's own answers settle it."""

import json
import math
import pickle
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import InputError
from logic2hw.prune.rebuild import rebuild
from tests import nets
from tests.formats.modules import binarized, dense_state, logic_layer, module, state_dict, votes

FIXTURES = Path(__file__).parents[1] / "fixtures"
LEVELS = np.array([0.25, 0.5, 0.75], np.float32)


def rows_of(file):
    stem = file.removesuffix(".pt").removesuffix(".npz").removesuffix(".module").removesuffix(".state")
    return dict(np.load(FIXTURES / f"{stem}.npz"))


def assert_gives(circuit, rows):
    if "y" in rows:
        assert (circuit.predict(rows["x"]) == rows["y"]).all()
    else:
        np.testing.assert_allclose(circuit.real_outputs(circuit.scores(rows["x"])), rows["outputs"], atol=1e-4)


@pytest.mark.parametrize(
    "file",
    [
        "cases/torchlogix-0.1.0-walsh.pt",
        "cases/torchlogix-0.1.1-thresholds.pt",
        "torchlogix/0.1.0-conv-raw.module.pt",
        "torchlogix/0.1.0-conv-walsh.module.pt",
        "torchlogix/0.1.1-conv-warp.module.pt",
    ],
)
def test_a_module_that_shows_its_release_asks_nothing(file):
    assert_gives(logic2hw.load(FIXTURES / file), rows_of(file))


@pytest.mark.parametrize(
    ("file", "cause", "options"),
    [
        ("cases/colour-state.pt", "axis", {"classes": 4, "feature_dim": 1, "sample_shape": "3x4x4"}),
        ("cases/colour-module.pt", "shape is not stored", {"sample_shape": (3, 4, 4)}),
        ("cases/layers-out-of-order.pt", "order", None),
        ("torch/softplus.module.pt", "release", {"torchlogix_release": "0.2.2"}),
        ("torchlogix/0.2.1-learned.module.pt", "release", {"torchlogix_release": "0.2.1", "sample_shape": [2, 2, 2]}),
        ("torchlogix/0.2.2-learned.state.npz", "temperature", None),
        ("torch/warp2.state.pt", "warp or the light", {"classes": 3, "gate_form": "warp"}),
        ("torch/light6.state.pt", "warp or the light", {"classes": 3, "gate_form": "light"}),
        ("torch/conv.state.pt", "pooling and padding", None),
        ("torchlogix/mnist.state.npz", "pooling and padding", None),
        ("torchlogix/cifar.state.npz", "pooling and padding", None),
    ],
)
def test_it_is_refused_until_it_is_settled(file, cause, options):
    rows = rows_of(file)
    with pytest.raises(InputError, match=f"{cause}.*--expect"):
        logic2hw.load(FIXTURES / file)
    if options:
        assert_gives(logic2hw.load(FIXTURES / file, **options), rows)
    circuit = logic2hw.load(FIXTURES / file, expect=rows)
    assert circuit.info()["reading"]["confirmed"]
    assert_gives(circuit, rows)


def test_rows_that_fit_two_readings_settle_nothing():
    file, blank = FIXTURES / "cases/colour-state.pt", np.zeros((40, 3, 4, 4))
    y = logic2hw.load(file, 4, feature_dim=1, sample_shape=(3, 4, 4)).predict(blank)
    with pytest.raises(InputError, match=r"axis.*fit more than one answer"):
        logic2hw.load(file, 4, expect=(blank, y))


def test_rows_do_not_overrule_an_option():
    with pytest.raises(InputError, match="differs from"):
        logic2hw.load(FIXTURES / "cases/colour-state.pt", feature_dim=-2, expect=rows_of("cases/colour-state.pt"))


def test_rows_of_another_model_fit_no_reading():
    rows = rows_of("cases/colour-state.pt")
    with pytest.raises(InputError, match=r"closest of \d+ ways"):
        logic2hw.load(FIXTURES / "cases/colour-state.pt", expect=(rows["x"], rows["y"][::-1]))


@given(shape=st.lists(st.integers(2, 4), min_size=1, max_size=3), data=st.data())
def test_every_axis_and_table_of_thresholds_is_found(shape, data):
    feature_dim = data.draw(st.integers(1, len(shape)))
    tables = [(), tuple(shape), (shape[0 if len(shape) == 3 else -1],)]
    random = np.random.default_rng(0)
    thresholds = np.sort(random.random((*data.draw(st.sampled_from(tables)), 3)))
    layer, x = logic_layer(3 * math.prod(shape), 120), random.random((80, *shape))
    outputs = votes([layer], binarized(x, thresholds, feature_dim), 4)
    state = dense_state(layer, thresholds)
    assert (logic2hw.load(state, expect=(x[:40], outputs[:40])).scores(x) == outputs).all()
    assert (logic2hw.load(state, 4, feature_dim=feature_dim, sample_shape=shape).scores(x) == outputs).all()


def test_one_level_leaves_no_axis_open():
    layer, x = logic_layer(12, 20), np.random.default_rng(0).random((30, 3, 2, 2))
    circuit = logic2hw.load(dense_state(layer, LEVELS[1:2]), 4)
    assert (circuit.scores(x) == votes([layer], x.reshape(30, -1) > 0.5, 4)).all()


OWN_MODELS = [
    ("DlgnCifar10Small", (3, 32, 32), 1, 10),
    ("DlgnJscSmall", (16,), 1, 5),
    ("DlgnFashionMnistDwnRank2", (1, 28, 28), -2, 10),
]


@pytest.mark.parametrize(("name", "shape", "feature_dim", "classes"), OWN_MODELS)
def test_torchlogix_s_own_dense_models(tmp_path, name, shape, feature_dim, classes):
    layer, x = logic_layer(3 * math.prod(shape), 5000), np.random.default_rng(0).random((9, *shape))
    outputs = votes([layer], binarized(x, LEVELS, feature_dim), classes)
    binarizer = module("FixedBinarization", thresholds=LEVELS, feature_dim=feature_dim)
    assert (logic2hw.load(module(name, [binarizer, layer, module("GroupSum", k=classes)])).scores(x) == outputs).all()

    (tmp_path / "best_model.pt").write_bytes(pickle.dumps(dense_state(layer, LEVELS)))
    with pytest.raises(InputError, match="axis"):
        logic2hw.load(tmp_path / "best_model.pt", classes)
    (tmp_path / "training_config.json").write_text(json.dumps({"architecture": name}))
    circuit = logic2hw.load(tmp_path / "best_model.pt")
    assert (circuit.scores(x) == outputs).all()
    assert "the training_config.json beside it describes it" in circuit.info()["reading"]["assumed"]


def with_config(folder, file, **config):
    (folder / "training_config.json").write_text(json.dumps(config))
    (folder / "model.pt").write_bytes((FIXTURES / file).read_bytes())
    return folder / "model.pt"


@pytest.mark.parametrize(("name", "architecture"), [("mnist", "ClgnMnistSmall"), ("cifar", "ClgnCifar10Medium")])
def test_a_config_gives_the_pooling(tmp_path, name, architecture):
    file = f"torchlogix/{name}.state.npz"
    assert_gives(logic2hw.load(with_config(tmp_path, file, architecture=architecture)), rows_of(file))


def test_a_config_gives_the_form_unless_rows_refute_it(tmp_path):
    file = "torch/warp2.state.pt"
    assert_gives(logic2hw.load(with_config(tmp_path, file, parametrization="warp"), 3), rows_of(file))
    stale = with_config(tmp_path, file, parametrization="light")
    assert_gives(logic2hw.load(stale, expect=rows_of(file)), rows_of(file))


def test_a_config_gives_the_temperature_but_not_the_release(tmp_path):
    file = "torch/softplus.state.pt"
    path = with_config(tmp_path, file, binarization_temperature_softplus=0.1)
    with pytest.raises(InputError, match="--torchlogix-release"):
        logic2hw.load(path, 3, feature_dim=-2)
    assert_gives(logic2hw.load(path, 3, feature_dim=-2, torchlogix_release="0.2.2"), rows_of(file))


def test_the_config_of_a_model_of_another_size_is_not_used(tmp_path):
    with pytest.raises(InputError, match="axis"):
        logic2hw.load(with_config(tmp_path, "cases/colour-state.pt", architecture="DlgnCifar10Small"), 4)


LAYERS = {"l1": logic_layer(8, 24, 1), "l2": logic_layer(24, 24, 2), "l3": logic_layer(24, 24, 3)}
TALLY = {"total": module("GroupSum", k=3)}
X = nets.all_rows(8)


@pytest.mark.parametrize("registered", list(permutations(LAYERS)))
@pytest.mark.parametrize("applied", [("l1", "l2", "l3"), ("l1", "l3", "l2")])
def test_rows_show_the_order_of_layers(registered, applied):
    outputs = votes([LAYERS[name] for name in applied], X, 3)
    parts = {"weight": "weights", "connections.indices": "indices"}
    arrays = {f"{name}.{key}": getattr(LAYERS[name], part) for name in registered for key, part in parts.items()}
    whole = module("Net", TALLY | {name: LAYERS[name] for name in registered})
    for source in [whole] + [state_dict(arrays, registered)] * (applied in (registered, tuple(LAYERS))):
        assert (logic2hw.load(source, expect=(X[::3], outputs[::3])).scores(X) == outputs).all()
        if registered != tuple(LAYERS):
            with pytest.raises(InputError, match="order"):
                logic2hw.load(source, 3)


def test_names_or_widths_that_allow_one_order_are_enough():
    circuit = logic2hw.load(module("Net", LAYERS | TALLY))
    assert (circuit.scores(X) == votes(LAYERS.values(), X, 3)).all()
    assert "its forward" in circuit.info()["reading"]["assumed"][0]
    layers = {"top": logic_layer(24, 18), "bottom": LAYERS["l1"], "middle": LAYERS["l2"]}
    outputs = votes([layers["bottom"], layers["middle"], layers["top"]], X, 3)
    assert (logic2hw.load(module("Net", layers | TALLY)).scores(X) == outputs).all()


def test_many_layers_in_no_order_are_refused_without_trying_each():
    layers = {f"l{number}": logic_layer(8, 8, number) for number in range(30, 0, -1)}
    with pytest.raises(InputError, match="order"):
        logic2hw.load(module("Net", layers), 2)


def test_a_step_in_a_list_is_not_dropped():
    with pytest.raises(InputError, match="Normalize before its first gates"):
        logic2hw.load([module("Normalize"), module("Sequential", [LAYERS["l1"], TALLY["total"]])])


def test_a_buffer_that_may_change_the_data_is_not_ignored():
    state = dense_state(logic_layer(12, 20), LEVELS[:1])
    state["mean"] = np.full(12, 0.5)
    with pytest.raises(InputError, match="what its forward does with 'mean'"):
        logic2hw.load(state, 4)


@pytest.mark.parametrize("attributes", [{"_buffers": {"input_mean": np.zeros(8)}}, {"_forward_pre_hooks": {0: "code"}}])
def test_nor_is_one_in_a_whole_module_or_a_hook(attributes):
    model, outputs = module("Net", LAYERS | TALLY, **attributes), votes(LAYERS.values(), X, 3)
    with pytest.raises(InputError, match="what its forward does with"):
        logic2hw.load(model)
    assert (logic2hw.load(model, expect=(X[::3], outputs[::3])).scores(X) == outputs).all()


def test_a_named_layer_without_a_circuit_is_refused_in_a_gate_net_too():
    with pytest.raises(InputError, match="type Tanh"):
        logic2hw.load(module("Net", LAYERS | {"squash": module("Tanh")} | TALLY))
    state = dense_state(LAYERS["l1"], LEVELS[:1])
    state._metadata["tanh"] = {}
    with pytest.raises(InputError, match="type tanh"):
        logic2hw.load(state, 3)


def test_a_residual_block_that_adds_is_refused():
    convolution = module("LogicConv2d", connections="random", tree_weights=[], channels=1, in_dim=(2, 2))
    block = module("ResidualLogicBlock", {"main": convolution, "shortcut": module("Identity")})
    with pytest.raises(InputError, match="adds their branches"):
        logic2hw.load(module("Sequential", [block]), 2)


def test_an_axis_of_size_one_counts():
    random = np.random.default_rng(0)
    layer, thresholds, x = logic_layer(18, 60), random.random((2, 3, 3)), random.random((60, 1, 2, 3))
    outputs = votes([layer], binarized(x, thresholds, 1), 3)
    assert (logic2hw.load(dense_state(layer, thresholds), expect=(x, outputs)).scores(x) == outputs).all()


def test_what_was_assumed_outlives_pruning():
    parent = logic2hw.load(module("Net", LAYERS | TALLY)).network
    assert rebuild(parent.lower(), parent, fires=False).provenance.assumed == parent.provenance.assumed != ()


def test_a_learnable_mapping_shows_the_number_of_inputs():
    scores = np.eye(9)[:, [0, 1, 2, 5]]
    state = {"0.luts": np.array([[-1, -1, -1, 1], [-1, 1, 1, -1.0]]), "0.mapping.weights": scores}
    x = nets.all_rows(9)
    assert (logic2hw.load(state, 2).scores(x) == np.stack([x[:, 0] & x[:, 1], x[:, 2] ^ x[:, 5]], axis=1)).all()
    with pytest.raises(InputError, match="9 inputs, not 12"):
        logic2hw.load(state, 2, 12)


def test_scores_of_candidates_that_are_not_stored_are_no_wiring():
    state = {"0.weight": np.eye(16)[:4], "0.connections.weights": np.random.default_rng(0).random((3, 2, 4))}
    with pytest.raises(InputError, match="but no wiring"):
        logic2hw.load(state, 2, 8)


def test_integer_thresholds_are_compared_as_integers():
    thermometer = type("DistributiveThermometer", (), {})()
    thermometer.thresholds = 2**40 + np.array([[1, 2], [3, 4]])
    layer, x = logic_layer(4, 8), 2**40 + np.random.default_rng(0).integers(0, 6, (30, 2))
    bits = (x[..., None] > thermometer.thresholds).reshape(30, -1)
    assert (logic2hw.load([thermometer, module("Sequential", [layer])], 2).encode(x) == bits).all()


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--sample-shape", "3,0,4", "no shape of a sample"),
        ("--sample-shape", "3,4,5", "do not make its 144 inputs"),
        ("--sample-shape", "99999,99999", "more than the limit"),
        ("--torchlogix-release", "new", "no release 'new'"),
    ],
)
def test_unusable_options(cli, option, value, cause):
    assert cause in cli("info", FIXTURES / "cases/colour-module.pt", option, value, status=2).err
