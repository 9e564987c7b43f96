"""A proof that no change of up to k features alters an answer, or the nearest change that does.

The circuit is the prover's own reading of the netlist. SAT is asked for 1 change, then 2 and so on, so that a search
which runs out of time has still proved something.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.explain.answers import Answers
from logic2hw.explain.features import Features
from logic2hw.explain.flips import Moves
from logic2hw.netlist import Netlist
from logic2hw.networks.tabular import schema_of
from logic2hw.verify.graph import AND, FALSE, OR, TRUE, GateGraph, negated
from logic2hw.verify.solver import Deadline, IncrementalSolver, OutOfTimeError
from logic2hw.verify.specification import Specification

USUAL_SECONDS = 5
_USUAL_SIZE = 10_000  # gates and summed bits, past which SAT runs only if it is given a time
_MOST_SIZE = 1_000_000
_WORK_BETWEEN_CHECKS = 2_000_000  # conflicts times the size, so that SAT on a large model also stops in time
_CONFLICTS = (20, 2000)
_OR_OF_AND = 0xEA  # pin 0, or pins 1 and 2 together


@dataclass(frozen=True)
class Certificate:
    holds_up_to: int  # no change of this many features or fewer alters the answer
    method: str | None  # "SAT", or "exhaustive" where every such change was run
    is_tight: bool  # whether one more change does alter it, or else no change at all
    claim: str | None  # in words, if anything was proved
    limit: str | None  # why no more was proved

    @property
    def text(self) -> str:
        claim = self.claim or ("one change is the fewest possible" if self.is_tight else "nothing is proved")
        return f"{claim}. {self.limit}" if self.limit else claim

    def as_json(self) -> dict[str, Any]:
        return {"holds_up_to": self.holds_up_to, "method": self.method, "tight": self.is_tight, "text": self.text}


def certify(
    circuit: Circuit,
    features: Features,
    answers: Answers,
    row: Array,
    moves: Moves,
    exhausted: int,
    timeout: float | None,
) -> tuple[Certificate, Moves]:
    """Prove as much as the time allows. Return that, and fewer changes than the known `moves` if there are any.

    Every change of up to `exhausted` features has been run, and `moves` is one of them if any alters the answer.
    """
    enough = len(moves) - 1 if moves else len(features)
    proved = min(exhausted, enough)
    method = "exhaustive" if proved else None
    size = circuit.simplified.gates + circuit.simplified.summed_bits
    seconds = (USUAL_SECONDS if size <= _USUAL_SIZE else 0) if timeout is None else timeout
    can_prove = size <= _MOST_SIZE and all(levels.is_complete for levels in features.levels)
    if proved < enough and seconds and can_prove:
        answer = answers.of(circuit.simulator.scores(row[None]))[0]
        deadline = Deadline(seconds)
        graph = _TimedGraph(len(row), deadline)
        conflicts = int(np.clip(_WORK_BETWEEN_CHECKS // max(size, 1), *_CONFLICTS))
        with (
            suppress(OutOfTimeError),
            progress.task("Proving"),
            IncrementalSolver(graph, deadline, conflicts) as solver,
        ):
            solver.assume([_other_answer(graph, circuit.simplified, answers, answer)])
            changed = [_changed(graph, solver, features, feature, row) for feature in range(len(features))]
            reached = [TRUE] * (len(changed) + 1)
            for allowed in range(enough + 1):
                reached = _one_more(graph, changed, reached)
                if allowed <= proved:
                    continue
                if solver.possible([negated(reached[-1])]):
                    moves = _moves_between(features, row, solver.inputs())
                    enough = proved
                    break
                proved = allowed
                method = "SAT"
    is_tight = proved == enough
    claim = _claim(features, proved, method) if proved else None
    return Certificate(proved, method, is_tight, claim, None if is_tight else _limit(seconds, can_prove)), moves


class _TimedGraph(GateGraph):
    """A graph that stops growing once the time is up."""

    def __init__(self, inputs: int, deadline: Deadline) -> None:
        super().__init__(inputs)
        self._deadline = deadline

    def gate(self, pins: Sequence[int], table: int) -> int:
        self._deadline.check()
        return super().gate(pins, table)


def _differs(graph: GateGraph, signals: Iterable[int], bits: Iterable[int]) -> int:
    """Return the signal that says that one of the signals is not its bit."""
    return _fold(graph, (signal ^ int(bit) for signal, bit in zip(signals, bits, strict=True)), OR, FALSE)


def _fold(graph: GateGraph, signals: Iterable[int], table: int, start: int) -> int:
    return reduce(lambda total, signal: graph.gate((total, signal), table), signals, start)


def _other_answer(graph: GateGraph, netlist: Netlist, answers: Answers, answer: Array) -> int:
    meaning = Specification(graph)
    scores = [meaning.number(form, netlist.score_width) for form in meaning.scores(netlist)]
    if answers.kind == "bits":
        return _differs(graph, (bits[0] for bits in scores), answer)
    label = meaning.label(scores, netlist.score_signed, netlist.readout)
    return _differs(graph, label, (int(answer[0]) >> place & 1 for place in range(len(label))))


def _changed(graph: GateGraph, solver: IncrementalSolver, features: Features, feature: int, row: Array) -> int:
    """Return the signal that says that a feature differs from the row's, and hold its bits to codes that exist."""
    bits = features.bits_of(feature)
    signals = (2 * (1 + bits)).tolist()
    changed = _differs(graph, signals, row[bits])
    codes = np.unique(features.codes[:, bits], axis=0)
    if len(codes) < 2 ** len(bits):
        is_no_code = _fold(graph, (_differs(graph, signals, code) for code in codes), AND, changed)
        solver.assume([negated(is_no_code)])
    return changed


def _one_more(graph: GateGraph, signals: list[int], reached: list[int]) -> list[int]:
    """From whether each prefix of the signals has k that are set, return whether it has k + 1."""
    more = [FALSE]
    for signal, before in zip(signals, reached, strict=False):
        more.append(graph.gate((more[-1], signal, before), _OR_OF_AND))
    return more


def _moves_between(features: Features, row: Array, set_nodes: set[int]) -> Moves:
    other = np.isin(1 + np.arange(len(row)), list(set_nodes)).astype(np.uint8)
    levels = features.levels_of(other)
    return {int(feature): int(levels[feature]) for feature in np.unique(features.owners[other != row])}


def _claim(features: Features, proved: int, method: str | None) -> str:
    extent = "one input" if proved == 1 else f"up to {proved:,} inputs"
    if proved == len(features):
        extent = "the inputs"
    text = f"no change of {extent} alters this prediction: proved by "
    text += "SAT" if method == "SAT" else "running every such change"
    terms = []
    if any(levels.skips_fractions for levels in features.levels):
        terms.append("whole numbers stay whole")
    if features.encoder and any(schema_of(features.encoder).gaps):
        terms.append("no value goes missing")
    return f"{text}, as long as {' and '.join(terms)}" if terms else text


def _limit(seconds: float, can_prove: bool) -> str:
    if not can_prove:
        return "The model is too large to prove more"
    if not seconds:
        return "With --timeout SECONDS, SAT tries for more"
    return f"SAT did not decide more within {seconds:g} s (--timeout)"
