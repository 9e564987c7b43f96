"""Weighted sums as carry-save adder trees.

Each term puts its bit in the columns of its weight's binary digits. A round of full adders turns three bits of a column
into one there and one in the next. All of a round's adders are written as one bitwise operation on three wide words.
"""

from collections.abc import Sequence
from typing import TypeAlias

from logic2hw.emit.words import Bits, Constant, Sheet, Word, concat, invert, operation

Terms: TypeAlias = Sequence[tuple[int, Word]]

_LAST_ROWS = 3  # are left to `+`, which synthesis maps to the carry chain


def total(sheet: Sheet, name: str, terms: Terms, constant: int, width: int) -> Bits:
    """A wire that holds the sum, modulo `2**width`."""
    rows = _compress(sheet, name, _columns(terms, width))
    offset = (constant + sum(weight for weight, _ in terms if weight < 0)) % 2**width
    if offset or not rows:
        rows.append(Constant(offset, width))
    return sheet.wire(name, operation("+", *rows))


def fires(sheet: Sheet, name: str, terms: Terms, constant: int) -> Bits:
    """A wire that is 1 where the sum is not negative."""
    threshold = -constant - sum(weight for weight, _ in terms if weight < 0)
    reach = sum(abs(weight) for weight, _ in terms)
    if not 0 < threshold <= reach:
        return sheet.wire(name, Constant(int(threshold <= 0), 1))
    positive = [(abs(weight), bit if weight > 0 else invert(bit)) for weight, bit in terms]
    count = total(sheet, f"{name}_total", positive, 0, reach.bit_length())
    return sheet.wire(name, operation(">=", count, Constant(threshold, count.width)))


def _columns(terms: Terms, width: int) -> list[list[Word]]:
    """A negative weight counts the inverted bit, and leaves itself for the constant."""
    columns: list[list[Word]] = [[] for _ in range(width)]
    for weight, bit in terms:
        for column in range(min(width, abs(weight).bit_length())):
            if abs(weight) >> column & 1:
                columns[column].append(bit if weight > 0 else invert(bit))
    return columns


def _compress(sheet: Sheet, name: str, columns: list[list[Word]]) -> list[Word]:
    """The few rows that add up to the same as the columns."""
    round_ = 0
    while (height := max(map(len, columns))) > _LAST_ROWS:
        columns = _add_round(sheet, f"{name}_r{round_}", columns)
        round_ += 1
    return [concat(bits[row] if row < len(bits) else Constant(0, 1) for bits in columns) for row in range(height)]


def _add_round(sheet: Sheet, name: str, columns: list[list[Word]]) -> list[list[Word]]:
    adders = [len(bits) // 3 for bits in columns]
    a, b, c = (
        sheet.wire(
            f"{name}_{letter}",
            concat(bit for bits, n in zip(columns, adders, strict=True) for bit in bits[i * n : i * n + n]),
        )
        for i, letter in enumerate("abc")
    )
    sums = sheet.wire(f"{name}_sum", operation("^", a, b, c))
    carries = sheet.wire(f"{name}_carry", operation("|", operation("&", a, b), operation("&", c, operation("^", a, b))))
    result = [bits[3 * n :] for bits, n in zip(columns, adders, strict=True)]
    done = 0
    for column, n in enumerate(adders):
        result[column] += (sums.part(done + i) for i in range(n))
        if column + 1 < len(columns):
            result[column + 1] += (carries.part(done + i) for i in range(n))
        done += n
    return result
