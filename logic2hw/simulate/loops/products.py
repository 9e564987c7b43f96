"""The arithmetic of dot products, in the best instructions that the processor has."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba.core.registry import cpu_target

from logic2hw.simulate.llvm import I8, I16, I32, I64, REGISTER_BYTES, Value
from logic2hw.simulate.loops.program import HAS_BYTE_DOT, HAS_WORD_POPCOUNT, LANES, Product

WORDS = ir.VectorType(I32, LANES)
_HALVES = ir.VectorType(I16, 2 * LANES)
_BYTES = ir.VectorType(I8, 4 * LANES)
_WIDEST_ADDITION = """
define <32 x i8> @add(<32 x i8> %a, <32 x i8> %b) {
  %sum = add <32 x i8> %a, %b
  ret <32 x i8> %sum
}"""


class Arithmetic(NamedTuple):
    unit: Any  # the type that is read from the source, and of a sum
    total: Any  # the type of a running total
    add: Callable[..., Value]  # takes a total, a unit in every lane and the weights, and returns the new total
    widen: Callable[[Value], Value] | None = None  # turns a narrow total into sums
    planes: int = 1  # vectors of weights for each vector of filters


def arithmetic(product: Product) -> Arithmetic:
    if product == Product.BITS:
        if HAS_WORD_POPCOUNT:
            return Arithmetic(I32, WORDS, _add_differing, planes=2)
        return Arithmetic(I32, _BYTES, _add_differing, _widen_bytes, planes=2)
    if product == Product.BYTES:
        return Arithmetic(I32, WORDS, _add_bytes)
    if product == Product.SMALL_BYTES:
        return Arithmetic(I32, _HALVES, lambda total, unit, weights: total + _byte_pairs(unit, weights), _half_pairs)
    element = I32 if product == Product.WORDS else I64
    return Arithmetic(element, ir.VectorType(element, LANES), lambda total, unit, weights: total + unit * weights)


def _add_differing(total: Value, unit: Value, signs: Value, mask: Value) -> Value:
    kind = total.ir.type
    differing = ((unit ^ signs) & mask).cast(kind)
    return total + differing.intrinsic(f"ctpop.v{kind.count}{kind.element}", kind)


def _widen_bytes(total: Value) -> Value:
    halves = total.cast(_HALVES)
    return _half_pairs((halves & 255) + (halves >> 8))


def _add_bytes(total: Value, unit: Value, weights: Value) -> Value:
    if HAS_BYTE_DOT:
        return total.intrinsic(f"x86.avx512.vpdpbusd.{8 * REGISTER_BYTES}", WORDS, unit, weights)
    return total + _half_pairs(_byte_pairs(unit, weights))


def _byte_pairs(unit: Value, weights: Value) -> Value:
    """Multiply unsigned bytes with signed ones and add neighbours. The weights keep that within 16 bits."""
    if name := _x86_name("pmaddubs.w.512", "pmadd.ub.sw"):
        return unit.cast(_BYTES).intrinsic(name, _HALVES, weights.cast(_BYTES))
    values = unit.cast(_HALVES)
    factors = weights.cast(_HALVES)
    return (values & 255) * (factors << 8).shift_signed(8) + (values >> 8) * factors.shift_signed(8)


def _half_pairs(halves: Value) -> Value:
    """Add neighbouring signed 16-bit lanes."""
    if name := _x86_name("pmaddw.d.512", "pmadd.wd"):
        return halves.intrinsic(name, WORDS, halves.constant(1))
    words = halves.cast(WORDS)
    return (words << 16).shift_signed(16) + words.shift_signed(16)


def _x86_name(in_avx512: str, in_avx2: str) -> str | None:
    if REGISTER_BYTES == 64:
        return f"x86.avx512.{in_avx512}"
    return f"x86.avx2.{in_avx2}" if _has_avx2() else None


@cache
def _has_avx2() -> bool:
    """Ask LLVM, as a processor that is only named has features that Numba does not list."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu=name, features=features)
    assembly = machine.emit_assembly(binding.parse_assembly(_WIDEST_ADDITION))
    return any("vpaddb" in line and "ymm" in line for line in assembly.splitlines())
