"""Building a design into a folder, and checking what a folder holds."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from logic2hw import emit, progress
from logic2hw.circuit import Circuit, load
from logic2hw.deploy.folder import Folder, held
from logic2hw.deploy.job import Claim, Job, Target
from logic2hw.deploy.options import Options
from logic2hw.deploy.raw import as_built
from logic2hw.deploy.report import Report
from logic2hw.deploy.targets import find_target
from logic2hw.errors import ToolError, about
from logic2hw.formats import to_l2hw
from logic2hw.networks.raw import RawNet
from logic2hw.networks.validation import require
from logic2hw.rows import Data, Rows, read_rows
from logic2hw.synth import OUTPUT_CHOICES
from logic2hw.verify.ports import Ports
from logic2hw.verify.vectors import Vectors

MODEL = "model.l2hw"
COUNTEREXAMPLE = "counterexample.npy"
TIMEOUT = 600.0
_BUILD_PROOF_SECONDS = 30
_BUILD_EXHAUSTIVE_SECONDS = 10  # by an estimate, so that every machine runs the same checks
_PRODUCTS = (".bin", ".bit", ".fs", ".a", ".wasm", ".log")  # which a new build of the same name outdates


def build(
    circuit: Circuit,
    folder: str | os.PathLike[str],
    *,
    target: str = "verilog",
    name: str | None = None,
    data: Data = None,
    encoded: bool = False,
    **options: Any,
) -> Report:
    """Write a design and the model into `folder`, and check the files. See the result's `passed`.

    `data`, a file or an array, is checked on beside random and corner rows. `options` are those of the command line.
    """
    chosen, wanted = find_target(target), Options(**options)
    wanted.require_only(chosen.takes, target)
    top = emit.check_name(circuit.name if name is None else name)
    rows = None if data is None else read_rows(circuit.network, data, encoded)
    with held(Path(folder)), _job(circuit, top, wanted, rows) as job:
        place = Folder(Path(folder), [circuit.path, None if rows is None else rows.path])
        netlist, made = job.circuit.netlist, chosen.write(job)
        facts = {"score_width": netlist.score_width, "score_signed": netlist.score_signed, "latency_cycles": 0}
        common = facts | {"scale": list(netlist.readout.scale), "offset": list(netlist.readout.offset)}
        report = place.write(
            Report(top, target, wanted, common | made.facts), {MODEL: to_l2hw(circuit.network)} | made.sources
        )
        for old in report.files:
            if old.removeprefix("lib").startswith(f"{top}.") and old.endswith(_PRODUCTS):
                place.remove(old)
        with _logs_kept(job, place, report):
            made = chosen.implement(job, made) if wanted.synth else made
            report = place.write(replace(report, facts=common | made.facts), made.sources | made.products)
            return _check(_in_good_time(job, chosen), place, report, _BUILD_PROOF_SECONDS, must_prove=False)


def _in_good_time(job: Job, target: Target) -> Job:
    hurried = replace(job.vectors, hurried=True)
    seconds = len(job.vectors) * len(job.circuit.netlist.pins) / target.pins_a_second
    if hurried.method == job.vectors.method or seconds < _BUILD_EXHAUSTIVE_SECONDS:
        return job
    progress.note("note: the design is sampled, as every row takes longer. `logic2hw verify DIR` runs them all.")
    return replace(job, vectors=hurried)


def verify_build(
    folder: str | os.PathLike[str],
    *,
    data: Data = None,
    encoded: bool = False,
    timeout: float = TIMEOUT,
    simulator: str | None = None,
) -> Report:
    """Check the design in `folder`, as it is now, against the model beside it, and update the report."""
    path = Path(folder)
    report, circuit = Report.read(path), load(path / MODEL)
    require(timeout >= 0, f"the timeout cannot be {timeout}", "Give seconds.")
    rows = None if data is None else read_rows(circuit.network, data, encoded)
    place = Folder(path, [None if rows is None else rows.path])
    with held(path), _job(circuit, report.top, report.options, rows) as job, _logs_kept(job, place, report):
        return _check(job, place, report, timeout, True, simulator)


@contextmanager
def _job(circuit: Circuit, top: str, options: Options, rows: Rows | None) -> Iterator[Job]:
    with about(rows.path if rows and rows.path else "the data"):
        if rows:
            rows.samples.check()
    subject, samples = as_built(circuit, options.raw_inputs, options.raw_format, rows.samples if rows else None)
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as bench:
        yield Job(subject, top, options, Vectors(subject.network.inputs, samples), Path(bench))


@contextmanager
def _logs_kept(job: Job, folder: Folder, report: Report) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        if error.log and (job.bench / error.log).exists():
            folder.write(replace(report, checks=[]), {f"{job.top}.{error.log}": (job.bench / error.log).read_bytes()})
            error.remedy = f"Its log is {folder.path / job.top}.{error.log}"
        raise


def _check(
    job: Job, folder: Folder, report: Report, seconds: float, must_prove: bool, simulator: str | None = None
) -> Report:
    network = job.circuit.network
    names = OUTPUT_CHOICES[job.options.outputs]
    ports = Ports(names, network.outputs, report.score_width, report.score_signed, bool(network.readout.cut))
    claim = Claim(folder.read, ports, report.latency_cycles, seconds, must_prove, simulator)
    report = replace(report, checks=find_target(report.target).check(job, claim))
    rows = [check.mismatch.row[None] for check in report.checks if check.mismatch]
    folder.remove(COUNTEREXAMPLE)
    if not rows or not folder.is_free(COUNTEREXAMPLE):
        return folder.write(report, {})
    np.save(content := io.BytesIO(), network.encode(rows[0]) if isinstance(network, RawNet) else rows[0])
    return folder.write(report, {COUNTEREXAMPLE: content.getvalue()})
