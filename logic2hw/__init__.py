"""Trained discrete networks to hardware that computes the same thing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logic2hw.errors import InputError, Logic2hwError, ToolError

if TYPE_CHECKING:
    from logic2hw.circuit import Circuit, load
    from logic2hw.deploy import build, equivalent, verify_build
    from logic2hw.estimator import LogicClassifier as LogicClassifier
    from logic2hw.explain import Explainer
    from logic2hw.prune import prune
    from logic2hw.train import train_gates, train_hex, train_luts, train_mlp, train_threshold

# `LogicClassifier` is not listed, so that `import *` works without scikit-learn.
__all__ = [
    "Circuit", "Explainer", "InputError", "Logic2hwError", "ToolError", "build", "equivalent", "load", "prune",
    "train_gates", "train_hex", "train_luts", "train_mlp", "train_threshold", "verify_build",
]  # fmt: skip

_HOMES = {
    **dict.fromkeys(["Circuit", "load"], "circuit"),
    **dict.fromkeys(["build", "equivalent", "verify_build"], "deploy"),
    **dict.fromkeys(["train_gates", "train_hex", "train_luts", "train_mlp", "train_threshold"], "train"),
    "Explainer": "explain",
    "LogicClassifier": "estimator",
    "prune": "prune",
}


def __getattr__(name: str) -> Any:
    """Import NumPy and Numba on first use, so that `--help` needs neither."""
    if name not in _HOMES:
        raise AttributeError(f"module 'logic2hw' has no attribute {name!r}")
    return getattr(import_module(f"logic2hw.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
