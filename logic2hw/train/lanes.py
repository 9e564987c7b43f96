"""Vectors of 64 numbers, one a row, as values in Numba kernels. LLVM turns them into AVX-512, AVX2 or NEON.

A word is a uint64 with one bit for each of those rows. Vectors of one type take `+`, `-`, `*`, `&` and `^`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from logic2hw.common.arrays import Array

LANES = 64
_MASK = ir.VectorType(ir.IntType(1), LANES)
_INDEX = ir.IntType(32)

Lanes = Any  # in annotations


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


register_model(_Lanes)(_Model)


def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(math.prod(shape) + 16, np.float32)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + math.prod(shape)].reshape(shape)


def _operation(declare: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function callable from kernels. Given its arguments' types, it returns a signature and a code writer."""
    function: Callable[..., Any] = intrinsic(declare)
    return function


def _define(symbol: Callable[..., Any], on_integers: str, on_floats: str) -> None:
    def declare(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, _Lanes) and left == right else None

    def write(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        if signature.return_type.dtype == types.float32:
            return getattr(builder, on_floats)(*values)
        return getattr(builder, on_integers)(*values)

    type_callable(symbol)(declare)
    lower_builtin(symbol, _Lanes, _Lanes)(write)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_", "and_")
_define(operator.xor, "xor", "xor")


def _pointer(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


@_operation
def load(_: Any, array: Any) -> Any:
    """Read a contiguous array of 64 numbers."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values[0]), align=1)

    return _Lanes(array.dtype)(array), write


@_operation
def store(_: Any, array: Any, vector: Any) -> Any:
    """Fill a contiguous array of 64 numbers."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[1], _pointer(context, builder, array, values[0]), align=1)

    return types.void(array, _Lanes(array.dtype)), write


@_operation
def full(_: Any, number: Any) -> Any:
    """Put one number in every lane."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), None)
        return _shuffle(builder, builder.insert_element(empty, values[0], _INDEX(0)), [0] * LANES)

    return _Lanes(number)(number), write


@_operation
def where(_: Any, word: Any, ones: Any, zeros: Any) -> Any:
    """Take each lane from one of two vectors, by its bit of a word."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.bitcast(values[0], _MASK), values[1], values[2])

    return ones(types.uint64, ones, ones), write


@_operation
def exceeds(_: Any, left: Any, right: Any) -> Any:
    """Return the word of the lanes in which the first of two vectors of integers is the greater."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        compare = builder.icmp_signed if left.dtype.signed else builder.icmp_unsigned
        return builder.bitcast(compare(">", *values), ir.IntType(LANES))

    return types.uint64(left, left), write


@_operation
def look_up(_: Any, table: Any, addresses: Any) -> Any:
    """Read a table of 64 bytes at addresses below 64. With AVX-512 VBMI this is one instruction."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        result = ir.Constant(values[0].type, None)
        for lane in map(_INDEX, range(LANES)):
            entry = builder.extract_element(values[0], builder.extract_element(values[1], lane))
            result = builder.insert_element(result, entry, lane)
        return result

    return table(table, addresses), write


@_operation
def floats(_: Any, vector: Any) -> Any:
    """Convert signed integers to float32."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], context.get_value_type(signature.return_type))

    return _Lanes(types.float32)(vector), write


@_operation
def widened(_: Any, vector: Any) -> Any:
    """Convert uint8 to uint16."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(values[0], context.get_value_type(signature.return_type))

    return _Lanes(types.uint16)(vector), write


@_operation
def magnitudes(_: Any, vector: Any) -> Any:
    """Drop the signs of float32 numbers."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f32"), values)

    return vector(vector), write


@_operation
def total(_: Any, vector: Any) -> Any:
    """Add up float32 lanes, in the same order on every processor."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        sums = values[0]
        while (half := sums.type.count // 2) > 0:
            lanes = list(range(2 * half))
            sums = builder.fadd(_shuffle(builder, sums, lanes[:half]), _shuffle(builder, sums, lanes[half:]))
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(vector), write
