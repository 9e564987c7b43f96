"""Typed records as JSON with arrays beside it, which is how an `.l2hw` file holds a model."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.saved import Saved
from logic2hw.graph.tensor import narrowed
from logic2hw.netlist import MAX_SUM

_SHORTEST_RUN = 16
_MOST_IN_RUNS = 2**27  # of one file


class RecordType(NamedTuple):
    """How one type of record is made, and what each field may hold: a type, a tuple of types, or a list of one."""

    make: Callable[..., Any]
    fields: Mapping[str, Any]


class RecordWriter:
    """Turns records into JSON values, and collects their arrays in `tensors`."""

    def __init__(self, types: Mapping[str, RecordType]) -> None:
        self._types = types
        self._names = {record.make: name for name, record in types.items()}
        self.tensors: dict[str, Array] = {}

    def store(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._store_array(value)
        if isinstance(value, list | tuple):
            return [self.store(item) for item in value]
        if name := self._names.get(type(value)):
            return {"type": name} | {key: self.store(getattr(value, key)) for key in self._types[name].fields}
        return value.item() if isinstance(value, np.generic) else value

    def _store_array(self, values: Array) -> dict[str, Any]:
        if values.dtype.kind == "i" and values.size >= _SHORTEST_RUN:
            steps = np.diff(values.ravel().astype(np.int64))
            if (steps == steps[0]).all():
                return {"first": int(values.flat[0]), "step": int(steps[0]), "shape": values.shape}
        name = str(len(self.tensors))
        self.tensors[name] = np.ascontiguousarray(values)
        return {"tensor": name}


class RecordReader:
    """Makes records from JSON values, and refuses any that is not of the expected type."""

    def __init__(self, types: Mapping[str, RecordType], saved: Saved) -> None:
        self._types = types
        self._saved = saved
        self._in_runs = 0

    def restore(self, stored: Any, expected: Any, path: str) -> Any:
        if isinstance(expected, list):
            require(isinstance(stored, list), f"{path} is not a list")
            return tuple(self.restore(item, expected[0], f"{path}.{index}") for index, item in enumerate(stored))
        value = self._restore_object(stored, path) if isinstance(stored, dict) else stored
        require(isinstance(value, expected), f"{path} holds a value of the wrong type")
        return value

    def _restore_object(self, stored: dict[str, Any], path: str) -> Any:
        if "tensor" in stored:
            return self._saved.tensor(stored["tensor"])
        if "type" not in stored:
            return self._restore_run(stored, path)
        require(stored["type"] in self._types, f"{path} has the unknown type {stored['type']!r}", "Upgrade logic2hw.")
        make, fields = self._types[stored["type"]]
        require(stored.keys() == {"type", *fields}, f"{path} does not have exactly the fields {', '.join(fields)}")
        return make(**{key: self.restore(stored[key], held, f"{path}.{key}") for key, held in fields.items()})

    def _restore_run(self, stored: dict[str, Any], path: str) -> Array:
        first = self.restore(stored["first"], int, f"{path}.first")
        step = self.restore(stored["step"], int, f"{path}.step")
        shape = self.restore(stored["shape"], [int], f"{path}.shape")
        count = math.prod(shape)
        last = first + step * (count - 1)
        require(count > 0 and max(abs(first), abs(last), abs(step)) <= MAX_SUM, f"{path} is out of range")
        self._in_runs += count
        require_at_most(self._in_runs, _MOST_IN_RUNS, "values in evenly spaced lists")
        return narrowed(first + step * np.arange(count, dtype=np.int64)).reshape(shape)
