"""The arithmetic of dot products, in the best instructions that the processor has."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from logic2hw.simulate.llvm import I8, I16, I32, I64, REGISTER_BYTES, Value
from logic2hw.simulate.loops.program import HAS_AVX2, HAS_BYTE_DOT, HAS_WORD_POPCOUNT, LANES, Product

WORDS = ir.VectorType(I32, LANES)
_HALVES = ir.VectorType(I16, 2 * LANES)
_BYTES = ir.VectorType(I8, 4 * LANES)
_TABLE_BYTES = 16


class Arithmetic(NamedTuple):
    element: Any  # the type of a sum
    total: Any  # the type of a running total
    add: Callable[..., Value]  # takes a total, the unit and the weights, and returns the new total
    widen: Callable[[Value], list[Value]] | None = None  # turns a narrow total into vectors of sums
    planes: int = 1  # vectors of weights for each total
    vectors: int = 1  # of sums in each total

    def unit(self, address: Value, counts: Value) -> list[Value]:
        """Load a unit of the source, in the form that `add` takes."""
        if self.vectors == 1:
            return [address.load(self.element).splat(LANES)]
        tables = counts + address.load(I8).to(I64, signed=False) * (2 * _TABLE_BYTES)
        halves = [(tables + half * _TABLE_BYTES).load(ir.VectorType(I8, _TABLE_BYTES)) for half in range(2)]
        return [half.shuffle(half, [lane % _TABLE_BYTES for lane in range(REGISTER_BYTES)]) for half in halves]


def arithmetic(product: Product) -> Arithmetic:
    if product == Product.BITS:
        if HAS_WORD_POPCOUNT:
            return Arithmetic(I32, WORDS, _add_differing, planes=2)
        return Arithmetic(I32, _BYTES, _add_differing, _widen_bytes, planes=2)
    if product == Product.BYTES:
        return Arithmetic(I32, WORDS, _add_bytes)
    if product == Product.SMALL_BYTES:
        return Arithmetic(I32, _HALVES, _add_small_bytes, lambda total: [_half_pairs(total)])
    if product == Product.NIBBLES:
        return Arithmetic(I32, _BYTES, _add_nibbles, _widen_nibbles, planes=2, vectors=4)
    element = I32 if product == Product.WORDS else I64
    return Arithmetic(element, ir.VectorType(element, LANES), lambda total, unit, weights: total + unit * weights)


def _add_differing(total: Value, unit: Value, signs: Value, mask: Value) -> Value:
    kind = total.ir.type
    differing = ((unit ^ signs) & mask).cast(kind)
    return total + differing.intrinsic(f"ctpop.v{kind.count}{kind.element}", kind)


def _widen_bytes(total: Value) -> list[Value]:
    halves = total.cast(_HALVES)
    return [_half_pairs((halves & 255) + (halves >> 8))]


def _add_nibbles(total: Value, low_table: Value, high_table: Value, low_signs: Value, high_signs: Value) -> Value:
    return total + _look_up(low_table, low_signs.cast(_BYTES)) + _look_up(high_table, high_signs.cast(_BYTES))


def _look_up(table: Value, nibbles: Value) -> Value:
    """The table repeats every 16 lanes."""
    return table.intrinsic(str(_x86_name("pshuf.b.512", "pshuf.b")), _BYTES, nibbles)


def _widen_nibbles(total: Value) -> list[Value]:
    """Byte b of a word counts for vector b."""
    return [(total.cast(WORDS) >> 8 * byte) & 255 for byte in range(4)]


def _add_small_bytes(total: Value, unit: Value, weights: Value) -> Value:
    return total + _byte_pairs(unit, weights)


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
    return f"x86.avx2.{in_avx2}" if HAS_AVX2 else None
