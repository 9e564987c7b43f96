"""The bits of a sum that are still to be added, by column."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from logic2hw.netlist import TRUE
from logic2hw.synth.logic import Terms


@dataclass
class Heap:
    """The sum is `constant`, plus `2**j` for each bit of column j that is 1, modulo `2**len(columns)`."""

    columns: list[list[int]]
    constant: int

    @classmethod
    def of(cls, terms: Terms, constant: int, width: int) -> Self:
        """A negative digit of a weight counts the inverted bit, and leaves itself for the constant."""
        heap = cls([[] for _ in range(width)], constant)
        for weight, signal in terms:
            for column, is_negative in signed_digits(weight):
                heap.put(column, signal ^ is_negative)
                if is_negative:
                    heap.constant -= 1 << column
        return heap

    def put(self, column: int, signal: int) -> None:
        if signal <= TRUE:
            self.constant += signal << column
        elif column < len(self.columns):
            self.columns[column].append(signal)


@lru_cache(2**12)
def signed_digits(weight: int) -> tuple[tuple[int, bool], ...]:
    """Return the fewest powers of two that add up to a weight: each one's exponent, and whether it is negative."""
    rest = abs(weight)
    digits = []
    for column in range(rest.bit_length() + 1):
        if rest & 1:
            borrows = rest & 3 == 3 and rest != 3  # 3 is 2 + 1, which stays lower than 4 - 1
            digits.append((column, borrows != (weight < 0)))
            rest += 1 if borrows else -1
        rest >>= 1
    return tuple(digits)
