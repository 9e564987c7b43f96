"""Building a design into a folder, and checking what a folder holds."""

import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from logic2hw import emit
from logic2hw.circuit import Circuit, load
from logic2hw.common import progress
from logic2hw.common.validation import require
from logic2hw.deploy import names, raw, staleness
from logic2hw.deploy.folder import Folder, locked
from logic2hw.deploy.job import Artifacts, Claim, Job, Target
from logic2hw.deploy.options import Options
from logic2hw.deploy.report import FILE, Report
from logic2hw.deploy.targets import find_target
from logic2hw.errors import InputError, ToolError, about
from logic2hw.formats import to_l2hw
from logic2hw.graph.tensor import width_of
from logic2hw.networks.number_formats import NumberFormat
from logic2hw.networks.raw import RawNet
from logic2hw.networks.samples import Samples
from logic2hw.rows import Data, Rows, read_rows
from logic2hw.summary import reading_in_words
from logic2hw.synth import OUTPUT_CHOICES
from logic2hw.verify.checks import Check
from logic2hw.verify.ports import Ports
from logic2hw.verify.vectors import Vectors

TIMEOUT = 600.0
_BUILD_PROOF_SECONDS = 30
_WIDE_ROW = 2**20  # bits, above which the usual number of rows would take minutes just to make
_WIDE_SAMPLE_BITS = 2**29
_BUILD_EXHAUSTIVE_SECONDS = 10  # by an estimate, so that every machine runs the same checks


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
    chosen = find_target(target)
    wanted = Options(**options)
    wanted.require_only(chosen.takes, target)
    top = emit.check_name(circuit.name if name is None else name)
    rows = _checked_rows(circuit, data, encoded)
    samples = None if rows is None else rows.samples
    formats = raw.chosen_formats(circuit.network, wanted.raw_format, samples) if wanted.raw_inputs else None
    with locked(Path(folder)), _job(circuit, top, wanted, formats, samples) as job:
        output = Folder(Path(folder), [circuit.path, None if rows is None else rows.path])
        try:
            return _build(circuit, job, target, output, samples)
        except InputError as error:
            if not (smaller := chosen.smaller(job, error)):
                raise
        return _build(circuit, replace(job, options=smaller), target, output, samples)


def _build(circuit: Circuit, job: Job, target: str, output: Folder, samples: Samples | None) -> Report:
    chosen = find_target(target)
    artifacts = chosen.write(job)
    report = _start(
        output, Report(job.top, target, job.options, _facts(circuit, job, chosen, artifacts)), circuit, artifacts
    )
    with _logs_kept(job, output):
        if job.options.synth:
            artifacts = chosen.implement(job, artifacts)
            report = replace(report, facts=_facts(circuit, job, chosen, artifacts)).sealed()
            report = output.write(report, artifacts.sources | artifacts.products)
        job = _with_row_limit(_sampled_if_slow(job, chosen), chosen, _BUILD_PROOF_SECONDS)
        checks = _run_checks(job, output, report, samples, _BUILD_PROOF_SECONDS) + artifacts.checks
    return _conclude(job, output, _without_open_proofs(report, checks), samples)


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
    require(timeout >= 0, f"the timeout cannot be {timeout}", "Give seconds.")
    with locked(path):
        report = Report.read(path)
        present = {name: built for name, built in report.sha256.items() if (path / name).exists()}
        needed = {name: built for name, built in report.sha256.items() if not names.is_disposable(name)}
        report = Folder(path, []).write(replace(report, sha256=present | needed), {})  # it no longer says "passed"
        circuit = load(path / names.MODEL)
        rows = _checked_rows(circuit, data, encoded)
        samples = None if rows is None else rows.samples
        output = Folder(path, [None if rows is None else rows.path])
        with about(path / FILE):
            formats = raw.built_formats(circuit.network, report)
        with _job(circuit, report.top, report.options, formats, samples) as job, _logs_kept(job, output):
            limited = _with_row_limit(job, find_target(report.target), timeout)
            checks = _run_checks(limited, output, report, samples, timeout, simulator)
            return _conclude(limited, output, replace(report, checks=checks), samples)


def _checked_rows(circuit: Circuit, data: Data, encoded: bool) -> Rows | None:
    if data is None:
        return None
    rows = read_rows(circuit.network, data, encoded)
    with about(rows.path or "the data"):
        rows.samples.check()
    return rows


@contextmanager
def _job(
    circuit: Circuit, top: str, options: Options, formats: Sequence[NumberFormat] | None, samples: Samples | None
) -> Iterator[Job]:
    if formats:
        network = RawNet.around(circuit.network, formats)
        circuit = Circuit(network, circuit.path)
        samples = raw.checking_samples(network, samples)
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as bench:
        yield Job(circuit, top, options, Vectors(circuit.network.inputs, samples), Path(bench))


def _facts(model: Circuit, job: Job, target: Target, artifacts: Artifacts) -> dict[str, Any]:
    lows, highs = (job.circuit.netlist if target.unrolls(job) else job.circuit.network).score_bounds
    least = int(lows.min())
    facts: dict[str, Any] = {
        "score_width": width_of(least, int(highs.max())),
        "score_signed": least < 0,
        "latency_cycles": 0,
        **staleness.readout_facts(model.network.readout),
        "reading": model.reading,
    }
    if isinstance(job.circuit.network, RawNet):
        facts |= raw.facts(job.circuit.network)
    return facts | artifacts.facts


def _start(folder: Folder, report: Report, circuit: Circuit, artifacts: Artifacts) -> Report:
    """Write the model and the sources, and remove what they outdate of an earlier design of the same name."""
    model = to_l2hw(circuit.network)
    same_model = folder.holds(names.MODEL, model)
    report = folder.write(report.sealed(), {names.MODEL: model} | artifacts.sources)
    for name in report.earlier_files:
        outdated = not same_model or names.is_product(name) or names.is_log(name)
        if outdated and names.is_of_design(name, report.top):
            folder.remove(name)
    return report


def _sampled_if_slow(job: Job, target: Target) -> Job:
    if not target.unrolls(job):
        return job
    hurried = replace(job.vectors, hurried=True)
    seconds = len(job.vectors) * len(job.circuit.netlist.pins) / target.pins_a_second
    if hurried.method == job.vectors.method or seconds < _BUILD_EXHAUSTIVE_SECONDS:
        return job
    progress.note("note: the design is sampled, as every row takes longer. `logic2hw verify DIR` runs them all.")
    return replace(job, vectors=hurried)


def _with_row_limit(job: Job, target: Target, seconds: float) -> Job:
    limit = target.row_limit(job, seconds)
    if job.vectors.inputs > _WIDE_ROW:
        affordable = _WIDE_SAMPLE_BITS // job.vectors.inputs
        limit = min(limit or affordable, affordable)
    return replace(job, vectors=replace(job.vectors, limit=limit))


@contextmanager
def _logs_kept(job: Job, folder: Folder) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        if error.log and (job.bench / error.log).exists():
            folder.write(Report.read(folder.path), {f"{job.top}.{error.log}": (job.bench / error.log).read_bytes()})
            error.remedy = f"Its log is {folder.path / job.top}.{error.log}"
        raise


def _run_checks(
    job: Job, folder: Folder, report: Report, samples: Samples | None, seconds: float, simulator: str | None = None
) -> list[Check]:
    """`samples` are the user's rows, before any rounding."""
    network = job.circuit.network
    if failed := staleness.check_report(report, folder, network.readout):
        return failed
    outputs = OUTPUT_CHOICES[job.options.outputs]
    ports = Ports(outputs, network.outputs, report.score_width, report.score_signed, bool(network.readout.cut))
    claim = Claim(folder.read, ports, report.latency_cycles, seconds, simulator, report.facts)
    checks = find_target(report.target).check(job, claim)
    if isinstance(network, RawNet):
        checks += raw.checks(network, samples, job.options)
    return checks + staleness.check_files(report, folder)


def _without_open_proofs(report: Report, checks: list[Check]) -> Report:
    """A build passes on samples where a proof is left open, and says so."""
    sentences = [
        f"It was sampled, not proved, that {check.what}. `logic2hw verify DIR` gives the proof more time."
        for check in checks
        if check.undecided
    ]
    return replace(report, checks=[check for check in checks if not check.undecided], not_checked=sentences)


def _conclude(job: Job, folder: Folder, report: Report, samples: Samples | None) -> Report:
    """Write the finished report, and the first row that failed."""
    folder.remove(names.COUNTEREXAMPLE)
    listed = {name: built for name, built in report.sha256.items() if name != names.COUNTEREXAMPLE}
    earlier = {name: built for name, built in report.earlier_files.items() if (folder.path / name).exists()}
    report = replace(report, sha256=listed, earlier_files=earlier)
    report = replace(report, not_checked=[*report.not_checked, *_not_checked(job, folder, report, samples)])
    if not all(check.passed or check.undecided for check in report.checks):
        # The proof of a part must not be taken for a proof of a build that failed.
        shown = [check for check in report.checks if not (check.passed and check.method == "proved")]
        report = replace(report, checks=shown)
    if staleness.changed_design_files(report, folder):
        report = report.without_figures()
    return folder.write(report, _counterexample(job, report.checks) if folder.is_free(names.COUNTEREXAMPLE) else {})


def _not_checked(job: Job, folder: Folder, report: Report, samples: Samples | None) -> Iterator[str]:
    if (reading := report.facts.get("reading")) and not reading["confirmed"]:
        yield f"The checks start from the model as it was read, which is {reading_in_words(reading)}."
    if isinstance(job.circuit.network, RawNet):
        yield from raw.not_checked(job.circuit.network, samples)
    if samples and job.vectors.data_rows < len(samples) and job.vectors.method != "exhaustive":
        yield (
            f"Only the first {job.vectors.data_rows:,} of the data's {len(samples):,} rows were run, as the checks are "
            "slow. `logic2hw verify DIR --data DATA --timeout SECONDS` runs more, the more time it has."
        )
    yield from find_target(report.target).not_checked(job)
    yield from staleness.not_tied(report, folder)


def _counterexample(job: Job, checks: list[Check]) -> dict[str, bytes]:
    """Return the file of the first row that failed, as the model's encoded bits, if a row did."""
    rows = [check.mismatch.row[None] for check in checks if check.mismatch]
    if not rows:
        return {}
    network = job.circuit.network
    content = io.BytesIO()
    np.save(content, network.encode(rows[0]) if isinstance(network, RawNet) else rows[0])
    return {names.COUNTEREXAMPLE: content.getvalue()}
