"""Reading the hints that a build leaves. They only say what to try, so a wrong one can stop a proof but not pass it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from logic2hw.netlist import MAX_LUT_PINS
from logic2hw.verify.graph import Gate

_WIDEST = 64


@dataclass(frozen=True)
class ProofHints:
    """A circuit that lies between the model and the design."""

    gates: list[Gate]  # by node, the constant and the inputs first
    names: dict[str, int] = field(default_factory=dict)  # the signal that a net of the design may equal
    balances: list[tuple[list[tuple[int, int]], list[int]]] = field(default_factory=list)
    numbers: list[tuple[list[tuple[int, int]], int, list[int]]] = field(default_factory=list)


def parse_hints(content: bytes, inputs: int) -> ProofHints:
    """No hints at all, unless they are well formed."""
    start: list[Gate] = [((), 0)] * (1 + inputs)
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        stored, hints = json.loads(content), ProofHints(list(start))

        def signals(values: list[int]) -> list[int]:
            return [_whole(value, 0, 2 * len(hints.gates)) for value in values]

        def terms(pairs: list[list[int]]) -> list[tuple[int, int]]:
            return [(_whole(weight, -(2**_WIDEST), 2**_WIDEST), signals([signal])[0]) for weight, signal in pairs]

        for name, table, *pins in stored["nodes"]:
            gate = tuple(signals(pins)), _whole(table, 0, 2**2 ** _whole(len(pins), 1, MAX_LUT_PINS + 1))
            hints.names.update({name: 2 * len(hints.gates), f"{name}_n": 2 * len(hints.gates) + 1})
            hints.gates.append(gate)
        hints.balances.extend((terms(pairs), signals(leaves)) for pairs, leaves in stored["balances"])
        for pairs, constant, bits in stored["numbers"]:
            hints.numbers.append((terms(pairs), _whole(constant, -(2**_WIDEST), 2**_WIDEST), signals(bits[:_WIDEST])))
        return hints
    return ProofHints(start)


def _whole(value: object, low: int, end: int) -> int:
    if type(value) is not int or not low <= value < end:
        raise ValueError(value)
    return value
