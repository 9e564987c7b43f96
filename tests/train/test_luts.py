import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logic2hw
from logic2hw.deploy.fitting import budget
from logic2hw.errors import InputError
from logic2hw.networks import Legend
from logic2hw.simulate.signals import pack_rows, unpack_rows
from logic2hw.train import train_gates, train_luts, train_mlp
from logic2hw.train.batches import Augmentation, Batches, Lessons
from logic2hw.train.budget import Budget
from logic2hw.train.descent import SCREENED, _draw_rows, _gather_inputs
from logic2hw.train.encoding import encoded, pixel_thermometer
from logic2hw.train.examples import read_examples
from logic2hw.train.lanes import LANES, aligned_zeros
from logic2hw.train.lut_design import Design
from logic2hw.train.lut_graphs import net_of, network_of
from logic2hw.train.lut_layer import learn_tables
from logic2hw.train.pictures import pictures_of, pixel_features
from models.make import HERE, circle, digits
from tests.nets import all_rows

seeds = st.integers(0, 2**32)
SHORT = {"epochs": 60, "noise": 0}
DIGITS = digits()[1][:, :-1], digits()[1][:, -1]


def bars(rows, seed, wander):
    """Images of 12 x 12 bytes with a bar that lies or stands, up to `wander` pixels from the middle."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    x = random.integers(0, 40, (rows, 12, 12), np.uint8)
    for image, stands, (down, across) in zip(x, y, random.integers(-wander, wander + 1, (rows, 2)), strict=True):
        (image.T if stands else image)[5 + down : 7 + down, 3 + across : 9 + across] = 230
    return x, y


def circuit_of(net):
    return logic2hw.Circuit(network_of(net, None, Legend()))


@settings(max_examples=25)
@given(st.integers(2, 6), st.sampled_from([(), (3,), (4, 2)]), st.booleans(), st.booleans(), seeds)
def test_the_net_in_training_is_the_network_that_is_saved(pins, convolutions, channels_first, fires, seed):
    random = np.random.default_rng(seed)
    inputs = np.arange(180).reshape(2, 9, 10).transpose(1, 2, 0) if channels_first else np.arange(180).reshape(9, 10, 2)
    net = Design(inputs, 3, fires, pins, (7, 9), convolutions).random_net(random)
    bits = random.integers(0, 2, (70, 180), np.uint8)
    scores = net.row_scores(bits)
    circuit = circuit_of(net)
    assert (circuit.reference(bits) == (scores >= 0 if fires else scores)).all()
    again = net_of(circuit, random)
    assert (circuit_of(again).reference(bits) == circuit.reference(bits)).all()


@settings(max_examples=10)
@given(st.integers(2, 6), seeds)
def test_the_gradient_goes_to_the_addressed_entry_and_to_each_pin(pins, seed):
    random = np.random.default_rng(seed)
    net = Design(np.arange(8), 1, True, pins, (6, 1)).random_net(random)
    last = net.layers[-1]
    values = random.integers(2**64, size=(1, net.nodes), dtype=np.uint64)
    net.forward(values)
    residuals = random.normal(size=(1, 1, LANES)).astype(np.float32)
    errors = aligned_zeros((1, net.nodes, LANES))
    net.backward(values, residuals, errors)

    addresses = (1 << np.arange(pins)) @ unpack_rows(values.T, LANES)[last.wiring[0]]
    for pin, source in enumerate(last.wiring[0]):
        slope = (last.entries[0, addresses | 1 << pin] - last.entries[0, addresses & ~(1 << pin)]) / 2
        assert errors[0, source] == pytest.approx(slope * residuals[0, 0], abs=0.04)
    learn_tables(last, 0, 1, values, errors, np.float32(0), 0)
    assert 10 * last.moments[0, 0] == pytest.approx(np.bincount(addresses, residuals[0, 0], 2**pins), abs=1e-4)


def test_rows_drawn_by_their_errors_give_the_gradient_of_all_on_average():
    random = np.random.default_rng(0)
    residuals = (random.normal(size=(SCREENED, 2, LANES)) ** 3).astype(np.float32)
    bits = random.integers(0, 2, (SCREENED * LANES, 5), np.uint8)
    screened = np.ascontiguousarray(pack_rows(np.column_stack([0 * bits[:, 0], bits])).T)
    values = np.zeros((1, 6), np.uint64)
    gradients = []
    for _ in range(2000):
        drawn, lanes, origins = _draw_rows(residuals, random.bit_generator.random_raw((SCREENED, 1)))
        _gather_inputs(screened, lanes, origins, 5, values)
        gradients.append(drawn[0] @ unpack_rows(values.T, LANES)[1:].T)
    assert np.mean(gradients, axis=0) == pytest.approx(np.hstack(residuals) @ bits, abs=2)


@pytest.mark.parametrize("shape", [(9, 11), (3, 9, 11), (9, 11, 3), (1, 9, 11)])
def test_a_slight_warp_encodes_as_the_encoder_does(shape):
    random = np.random.default_rng(0)
    examples = read_examples((random.integers(0, 256, (64, *shape), np.uint8), np.zeros(64)))
    encoder = pixel_thermometer(examples, 3)
    pictures = pictures_of(examples, pixel_features(examples.x, shape), encoder)
    assert pictures.shades.shape[1:3] == (9, 11)
    batches = Batches(Lessons(encoded(encoder, examples.x), examples.y, pictures), random)
    plain, slight, strong = np.zeros((3, 2, 1 + encoder.bits), np.uint64)
    for values, warp in ((plain, 0), (slight, 1e-6), (strong, 1)):
        batches.fill(values, np.arange(2), np.ones((2, 1), np.uint64), Augmentation(warp), 1)
    assert (plain == slight).all()
    assert (plain != strong).any()


def test_flat_rows_are_images_only_if_neighbours_are_alike():
    x = bars(200, 0, 2)[0].reshape(200, -1)
    assert pixel_features(x, ()).shape == (12, 12, 1)
    assert pixel_features(np.random.default_rng(0).permutation(x, axis=1), ()) is None
    assert pixel_features(x * np.geomspace(1, 1e6, 144), ()) is None


def test_the_wiring_finds_the_few_inputs_that_matter():
    x = np.random.default_rng(0).integers(0, 2, (4000, 300))
    y = x[:, [7, 150, 299]].sum(axis=1) >= 2
    assert train_luts((x, y), layers=[4], epochs=60, noise=0).facts["accuracy"] == 1


def test_warps_teach_places_that_no_row_shows():
    options = {"test": bars(400, 1, 2), "layers": [60], "epochs": 400}
    plain, warped = (train_luts(bars(200, 0, 0), warp=warp, **options).facts["accuracy"] for warp in (0, 3))
    assert warped > max(0.9, plain + 0.1)


def test_warps_are_not_chosen_where_the_exact_pixel_is_the_class():
    random = np.random.default_rng(0)
    x = random.integers(0, 2, (3000, 24, 24), np.uint8)
    facts = train_luts((x, x[:, 2, 3]), layers=[20], epochs=60).facts
    assert (facts["warp"], facts["accuracy"]) == (0, 1)


def test_threads_do_not_change_the_net(tmp_path):
    for threads in (1, 3):
        trained = train_luts(bars(300, 0, 2), layers=[800, 100], epochs=30, warp=1, noise=0.1, threads=threads)
        trained.circuit.save(tmp_path / f"{threads}.l2hw")
    assert (tmp_path / "1.l2hw").read_bytes() == (tmp_path / "3.l2hw").read_bytes()


@pytest.mark.parametrize(("target", "cells", "pins"), [("xc7", 220, 6), ("ice40", 400, 4)])
def test_a_fitted_net_fills_its_budget_by_the_mappers_count(cli, tmp_path, target, cells, pins):
    model = tmp_path / "a.l2hw"
    options = ["--data", HERE / "digits.csv", "--epochs", 100, "--noise", 0.1, "--no-plot", "--json"]
    facts = cli("train", "luts", "--fit", f"{target}:{cells}", "-o", model, *options).json
    assert 0.85 * cells <= budget(target, "label").size(logic2hw.load(model)) == facts["fit"]["size"] <= cells
    assert facts["pins"] == pins
    assert facts["accuracy"] > 0.9


def test_a_net_of_bits_fits_too():
    x = np.random.default_rng(0).integers(0, 2, (600, 20))
    gates = Budget(15, "gates", lambda circuit: circuit.simplified.gates)
    trained = train_luts((x, x[:, :2] & x[:, 2:4]), fit=gates, epochs=300, noise=0)
    assert trained.circuit.simplified.gates <= 15
    assert trained.facts["accuracy"] > 0.95


def test_only_thresholds_that_are_read_are_kept_and_both_float_types_encode_alike():
    x = circle()[1][:, :2]
    circuit = train_luts((x, circle()[1][:, 2]), layers=[4], **SHORT).circuit
    assert circuit.network.inputs <= 24
    assert (circuit.encode(x) == circuit.encode(x.astype(np.float32))).all()


def test_convolutions_share_their_luts_over_an_image_and_fold(tmp_path):
    trained = train_luts(bars(600, 0, 2), convolutions=[6], layers=[20], epochs=100, noise=0)
    assert (trained.facts["layers"], trained.facts["parameters"]) == ([5 * 5 * 6, 20], 26)
    assert trained.facts["accuracy"] > 0.95
    assert logic2hw.build(trained.circuit, tmp_path, fold=400, synth=False).passed


def test_fine_tuning_keeps_the_size_and_gains_accuracy(cli, tmp_path):
    weak = train_gates(DIGITS, layers=[100, 100], epochs=2, noise=0)
    weak.circuit.save(model := tmp_path / "weak.l2hw")
    np.savez(data := tmp_path / "rows.npz", x=DIGITS[0], y=DIGITS[1])
    options = ["--data", data, "--epochs", 100, "--noise", 0, "--no-plot", "--json"]
    facts = cli("train", "luts", "--from", model, "-o", tmp_path / "a.l2hw", *options).json
    assert facts["source_gates"] == weak.circuit.simplified.gates
    assert facts["accuracy"] > weak.facts["accuracy"] + 0.05


def test_a_teacher_of_another_kind_is_followed_where_the_labels_are_noise():
    x, y = circle()[1][:, :2], circle()[1][:, 2]
    teacher = train_mlp((x, y), epochs=300).circuit
    noise = np.random.default_rng(0).permutation(y)
    student = train_luts((x, noise), teacher=teacher, **SHORT).circuit
    assert (student.predict(x) == y).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("luts --fit xc7:12", "one vote for each of 10 outputs needs"),
        ("luts --fit xc7:500 --layers 20", "--fit chooses the layers"),
        ("luts --fit xc7:500 --convolutions 8", "takes no --convolutions"),
        ("luts --fit verilog", "has no size to fit"),
        ("luts --teacher circle.l2hw", "it takes 2 features"),
        ("luts --from circle.l2hw", "it takes 2 features"),
        ("luts --from digits.l2hw --pins 4", "--from keeps the model's size"),
        ("luts --pins 7", "--pins cannot be 7"),
        ("luts --noise nan", "--noise cannot be nan"),
        ("luts --warp 1", "--warp needs images"),
        ("luts --convolutions 8", "--convolutions needs images"),
        ("gates --pins 3", "does not take --pins"),
        ("mlp --from digits.l2hw", "does not take --from"),
    ],
)
def test_bad_options(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(HERE)
    assert message in cli("train", *options.split(), "--data", "digits.csv", "-o", tmp_path / "a.l2hw", status=2).err


def test_neurons_can_teach_but_not_be_fine_tuned():
    with pytest.raises(InputError, match="it has layers of neurons"):
        train_luts(HERE / "circle.csv", start=HERE / "circle.l2hw")


def test_a_teacher_must_have_the_datas_classes():
    with pytest.raises(InputError, match="it has 10 classes"):
        train_luts((DIGITS[0], DIGITS[1] % 3), teacher=HERE / "digits.l2hw")


@pytest.mark.parametrize("train", [train_luts, train_gates])
def test_a_truth_table_is_met(train):
    x = all_rows(7)
    assert train((x, x.sum(axis=1) > 3)).facts["learned"]


def test_fine_tuning_that_only_does_harm_gives_the_model_back():
    model = logic2hw.load(HERE / "digits.l2hw")
    trained = train_luts(DIGITS, start=model, epochs=5, noise=0.9, learning_rate=1)
    assert (trained.circuit.scores(DIGITS[0]) == model.scores(DIGITS[0])).all()
    assert trained.facts["accuracy"] == trained.facts["accuracy_before"]


@pytest.mark.parametrize("role", ["start", "teacher"])
def test_a_model_that_numbers_the_categories_otherwise_is_refused(tmp_path, role):
    for name, colours in (("all", ["blue", "green", "red"]), ("some", ["green", "red"])):
        lines = [f"{colour},{size},{int(colour == 'red')}" for colour in colours for size in range(30)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["colour,size,label", *lines]))
    model = train_luts(tmp_path / "all.csv", **SHORT).circuit
    assert train_luts(tmp_path / "all.csv", **{role: model}, **SHORT).facts["accuracy"] == 1
    with pytest.raises(InputError, match="its categories are not those"):
        train_luts(tmp_path / "some.csv", **{role: model}, **SHORT)


def test_fine_tuning_keeps_the_models_names():
    named = train_luts((DIGITS[0], np.array(list("abcdefghij"))[DIGITS[1]]), **SHORT).circuit
    assert train_luts(DIGITS, start=named, **SHORT).circuit.class_name(2) == "c"


def test_one_row_is_too_few_for_trials_but_trains():
    assert train_luts(DIGITS, hold_out=0.999, epochs=5).facts["train_rows"] == 1
