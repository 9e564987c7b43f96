"""PyTorch files, plain pickles and `.npz` archives as trees of arrays, without PyTorch."""

import io
import math
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.containers import MAX_MODEL_BYTES, decoding, from_bfloat16, require_size
from logic2hw.formats.pytorch import pickles
from logic2hw.formats.pytorch.pickles import Call, Global
from logic2hw.formats.saved import MAX_NESTING, Foreign, Saved, StateDict

_SMALL_BYTES = 2**24  # No model past the limits fits in these, and unpacking them is quick.
_ALWAYS_UNPACKED_BYTES = 2**28
_MAX_EXPANSION = 100  # of a model file, beyond those
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {
    "Double": "f8", "Float": "f4", "Half": "f2", "BFloat16": "u2", "Long": "i8", "Int": "i4", "Short": "i2",
    "Char": "i1", "Byte": "u1", "Bool": "u1",
}  # fmt: skip


def read_zip(path: Path, limit: int = MAX_MODEL_BYTES, check: Callable[[Saved], None] | None = None) -> Saved:
    """`check` is shown a large archive first, with arrays that have their shapes and types but no values."""
    with decoding("an .npz archive or a PyTorch file"), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        require_size(unpacked, limit, "unpacked, it")
        is_plain = all(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members)
        require(is_plain, "it is compressed otherwise than NumPy and PyTorch do", "Save it again with one of them.")
        if check:
            limit = min(limit, unpacking_limit(path))
            if unpacked > _SMALL_BYTES:
                check(_unzipped(archive, limit, outline=True))
            cause = f"it unpacks to {unpacked:,} bytes, over the limit of {limit:,} for a file of its size"
            require(unpacked <= limit, cause, "Save the model alone, without compression.")
        return _unzipped(archive, limit, outline=False)


def unpacking_limit(path: Path) -> int:
    """The most bytes that the arrays of a model file may take."""
    return min(MAX_MODEL_BYTES, _ALWAYS_UNPACKED_BYTES + _MAX_EXPANSION * path.stat().st_size)


def _unzipped(archive: zipfile.ZipFile, limit: int, outline: bool) -> Saved:
    names = archive.namelist()
    index = next((name for name in names if name.endswith("/data.pkl")), None)
    if index is None:
        arrays = [name for name in names if name.endswith(".npy")]
        return Saved({name.removesuffix(".npy"): _npy(archive, name, limit, outline) for name in arrays})
    folder = index.removesuffix("data.pkl")
    require(f"{folder}constants.pkl" not in names, "it is a TorchScript program", "Save the model with torch.save.")
    order = _member(archive, f"{folder}byteorder") if f"{folder}byteorder" in names else b"little"
    require(order == b"little", "it was saved on a big-endian machine", "Load and save it on another.")
    require_size(archive.getinfo(index).file_size, limit, "unpacked, it")
    objects = _Objects(None if outline else lambda key: _member(archive, f"{folder}data/{key}"), limit)
    return Saved(objects.restore(pickles.parse(io.BytesIO(_member(archive, index)))))


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """`ZipFile.read` would inflate a member past the size that it declares."""
    with archive.open(name) as stream:
        return stream.read(archive.getinfo(name).file_size)


def _npy(archive: zipfile.ZipFile, name: str, limit: int, outline: bool) -> Any:
    size = archive.getinfo(name).file_size
    with archive.open(name) as stream:
        major, _ = np.lib.format.read_magic(stream)
        header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(stream)
        if dtype.hasobject:
            return None if outline else _load(io.BytesIO(stream.read(size)), limit)
        require(math.prod(shape) * dtype.itemsize <= size, f"{name} is truncated")
        if outline:
            return _hollow(shape, dtype)
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _hollow(shape: Sequence[int], dtype: np.dtype) -> Array:
    """An array that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def read_pickle(path: Path) -> Saved:
    with decoding("a PyTorch file or a pickle"):
        return Saved(_load(io.BytesIO(path.read_bytes()), unpacking_limit(path)))


def _load(stream: BinaryIO, limit: int, depth: int = 0) -> Any:
    """A plain pickle, or the legacy `torch.save`: five pickles, and then each storage after its length."""
    first = pickles.parse(stream)
    if first != _LEGACY_MAGIC:
        return _Objects(dict[str, bytes]().__getitem__, limit).restore(first, depth)
    _, _, root, keys = (pickles.parse(stream) for _ in range(4))
    sizes = dict(_item_sizes(root))
    stored = {key: stream.read(int.from_bytes(stream.read(8), "little") * sizes[key]) for key in map(str.strip, keys)}
    return _Objects(stored.__getitem__, limit).restore(root, depth)


def _item_sizes(root: Any) -> list[tuple[str, int]]:
    sizes, pending, seen = [], [root], set()
    while pending:
        if id(value := pending.pop()) in seen or not isinstance(value, Call | dict | list | tuple):
            continue
        seen.add(id(value))
        if isinstance(value, Call) and value.function is pickles.PERSISTENT and value.arguments[0] == "storage":
            sizes.append((str.strip(value.arguments[2]), _storage_type(value.arguments[1]).itemsize))
        pending += (
            vars(value).values() if isinstance(value, Call) else value.values() if isinstance(value, dict) else value
        )
    return sizes


def _storage_type(storage: Global) -> np.dtype:
    return np.dtype("<" + _STORAGES.get(storage.name.removesuffix("Storage"), "V1"))


class _Objects:
    """Turns the calls that make tensors, arrays and dicts into those, and any other into a `Foreign`."""

    def __init__(self, stored: Callable[[str], bytes] | None, limit: int) -> None:
        """`stored` gives the bytes of a storage. Without it, tensors are hollow."""
        self._stored = stored
        self._limit = limit
        self._storages: dict[str, Array] = {}
        self._done: dict[int, Any] = {}
        self._bytes = 0

    def restore(self, value: Any, depth: int = 0) -> Any:
        if not isinstance(value, Call | dict | list | tuple):
            return value
        if id(value) not in self._done:
            require(depth <= 2 * MAX_NESTING, f"it is nested more than {MAX_NESTING} deep")
            self._done[id(value)] = None  # a reference back to a parent is dropped
            if isinstance(value, Call):
                self._done[id(value)] = self._call(value, depth + 1)
            elif isinstance(value, dict):
                self._done[id(value)] = {key: self.restore(item, depth + 1) for key, item in value.items()}
            else:
                self._done[id(value)] = [self.restore(item, depth + 1) for item in value]
        return self._done[id(value)]

    def _call(self, call: Call, depth: int) -> Any:
        function, *arguments = (self.restore(item, depth) for item in (call.function, *call.arguments))
        name = function.name if isinstance(function, Global) else ""
        if name == "_rebuild_from_type_v2":
            name, arguments = arguments[0].name, arguments[2]
        state = self.restore(call.state, depth - 1)
        match name:
            case "persistent_load":
                return self._storage(*arguments[1:3]) if arguments[0] == "storage" else arguments[1]
            case "_load_from_bytes":
                return _load(io.BytesIO(arguments[0]), self._limit, depth)
            case "_rebuild_tensor" | "_rebuild_tensor_v2":
                return self._tensor(*arguments[:4])
            case "_rebuild_parameter" | "_rebuild_parameter_with_state":
                return arguments[0]
            case "encode":
                return str.encode(arguments[0], "latin-1")
            case "dtype" if isinstance(arguments[0], str) and re.fullmatch(r"[biuf]\d", arguments[0]):
                return np.dtype(arguments[0]).newbyteorder(state[1])
            case "scalar" if isinstance(arguments[0], np.dtype):
                return np.frombuffer(arguments[1], arguments[0]).item()
            case "_frombuffer" if isinstance(arguments[1], np.dtype):
                return np.frombuffer(arguments[0], arguments[1]).reshape(arguments[2], order=arguments[3])
            case "_reconstruct":
                return _array(*state[-4:])
            case "OrderedDict" | "defaultdict":
                entries = self.restore(call.entries, depth - 1)
                modules = state.get("_metadata") if isinstance(state, dict) else None
                return StateDict(entries, modules) if isinstance(modules, dict) else entries
            case "_reconstructor":
                function = arguments[0]
                name = function.name
        parts = [*(state if isinstance(state, list) else [state]), self.restore(call.entries, depth)]
        fields = {key: item for part in parts if isinstance(part, dict) for key, item in part.items()}
        return Foreign(name.rpartition(".")[2], fields, function.module if isinstance(function, Global) else "")

    def _storage(self, kind: Global, key: str) -> Array:
        if str.strip(key) not in self._storages:
            values = np.frombuffer(self._stored(key) if self._stored else b"", _storage_type(kind))
            self._storages[key] = from_bfloat16(values) if kind.name == "BFloat16Storage" else values
        return self._storages[key]

    def _tensor(self, storage: Array, offset: int, shape: list[int], strides: list[int]) -> Array:
        require(
            len(shape) <= 16 and all(type(n) is int and n >= 0 for n in [offset, *shape, *strides]),
            "a tensor is damaged",
        )
        if self._stored is None:
            return _hollow(shape, storage.dtype)
        self._bytes += math.prod(shape) * storage.itemsize
        require_size(self._bytes, self._limit, "unpacked, it")
        # The constructor checks that the view stays inside the storage.
        size = storage.itemsize
        return np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])


def _array(shape: list[int], dtype: Any, fortran: bool, content: Any) -> Any:
    if isinstance(dtype, np.dtype):
        return np.frombuffer(content, dtype).reshape(shape, order="F" if fortran else "C")
    if not isinstance(content, list):
        return None
    if len(shape) == 2 and shape[0] * shape[1] == len(content):
        return [content[start : start + shape[1]] for start in range(0, len(content), shape[1] or 1)]
    return content if shape else content[0]
