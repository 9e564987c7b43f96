"""The files in which an ONNX model keeps its weights."""

from pathlib import Path

import onnx

from logic2hw.formats.containers import MAX_MODEL_BYTES, decoding, require_size


def weight_files(path: Path) -> list[Path]:
    """The files that the model at `path` names. None of them is opened."""
    require_size(path.stat().st_size, MAX_MODEL_BYTES)
    with decoding("an ONNX model"):
        graph = onnx.load_model_from_string(path.read_bytes()).graph
    tensors = [*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)]
    names = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    return [path.parent / name for name in sorted(names)]
