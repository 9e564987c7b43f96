"""What every target is given, and what it must do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from logic2hw.circuit import Circuit
from logic2hw.deploy.options import Options
from logic2hw.errors import InputError
from logic2hw.verify.checks import Check
from logic2hw.verify.ports import Ports
from logic2hw.verify.vectors import Vectors


@dataclass(frozen=True)
class Job:
    circuit: Circuit  # with the encoder inside, for raw inputs
    top: str
    options: Options
    vectors: Vectors
    bench: Path  # an empty folder for tools to work in


@dataclass(frozen=True)
class Artifacts:
    sources: dict[str, bytes]
    facts: dict[str, Any]  # for the report
    products: dict[str, bytes] = field(default_factory=dict)  # that tools made of the sources
    checks: list[Check] = field(default_factory=list)  # of what the tools made on the way, which is not kept


@dataclass(frozen=True)
class Claim:
    """What a build folder says of itself, and how hard to check that."""

    read: Callable[[str], bytes]  # a file that is read counts as checked, so read none that is not
    ports: Ports
    latency: int
    seconds: float
    simulator: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # all of the report's


class Target(ABC):
    summary: str
    takes: frozenset[str]  # options
    pins_a_second = math.inf  # roughly, of a check that runs a row at a time

    def unrolls(self, job: Job) -> bool:
        """Return whether the design is made from the netlist. If not, nothing in its build may ask for one."""
        return True

    def row_limit(self, job: Job, seconds: float) -> int | None:
        """Return the most rows to check on, where the usual number would be too slow for a timeout of `seconds`."""
        return None

    @abstractmethod
    def write(self, job: Job) -> Artifacts:
        """Return the sources."""

    def smaller(self, job: Job, error: InputError) -> Options | None:
        """Return other options to build with after this error, if it was for lack of room and they may help."""
        return None

    def implement(self, job: Job, artifacts: Artifacts) -> Artifacts:
        """Run the target's tools, unless the user said `--no-synth`."""
        return artifacts

    def is_implemented(self, facts: dict[str, Any]) -> bool:
        """Return whether a report has the facts that `implement` adds, as that of an interrupted build has not."""
        return True

    @abstractmethod
    def check(self, job: Job, claim: Claim) -> list[Check]:
        """Compare the files in the folder with the reference model."""

    def not_checked(self, job: Job) -> list[str]:
        """Return a sentence for each thing that the checks leave out."""
        if job.vectors.method == "exhaustive":
            return []
        return ["This target is not proved, so a row that is not among the samples could differ."]
