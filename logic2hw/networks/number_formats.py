"""How a feature's value is written as bits: a fixed-point number or a float32."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError

MAX_BITS = 53  # a float64 holds every whole number of this many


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
