"""Deciding whether two signals are equal: by truth table where they are close, and else by SAT."""

import time
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from typing import Self

from pysat.solvers import Cadical195

from logic2hw.verify.graph import OR, Graph, free_variables, simulate

_MOST_LEAVES = 12
_MOST_GATES = 256
_WINDOWS = (4, 12)  # depths of logic that are tried before the whole cone
_CONFLICTS = 4000  # between looks at the clock


class OutOfTimeError(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise OutOfTimeError


class Solver:
    """`suspect` is given the values of some inputs, for which two signals differ."""

    def __init__(self, graph: Graph, seconds: float, suspect: Callable[[dict[int, bool]], None]) -> None:
        self._graph = graph
        self._suspect = suspect
        self.check_time = Deadline(seconds).check

    def equal_nearby(self, new: int, old: int, first_new: int) -> bool:
        """Whether the two are one function of the older nodes that `new` is made from."""
        pending, seen = [new >> 1], set[int]()
        while pending and len(seen) < _MOST_GATES:
            seen.add(node := pending.pop())
            pending += (pin >> 1 for pin in self._graph.gates[node][0] if node >= first_new and pin >> 1 not in seen)
        leaves = [node for node in seen if node < first_new]
        if len(leaves) > _MOST_LEAVES:
            return False
        values = simulate(self._graph.gates, (new, old), *free_variables(leaves), _MOST_GATES)
        return values is not None and values[0] == values[1]

    def equal(self, a: int, b: int, rounds: int | None = None) -> bool:
        """True only if they are. Without `rounds` of search, False means that they are not."""
        if a == b or any(self._search(a, b, depth, 1) for depth in _WINDOWS):
            return True
        return self._search(a, b, len(self._graph.gates), rounds)

    def _search(self, a: int, b: int, depth: int, rounds: int | None) -> bool:
        """Nodes more than `depth` back are free, so that a difference may be false but equality is true."""
        self.check_time()
        variables = {node: index for index, node in enumerate(dict.fromkeys((0, a >> 1, b >> 1)), 1)}
        front = list(variables)
        with Cadical195() as sat:
            for _ in range(depth):
                known = len(variables)
                for node in front:
                    pins, table = self._graph.gates[node]
                    numbers = [
                        variables.setdefault(each, len(variables) + 1) for each in (*(pin >> 1 for pin in pins), node)
                    ]
                    _add_gate(sat, table, numbers)
                self.check_time()
                if not (front := list(variables)[known:]):
                    break
            first, second = (variables[signal >> 1] * (1 - 2 * (signal & 1)) for signal in (a, b))
            sat.append_formula([[-1], [first, second], [-first, -second]])
            differ, done = None, 0
            while differ is None and done != rounds:
                self.check_time()
                sat.conf_budget(_CONFLICTS)
                differ, done = sat.solve_limited(), done + 1
            if differ and not any(self._graph.gates[node][0] for node in front):
                model = sat.get_model()
                inputs = (node for node in variables if 0 < node <= self._graph.inputs)
                self._suspect(
                    {node - 1: model[variables[node] - 1] > 0 for node in inputs if variables[node] <= len(model)}
                )
            return differ is False


class IncrementalSolver:
    """Many questions about one graph, which may grow between them. A node's clauses are added when first needed."""

    def __init__(self, graph: Graph, deadline: Deadline) -> None:
        self._graph = graph
        self._deadline = deadline
        self._variables = {0: 1}  # by node
        self._sat = Cadical195(bootstrap_with=[[-1]])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._sat.delete()

    def assume(self, signals: Iterable[int]) -> None:
        """Take the signals to be 1 from now on."""
        for signal in signals:
            self._sat.add_clause([self._literal(signal)])

    def possible(self, signals: Iterable[int]) -> bool:
        """Return whether the signals can all be 1."""
        literals = [self._literal(signal) for signal in signals]
        while True:
            self._deadline.check()
            self._sat.conf_budget(_CONFLICTS)
            if (answer := self._sat.solve_limited(literals)) is not None:
                return bool(answer)

    def any_possible(self, signals: Iterable[int]) -> bool:
        """Return whether one of the signals can be 1."""
        either = 0
        for signal in signals:
            either = self._graph.gate((either, signal), OR)
        return self.possible([either])

    def inputs(self) -> set[int]:
        """Return the input nodes that are 1 in the case that `possible` last found."""
        ones = set(self._sat.get_model())
        return {node for node in range(1, 1 + self._graph.inputs) if self._variables.get(node) in ones}

    def _literal(self, signal: int) -> int:
        pending: list[int] = []

        def variable(node: int) -> int:
            if node not in self._variables:
                self._variables[node] = len(self._variables) + 1
                pending.append(node)
            return self._variables[node]

        literal = variable(signal >> 1) * (1 - 2 * (signal & 1))
        while pending:
            node = pending.pop()
            pins, table = self._graph.gates[node]
            _add_gate(self._sat, table, [*(variable(pin >> 1) for pin in pins), variable(node)])
        return literal


def _add_gate(sat: Cadical195, table: int, variables: list[int]) -> None:
    """Add the clauses of a gate, given the variables of its pins and then its own. An input has none."""
    pins = len(variables) - 1
    for clause in _clauses(table, pins) if pins else ():
        sat.add_clause([sign * variables[place] for place, sign in clause])


@cache
def _clauses(table: int, pins: int) -> list[list[tuple[int, int]]]:
    """For each smallest setting of pins that decides the result: some pin differs from it, or the result is that."""
    masks, full = free_variables(range(1, 1 + pins))
    deciding = {}
    for setting in product((0, 1, None), repeat=pins):
        rows = full
        for pin, value in enumerate(setting):
            rows &= full if value is None else masks[1 + pin] ^ full * (1 - value)
        if table & rows in (0, rows):
            deciding[setting] = bool(table & rows)
    return [
        [*((pin, 1 - 2 * value) for pin, value in enumerate(setting) if value is not None), (pins, 2 * result - 1)]
        for setting, result in deciding.items()
        if not any(
            (*setting[:pin], None, *setting[pin + 1 :]) in deciding for pin in range(pins) if setting[pin] is not None
        )
    ]
