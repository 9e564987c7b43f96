"""Truth tables as expressions. Verilog and Amaranth spell all but a choice alike."""

from functools import cache
from typing import NamedTuple


class Language(NamedTuple):
    constants: tuple[str, str]
    choice: str
    prefix: str = ""  # of a wire's name, where it is read
    carry_by_xor: bool = False


@cache
def template(table: int, pins: int, language: Language) -> str:
    """An expression with a `{}` field for each pin. A gate of two pins comes out as one operator."""
    text = _split(table, pins, language)
    return text[1:-1] if text.startswith("(") else text


def _split(table: int, pins: int, language: Language) -> str:
    full = 2**2**pins - 1
    if table in (0, full):
        return language.constants[table & 1]
    half, pin = 2 ** (pins - 1), f"{{{pins - 1}}}"
    full >>= half
    low, high = table & full, table >> half

    def rest(table: int) -> str:
        return _split(table, pins - 1, language)

    if low == high:
        return rest(low)
    if {low, high} == {0, full}:
        return pin if high else f"~{pin}"
    if low == high ^ full:
        return f"({rest(low)} ^ {pin})"
    for constant, other, selects_other, selects_constant in ((low, high, pin, f"~{pin}"), (high, low, f"~{pin}", pin)):
        if constant == 0:
            return f"({rest(other)} & {selects_other})"
        if constant == full:
            return f"({rest(other)} | {selects_constant})"
    if pins == 3 and language.carry_by_xor and (carry := _carry(table, language)):
        return carry
    return language.choice.format(pin, rest(high), rest(low))


def _carry(table: int, language: Language) -> str | None:
    """The majority of three, with any of them inverted. Where the first two differ, the third decides."""
    for flips in range(8):
        if table == sum(((row ^ flips).bit_count() > 1) << row for row in range(8)):
            first, third = ("~" * (flips >> pin & 1) + f"{{{pin}}}" for pin in (0, 2))
            return language.choice.format("({0} ^ {1})", *((first, third) if flips % 4 in (1, 2) else (third, first)))
    return None
