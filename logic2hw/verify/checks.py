"""The outcome of one check, and the first row on which two implementations differ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.verify.ports import Outputs

Subject = Callable[[Array], Outputs]


@dataclass(frozen=True)
class Mismatch:
    row: Array  # encoded
    expected: dict[str, Any]
    found: dict[str, Any]


@dataclass(frozen=True)
class Check:
    what: str
    method: str  # proved, exhaustive, sampled or compared
    vectors: int  # the distinct rows that were run
    passed: bool
    mismatch: Mismatch | None = None
    problem: str | None = None  # why it failed, if not for a mismatch
    undecided: bool = False  # a proof neither ended nor found a fault

    def __str__(self) -> str:
        if self.method == "proved":
            return f"{'proved' if self.passed else 'NOT PROVED' if self.undecided else 'FAILED'}: {self.what}"
        verdict = "passed" if self.passed else "FAILED"
        if not self.vectors:
            return f"{verdict}: {self.what}"
        return f"{verdict} ({self.method}, {self.vectors:,} rows): {self.what}"

    @classmethod
    def of(cls, what: str, method: str, vectors: int, problem: str | None) -> "Check":
        """Return a check that passed unless there is a problem."""
        return cls(what, method, vectors, problem is None, problem=problem)


def first_difference(rows: Array, expected: Outputs, found: Outputs) -> tuple[int, Mismatch] | None:
    differs = np.column_stack([found[port] != expected[port] for port in found]).any(axis=1)
    if not differs.any():
        return None
    row = int(differs.argmax())
    both = ({port: outputs[port][row].tolist() for port in found} for outputs in (expected, found))
    return row, Mismatch(rows[row], *both)


def distinct_rows(rows: Array) -> set[int]:
    """Return a hash of each different row."""
    return {hash(row.tobytes()) for row in rows}
