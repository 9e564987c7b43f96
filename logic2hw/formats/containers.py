"""Opening a file by what it holds, not by its name, within limits of size."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from logic2hw.common.arrays import Array
from logic2hw.common.validation import EXPORT_AGAIN, require
from logic2hw.errors import InputError, Logic2hwError, about
from logic2hw.formats.saved import MAX_NESTING, Saved

MAX_MODEL_BYTES = 4 * 2**30  # on disk, and again unpacked
MAX_JSON_BYTES = 2**30

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BOOL": "u1"}
_SAFETENSORS_TYPES = _FLOATS | {f"{sign}{8 * size}": f"<{sign.lower()}{size}" for sign in "IU" for size in (1, 2, 4, 8)}


def head_of(path: Path) -> bytes:
    """The first bytes, by which a format is known."""
    with about(path):
        try:
            require(not path.is_dir(), "is a folder", "Name a file in it.")
            require(path.is_file() or not path.exists(), "is not a regular file", "Save it to a file first.")
            with path.open("rb") as stream:
                head = stream.read(512)
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", "Check the path.") from error
        require(head, "is empty", "Copy or export it again.")
        require(not head.startswith(b"version https://git-lfs"), "is a Git LFS pointer", "Fetch it: git lfs pull")
        return head


@contextmanager
def decoding(form: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as that."""
    try:
        yield
    except Logic2hwError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        cause = f"cannot be read as {form}: it is truncated, damaged or something else ({detail})"
        raise InputError(cause, "Copy or export it again.") from error


def require_size(size: int, limit: int, what: str = "the file") -> None:
    require(size <= limit, f"{what} takes {size:,} bytes, over the limit of {limit:,}", "Use a smaller one.")


def read_safetensors(path: Path) -> Saved:
    with decoding("safetensors"):
        content = path.read_bytes()
        tensors = {name: _tensor(name, **fields) for name, fields in safetensors.deserialize(content)}
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return Saved(tensors, header.get("__metadata__") or {})


def _tensor(name: str, dtype: str, shape: list[int], data: bytes) -> Array:
    if dtype == "BF16":
        return from_bfloat16(np.frombuffer(data, "<u2")).reshape(shape)
    require(dtype in _SAFETENSORS_TYPES, f"{name!r} is of type {dtype}", "Save it as float32 or as integers.")
    return np.frombuffer(data, _SAFETENSORS_TYPES[dtype]).reshape(shape)


def from_bfloat16(halves: Array) -> Array:
    return (halves.astype(np.uint32) << 16).view(np.float32)


def read_json(path: Path) -> Saved:
    require_size(path.stat().st_size, MAX_JSON_BYTES, "the JSON")
    with decoding("JSON"):
        try:
            return Saved(json.loads(path.read_bytes(), object_pairs_hook=_unique_keys))
        except RecursionError:
            raise InputError(f"it is nested more than {MAX_NESTING} deep", EXPORT_AGAIN) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            require(key not in seen, f"the key {key!r} stands twice in one object", "Remove or rename one.")
            seen.add(key)
    return mapping
