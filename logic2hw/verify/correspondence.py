"""Guessing which registers of a machine always agree, and driving the induction that proves the guess.

All registers start in one class, which splits wherever one clock from a state that fits the guess tells them apart
(van Eijk's method). It needs no names and no knowledge of a protocol, so it serves feedback and memories alike.
"""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.verify import induction
from logic2hw.verify.checks import Check
from logic2hw.verify.clocked import ALL_LANES, Clocked
from logic2hw.verify.machine import Machine
from logic2hw.verify.solver import Deadline, OutOfTimeError

_IDLE_CLOCKS = 32  # of random states that split nothing, after which the solver looks for rarer ones
_SEARCH_SECONDS = 10  # for a run from power-up that breaks an assertion
_SEARCHED_GATES = 1_000_000


def prove_always(what: str, machine: Machine, faults: Mapping[str, str], seconds: float) -> Check:
    """Prove the machine's assertions. `faults` says in words what it means for each to fail."""
    deadline = Deadline(seconds)
    try:
        with progress.task("Proving the wrapper"):
            open_assertion = _open_assertion(machine, deadline)
    except OutOfTimeError:
        problem = f"the proof did not finish within {seconds:g} s (--timeout)"
        return Check(what, "proved", 0, False, problem=problem, undecided=True)
    if open_assertion is None:
        return Check(what, "proved", 0, True)
    clocks = max(1, _SEARCHED_GATES // len(machine.graph.gates))
    with suppress(OutOfTimeError), progress.task("Looking for a run that fails"):
        for clock, name in induction.violations(machine, clocks, Deadline(_SEARCH_SECONDS)):
            return Check.of(what, "proved", 0, f"{clock} clocks after power-up, {faults[name]}")
    return Check.of(what, "proved", 0, f"induction cannot rule out that {faults[open_assertion]}")


def _open_assertion(machine: Machine, deadline: Deadline) -> str | None:
    for _, name in induction.violations(machine, 1, deadline):
        return name
    guess = _Guess(machine)
    while True:
        guess.split_at_random(deadline)
        step = induction.step(machine, guess.classes.tolist(), deadline)
        if not step.changes:
            return step.open_assertion
        guess.split(np.array(step.changes, np.uint64))


class _Guess:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._lanes = Clocked(machine)
        self._random = np.random.default_rng(0)
        self._initial = np.array([ALL_LANES if value else 0 for value in machine.initial_state], np.uint64)
        unknown = np.array([value is None for value in machine.initial_state], bool)
        self.classes: Array = np.cumsum(unknown) * unknown

    def split(self, changes: Array) -> bool:
        """Part the registers of a class whose words differ, and return whether there were any."""
        words = np.zeros(self.classes.max(initial=0) + 1, np.uint64)
        words[self.classes] = changes
        words[0] = 0
        leaving = changes != words[self.classes]
        if not leaving.any():
            return False
        pairs = np.column_stack([self.classes[leaving].astype(np.uint64), changes[leaving]])
        self.classes[leaving] = len(words) + np.unique(pairs, axis=0, return_inverse=True)[1].ravel()
        return True

    def split_at_random(self, deadline: Deadline) -> None:
        idle = 0
        while idle < _IDLE_CLOCKS:
            deadline.check()
            idle = 0 if self.split(self._random_changes()) else idle + 1

    def _random_changes(self) -> Array:
        """Return the changes after one clock from random states, in the lanes that start within the invariant."""
        lanes = self._lanes
        changed = self._words(self.classes.max(initial=0) + 1)
        changed[0] = 0
        lanes.state[:] = changed[self.classes] ^ self._initial
        lanes.apply(**{port: self._words(len(bits)) for port, bits in self._machine.inputs.items()})
        within = np.bitwise_and.reduce([lanes[name][0] for name in self._machine.outputs])
        lanes.tick()
        changes: Array = (lanes.state ^ self._initial) & within
        return changes

    def _words(self, count: int) -> Array:
        return self._random.integers(0, 2**64, count, np.uint64)
