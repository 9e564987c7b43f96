"""Small files that were exported by PyTorch, Brevitas and qonnx, and weights in a file beside the model."""

import shutil

import numpy as np
import onnx
import pytest

import logic2hw
from logic2hw import InputError
from tests.formats.graphs import CASES


@pytest.mark.parametrize(
    "name",
    [
        "one-logit",
        "quantize-output-dtype",
        "dequantize-blocks",
        "multithreshold-3d",
        "int32-input",
        "pad-axes",
        "channels-last",
        "weights-beside",
        "straight-through",
        "residual",
    ],
)
def test_a_file_gives_the_classes_of_its_source(cli, name):
    result = cli("run", CASES / f"{name}.onnx", CASES / f"{name}.npz", "--json").json
    assert result["correct"] == result["rows"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("softmax-two-heads", r"\(Softmax\): works along the axis 2 of \[1, 2, 3\]"),
        ("rounding-decides", "float rounding decides.*--exact-arithmetic"),
        ("float-last-layer", "'Gemm_18'.*float layer.*--round-weights"),
    ],
)
def test_a_file_is_refused_with_its_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(CASES / f"{name}.onnx")


@pytest.fixture
def beside(tmp_path):
    """Saves the model with other entries for its outside weights, in a folder of its own."""
    folder = tmp_path / "model"
    folder.mkdir()
    for place in (folder, tmp_path):
        shutil.copy(CASES / "weights-beside.onnx.data", place)

    def save(**entries):
        model = onnx.load(CASES / "weights-beside.onnx", load_external_data=False)
        for tensor in model.graph.initializer:
            if tensor.external_data:
                merged = {entry.key: entry.value for entry in tensor.external_data} | entries
                del tensor.external_data[:]
                for key, value in merged.items():
                    tensor.external_data.add(key=key, value=str(value))
        (folder / "m.onnx").write_bytes(model.SerializeToString())
        return folder / "m.onnx"

    return save


def test_no_path_or_link_is_followed_out_of_the_folder(beside, tmp_path):
    outside = tmp_path / "weights-beside.onnx.data"
    (tmp_path / "model/link").symlink_to(outside)
    (tmp_path / "model/up").symlink_to(tmp_path)
    for location in (outside, f"../{outside.name}", "link", f"up/{outside.name}"):
        with pytest.raises(InputError, match="leads out of the model's folder"):
            logic2hw.load(beside(location=location))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "missing.data"}, "'missing.data', and there is no such file"),
        ({"location": "."}, "no such file"),
        ({"offset": 2**40}, "ends before they do"),
        ({"offset": -4}, "offset '-4'"),
        ({"length": 2**40}, "their shape needs"),
        ({"checksum": "00"}, "checksum differs"),
        ({"compression": "zip"}, "unknown storage key 'compression'"),
    ],
)
def test_weights_that_are_not_as_the_model_says_are_refused(beside, entries, cause):
    with pytest.raises(InputError, match=cause):
        logic2hw.load(beside(**entries))


def test_no_output_replaces_the_weights(cli, beside, tmp_path):
    weights = shutil.copy(CASES / "weights-beside.onnx.data", tmp_path / "model/weights.npy")
    path = beside(location="weights.npy")
    assert "is an input" in cli("run", path, CASES / "weights-beside.npz", "-o", weights, status=2).err
    assert "is an input" in cli("convert", path, "-o", weights, status=2).err
    rows = np.load(CASES / "weights-beside.npz")
    assert (logic2hw.load(path).predict(rows["x"]) == rows["y"]).all()
