"""A net of two-input gates as unrolled code that skips most of them.

With one pin known, a gate is a constant, its other pin or that pin's complement. So the gates that share a pin go
under one test of it, where each is one load and one store or addition, or nothing at all. A gate that only one other
reads is computed inside that one, and so is skipped with it.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from logic2hw.netlist import LUT, Cell, Netlist

_STATEMENTS = 1500  # in a function, which keeps the time to compile linear
_DEEPEST = 4  # gates inside each other


@dataclass(frozen=True)
class Branches:
    parts: list[list[str]]  # the statements of each function
    stored: list[int]  # the bytes that start as 0, which follow the inputs, and those that start as 1
    scores: list[tuple[int, int, int, int]]  # the word, shift, mask and least value of each
    initial: list[int]  # of each word of packed scores


def branches_of(netlist: Netlist) -> Branches | None:
    """None unless the netlist is two-input gates and then scores."""
    cells = list(netlist.cells())
    if any(cell.kind != LUT or len(cell.pins) != 2 for cell in cells[: -netlist.outputs]):
        return None
    return _Planner(netlist, cells).plan()


class _Planner:
    def __init__(self, netlist: Netlist, cells: list[Cell]) -> None:
        self._gates = {cell.node: cell for cell in cells[: -netlist.outputs]}
        self._places = {1 + i: (f"v[{i}]", 0) for i in range(netlist.inputs)}  # and whether it is the complement
        self._stored = [0, 0]
        self._votes: defaultdict[int, defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))  # by node and word
        self._scores, self._initial, used = list[tuple[int, int, int, int]](), [0], 0
        for cell, low, high in zip(
            cells[-netlist.outputs :], *(each.tolist() for each in netlist.score_bounds), strict=True
        ):
            width = max(1, (high - low).bit_length())
            if used + width > 32:
                self._initial, used = [*self._initial, 0], 0
            self._scores.append((len(self._initial) - 1, used, 2**width - 1, low))
            self._initial[-1] += cell.value - low << used
            for weight, pin in zip(cell.weights, cell.pins, strict=True):
                self._votes[pin >> 1][len(self._initial) - 1] += weight << used
            used += width

        self._readers: defaultdict[int, list[int]] = defaultdict(list)
        for gate in self._gates.values():
            for pin in gate.pins:
                self._readers[pin >> 1].append(gate.node)
        self._inside: dict[int, int] = {}  # the depth of each gate that is computed inside its reader
        self._needs: dict[int, set[int]] = {}  # the stored signals that each other gate reads
        for node, gate in self._gates.items():
            pins = [pin >> 1 for pin in gate.pins]
            self._needs[node] = {
                need for pin in pins for need in (self._needs.pop(pin) if pin in self._inside else [pin])
            }
            depth = 1 + max(self._inside.get(pin, 0) for pin in pins)
            if len(self._readers[node]) == 1 and not self._votes[node] and depth < _DEEPEST:
                self._inside[node] = depth

    def plan(self) -> Branches:
        blocks = [
            [_addition(*vote, f"v[{node - 1}] * ") for vote in self._votes[node].items()] for node in self._places
        ]
        blocks += (list(self._block(*group)) for group in self._groups())
        parts: list[list[str]] = [[]]
        for block in blocks:
            parts += [[]] * (len(parts[-1]) > _STATEMENTS)
            parts[-1] += block
        return Branches(parts, self._stored, self._scores, [value % 2**32 for value in self._initial])

    def _groups(self) -> Iterator[tuple[int, list[int]]]:
        """Always test next the signal on which the most gates wait."""
        waiting, dependents = dict.fromkeys(self._needs, 0), defaultdict(list)
        for node, needs in self._needs.items():
            for need in needs & self._gates.keys():
                waiting[node] += 1
                dependents[need].append(node)
        ready: defaultdict[int, set[int]] = defaultdict(set)
        heap: list[tuple[float, int]] = []

        def priority(guard: int) -> float:
            return -len(ready[guard]) + (guard in self._inside) / 2

        def release(gate: int) -> None:
            for pin in self._gates[gate].pins:
                ready[pin >> 1].add(gate)
                heapq.heappush(heap, (priority(pin >> 1), pin >> 1))

        for gate in [gate for gate, count in waiting.items() if not count]:
            release(gate)
        while heap:
            listed, guard = heapq.heappop(heap)
            if not ready[guard] or listed != priority(guard):
                if ready[guard] and listed < priority(guard):
                    heapq.heappush(heap, (priority(guard), guard))
                continue
            yield guard, (gates := sorted(ready[guard]))
            for gate in gates:
                for pin in self._gates[gate].pins:
                    ready[pin >> 1].discard(gate)
            for reader in (reader for gate in gates for reader in dependents[gate]):
                waiting[reader] -= 1
                if not waiting[reader]:
                    release(reader)

    def _read(self, node: int) -> tuple[str, int]:
        """An expression that is 0 or 1, and whether it is the signal's complement."""
        if node not in self._inside:
            return self._places[node]
        (a, b), values = self._cofactors(node, 0)
        if values[0][0] != values[0][1] and values[1][0] != values[1][1]:
            return f"({a} ^ {b})", values[0][0]
        flat = [*values[0], *values[1]]
        odd = next(row for row, value in enumerate(flat) if flat.count(value) == 1)
        return [f"({a} | {b})", f"(~{a} & {b})", f"({a} & ~{b})", f"({a} & {b})"][odd], flat[odd] ^ (odd > 0)

    def _cofactors(self, node: int, first: int) -> tuple[list[str], list[list[int]]]:
        """A gate's operands from pin `first`, and its result for each value of the one and of the other."""
        gate = self._gates[node]
        (a, a_inverted), (b, b_inverted) = (self._read(gate.pins[pin] >> 1) for pin in (first, 1 - first))
        return [a, b], [
            [gate.value >> ((i ^ a_inverted) << first | (j ^ b_inverted) << 1 - first) & 1 for j in (0, 1)]
            for i in (0, 1)
        ]

    def _block(self, guard: int, gates: list[int]) -> Iterator[str]:
        sides: list[list[str]] = [[], []]
        constants = [[0] * len(self._initial) for _ in sides]
        for node in gates:
            (test, other), values = self._cofactors(node, self._gates[node].pins.index(2 * guard))
            default = next((pair[0] for pair in values if pair[0] == pair[1]), values[0][0])
            inverted = next(
                pair[0] for pair in values if pair[0] != pair[1]
            )  # so that the other pin is stored as it is
            if self._readers[node]:
                start = default ^ inverted
                self._places[node] = f"v[{('LOW', 'HIGH')[start]} + {self._stored[start]}]", inverted
                self._stored[start] += 1
            for word, weight in self._votes[node].items():
                self._initial[word] += weight * default
            for side, constant, (at_zero, at_one) in zip(sides, constants, values, strict=True):
                if at_zero == at_one:
                    continue
                statements = [f"t = (uint32_t){other};"]
                if self._readers[node]:
                    statements.append(f"{self._places[node][0]} = (uint8_t)(t{' ^ 1' * (at_zero != inverted)});")
                for word, weight in self._votes[node].items():
                    constant[word] += weight * (at_zero - default)
                    statements.append(_addition(word, weight * (at_one - at_zero), "t * "))
                side.append(" ".join(statements))
        for side, constant in zip(sides, constants, strict=True):
            side += (_addition(word, value) for word, value in enumerate(constant) if value)
        yield f"if ({'' if sides[1] else '!'}{test}) {{"
        yield from (f"    {line}" for line in sides[1] or sides[0])
        yield from ["} else {", *(f"    {line}" for line in sides[0]), "}"] if all(sides) else ["}"]


def _addition(word: int, weight: int, factor: str = "") -> str:
    return f"a{word} {'+' if weight > 0 else '-'}= {factor}UINT32_C({abs(weight) % 2**32:#x});"
