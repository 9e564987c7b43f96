"""A small language of unsigned words, which both Verilog and Amaranth can spell directly."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

Word: TypeAlias = "Bits | Constant | Not | Operation | Concat | Choice"


class Bits(NamedTuple):
    """`width` bits from `low` up, of a wire that has `of`."""

    name: str
    low: int
    width: int
    of: int

    def part(self, low: int, width: int = 1) -> "Bits":
        return Bits(self.name, self.low + low, width, self.of)


class Constant(NamedTuple):
    value: int
    width: int


class Not(NamedTuple):
    operand: Word

    @property
    def width(self) -> int:
        return self.operand.width


class Operation(NamedTuple):
    """`&`, `|`, `^`, `+`, `>` or `>=` on operands of one width. A `+` wraps round, and is only a wire's value."""

    symbol: str
    operands: tuple[Word, ...]

    @property
    def width(self) -> int:
        return 1 if self.symbol.startswith(">") else self.operands[0].width


class Concat(NamedTuple):
    parts: tuple[Word, ...]  # the lowest first
    width: int


class Choice(NamedTuple):
    condition: Word
    when_one: Word
    when_zero: Word

    @property
    def width(self) -> int:
        return self.when_one.width


class Wire(NamedTuple):
    name: str
    value: Word
    section: str  # the comment that it stands under


class Sheet:
    """The wires of a design, in the order that they depend on each other."""

    def __init__(self) -> None:
        self.wires: list[Wire] = []
        self.section = ""

    def wire(self, name: str, value: Word) -> Bits:
        self.wires.append(Wire(name, value, self.section))
        return Bits(name, 0, value.width, value.width)


def operation(symbol: str, *operands: Word) -> Word:
    return Operation(symbol, operands) if len(operands) > 1 else operands[0]


def invert(word: Word) -> Word:
    if isinstance(word, Constant):
        return Constant(word.value ^ (2**word.width - 1), word.width)
    return word.operand if isinstance(word, Not) else Not(word)


def concat(words: Iterable[Word]) -> Word:
    """Join words, the lowest first. Neighbouring bits of a wire become one slice, and constants one constant."""
    parts: list[Word] = []
    for word in words:
        last = parts[-1] if parts else None
        if isinstance(word, Bits) and isinstance(last, Bits) and (last.name, last.low + last.width) == word[:2]:
            parts[-1] = last.part(0, last.width + word.width)
        elif isinstance(word, Constant) and isinstance(last, Constant):
            parts[-1] = Constant(last.value | word.value << last.width, last.width + word.width)
        elif word.width:
            parts.append(word)
    return Concat(tuple(parts), sum(part.width for part in parts)) if len(parts) > 1 else parts[0]


def reads(word: Word) -> Iterator[Bits]:
    match word:
        case Bits():
            yield word
        case Not() | Choice():
            for operand in word:
                yield from reads(operand)
        case Operation(_, operands) | Concat(operands, _):
            for operand in operands:
                yield from reads(operand)
