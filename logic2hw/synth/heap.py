"""The bits of a sum that are still to be added, by column."""

from dataclasses import dataclass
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
        """A negative weight counts the inverted bit, and leaves itself for the constant."""
        heap = cls([[] for _ in range(width)], constant + sum(weight for weight, _ in terms if weight < 0))
        for weight, signal in terms:
            for column in range(abs(weight).bit_length()):
                if abs(weight) >> column & 1:
                    heap.put(column, signal ^ (weight < 0))
        return heap

    def put(self, column: int, signal: int) -> None:
        if signal <= TRUE:
            self.constant += signal << column
        elif column < len(self.columns):
            self.columns[column].append(signal)
