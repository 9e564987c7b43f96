"""What a file leaves open. A reader asks here wherever it could go on in more than one way.

Without rows of known answers, an open question is a refusal. With them, `settling.py` runs the reader once for each
way of answering, and keeps the reading that gives those answers.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from logic2hw.errors import InputError
from logic2hw.formats.expectation import Expectation

T = TypeVar("T")

_EXPECT = "--expect FILE.npz (expect= in Python), with some rows x and the model's own y or outputs"
_ASSUMPTION_COST = 4  # An assumption is given up later than a question's likeliest answer is.


@dataclass(frozen=True)
class Question:
    cause: str  # what the file leaves open
    other_remedy: str = ""  # how to settle it without rows, as a phrase that follows "Or"

    def refusal(self) -> InputError:
        return InputError(self.cause, f"Settle it with {_EXPECT}.{self._alternative}")

    def undecided(self, evidence: str) -> InputError:
        cause = f"{self.cause}, and {evidence} fit more than one answer"
        return InputError(cause, f"Give more rows, or 'outputs' in place of 'y'.{self._alternative}")

    @property
    def _alternative(self) -> str:
        return f" Or {self.other_remedy}." if self.other_remedy else ""


@dataclass(frozen=True)
class Fork:
    """A point at which a reader took one of several answers."""

    question: Question
    answers: tuple[str, ...]
    taken: int
    step_cost: int  # how much less likely each answer is than the one before


@dataclass
class Choices:
    """The answers of one reading. Options come as a mapping from a statement, for the user, to its value."""

    evidence: tuple[Expectation, ...] = ()
    path: tuple[int, ...] = ()  # the answer to take at each fork; past its end, the first
    drafting: bool = False  # whether any reading will do, so that first answers are taken without evidence
    forks: list[Fork] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)

    def settle(self, question: Question, options: Mapping[str, T]) -> T:
        """Choose among all the answers that there can be. A single one needs no evidence."""
        if len(options) == 1:
            return next(iter(options.values()))
        return self.compare_all(question, options)

    def compare_all(self, question: Question, options: Mapping[str, T]) -> T:
        """Choose among the usual answers, which are too alike to prefer one. Even a single one needs evidence."""
        return self._take(question, options, 0)

    def search(self, question: Question, options: Mapping[str, T]) -> T:
        """Choose among the usual answers, the likeliest first. Even a single one needs evidence."""
        rules_out_chance = any(expect.is_telling for expect in self.evidence)
        return self._take(question, options, 1 if rules_out_chance else 0)

    def assume(self, statement: str, value: T, others: Callable[[], Mapping[str, T]] = dict) -> T:
        """Take `value` on trust. The others are tried only if evidence refutes it."""
        if not self.evidence:
            self.assumed.append(statement)
            return value
        question = Question(f"it is not so that {statement}")
        options = {statement: value, **others()}
        return value if len(options) == 1 else self._take(question, options, _ASSUMPTION_COST)

    def _take(self, question: Question, options: Mapping[str, T], step_cost: int) -> T:
        if not (self.evidence or self.drafting):
            raise question.refusal()
        fork = next((fork for fork in self.forks if fork.question == question), None)
        if fork is None:
            depth = len(self.forks)
            fork = Fork(question, tuple(options), self.path[depth] if depth < len(self.path) else 0, step_cost)
            self.forks.append(fork)
        return options[fork.answers[fork.taken]]
