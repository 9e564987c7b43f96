"""The LUTs and ripples that the outputs need, with every signal in the polarity that its readers take."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from logic2hw.netlist import TRUE
from logic2hw.synth.families import Family, Link
from logic2hw.synth.logic import Logic, Ripple
from logic2hw.synth.tables import CHOICE, Function, ones, reduced


@dataclass
class Lut:
    """One function, or two that share a LUT."""

    functions: dict[int, Function]  # by the signal that each makes
    stage: int = 0
    level: tuple[int, int] = (0, 0)  # the most adders on a path up to here, and the LUTs since

    @property
    def reads(self) -> list[int]:
        return [*dict.fromkeys(pin for function in self.functions.values() for pin in function.pins)]

    @property
    def makes(self) -> list[int]:
        return list(self.functions)


@dataclass
class Adder:
    start: Link  # gives the carry in
    links: list[Link]
    totals: list[int | None]  # None where nothing reads it
    carries: list[int]
    carry_out: int | None
    inverts: bool  # whether its operands may be written inverted
    stage: int = 0
    level: tuple[int, int] = (0, 0)

    @property
    def reads(self) -> list[int]:
        pins = (pin for link in (self.start, *self.links) for pin in (*link.pins, link.bypass or 0))
        return [*dict.fromkeys(pin & ~1 if self.inverts else pin for pin in pins if pin > TRUE)]

    @property
    def makes(self) -> list[int]:
        return [signal for signal in (*self.totals, self.carry_out) if signal is not None]


MappedCell: TypeAlias = Lut | Adder


def cells_for(logic: Logic, family: Family, outputs: Iterable[int]) -> list[MappedCell]:
    """In order."""
    return _Planner(logic, family).plan(outputs)


class _Planner:
    """Works back from the outputs, so that all that is asked of a node is known when it is reached."""

    def __init__(self, logic: Logic, family: Family) -> None:
        self._logic, self._family = logic, family
        self._demands: dict[int, set[int]] = {}  # the polarities of each signal that is read; none if either will do
        self._cells: list[MappedCell] = []

    def plan(self, outputs: Iterable[int]) -> list[MappedCell]:
        logic = self._logic
        for signal in outputs:
            self._want(signal, exact=True)
        for signal in range(2 * len(logic.functions) - 2, 0, -2):
            if ripple := logic.ripples.get(signal):
                if signal == ripple.places[-1].total:
                    self._ripple(ripple)
            elif signal in self._demands:
                self._gate(signal)
        cells, made = self._cells[::-1], {*range(0, 2 * logic.inputs + 2, 2)}
        made |= {signal for cell in cells for signal in cell.makes}
        for cell in cells:
            if isinstance(cell, Lut):
                cell.functions = {signal: _reading(function, made) for signal, function in cell.functions.items()}
        return cells

    def _want(self, signal: int, exact: bool = False) -> None:
        if signal > TRUE:
            demand = self._demands.setdefault(signal & ~1, set())
            if exact and self._family.lut_pins:
                demand.add(signal)
            # Where links are tables of plain signals, those must exist whatever else does.
            if self._family.link and not exact:
                demand.add(signal & ~1)

    def _polarities(self, signal: int) -> list[int]:
        return sorted(self._demands[signal] or [signal]) if signal in self._demands else []

    def _invert(self, signal: int) -> None:
        if signal ^ 1 in self._polarities(signal):
            self._cells.append(Lut({signal ^ 1: Function((signal,), 0b01)}))

    def _function(self, signal: int) -> Function:
        cut = self._logic.cuts[signal & ~1]
        return reduced(cut, self._logic.table(signal, cut))

    def _gate(self, signal: int) -> None:
        if signal <= 2 * self._logic.inputs:
            self._invert(signal)
            return
        for polarity in self._polarities(signal):
            function = self._function(polarity) if self._family.lut_pins else self._logic.functions[signal >> 1]
            self._lut(polarity, function)
            for pin in function.pins:
                self._want(pin)

    def _lut(self, signal: int, function: Function) -> None:
        """A function of too many pins is split on its last."""
        if len(function.pins) <= (self._family.lut_pins or len(function.pins)):
            self._cells.append(Lut({signal: function}))
            return
        *rest, last = function.pins
        halves = [reduced(rest, function.table >> (side << len(rest)) & ones(len(rest))) for side in (0, 1)]
        inner = [self._logic.spare(signal) for _ in halves]
        self._cells.append(Lut({signal: Function((*inner, last), CHOICE)}))
        for half in zip(inner, halves, strict=True):
            self._lut(*half)

    def _ripple(self, ripple: Ripple) -> None:
        places, last = list(ripple.places), ripple.places[-1].carry
        carry_out = last if last in self._demands else None
        while places and carry_out is None and places[-1].total not in self._demands:
            places.pop()
        if not places:
            return
        totals = [self._chain_output(place.total) for place in places]
        carry_out = self._chain_output(last)
        start = (
            self._link(ripple.carry_in, ripple.carry_in) if self._family.longest_chain else self._plain(ripple.carry_in)
        )
        links = [self._link(place.a, place.b) for place in places]
        self._cells.append(
            Adder(start, links, totals, [place.carry for place in places], carry_out, not self._family.lut_pins)
        )

    def _chain_output(self, signal: int) -> int | None:
        """Return the polarity in which a chain gives a signal, if it is read, and add any inverter that it needs."""
        wanted = self._polarities(signal)
        if wanted == [signal ^ 1] and self._family.inverts_in_luts:  # the LUT that brings it out can invert
            return signal ^ 1
        self._invert(signal)
        return signal if wanted else None

    def _plain(self, *signals: int) -> Link:
        for signal in signals:
            self._want(signal, exact=True)
        return Link(signals)

    def _link(self, a: int, b: int) -> Link:
        """Take in the gates before the place, as far as its LUT has room."""
        if not self._family.link:
            return self._plain(a, b)
        seconds, firsts = (
            [*([self._function(bit)] if bit & ~1 in self._logic.cuts else []), reduced([bit], 0b10)] for bit in (b, a)
        )
        link = next(link for second in seconds for first in firsts if (link := self._family.link(first, second)))
        for pin in (*link.pins, link.bypass or 0):
            self._want(pin)
        return link


def _reading(function: Function, made: set[int]) -> Function:
    """On whichever polarity of each pin exists."""
    pins = tuple(pin if pin in made else pin ^ 1 for pin in function.pins)
    return function if pins == function.pins else Function(pins, reduced(pins, function.table).table)
