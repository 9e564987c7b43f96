"""Deciding whether two signals are equal: by truth table where they are close, and else by SAT."""

import time
from collections.abc import Callable, Iterable
from functools import cache
from itertools import count, islice, product
from typing import Self

from pysat.solvers import Cadical195

from logic2hw.verify.graph import OR, GateGraph, free_variables, is_inverted, node_of, simulate

_MOST_LEAVES = 12
_MOST_GATES = 256
_WINDOWS = (4, 12)  # depths of logic that are tried before the whole cone
_FALSE_VARIABLE = 1  # that of node 0
_CONFLICTS = 4000  # between looks at the clock


class OutOfTimeError(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise OutOfTimeError


class Solver:
    """`suspect` is given the values of some inputs, for which two signals differ."""

    def __init__(self, graph: GateGraph, seconds: float, suspect: Callable[[dict[int, bool]], None]) -> None:
        self._graph = graph
        self._suspect = suspect
        self.check_time = Deadline(seconds).check

    def equal_nearby(self, new: int, old: int, first_new: int) -> bool:
        """Return whether the two are one function of the older nodes that `new` is made from."""
        gates = self._graph.gates
        pending = [node_of(new)]
        seen: set[int] = set()
        while pending and len(seen) < _MOST_GATES:
            node = pending.pop()
            seen.add(node)
            if node >= first_new:
                pending += [pin >> 1 for pin in gates[node][0] if pin >> 1 not in seen]
        leaves = [node for node in seen if node < first_new]
        if len(leaves) > _MOST_LEAVES:
            return False
        values = simulate(gates, (new, old), *free_variables(leaves), _MOST_GATES)
        return values is not None and values[0] == values[1]

    def equal(self, a: int, b: int, rounds: int | None = None) -> bool:
        """Return True only if they are. With no limit on the `rounds` of search, False means that they are not."""
        if a == b or any(self._search(a, b, depth, 1) for depth in _WINDOWS):
            return True
        return self._search(a, b, len(self._graph.gates), rounds)

    def _search(self, a: int, b: int, depth: int, rounds: int | None) -> bool:
        """Nodes more than `depth` back are free, so that a difference may be false but equality is true."""
        self.check_time()
        with Cadical195(bootstrap_with=[[-_FALSE_VARIABLE]]) as sat:
            variables, is_whole = self._add_cones(sat, (a, b), depth)
            first = _literal(a, variables)
            second = _literal(b, variables)
            sat.append_formula([[first, second], [-first, -second]])
            differ = None
            for _ in count() if rounds is None else range(rounds):
                self.check_time()
                sat.conf_budget(_CONFLICTS)
                if (differ := sat.solve_limited()) is not None:
                    break
            if differ and is_whole:
                ones = set(sat.get_model())
                inputs = [node for node in variables if 0 < node <= self._graph.inputs]
                self._suspect({node - 1: variables[node] in ones for node in inputs})
            return differ is False

    def _add_cones(self, sat: Cadical195, signals: Iterable[int], depth: int) -> tuple[dict[int, int], bool]:
        """Add the gates up to `depth` back. Return the variable of each node, and whether no gate was left out."""
        gates = self._graph.gates
        variables = {0: _FALSE_VARIABLE}

        def variable(node: int) -> int:
            return variables.setdefault(node, len(variables) + 1)

        for signal in signals:
            variable(node_of(signal))
        front = list(variables)
        for _ in range(depth):
            known = len(variables)
            for node in front:
                pins, table = gates[node]
                _add_gate(sat, table, [*(variable(node_of(pin)) for pin in pins), variable(node)])
            self.check_time()
            front = list(islice(variables, known, None))
            if not front:
                break
        return variables, all(node <= self._graph.inputs for node in front)


class IncrementalSolver:
    """Many questions about one graph, which may grow between them. A node's clauses are added when first needed."""

    def __init__(self, graph: GateGraph, deadline: Deadline, conflicts: int = _CONFLICTS) -> None:
        self._graph = graph
        self._conflicts = conflicts
        self._deadline = deadline
        self._variables = {0: _FALSE_VARIABLE}  # by node
        self._sat = Cadical195(bootstrap_with=[[-_FALSE_VARIABLE]])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._sat.delete()

    def assume(self, signals: Iterable[int]) -> None:
        """Take the signals to be 1 from now on."""
        for signal in signals:
            self._sat.add_clause([self._encoded(signal)])

    def possible(self, signals: Iterable[int]) -> bool:
        """Return whether the signals can all be 1."""
        literals = [self._encoded(signal) for signal in signals]
        while True:
            self._deadline.check()
            self._sat.conf_budget(self._conflicts)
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

    def _encoded(self, signal: int) -> int:
        """Add the gates that a signal depends on, and return its literal."""
        pending: list[int] = []

        def variable(node: int) -> int:
            if node not in self._variables:
                self._variables[node] = len(self._variables) + 1
                pending.append(node)
            return self._variables[node]

        variable(node_of(signal))
        while pending:
            node = pending.pop()
            pins, table = self._graph.gates[node]
            _add_gate(self._sat, table, [*(variable(node_of(pin)) for pin in pins), variable(node)])
        return _literal(signal, self._variables)


def _literal(signal: int, variables: dict[int, int]) -> int:
    variable = variables[node_of(signal)]
    return -variable if is_inverted(signal) else variable


def _add_gate(sat: Cadical195, table: int, variables: list[int]) -> None:
    """Add the clauses of a gate, given the variables of its pins and then its own. An input has none."""
    pins = len(variables) - 1
    for clause in _clauses(table, pins) if pins else ():
        sat.add_clause([sign * variables[place] for place, sign in clause])


@cache
def _clauses(table: int, pins: int) -> list[list[tuple[int, int]]]:
    """Return a gate's clauses, as pairs of a place and a sign. The gate's own place follows those of its pins.

    Each smallest setting of pins that decides the result has one: a pin differs from it, or the result is that.
    """
    masks, full = free_variables(range(1, 1 + pins))
    results = {}  # of each setting that decides it. None leaves a pin free.
    for setting in product((0, 1, None), repeat=pins):
        rows = full
        for pin, value in enumerate(setting):
            if value is not None:
                rows &= masks[1 + pin] if value else ~masks[1 + pin]
        if table & rows in (0, rows):
            results[setting] = bool(table & rows)

    clauses = []
    for setting, result in results.items():
        fixed = [pin for pin, value in enumerate(setting) if value is not None]
        smaller = ((*setting[:pin], None, *setting[pin + 1 :]) for pin in fixed)
        if not any(each in results for each in smaller):
            differences = [(pin, -1 if setting[pin] else 1) for pin in fixed]
            clauses.append([*differences, (pins, 1 if result else -1)])
    return clauses
