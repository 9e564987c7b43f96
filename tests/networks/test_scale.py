"""Pixels from 0 to 1, from 0 to 255, and of 16 bits."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from logic2hw import Circuit, InputError
from logic2hw.networks import Binary, Legend, Thermometer
from logic2hw.rows import read_rows
from logic2hw.train import train_gates, train_mlp, train_threshold
from tests import nets

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 16))


def thermometer(*thresholds):
    return Thermometer.per_feature(np.tile(thresholds, (16, 1)))


def quantizer(*edges):
    return Binary(16, 2, np.array([edges], np.float32), np.zeros(16, int))


def model(encoder):
    return Circuit(replace(nets.gate_net(encoder.bits, [30], 3), encoder=encoder, legend=Legend((4, 4))))


@pytest.mark.parametrize(
    ("encoder", "right", "wrong"),
    [
        (thermometer(64, 128), PIXELS, PIXELS / 255),
        (thermometer(64, 128), PIXELS, PIXELS > 128),
        (thermometer(0.5, 128), PIXELS, PIXELS / 255),
        (quantizer(42, 128, 212), PIXELS, PIXELS / 255),
        (thermometer(0.25, 0.5), PIXELS / 255, PIXELS),
        (quantizer(0.2, 0.5, 0.8), PIXELS / 255, PIXELS),
    ],
)
def test_data_on_the_other_scale_is_refused_everywhere(cli, tmp_path, encoder, right, wrong):
    circuit = model(encoder)
    assert (circuit.encode(right) == encoder.encode(right)).all()
    for call in (circuit.predict, circuit.scores, circuit.reference, circuit.encode):
        with pytest.raises(InputError, match="its values lie from 0 to"):
            call(wrong)
    with pytest.raises(InputError, match="its values lie from 0 to"):
        read_rows(circuit.network, wrong)
    circuit.save(tmp_path / "m.l2hw")
    np.save(tmp_path / "x.npy", wrong)
    assert "its values lie from 0 to" in cli("run", tmp_path / "m.l2hw", tmp_path / "x.npy", status=2).err


@pytest.mark.parametrize(
    ("encoder", "x"),
    [
        (thermometer(64, 128), 0 * PIXELS),
        (thermometer(64, 128), np.vstack([np.tile(PIXELS % 2, (500, 1)), PIXELS[:1]])),
        (thermometer(0.5, 128), PIXELS % 2),
        (thermometer(0.5), 255 * (PIXELS % 2)),
        (thermometer(0), PIXELS),
    ],
)
def test_dark_images_and_black_and_white_ones_are_on_the_scale(encoder, x):
    assert (model(encoder).encode(x) == encoder.encode(x)).all()


def test_a_model_takes_the_data_that_it_was_trained_on():
    x = np.tile(PIXELS, (3, 1))
    x[:40] = 0
    x[40] = 1
    circuit = train_threshold((x, x[:, 0] > 0), levels=1, generations=1, hold_out=0).circuit
    assert (circuit.encode(x) == (x > 0)).all()


@pytest.mark.parametrize("train", [train_gates, train_mlp, train_threshold])
def test_rows_to_test_on_are_checked_before_training(train, monkeypatch):
    monkeypatch.delattr("logic2hw.train.running.Run.steps")
    y = np.arange(20) % 2
    with pytest.raises(InputError, match="its values lie from 0 to 1"):
        train((PIXELS, y), test=(PIXELS / 255, y))


def test_a_png_of_16_bits_is_on_the_scale_of_the_model(tmp_path):
    deep = PIXELS[0].astype(np.uint16) * 257
    Image.fromarray(deep.reshape(4, 4)).save(path := tmp_path / "deep.png")
    assert (read_rows(model(thermometer(64, 128)).network, path).samples.values == PIXELS[0]).all()
    assert (read_rows(model(thermometer(64, 30_000)).network, path).samples.values == deep).all()
