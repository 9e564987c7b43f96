"""Models that are passed as Python objects. PyTorch is the caller's, and is never imported here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from logic2hw.common.validation import require
from logic2hw.formats.gates.module_layers import has_gates
from logic2hw.formats.pytorch.tensors import to_array
from logic2hw.formats.saved import MAX_NESTING, Foreign, Saved, StateDict


def parts_of(source: object) -> list[Any]:
    """The source itself, or what a list or a dict holds."""
    if isinstance(source, dict):
        return list(source.values())
    return list(source) if isinstance(source, list | tuple) else [source]


def is_module(value: object) -> bool:
    return callable(value) and hasattr(value, "_modules") and hasattr(value, "modules")


def is_gate_net(value: Any) -> bool:
    return is_module(value) and any(has_gates(Foreign("", vars(part))) for part in value.modules())


def is_binarizer(value: Any) -> bool:
    has_layers = is_module(value) and bool(value._modules)
    return not has_layers and getattr(value, "thresholds", None) is not None


@contextmanager
def evaluating(source: object) -> Iterator[None]:
    """Put the modules of `source` in eval mode for a while."""
    modules = list(filter(is_module, parts_of(source)))
    modes = {part: part.training for module in modules for part in module.modules()}
    try:
        for module in modules:
            module.eval()
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def capture(source: object) -> Saved:
    """What pickling `source` and reading that back would give."""
    done: dict[int, Any] = {}

    def copy(value: Any, depth: int) -> Any:
        require(depth <= 2 * MAX_NESTING, f"it is nested more than {MAX_NESTING} deep")
        if hasattr(value, "detach"):
            return to_array(value)
        if isinstance(value, dict):
            entries = {key: copy(item, depth + 1) for key, item in value.items()}
            return StateDict(entries, value._metadata) if hasattr(value, "_metadata") else entries
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        kind = type(value)
        if not (
            hasattr(value, "_modules") or hasattr(value, "thresholds") or kind.__name__.endswith("Parametrization")
        ):
            return value.copy() if isinstance(value, np.ndarray) else value
        if id(value) not in done:
            done[id(value)] = None
            fields = copy(vars(value), depth + 1)
            if hasattr(value, "raw_diffs"):  # Its own code knows its release, and how it rounds.
                fields |= {"thresholds": copy(value.get_thresholds(), depth), "raw_diffs": None}
            done[id(value)] = Foreign(kind.__name__, fields, kind.__module__)
        return done[id(value)]

    return Saved(copy(source, 0))
