"""A circuit bit by bit: small functions, some of them marked as adders. Signals are numbered as in a netlist."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from logic2hw.netlist import FALSE
from logic2hw.synth.tables import CHOICE, MAJORITY, XOR3, Function, compose, ones, reduced, variables

Terms = tuple[tuple[int, int], ...]  # weights and signals


class Place(NamedTuple):
    """One bit of a ripple: `a + b + carry in = total + 2 * carry`."""

    a: int
    b: int
    total: int
    carry: int


class Ripple(NamedTuple):
    """Full adders that a carry chain will hold."""

    carry_in: int
    places: list[Place]


class Balance(NamedTuple):
    """Terms that add up to 0 for all values of the `leaves`."""

    terms: Terms
    leaves: tuple[int, ...]


class Number(NamedTuple):
    """The `bits` are `terms + constant`, modulo their range."""

    terms: Terms
    constant: int
    bits: list[int]


class Logic:
    """`balances` and `numbers` are hints for the prover, which trusts neither."""

    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.functions = [Function((), 0)] * (1 + inputs)  # by node, as are the next three
        self.names = ["", *(f"x{i}" for i in range(inputs))]
        self.sections = [""] * (1 + inputs)
        self.arrivals = [0.0] * (1 + inputs)  # roughly in LUTs
        self.cuts: dict[int, tuple[int, ...]] = {}  # the signals from which one LUT makes a signal
        self.ripples: dict[int, Ripple] = {}  # by each signal that they make
        self.on_chains = set(range(2, 2 * inputs + 2, 2))  # the signals that must exist in just this polarity
        self.balances: list[Balance] = []
        self.numbers: dict[tuple[Terms, int, int], Number] = {}
        self.section, self.stem = "", "t"  # the comment and the name of the nodes that are made next
        self._taken: set[str] = set()
        self._known: dict[Function, int] = {}

    def gate(self, pins: Sequence[int], table: int, name: str = "", delay: float = 0.5) -> int:
        """A function of signals. One that is a constant or a wire makes no node."""
        function = reduced(pins, table)
        if len(function.pins) < 2:
            return (function.pins[0] if function.pins else FALSE) ^ (function.table & 1)
        return self._node(function, name, delay)

    def choice(self, condition: int, when_one: int, when_zero: int) -> int:
        key = Function((when_zero, when_one, condition), CHOICE)
        if key not in self._known:
            self._known[key] = self.gate(*key, delay=1)
        return self._known[key]

    def add(self, bits: Sequence[int], leaves: Iterable[int] | None = None) -> tuple[int, int]:
        """A full adder in LUTs, each on the `leaves`: its total and its carry."""
        first, cut = 2 * len(self.functions), self.plain(bits) if leaves is None else tuple(leaves)
        carry, total = self.gate(bits, MAJORITY, delay=1), self.gate(bits, XOR3, delay=1)
        self.cuts |= {signal: cut for signal in (carry, total) if signal >= first}
        if total >= first:
            self.balance(bits, total, carry)
        return total, carry

    def extend(self, ripple: Ripple, a: int, b: int) -> Place:
        """One more place on a carry chain."""
        bits = (a, b, ripple.places[-1].carry if ripple.places else ripple.carry_in)
        arrival = max(
            self.arrivals[bit >> 1] + (0.1 if bit in self.ripples and self.ripples[bit] is ripple else 1.5)
            for bit in bits
        )
        carry, total = (self._node(Function(bits, table), "", 0) for table in (MAJORITY, XOR3))
        self.arrivals[-2:] = arrival, arrival
        self.on_chains.update(bits[:2] if ripple.places else bits)
        self.ripples[carry] = self.ripples[total] = ripple
        self.balance(bits, total, carry)
        ripple.places.append(Place(a, b, total, carry))
        return ripple.places[-1]

    def balance(self, bits: Sequence[int], total: int, carry: int) -> None:
        self.balances.append(Balance((*((-1, bit) for bit in bits), (1, total), (2, carry)), self.plain(bits)))

    def table(self, signal: int, leaves: Sequence[int]) -> int:
        """A signal as a function of plain signals that cut it off from the inputs."""
        full, masks = ones(len(leaves)), {FALSE: 0} | dict(zip(leaves, variables(len(leaves)), strict=True))
        pending = [signal & ~1]
        while pending:
            pins, table = self.functions[pending[-1] >> 1]
            if pending[-1] in masks:
                pending.pop()
            elif missing := [pin & ~1 for pin in pins if pin & ~1 not in masks]:
                pending += missing
            else:
                masks[pending.pop()] = compose(table, [masks[pin & ~1] ^ full * (pin & 1) for pin in pins], full)
        return masks[signal & ~1] ^ full * (signal & 1)

    def arrival(self, signal: int) -> float:
        return self.arrivals[signal >> 1]

    def spare(self, beside: int) -> int:
        """A signal for part of another's function. It has no function here."""
        self.section = self.sections[beside >> 1]
        return self._node(Function((FALSE,), 0), "", 0)

    @staticmethod
    def plain(signals: Iterable[int]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(signal & ~1 for signal in signals if signal > 1))

    def _node(self, function: Function, name: str, delay: float) -> int:
        node = len(self.functions)
        if name and name not in self._taken:
            self._taken.add(name)
        else:
            name = f"{name or self.stem}_t{node}"
        self.functions.append(function)
        self.names.append(name)
        self.sections.append(self.section)
        self.arrivals.append(delay + max(self.arrivals[pin >> 1] for pin in function.pins))
        return 2 * node
