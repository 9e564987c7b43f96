"""Building a design into a folder, and checking what a folder holds."""

import io
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from logic2hw import emit
from logic2hw.circuit import Circuit, load
from logic2hw.deploy.folder import Folder
from logic2hw.deploy.report import Report
from logic2hw.deploy.targets import find_target
from logic2hw.errors import InputError, about
from logic2hw.formats import to_l2hw
from logic2hw.rows import Data, read_rows
from logic2hw.verify.crosscheck import Check, cross_check, graph_subject, simulator_subject
from logic2hw.verify.readback import DesignError
from logic2hw.verify.vectors import Vectors

MODEL = "model.l2hw"
COUNTEREXAMPLE = "counterexample.npy"


def build(
    circuit: Circuit,
    folder: str | os.PathLike[str],
    *,
    target: str = "verilog",
    name: str | None = None,
    outputs: str = "both",
    data: Data = None,
    encoded: bool = False,
    target_columns: int | None = None,
) -> Report:
    """Write a design and the model into `folder`, and cross-check the files. See the result's `passed`.

    `data`, a file or an array, is checked on beside random and corner rows.
    """
    chosen, top = find_target(target), emit.check_name(circuit.name if name is None else name)
    place, vectors = (
        Folder(Path(folder), [circuit.path, _path_of(data)]),
        _vectors(circuit, data, encoded, target_columns),
    )
    netlist = circuit.netlist
    source = chosen.write(emit.describe(netlist, outputs), top)
    report = Report(
        top=top,
        target=target,
        outputs=outputs,
        score_width=netlist.score_width,
        score_signed=netlist.score_signed,
        latency_cycles=0,
        scale=list(netlist.readout.scale),
        offset=list(netlist.readout.offset),
        resources={"gates": netlist.gates, "sums": netlist.sums},
        files=[],
    )
    report = place.write(report, {MODEL: to_l2hw(circuit.network), top + chosen.suffix: source.encode()})
    return _check(circuit, place, report, vectors)


def verify_build(
    folder: str | os.PathLike[str], *, data: Data = None, encoded: bool = False, target_columns: int | None = None
) -> Report:
    """Check the design in `folder`, as it is now, against the model beside it, and update the report."""
    path = Path(folder)
    report, circuit = Report.read(path), load(path / MODEL)
    return _check(circuit, Folder(path, [_path_of(data)]), report, _vectors(circuit, data, encoded, target_columns))


def _path_of(data: Data) -> Path | None:
    return Path(data) if isinstance(data, str | os.PathLike) else None


def _vectors(circuit: Circuit, data: Data, encoded: bool, target_columns: int | None) -> Vectors:
    if data is None:
        return Vectors(circuit.network.inputs)
    rows = read_rows(circuit.network, data, encoded, target_columns)
    with about(rows.path or "the data"):
        rows.samples.check()
    return Vectors(circuit.network.inputs, rows.samples)


def _check(circuit: Circuit, folder: Folder, report: Report, vectors: Vectors) -> Report:
    target = find_target(report.target)
    file = folder.path / (report.top + target.suffix)
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", "Build it again.", str(file)) from error

    what = f"{file.name}, read back by Yosys, against the reference model"
    subjects, unreadable = {"the simulator against the reference model": simulator_subject(circuit)}, []
    try:
        subjects[what] = graph_subject(target.read(source, report.top), circuit, report.ports)
    except DesignError as error:
        unreadable.append(Check(what, vectors.method, 0, False, problem=error.cause))
    report = replace(report, checks=cross_check(circuit, subjects, vectors) + unreadable)

    folder.remove(COUNTEREXAMPLE)
    mismatches = [check.mismatch for check in report.checks if check.mismatch]
    if not mismatches or not folder.is_free(COUNTEREXAMPLE):
        return folder.write(report, {})
    np.save(row := io.BytesIO(), mismatches[0].row[None])
    return folder.write(report, {COUNTEREXAMPLE: row.getvalue()})
