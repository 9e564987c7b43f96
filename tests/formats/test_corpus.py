import gzip

import numpy as np
import pytest

import logic2hw
from logic2hw.formats.comparison import has_close_call
from logic2hw.networks.samples import Samples

MODELS = [
    ("gates/mnist-48k.npz", "mnist20.npz", "mnist-48k", 9771, []),
    ("gates/mnist-3k.npz", "mnist20.npz", "mnist-3k", 8330, []),
    ("gates/tt10-24k.pth", "mnist16.npz", "tt10-24k", 9111, ["--classes", 10]),
    ("gates/tt10-24k.npz", "mnist16.npz", "tt10-24k", 9111, ["--classes", 10, "--inputs", 256]),
    ("gates/fashion-5k.npz", "fashion.npz", "fashion-5k", 8430, []),
    ("gates/fashion-5k.pt", "fashion.npz", "fashion-5k", 8430, ["--classes", 10]),
    ("gates/fashion-5k.circuit.json", "fashion.npz", "fashion-5k", 8430, []),
    ("gates/fashion-16k.npz", "fashion.npz", "fashion-16k", 8647, []),
    ("threshold/tfc-brevitas.onnx", "mnist28.npz", "tfc", 9296, []),
    ("threshold/tfc-finn.onnx", "mnist28.npz", "tfc", 9296, ["--encoded"]),
    ("threshold/tfc-finn.onnx", "t10k-images-idx3-ubyte.gz", "tfc", 9296, []),
]


@pytest.mark.parametrize(("model", "data", "expected", "correct", "options"), MODELS)
def test_real_models_give_their_expected_scores(cli, corpus, tmp_path, model, data, expected, correct, options):
    result = cli("run", corpus / model, corpus / "data" / data, "-o", tmp_path / "s.npy", "--json", *options)
    assert (np.load(tmp_path / "s.npy") == np.load(corpus / f"expected/{expected}.npz")["scores"]).all()
    assert result.json["correct"] == correct


@pytest.mark.parametrize(
    ("model", "data", "divisor", "expected"),
    [
        ("refuse/two-bit-activations", "t10k-images-idx3-ubyte.gz", 255, "tfc-w1a2"),
        ("lowbit/tfc-w2a2", "t10k-images-idx3-ubyte.gz", 255, "tfc-w2a2"),
        ("lowbit/kws-w3a3", "kws.npz", 1, "kws-w3a3"),
        ("lowbit/resnet8-w8a8", "cifar500.npz", 255, "resnet8-w8a8"),
    ],
)
def test_nets_of_several_bits_give_their_outputs(corpus, model, data, divisor, expected):
    outputs = np.load(corpus / f"expected/{expected}.npz")["outputs"]
    outputs = outputs.reshape(len(outputs), -1)
    path = corpus / "data" / data
    x = np.load(path)["x"] if path.suffix == ".npz" else np.frombuffer(gzip.decompress(path.read_bytes())[16:], "u1")
    x = x.reshape(len(outputs), -1).astype(np.float32) / np.float32(divisor)
    circuit = logic2hw.load(corpus / f"{model}.onnx")
    is_clear = ~has_close_call(circuit.network, Samples(circuit.network, x))
    assert is_clear.mean() > 0.95
    np.testing.assert_allclose(circuit.real_outputs(circuit.scores(x))[is_clear], outputs[is_clear], atol=1e-4)
    chosen = outputs[np.arange(len(x)), circuit.predict(x)]
    np.testing.assert_allclose(chosen[is_clear], outputs.max(axis=1)[is_clear], atol=1e-5)


@pytest.mark.parametrize("suffix", ["json", "safetensors"])
def test_parity(cli, corpus, suffix):
    model = corpus / f"threshold/parity8.{suffix}"
    assert "(256 of 256)" in cli("run", model, corpus / "data/parity8.npz").out
    assert cli("info", model, "--json").json["parameters"] == 833


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("refuse/gates-without-wiring.pt", "but no wiring"),
        ("refuse/neurons-without-wiring.safetensors", "not the wiring between them"),
        ("gates/tt10-24k.pth", "does not store the number of classes"),
    ],
)
def test_refusals_name_the_file_and_the_cause(cli, corpus, model, cause):
    message = cli("info", corpus / model, status=2).err
    assert cause in message
    assert str(corpus / model) in message


def test_bits_are_not_taken_for_pixels(cli, corpus):
    assert "--encoded" in cli("run", corpus / "threshold/tfc-finn.onnx", corpus / "data/mnist28.npz", status=2).err
