"""Proving that every output of a machine, each an assertion, is 1 at every clock and for all inputs.

The invariant is the assertions, together with a guess: classes of registers that leave their initial values only
together. Class 0 never leaves them. The guess holds at the first clock by its form, and is proved here with the rest,
so a wrong guess can leave a proof open but cannot pass it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from logic2hw.verify.graph import XOR, GateGraph, negated, simulate, translated
from logic2hw.verify.machine import Machine
from logic2hw.verify.solver import Deadline, IncrementalSolver

_GROUP = 64  # registers, as each call of the solver has a cost of its own
_MOST_COUNTEREXAMPLES = 63  # of a step, so that a register's values in them fit one integer of NumPy's


@dataclass(frozen=True)
class Step:
    """The outcome of an induction step. It holds if both fields are empty."""

    open_assertion: str | None = None  # which neither this guess nor a weaker one implies
    changes: list[int] = field(default_factory=list)  # bit i: whether a register is off its initial value in case i


class _Unrolling:
    """Copies of a machine's logic in one graph, a copy for each clock."""

    def __init__(self, machine: Machine, clocks: int) -> None:
        self._machine = machine
        self.graph = GateGraph(clocks * machine.input_bits + len(machine.next_state))
        self._unused = iter(self.graph.leaves()[1:])

    def free_signal(self) -> int:
        return next(self._unused)

    def clock(self, state: Sequence[int]) -> tuple[dict[str, int], list[int]]:
        """Return the assertions and the next state, from this state and any inputs."""
        machine = self._machine
        signals = [0, *islice(self._unused, machine.input_bits), *state]
        for pins, table in machine.graph.gates[len(signals) :]:
            signals.append(self.graph.gate([translated(pin, signals) for pin in pins], table))
        assertions = {name: translated(signal, signals) for name, (signal,) in machine.outputs.items()}
        return assertions, [translated(signal, signals) for signal in machine.next_state]


def violations(machine: Machine, clocks: int, deadline: Deadline) -> Iterator[tuple[int, str]]:
    """Yield each assertion that some inputs break within this many clocks from power-up, after its clock."""
    unrolling = _Unrolling(machine, clocks)
    state = [unrolling.free_signal() if value is None else value for value in machine.initial_state]
    with IncrementalSolver(unrolling.graph, deadline) as solver:
        for clock in range(clocks):
            deadline.check()
            assertions, state = unrolling.clock(state)
            yield from ((clock, name) for name, signal in assertions.items() if solver.possible([negated(signal)]))


def step(machine: Machine, classes: Sequence[int], deadline: Deadline) -> Step:
    """Try to show that the invariant holds at one clock if it held at the clock before."""
    unrolling = _Unrolling(machine, 2)
    graph = unrolling.graph
    # A register with no initial value is in a class of its own.
    classes = [-1 - index if value is None else classes[index] for index, value in enumerate(machine.initial_state)]
    initial = [value or 0 for value in machine.initial_state]

    def state_of(changed: dict[int, int]) -> list[int]:
        return [changed[each] ^ value for each, value in zip(classes, initial, strict=True)]

    changed_before = {each: unrolling.free_signal() if each else 0 for each in dict.fromkeys(classes)}
    assumed, next_state = unrolling.clock(state_of(changed_before))
    changes = [signal ^ value for signal, value in zip(next_state, initial, strict=True)]
    changed_after = {0: 0}
    differences = [
        graph.gate((change, changed_after.setdefault(each, change)), XOR)
        for each, change in zip(classes, changes, strict=True)
    ]
    differences = [signal for signal in dict.fromkeys(differences) if signal]
    asserted, _ = unrolling.clock(state_of(changed_after))

    with IncrementalSolver(graph, deadline) as solver:
        solver.assume(assumed.values())
        cases = list(islice(_cases(solver, differences), _MOST_COUNTEREXAMPLES))
        solver.assume(negated(signal) for signal in differences)
        for name, signal in asserted.items():
            if solver.possible([negated(signal)]):
                return Step(open_assertion=name)
    return Step(changes=_values(graph, changes, cases)) if cases else Step()


def _cases(solver: IncrementalSolver, signals: list[int]) -> Iterator[set[int]]:
    """Yield inputs that set a signal, for each signal that can be set. Those that cannot are ruled out in groups."""
    for start in range(0, len(signals), _GROUP):
        group = signals[start : start + _GROUP]
        if solver.any_possible(group):
            yield from (solver.inputs() for signal in group if solver.possible([signal]))


def _values(graph: GateGraph, signals: list[int], cases: list[set[int]]) -> list[int]:
    """Return each signal's value in each case, as a mask. A case is the input nodes that are 1."""
    masks = dict.fromkeys(range(1 + graph.inputs), 0)
    for index, nodes in enumerate(cases):
        for node in nodes:
            masks[node] |= 1 << index
    return simulate(graph.gates, signals, masks, 2 ** len(cases) - 1, len(graph.gates)) or []
