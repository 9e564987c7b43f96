"""What each FPGA family's LUTs and carry chain can do, and roughly how fast."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from typing import NamedTuple

from logic2hw.synth.tables import Function, ones


class Link(NamedTuple):
    """A place on a carry chain, set to add two functions. Unused pins are constants."""

    pins: tuple[int, ...]
    table: int = 0
    bypass: int | None = None  # the signal that is the carry where the two are equal, if no LUT gives that


@dataclass(frozen=True)
class Family:
    name: str
    lut_pins: int  # 0 leaves the mapping to the user's synthesis
    link: Callable[[Function, Function], Link | None] | None  # None if the chain takes only plain signals
    shortest_ripple: int  # shorter ones are made of LUTs
    longest_chain: int  # of ripples end to end, or 0 if each has its own
    adder_cost: float  # in cells, a bit that a sum takes
    lut_ns: float  # with its routing
    chain_ns: float  # on to a chain and off again
    carry_ns: float
    register_ns: float
    shared_pins: int = 0  # up to this many, one LUT makes two functions
    earliest_first: bool = False  # whether ripples take the earliest bits, even where that needs inverters
    votes_a_chain: int = 0  # about the most that adders of one LUT take in a row, or 0 for no limit

    @property
    def inverts_in_luts(self) -> bool:
        """Whether a chain cannot invert an operand, so that a signal that chains read both ways takes two cells."""
        return bool(self.lut_pins) and not self.link

    def pipelined(self) -> "Family":
        """With a clock to meet, the savings that are slow, or that nextpnr routes badly, are given up."""
        if self.name == "ice40":  # a cell that joins two ripples has one net on both inputs of its carry
            return replace(self, shortest_ripple=3, longest_chain=1, adder_cost=1.5, earliest_first=True)
        if self.name == "ecp5":  # gates inside the chains bring too many wires to a tile
            return replace(self, link=_ecp5_plain_link, shortest_ripple=2, longest_chain=8)
        return self

    def cost(self, pins: int) -> float:
        if pins > self.lut_pins:
            return float(2 ** (pins - self.lut_pins + 1) - 1)
        return 1.0 if pins > self.shared_pins or not pins else (0.5, 0.5, 0.5, 0.6, 0.95, 0.95)[pins]


def _both(a: Function, b: Function) -> tuple[int, ...]:
    return tuple(dict.fromkeys(a.pins + b.pins))


def _ecp5_link(a: Function, b: Function) -> Link | None:
    pins = _both(a, b)
    if len(pins) > 4 or (found := _ecp5_setting(a.over(pins), b.over(pins), len(pins))) is None:
        return None
    return Link(tuple(pins[place] if place < len(pins) else 1 for place in found[0]), found[1])


def _ecp5_plain_link(a: Function, b: Function) -> Link | None:
    return _ecp5_link(a, b) if len(a.pins) < 2 and len(b.pins) < 2 else None


@cache
def _ecp5_setting(a: int, b: int, pins: int) -> tuple[tuple[int, ...], int] | None:
    """Half a CCU2C: a LUT4 says whether the two differ. Where they do not, its lowest four bits are the carry."""
    for order in permutations(range(4)):
        entries: dict[int, int] = {}
        wanted = []
        for row in range(1 << pins):
            address = sum((row >> place & 1 if place < pins else 1) << pin for pin, place in enumerate(order))
            differ = (a ^ b) >> row & 1
            wanted += [(address, differ)] + [(address & 3, a >> row & 1)] * (1 - differ)
        if all(entries.setdefault(address, bit) == bit for address, bit in wanted):
            return order, sum(bit << address for address, bit in entries.items())
    return None


def _xc7_link(a: Function, b: Function) -> Link | None:
    """O6 says whether the two differ. The carry is O5, or with six pins a signal on the bypass input."""
    pins = _both(a, b)
    if len(pins) <= 5:
        padded = (*pins, *[0] * (5 - len(pins)))
        first, second = a.over(padded), b.over(padded)
        return Link((*padded, 1), (first ^ second) << 32 | first)
    wires = [each.pins[0] for each in (a, b) if each.table == 0b10 and len(each.pins) == 1]
    return Link(pins, (a.over(pins) ^ b.over(pins)) & ones(6), wires[0]) if len(pins) == 6 and wires else None


_ICE40 = Family("ice40", 4, None, 2, 16, 1.1, lut_ns=1.5, chain_ns=2.9, carry_ns=0.15, register_ns=1.0)
_GENERIC = Family("generic", 0, None, 5, 0, 1.8, lut_ns=1.0, chain_ns=2.0, carry_ns=0.05, register_ns=0.9)
FAMILIES = {
    "generic": _GENERIC,
    "gowin": replace(_GENERIC, lut_ns=1.8, chain_ns=4.0, carry_ns=0.1, register_ns=1.5),
    "ice40": _ICE40,
    "ice40up": replace(_ICE40, lut_ns=3.9, chain_ns=7.0, carry_ns=0.33, register_ns=2.6),
    "ecp5": Family("ecp5", 4, _ecp5_link, 1, 32, 1.5, lut_ns=1.9, chain_ns=3.6, carry_ns=0.05, register_ns=1.3),
    "xc7": Family("xc7", 6, _xc7_link, 2, 0, 0.7, 0.8, 1.3, 0.03, 0.6, shared_pins=5),
}
