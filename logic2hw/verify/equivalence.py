"""Checks that rest on the prover. A difference counts only once the reference model confirms it on a row."""

from collections.abc import Callable

import numpy as np

from logic2hw.common import progress
from logic2hw.verify.checks import Check, Mismatch, Subject, first_difference
from logic2hw.verify.prover import Prover
from logic2hw.verify.solver import OutOfTimeError
from logic2hw.verify.vectors import random_rows

_FILLINGS = 512  # of the inputs that a suspect row leaves free


class _ConfirmedError(Exception):
    def __init__(self, mismatch: Mismatch) -> None:
        self.mismatch = mismatch


def proof(
    what: str, inputs: int, sides: tuple[Subject, Subject], seconds: float, prove: Callable[[Prover], bool]
) -> Check:
    def suspect(values: dict[int, bool]) -> None:
        rows = random_rows(np.random.default_rng(len(values)), _FILLINGS, inputs)
        rows[:, list(values)] = list(values.values())
        if difference := first_difference(rows, sides[0](rows), sides[1](rows)):
            raise _ConfirmedError(difference[1])

    prover = Prover(inputs, seconds, suspect)
    try:
        with progress.task("Proving"):
            if prove(prover):
                return Check(what, "proved", 0, True)
        problem = "the proof failed"
    except _ConfirmedError as error:
        return Check(what, "proved", 0, False, error.mismatch)
    except OutOfTimeError:
        problem = f"the proof did not finish within {seconds:g} s (--timeout)"
    changed = f". The net {prover.unmatched[0]} is not as it was built" if prover.unmatched else ""
    return Check(what, "proved", 0, False, problem=f"{problem}. Still open: {prover.open}{changed}", undecided=True)
