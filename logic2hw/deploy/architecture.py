"""What an architecture must do: write a core for a model, and check it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from logic2hw.common.arrays import Array
from logic2hw.deploy.devices import Device
from logic2hw.deploy.job import Claim, Job
from logic2hw.deploy.rtl import Verilog
from logic2hw.verify.checks import Check
from logic2hw.verify.monitors import Core
from logic2hw.verify.ports import Ports


class Written(NamedTuple):
    sources: dict[str, str]
    facts: dict[str, Any]  # for the report
    core: Core


@dataclass
class Architecture(ABC):
    job: Job
    language: Verilog
    device: Device | None
    clock_mhz: float | None  # that the design must reach
    module: str  # the core's

    @abstractmethod
    def write(self) -> Written:
        """Return the core."""

    @abstractmethod
    def faster(self, earlier: Written, factor: float) -> Written | None:
        """Return a core whose clock may be so much faster, unless there is none."""

    @abstractmethod
    def least_cells(self, written: Written) -> int:
        """Return a number of cells that synthesis will not go below."""

    @abstractmethod
    def claimed_core(self, claim: Claim) -> Core:
        """Return the contract that a build's report gives its core."""

    @abstractmethod
    def check(self, claim: Claim) -> Iterator[Check]:
        """Compare the core in the folder with the reference model."""

    @abstractmethod
    def examples(self, ports: Ports) -> tuple[Array, Array]:
        """Return as many rows as suit a simulator, in the order that the core takes, and their results' bits."""
