"""Writing vector code for Numba with Python's operators. LLVM turns it into AVX-512, AVX2 or NEON."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

Option = TypeVar("Option")

I1, I8, I16, I32, I64 = (ir.IntType(width) for width in (1, 8, 16, 32, 64))
F32 = ir.FloatType()
FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))  # such as "+avx2"
REGISTER_BYTES = 64 if "+avx512bw" in FEATURES else 32
_WIDE_ADDITION = """
define <32 x i8> @add(<32 x i8> %a, <32 x i8> %b) {
  %sum = add <32 x i8> %a, %b
  ret <32 x i8> %sum
}"""


def has_avx2() -> bool:
    """A processor that is only named has features that Numba does not list, so then LLVM is asked."""
    if any(FEATURES):
        return "+avx2" in FEATURES
    triple, name, _ = cpu_target.target_context.codegen().magic_tuple()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu=name)
    assembly = machine.emit_assembly(binding.parse_assembly(_WIDE_ADDITION))
    return any("vpaddb" in line and "ymm" in line for line in assembly.splitlines())


def vector(size: int) -> ir.Type:
    """`size` bytes, as 64-bit lanes."""
    return ir.VectorType(I64, size // 8)


def _binary(instruction: str) -> Callable[["Value", "Value | float"], "Value"]:
    def apply(left: "Value", right: "Value | float") -> "Value":
        emit = getattr(left.builder, f"f{instruction}" if left.element == F32 else instruction)
        return Value(left.builder, emit(left.ir, left.like(right).ir))

    return apply


@dataclass(frozen=True)
class Value:
    """An integer, a vector or an address in the function being written. An operator emits its instruction."""

    builder: ir.IRBuilder
    ir: ir.Value

    __and__, __or__, __xor__ = _binary("and_"), _binary("or_"), _binary("xor")
    __add__, __mul__, __lshift__, __rshift__ = _binary("add"), _binary("mul"), _binary("shl"), _binary("lshr")
    __sub__, __floordiv__, shift_signed = _binary("sub"), _binary("udiv"), _binary("ashr")

    def __invert__(self) -> "Value":
        return self ^ -1

    @property
    def element(self) -> Any:
        """The type of one lane."""
        return getattr(self.ir.type, "element", self.ir.type)

    def constant(self, number: float, kind: Any = None) -> "Value":
        """Return a number in every lane, of this value's type unless another is given."""
        return Value(self.builder, ir.Constant(kind or self.ir.type, number))

    def like(self, other: "Value | float") -> "Value":
        return other if isinstance(other, Value) else self.constant(other)

    def compare(self, relation: str, other: "Value | float", signed: bool = True) -> "Value":
        """Return a flag for each lane. No relation holds for NaN."""
        integers = self.builder.icmp_signed if signed else self.builder.icmp_unsigned
        emit = self.builder.fcmp_ordered if self.element == F32 else integers
        return Value(self.builder, emit(relation, self.ir, self.like(other).ir))

    def choose(self, if_set: "Value", otherwise: "Value | float") -> "Value":
        return Value(self.builder, self.builder.select(self.ir, if_set.ir, if_set.like(otherwise).ir))

    def at_least(self, bound: "Value | float") -> "Value":
        """Return the greater in each lane, or the bound in place of NaN."""
        return self.compare(">", bound).choose(self, bound)

    def at_most(self, bound: "Value | float") -> "Value":
        """Return the lesser in each lane, or the bound in place of NaN."""
        return self.compare("<", bound).choose(self, bound)

    def to(self, element: Any, signed: bool = True) -> "Value":
        """Convert each lane from an integer to another width, or to a float."""
        if element == self.element:
            return self
        if element == F32:
            emit = self.builder.sitofp
        elif element.width < self.element.width:
            emit = self.builder.trunc
        else:
            emit = self.builder.sext if signed else self.builder.zext
        is_vector = isinstance(self.ir.type, ir.VectorType)
        return Value(self.builder, emit(self.ir, ir.VectorType(element, self.ir.type.count) if is_vector else element))

    def splat(self, count: int) -> "Value":
        """Return a vector with this number in each lane."""
        first = self.constant(0, ir.VectorType(self.ir.type, count)).with_lane(0, self)
        return first.shuffle(first, [0] * count)

    def lane(self, index: int) -> "Value":
        return Value(self.builder, self.builder.extract_element(self.ir, I32(index)))

    def with_lane(self, index: int, value: "Value") -> "Value":
        return Value(self.builder, self.builder.insert_element(self.ir, value.ir, I32(index)))

    def intrinsic(self, name: str, result: Any, *others: "Value") -> "Value":
        """Call one of LLVM's own functions on this value and any others."""
        arguments = [each.ir for each in (self, *others)]
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return Value(self.builder, self.builder.call(function, arguments))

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


@contextmanager
def when(flag: Value) -> Iterator[None]:
    with flag.builder.if_then(flag.ir):
        yield


def choices(selector: Value, options: Sequence[Option]) -> Iterator[Option]:
    """A jump table on the place of an option in its list."""
    for case in cases(selector, len(options)):
        yield options[case]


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
