"""The tape's instruction set.

A run is `(operation, count, plane)` and takes `count` records of slot numbers from the operand stream:

    gate         its pins, then the result
    LUT4, LUT6   its pins, the result, then the low and the high half of the table
    ADD          eight bits to count into the three slots from `plane` on, then the carry, worth eight
    ADD_INVERTED the same, counting the bits that are 0
    voting       ADD or ADD_INVERTED on eight gates of one kind, each given by its two pins. They are never stored.
"""

import operator
from collections.abc import Callable
from itertools import permutations, product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from logic2hw.netlist import MAX_LUT_PINS

Formula: TypeAlias = "int | tuple[Callable[[Any, Any], Any], Formula, Formula]"  # a pin, or an operator on two formulas

LUT4, LUT6, ADD, ADD_INVERTED, COPY = range(5)
FIRST_GATE = COPY
ADD_BITS = 8
ADD_PLANES = 3


class Gate(NamedTuple):
    pins: int
    formula: Formula


def _and_not(a: Any, b: Any) -> Any:
    return a & ~b


def _shortest_formulas() -> dict[int, Formula]:
    """A formula for each function of three pins that is 0 when they all are. These four operators keep that."""
    by_size: list[dict[int, Formula]] = [{0xAA: 0, 0xCC: 1, 0xF0: 2}]
    found = dict(by_size[0])
    while len(found) < 128:
        new: dict[int, Formula] = {}
        for lefts, rights in zip(by_size, reversed(by_size), strict=True):
            for a, b, combine in product(lefts, rights, (operator.and_, operator.or_, operator.xor, _and_not)):
                if (table := combine(a, b)) not in found:
                    found[table] = new[table] = (combine, lefts[a], rights[b])
        by_size.append(new)
    return found


def _gate_classes() -> tuple[list[Gate], Any]:
    """One gate for all the functions that differ only in the order of their pins, and how to reach it from each."""
    gates = [Gate(1, 0)]
    choices = np.zeros((4, 256, 1 + MAX_LUT_PINS), np.uint8)  # at [pins, table]: the operation, and each operand's pin
    for table, formula in _shortest_formulas().items():
        used = [pin for pin in range(3) if any((table >> row ^ table >> (row ^ 1 << pin)) & 1 for row in range(8))]
        pins = len(used)
        if pins < 2 or used[-1] >= pins or choices[pins, table % 2**2**pins, 0]:
            continue
        for order in permutations(range(pins)):
            rows = [sum((row >> pin & 1) << operand for operand, pin in enumerate(order)) for row in range(2**pins)]
            reordered = sum((table >> source & 1) << row for row, source in enumerate(rows))
            choices[pins, reordered, : 1 + pins] = (FIRST_GATE + len(gates), *order)
        gates.append(Gate(pins, formula))
    return gates, choices


def _wide_gate(pins: int, set_pins: int) -> Gate:
    """Return the AND of its first `set_pins` pins and of the others' complements, or with none set the OR of all."""
    formula: Formula = 0
    for pin in range(1, pins):
        combine = operator.or_ if not set_pins else operator.and_ if pin < set_pins else _and_not
        formula = (combine, formula, pin)
    return Gate(pins, formula)


GATES, GATE_CHOICES = _gate_classes()
WIDE_GATES = np.zeros((MAX_LUT_PINS + 1, MAX_LUT_PINS + 1), np.uint8)  # the operation for [pins, set pins]
for _pins in range(4, MAX_LUT_PINS + 1):  # pools are made of these
    WIDE_GATES[_pins, : _pins + 1] = FIRST_GATE + len(GATES) + np.arange(_pins + 1)
    GATES += [_wide_gate(_pins, set_pins) for set_pins in range(_pins + 1)]
VOTING_GATES = [gate for gate in GATES if gate.pins == 2]  # they follow COPY
FIRST_VOTING = FIRST_GATE + len(GATES)  # then two operations for each: ADD and ADD_INVERTED
OPERATIONS = FIRST_VOTING + 2 * len(VOTING_GATES)
MOST_FIELDS = 2 * ADD_BITS + 1
