"""What a model file holds, whatever its container."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import EXPORT_AGAIN, require, require_at_most, whole
from logic2hw.errors import InputError

MAX_NESTING = 64
MAX_ENTRIES = 2**19  # named arrays and values in a file
_NUMBERS_AN_ENTRY = 128  # of a list
WHOLE_MODULE = "Save the whole module with torch.save(model, file), or pass it to logic2hw.load."

_TRAINING_STATE = re.compile(r"optim|sched|scaler|rng|random_state|history|callbacks|loops|^opt($|_)", re.IGNORECASE)


@dataclass(eq=False)
class Foreign:
    """The attributes of an object whose class is never imported."""

    name: str  # of the class, without its module
    fields: dict[str, Any] = field(default_factory=dict)
    module: str = ""  # that defines the class

    def part(self, name: str) -> dict[str, Any]:
        """One of the dicts in which a PyTorch module keeps its attributes."""
        return found if isinstance(found := self.fields.get(name), dict) else {}

    def get(self, name: str, default: Any = None) -> Any:
        places = (self.fields, *map(self.part, ("_parameters", "_buffers", "_modules")))
        return next((place[name] for place in places if name in place), default)

    def __getitem__(self, name: str) -> Any:
        found = self.get(name, self)
        require(found is not self, f"its {self.name} has no {name!r}", "Save it with a current version of its library.")
        return found


class StateDict(dict[Any, Any]):
    """A dict from PyTorch's `state_dict`, which also lists the path of every module, with arrays or without."""

    def __init__(self, entries: dict[Any, Any], modules: Iterable[object]) -> None:
        super().__init__(entries)
        self.modules = [str(path) for path in modules]


@dataclass
class _Contents:
    leaves: dict[str, Any] = field(default_factory=dict)
    objects: list[Foreign] = field(default_factory=list)
    state_dicts: dict[str, StateDict] = field(default_factory=dict)


@dataclass(frozen=True)
class Saved:
    root: Any  # dicts, lists and `Foreign` objects, down to arrays and plain values
    header: dict[str, str] = field(default_factory=dict)  # of a safetensors file
    path: Path | None = None

    @property
    def leaves(self) -> dict[str, Any]:
        """All but an optimizer's state, by dotted name. Numbers and lists of them are arrays."""
        return self._contents.leaves

    @property
    def objects(self) -> list[Foreign]:
        return self._contents.objects

    @cached_property
    def module_paths(self) -> list[str]:
        """The dotted names of the modules that its state dicts list, below their roots."""
        state_dicts = self._contents.state_dicts.items()
        return [_joined(name, path) for name, state in state_dicts for path in state.modules if path]

    @cached_property
    def parents(self) -> set[str]:
        """The dotted names of all that holds an array."""
        return {name[: dot.start()] for name in self.tensors for dot in re.finditer(r"\.", name)}

    def is_in_state_dict(self, name: str) -> bool:
        return any(name.startswith(f"{home}.") or not home for home in self._contents.state_dicts)

    @cached_property
    def _contents(self) -> _Contents:
        contents = _Contents()
        leaves = contents.leaves
        pending: list[tuple[Any, str, tuple[int, ...]]] = [(self.root, "", ())]
        seen = 0
        while pending:
            value, name, parents = pending.pop()
            require(len(parents) <= MAX_NESTING, f"it is nested more than {MAX_NESTING} deep")
            listed = _listed_numbers(value)
            require_at_most(seen := seen + 1 + listed // _NUMBERS_AN_ENTRY, MAX_ENTRIES, "entries")
            if (array := _as_array(value) if listed else None) is not None or (children := _children(value)) is None:
                require(name not in leaves, f"two entries are named {name!r}", "Remove or rename one.")
                leaves[name] = value if array is None else array
            elif id(value) not in parents:
                inside = (*parents, id(value))
                kept = ((key, child) for key, child in children[::-1] if not _TRAINING_STATE.search(key))
                pending += ((child, _joined(name, key), inside) for key, child in kept)
                if isinstance(value, Foreign):
                    contents.objects.append(value)
                elif isinstance(value, StateDict):
                    contents.state_dicts[name] = value
        return contents

    @cached_property
    def tensors(self) -> dict[str, Array]:
        return {name: leaf for name, leaf in self.leaves.items() if isinstance(leaf, np.ndarray)}

    def tensor(self, name: str) -> Array:
        if name not in self.tensors:
            raise InputError(f"the array {name!r} is missing", EXPORT_AGAIN)
        return self.tensors[name]

    def count(self, name: str) -> int | None:
        """A positive number that is stored as an array, if it is."""
        if name not in self.tensors:
            return None
        require(self.tensors[name].size == 1, f"{name} is not a single number")
        return int(whole(self.tensors[name].reshape(()), name, 1, 2**31 - 1))

    def setting(self, pattern: str) -> float | None:
        """The positive number that is stored, anywhere, under keys that match. None if they disagree."""
        found = {
            float(array.item())
            for name, array in self.tensors.items()
            if array.size == 1 and array.dtype.kind in "iuf" and re.fullmatch(pattern, last_part(name))
        }
        return found.pop() if len(found) == 1 and 0 < min(found) < 2**31 else None


def _joined(parent: str, key: str) -> str:
    return f"{parent}.{key}" if parent else key


def _children(value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, list | tuple):
        return [(str(index), item) for index, item in enumerate(value)]
    mapping = value.fields if isinstance(value, Foreign) else value
    return [(str(key), item) for key, item in mapping.items()] if isinstance(mapping, dict) else None


def _listed_numbers(value: Any) -> int:
    """How many numbers a number or a list of them holds, going by its first."""
    size = 1
    for _ in range(4):
        if isinstance(value, list | tuple) and value:
            value, size = value[0], size * len(value)
    return size if isinstance(value, int | float | np.number) else 0


def _as_array(value: Any) -> Array | None:
    try:
        array = np.array(value)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


def last_part(name: str) -> str:
    return name.rpartition(".")[2].lower()
