"""Trained discrete networks to hardware that computes the same thing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logic2hw.errors import InputError, Logic2hwError, ToolError

if TYPE_CHECKING:
    from logic2hw.circuit import Circuit, load
    from logic2hw.deploy import build, equivalent, verify_build

__all__ = ["Circuit", "InputError", "Logic2hwError", "ToolError", "build", "equivalent", "load", "verify_build"]

_HOMES = {"Circuit": "circuit", "load": "circuit", **dict.fromkeys(["build", "equivalent", "verify_build"], "deploy")}


def __getattr__(name: str) -> Any:
    """Import NumPy and Numba on first use, so that `--help` needs neither."""
    if name not in _HOMES:
        raise AttributeError(f"module 'logic2hw' has no attribute {name!r}")
    return getattr(import_module(f"logic2hw.{_HOMES[name]}"), name)
