"""Exporting a live module that is no gate net as ONNX, which is how such nets are read."""

import io
import sys
import tempfile
import warnings
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.hints import Hints
from logic2hw.formats.pytorch import live
from logic2hw.formats.pytorch.live_forward import as_tensor, described
from logic2hw.networks import Network

_GIVE_SHAPE = "Give sample_shape=, such as (1, 28, 28), or some rows with the module's answers as expect=(x, y)."


def read_exported(source: object, hints: Hints) -> Network:
    from logic2hw.formats.onnx import read_onnx

    module = _one_module(source)
    sample = as_tensor(module, np.zeros((1, *_sample_shape(module, hints)), np.float32))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                _export(module, sample, path)
        except Exception as error:  # It runs the user's code, which may raise anything.
            cause = f"exporting it as ONNX, on a sample of shape {list(sample.shape[1:])}, raises {described(error)}"
            raise InputError(cause, f"If the shape is the cause: {_GIVE_SHAPE}") from error
        return read_onnx(path, hints)


def _one_module(source: object) -> Any:
    parts = live.parts_of(source)
    modules = list(filter(live.is_module, parts))
    is_chain = len(modules) == 1 if isinstance(source, dict) else len(modules) == len(parts)
    has_no_binarizer = all(map(live.is_module, filter(live.is_binarizer, parts)))
    require(is_chain and has_no_binarizer, "it is neither a gate net nor one chain of modules", "Pass one module.")
    return modules[0] if len(modules) == 1 else sys.modules["torch"].nn.Sequential(*modules).eval()


def _sample_shape(module: Any, hints: Hints) -> tuple[int, ...]:
    """A net of dense layers shows how many values it takes."""
    if hints.known_shape:
        return hints.known_shape
    layers = list(module.modules())
    dense = [layer for layer in layers if hasattr(layer, "in_features")]
    convolves = any(hasattr(layer, "in_channels") for layer in layers)
    require(dense and not convolves, "the module does not store the shape of a sample", _GIVE_SHAPE)
    return (dense[0].in_features,)


def _export(module: Any, sample: Any, path: Path) -> None:
    """Tracing needs no package beyond `onnx`. Folding constants would melt a batch norm into the weights."""
    if any(kind.__module__.startswith("brevitas.") for part in module.modules() for kind in type(part).__mro__):
        import_module("brevitas.export").export_qonnx(module, sample, str(path), dynamo=False)
    else:
        sys.modules["torch"].onnx.export(module, (sample,), str(path), dynamo=False, do_constant_folding=False)
