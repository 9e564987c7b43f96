"""How a feature's value is written as bits: as a fixed-point number or a float32.

A format's values are numbered in rising order by whole numbers, its keys, so that hardware compares keys.
"""

import re
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.errors import InputError

MAX_BITS = 48  # so that a comparison of two such numbers is a sum that a netlist holds


@dataclass(frozen=True)
class FixedPoint:
    """`u8` is the whole numbers 0 to 255, `u8/255` those over 255, and `s12/16` twelve signed bits over 16."""

    signed: bool
    bits: int
    divisor: float = 1

    def __str__(self) -> str:
        number = f"{'s' if self.signed else 'u'}{self.bits}"
        return number if self.divisor == 1 else f"{number}/{self.divisor:.17g}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([us])(\d{1,2})(?:/(\d{1,17}\.?\d*(?:e[-+]\d\d)?))?", text.strip().lower())
        if not match or not 1 <= int(match[2]) <= MAX_BITS or not float(match[3] or 1):
            remedy = f"Give u or s, 1 to {MAX_BITS} bits and any divisor, as in u8, u8/255 or s12/16."
            raise InputError(f"there is no number format {text!r}", remedy)
        return cls(match[1] == "s", int(match[2]), float(match[3] or 1))

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    @property
    def numbers(self) -> Array:
        """Every whole number that the format holds, rising. Each stands for itself over `divisor`."""
        return np.arange(self.lowest, self.highest + 1)

    @classmethod
    def spanning(cls, lowest: int, highest: int, divisor: float) -> Self:
        """Return the narrowest format that holds these numbers."""
        if lowest < 0:
            return cls(True, max(highest, ~lowest).bit_length() + 1, divisor)
        return cls(False, max(1, highest.bit_length()), divisor)

    def keys_of(self, values: Array) -> Array:
        """Return the nearest numbers, or the first or last for a value beyond them."""
        with np.errstate(over="ignore"):
            numbers: Array = np.round(values.astype(np.float64) * self.divisor)
        return numbers.clip(self.lowest, self.highest).astype(np.int64)

    def values_of(self, keys: Array) -> Array:
        return keys / self.divisor

    def to_bits(self, keys: Array) -> Array:
        return _bits_of(keys, self.bits)

    def from_bits(self, bits: Array) -> Array:
        keys: Array = bits @ self._worths
        return keys

    def at_least(self, keys: Array) -> tuple[Array, Array]:
        """Return the weights and the constant of a sum of the bits that reaches 0 where the number reaches a key."""
        return np.broadcast_to(self._worths, (len(keys), self.bits)), -keys

    @property
    def _worths(self) -> Array:
        worths = 1 << np.arange(self.bits)
        if self.signed:
            worths[-1] *= -1
        return worths


@dataclass(frozen=True)
class Float32:
    """IEEE 754 binary32. A value's key is its magnitude's bits, complemented if it is negative."""

    bits: ClassVar[int] = 32
    highest: ClassVar[int] = 0x7F7F_FFFF  # the greatest finite value
    lowest: ClassVar[int] = ~highest
    first_nan: ClassVar[int] = highest + 2  # past infinity. The keys from here up, and from `~first_nan` down, are NaN.
    _SIGN: ClassVar[int] = 1 << 31

    def __str__(self) -> str:
        return "f32"

    def keys_of(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._swapped(values.astype(np.float32).view(np.int32).astype(np.int64))

    def values_of(self, keys: Array) -> Array:
        """Return float32 values. An infinity or a NaN counts as the furthest finite value of its sign."""
        return self._swapped(keys.clip(self.lowest, self.highest)).astype(np.int32).view(np.float32)

    def to_bits(self, keys: Array) -> Array:
        return _bits_of(self._swapped(keys), self.bits)

    def from_bits(self, bits: Array) -> Array:
        return self._swapped(FixedPoint(True, self.bits).from_bits(bits))

    def at_least(self, keys: Array) -> tuple[Array, Array]:
        """As for fixed point. A positive key is reached by large magnitudes, and a negative one by small."""
        negative = keys < 0
        magnitude = np.where(negative[:, None], -1, 1) << np.arange(self.bits - 1)
        weights = np.column_stack([magnitude, np.full(len(keys), -self._SIGN)])
        return weights, np.where(negative, self._SIGN + ~keys, -keys)

    def _swapped(self, numbers: Array) -> Array:
        """Return the keys of bit patterns that are read as int32, or the patterns of keys."""
        return np.where(numbers < 0, numbers ^ (self._SIGN - 1), numbers)


NumberFormat: TypeAlias = FixedPoint | Float32


def parse_format(text: str) -> NumberFormat:
    return Float32() if text.strip().lower() == "f32" else FixedPoint.parse(text)


def _bits_of(numbers: Array, width: int) -> Array:
    """Return each number's bits along a new last axis, the lowest first."""
    content = np.ascontiguousarray(numbers, "<i8")[..., None].view(np.uint8)
    return np.unpackbits(content, axis=-1, count=width, bitorder="little")
