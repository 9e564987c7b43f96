"""The data types that are read, and tensors as they are stored in a model or in a file beside it."""

import hashlib
import math
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.errors import InputError
from logic2hw.formats.containers import MAX_MODEL_BYTES, decoding, require_size
from logic2hw.networks.limits import MAX_CONNECTIONS

_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2, "uint2": 2}
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY_NAMES = {"FLOAT16": "float16", "FLOAT": "float32", "DOUBLE": "float64"} | {
    name.upper(): name for name in ("bool", *_INTEGERS, *_PACKED_BITS)
}
_EXTERNAL_KEYS = ("location", "offset", "length", "checksum", "basepath")  # as in onnx itself, no basepath is followed
_ONE_FILE = "Put the weights beside the model, or save it as one file: onnx.save(onnx.load(path), new_path)."


def data_type(code: int, what: str) -> np.dtype:
    """The NumPy type for one of ONNX's codes, or a refusal that names it."""
    name = TensorProto.DataType.Name(code) if code in TensorProto.DataType.values() else str(code)
    cause = f"{what} has the data type {name}, which is unsupported"
    require(name in _NUMPY_NAMES, cause, "Export with float32, float64, float16, integers or booleans.")
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(code))
    require(dtype.name == _NUMPY_NAMES[name], f"{cause} by this release of onnx", "Upgrade onnx.")
    return dtype


def is_integer(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" or dtype.name in _PACKED_BITS


def integer_limits(dtype: np.dtype) -> tuple[int, int]:
    """The least and the greatest value of a boolean or an integer type."""
    bits = 1 if dtype.kind == "b" else _bits(dtype)
    lowest = -(2 ** (bits - 1)) if dtype.name.startswith("int") else 0
    return lowest, lowest + 2**bits - 1


def widened(values: Array) -> Array:
    """Integers of fewer than 8 bits as int8, on which NumPy can compute. Others stay as they are."""
    return values.astype(np.int8) if values.dtype.name in _PACKED_BITS else values


def _bits(dtype: np.dtype) -> int:
    return _PACKED_BITS.get(dtype.name, 8 * dtype.itemsize)


class TensorReader:
    """Unpacks one model's tensors within a limit on their total size. Weights may lie in files in `folder`."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._unpacked_bytes = 0
        self._checksums: dict[Path, str] = {}

    def read(self, tensor: TensorProto) -> Array:
        what = f"the tensor {tensor.name!r}"
        dtype = data_type(tensor.data_type, what)
        require(min(tensor.dims, default=0) >= 0, f"{what} has the shape {list(tensor.dims)}")
        require(not tensor.HasField("segment"), f"{what} is stored in segments, which are unsupported", _ONE_FILE)
        count = math.prod(tensor.dims)
        require_at_most(count, MAX_CONNECTIONS, f"values in {tensor.name!r}")
        self._unpacked_bytes += count * dtype.itemsize
        require_size(self._unpacked_bytes, MAX_MODEL_BYTES, "the unpacked model")
        if tensor.data_location == TensorProto.EXTERNAL:
            content = self._external_bytes(tensor, math.ceil(count * _bits(dtype) / 8))
            tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=content)
        with decoding(f"an ONNX model, at {what}"):
            return numpy_helper.to_array(tensor)

    def _external_bytes(self, tensor: TensorProto, size: int) -> bytes:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        for key in entries:
            require(key in _EXTERNAL_KEYS, f"the tensor {tensor.name!r} has the unknown storage key {key!r}", _ONE_FILE)
        location = entries.get("location", "")
        what = f"the weights {tensor.name!r} are kept in {location!r}"
        offset = entries.get("offset", "0")
        require(offset.isdecimal(), f"{what} at the offset {offset!r}, which is no count of bytes")
        length = entries.get("length", str(size))
        require(length == str(size), f"{what} with a length of {length!r}, but their shape needs {size:,} bytes")
        try:
            path = self._file_in_folder(location, what)
            is_whole = int(offset) + size <= path.stat().st_size
            require(is_whole, f"{what}, which ends before they do", "Copy that file again, from the same export.")
            if "checksum" in entries:
                is_same = self._checksum(path) == entries["checksum"].lower()
                require(is_same, f"{what}, whose checksum differs", "Copy that file again, from the same export.")
            with path.open("rb") as stream:
                stream.seek(int(offset))
                return stream.read(size)
        except OSError as error:
            raise InputError(f"{what}, which cannot be read ({error.strerror})", _ONE_FILE) from error

    def _file_in_folder(self, location: str, what: str) -> Path:
        if self._folder is None:
            raise InputError(f"{what}, but the model has no folder", _ONE_FILE)
        outside = f"{what}, which leads out of the model's folder"
        require(not Path(location).anchor and ".." not in Path(location).parts, outside, _ONE_FILE)
        path = (self._folder / location).resolve()
        require(path.is_relative_to(self._folder.resolve()), outside, _ONE_FILE)
        require(path.is_file(), f"{what}, and there is no such file beside the model", _ONE_FILE)
        return path

    def _checksum(self, path: Path) -> str:
        if path not in self._checksums:
            with path.open("rb") as stream:
                self._checksums[path] = hashlib.file_digest(stream, "sha1").hexdigest()
        return self._checksums[path]
