"""Running the reference model beside other implementations of it, row for row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logic2hw import progress
from logic2hw.arrays import Array
from logic2hw.circuit import Circuit
from logic2hw.simulate import Simulator
from logic2hw.verify.readback import DesignError, Graph
from logic2hw.verify.vectors import Vectors

Outputs = dict[str, Array]  # by port: `scores` as (rows, outputs), `label` as (rows,)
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


@dataclass(frozen=True)
class Ports:
    """What a design's outputs are said to be."""

    names: Sequence[str]
    score_width: int
    score_signed: bool


def cross_check(circuit: Circuit, subjects: dict[str, Subject], vectors: Vectors) -> list[Check]:
    """A check for each subject. One that differs from the reference is not run further."""
    failed: dict[str, Check] = {}
    done = 0
    with progress.task("Cross-checking", len(vectors)) as advance:
        for rows in vectors:
            scores = circuit.reference(rows, encoded=True)
            expected = {"scores": scores, "label": circuit.network.readout.labels(scores)}
            for what in subjects.keys() - failed.keys():
                if difference := _first_difference(rows, expected, subjects[what](rows)):
                    failed[what] = Check(what, vectors.method, done + difference[0] + 1, False, difference[1])
            done += len(rows)
            advance(len(rows))
    return [failed.get(what) or Check(what, vectors.method, done, True) for what in subjects]


def _first_difference(rows: Array, expected: Outputs, found: Outputs) -> tuple[int, Mismatch] | None:
    differs = np.column_stack([found[port] != expected[port] for port in found]).any(axis=1)
    if not differs.any():
        return None
    row = int(differs.argmax())
    both = ({port: outputs[port][row].tolist() for port in found} for outputs in (expected, found))
    return row, Mismatch(rows[row], *both)


def simulator_subject(circuit: Circuit) -> Subject:
    return lambda rows: {"scores": circuit.simulator.scores(rows)}


def graph_subject(graph: Graph, circuit: Circuit, ports: Ports) -> Subject:
    """Simulate a design that was read back, and take its ports as `ports` says that they are laid out."""
    inputs, outputs = circuit.network.inputs, circuit.network.outputs
    widths = {"scores": outputs * ports.score_width, "label": (outputs - 1).bit_length() or ports.score_width}
    expected = {"x": inputs} | {name: widths[name] for name in ports.names}
    found = {"x": graph.inputs} | {name: len(signals) for name, signals in graph.ports.items()}
    if found != expected:
        raise DesignError(f"its ports and their widths are {found}, but should be {expected}")
    builder = graph.builder()
    builder.bits(np.concatenate([graph.ports[name] for name in ports.names]))
    simulator = Simulator(builder.finish(sum(widths[name] for name in ports.names)))

    def numbers(bits: Array, signed: bool) -> Array:
        worth = 1 << np.arange(bits.shape[-1])
        worth[-1] *= -1 if signed else 1
        values: Array = bits @ worth
        return values

    def run(rows: Array) -> Outputs:
        bits, result = simulator.scores(rows), {}
        if "scores" in ports.names:
            result["scores"] = numbers(bits[:, : widths["scores"]].reshape(len(rows), outputs, -1), ports.score_signed)
        if "label" in ports.names:
            result["label"] = numbers(bits[:, -widths["label"] :], ports.score_signed and outputs == 1)
        return result

    return run
