"""Running the reference model beside other implementations of it, row for row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logic2hw import progress
from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.networks import Network
from logic2hw.simulate import Simulator
from logic2hw.verify.design import Design
from logic2hw.verify.ports import Outputs, Ports
from logic2hw.verify.readback import DesignError
from logic2hw.verify.vectors import Vectors

Subject = Callable[[Array], Outputs]


@dataclass(frozen=True)
class Mismatch:
    row: Array  # encoded
    expected: dict[str, Any]
    found: dict[str, Any]


@dataclass(frozen=True)
class Check:
    what: str
    method: str  # proved, exhaustive or sampled
    vectors: int  # that were run
    passed: bool
    mismatch: Mismatch | None = None
    problem: str | None = None  # why it failed, if not for a mismatch

    def __str__(self) -> str:
        if self.method == "proved":
            return f"{'proved' if self.passed else 'FAILED' if self.mismatch else 'NOT PROVED'}: {self.what}"
        return f"{'passed' if self.passed else 'FAILED'} ({self.method}, {self.vectors:,} rows): {self.what}"


def cross_check(reference: Subject, subjects: dict[str, Subject], vectors: Vectors) -> list[Check]:
    """A check for each subject. One that differs from the reference is not run further."""
    failed: dict[str, Check] = {}
    done = 0
    with progress.task("Cross-checking", len(vectors)) as advance:
        for rows in vectors:
            expected = reference(rows)
            for what in subjects.keys() - failed.keys():
                if difference := first_difference(rows, expected, subjects[what](rows)):
                    failed[what] = Check(what, vectors.method, done + difference[0] + 1, False, difference[1])
            done += len(rows)
            advance(len(rows))
    return [failed.get(what) or Check(what, vectors.method, done, True) for what in subjects]


def first_difference(rows: Array, expected: Outputs, found: Outputs) -> tuple[int, Mismatch] | None:
    differs = np.column_stack([found[port] != expected[port] for port in found]).any(axis=1)
    if not differs.any():
        return None
    row = int(differs.argmax())
    both = ({port: outputs[port][row].tolist() for port in found} for outputs in (expected, found))
    return row, Mismatch(rows[row], *both)


def reference_subject(circuit: Circuit) -> Subject:
    def run(rows: Array) -> Outputs:
        scores = circuit.reference(rows, encoded=True)
        return {"scores": scores, "label": circuit.network.readout.labels(scores)}

    return run


def simulator_subject(circuit: Circuit) -> Subject:
    return lambda rows: {"scores": circuit.simulator.scores(rows)}


def design_subject(design: Design, network: Network, ports: Ports) -> Subject:
    """Simulate a design that was read back, and take its ports as `ports` says that they are laid out."""
    expected = {"x": network.inputs} | ports.widths
    found = {"x": design.graph.inputs} | {name: len(signals) for name, signals in design.ports.items()}
    if found != expected:
        raise DesignError(f"its ports and their widths are {found}, but should be {expected}")
    simulator = Simulator(design.graph.netlist([signal for name in ports.names for signal in design.ports[name]]))
    return lambda rows: ports.unpack(simulator.scores(rows))
