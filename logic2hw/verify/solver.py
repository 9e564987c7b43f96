"""Deciding whether two signals are equal: by truth table where they are close, and else by SAT."""

import time
from collections.abc import Callable
from functools import cache
from itertools import product

from pysat.solvers import Cadical195

from logic2hw.verify.graph import Graph, free_variables, simulate

_MOST_LEAVES = 12
_MOST_GATES = 256
_WINDOWS = (4, 12)  # depths of logic that are tried before the whole cone
_CONFLICTS = 4000  # between looks at the clock


class OutOfTimeError(Exception):
    pass


class Solver:
    """`suspect` is given the values of some inputs, for which two signals differ."""

    def __init__(self, graph: Graph, seconds: float, suspect: Callable[[dict[int, bool]], None]) -> None:
        self._graph, self._deadline, self._suspect = graph, time.monotonic() + seconds, suspect

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTimeError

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
                    for clause in _clauses(table, len(pins)) if pins else ():
                        sat.add_clause([sign * numbers[place] for place, sign in clause])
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
