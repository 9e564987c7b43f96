"""Writing vector code for Numba with Python's operators. LLVM turns it into AVX-512, AVX2 or NEON."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
REGISTER_BYTES = 64 if "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2] else 32


def vector(size: int) -> ir.Type:
    """`size` bytes, as 64-bit lanes."""
    return ir.VectorType(I64, size // 8)


def _binary(instruction: str) -> Callable[["Value", "Value | int"], "Value"]:
    def apply(left: "Value", right: "Value | int") -> "Value":
        operand = right if isinstance(right, Value) else left.constant(right)
        return Value(left.builder, getattr(left.builder, instruction)(left.ir, operand.ir))

    return apply


@dataclass(frozen=True)
class Value:
    """An integer, a vector or an address in the function being written. An operator emits its instruction."""

    builder: ir.IRBuilder
    ir: ir.Value

    __and__, __or__, __xor__ = _binary("and_"), _binary("or_"), _binary("xor")
    __add__, __mul__, __lshift__, __rshift__ = _binary("add"), _binary("mul"), _binary("shl"), _binary("lshr")

    def __invert__(self) -> "Value":
        return self ^ -1

    def constant(self, number: int) -> "Value":
        return Value(self.builder, ir.Constant(self.ir.type, number))

    def cast(self, kind: ir.Type) -> "Value":
        return Value(self.builder, self.builder.bitcast(self.ir, kind))

    def shuffle(self, other: "Value", lanes: list[int]) -> "Value":
        mask = ir.Constant(ir.VectorType(I32, len(lanes)), lanes)
        return Value(self.builder, self.builder.shuffle_vector(self.ir, other.ir, mask))

    def nonzero(self) -> "Value":
        """1 if any bit of a vector is set, else 0."""
        whole = self.cast(ir.IntType(self.ir.type.count * self.ir.type.element.width))
        return Value(
            self.builder, self.builder.zext(self.builder.icmp_unsigned("!=", whole.ir, whole.constant(0).ir), I64)
        )

    def load(self, kind: ir.Type) -> "Value":
        return Value(self.builder, self.builder.load(self.builder.inttoptr(self.ir, kind.as_pointer()), align=1))

    def load_index(self) -> "Value":
        return Value(self.builder, self.builder.zext(self.load(I32).ir, I64))

    def store(self, value: "Value") -> None:
        self.builder.store(value.ir, self.builder.inttoptr(self.ir, value.ir.type.as_pointer()), align=1)

    def clear(self, count: "Value") -> None:
        cgutils.memset(self.builder, self._bytes, count.ir, 0)

    def copy(self, source: "Value", count: "Value") -> None:
        cgutils.raw_memcpy(self.builder, self._bytes, source._bytes, count.ir, 1)

    @property
    def _bytes(self) -> Any:
        return self.builder.inttoptr(self.ir, I8.as_pointer())

    def prefetch(self, level: int) -> None:
        """Ask for this address's line in cache `level`. It need not be a valid address."""
        pointer = self._bytes
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        self.builder.call(function, [pointer, I32(0), I32(4 - level), I32(1)])


class Variable:
    """A value that a loop changes. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._builder, self._place = initial.builder, cgutils.alloca_once(initial.builder, initial.ir.type)
        self.set(initial)

    def get(self) -> Value:
        return Value(self._builder, self._builder.load(self._place))

    def set(self, value: Value) -> None:
        self._builder.store(value.ir, self._place)


@contextmanager
def repeat(count: Value) -> Iterator[Value]:
    """A loop. Yields its index."""
    with cgutils.for_range(count.builder, count.ir) as loop:
        yield Value(count.builder, loop.index)


def cases(selector: Value, count: int) -> Iterator[int]:
    """A jump table. What is emitted after each number is yielded runs when the selector has that value."""
    builder = selector.builder
    after = builder.append_basic_block()
    switch = builder.switch(selector.ir, after)
    for case in range(count):
        block = builder.append_basic_block()
        switch.add_case(case, block)
        builder.position_at_end(block)
        yield case
        builder.branch(after)
    builder.position_at_end(after)


def inlined(write: Callable[..., Value | None]) -> Callable[..., int]:
    """Make a function that writes code on Values callable from a kernel, on integers."""
    parameters = list(inspect.signature(write).parameters.values())

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        result = write(*(Value(builder, argument) for argument in arguments))
        return result.ir if result else I64(0)

    def declare(context: Any, *arguments: Any) -> tuple[Any, Any]:
        return types.int64(*[types.int64] * len(parameters)), generate

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    declare.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
    function: Callable[..., int] = intrinsic(declare)
    return function
