"""Whether a report and the files that no check examines still belong to the design in the folder."""

from collections.abc import Iterator

from logic2hw.common.wording import flag
from logic2hw.deploy import names
from logic2hw.deploy.folder import Folder
from logic2hw.deploy.report import FILE, Report
from logic2hw.deploy.targets import find_target
from logic2hw.netlist import Readout
from logic2hw.verify.checks import Check

_LIMITS = ("clock", "flash", "ram")  # the options that a figure must meet


def readout_facts(readout: Readout) -> dict[str, list[float]]:
    return {"scale": list(readout.scale), "offset": list(readout.offset)}


def check_report(report: Report, folder: Folder, readout: Readout) -> list[Check]:
    """Return a failed check unless the report is that of a whole build of this model."""
    return _failure(f"{FILE} describes a whole build of the model", _report_problems(report, folder, readout))


def check_files(report: Report, folder: Folder) -> list[Check]:
    """Return a failed check if a file that the other checks did not examine is no longer tied to the design."""
    return _failure("the files that no other check covers are as they were built", _file_problems(report, folder))


def changed_design_files(report: Report, folder: Folder) -> list[str]:
    """Return the changed files among those that figures were measured on."""
    return [name for name in _changed(report, folder) if not (names.is_disposable(name) or names.is_for_editing(name))]


def not_tied(report: Report, folder: Folder) -> Iterator[str]:
    """Yield a sentence for each kind of thing in the folder that is neither checked nor tied to the design."""
    if edited := changed_design_files(report, folder):
        yield f"Area and timing: the figures and logs are from before {', '.join(edited)} changed, and are withheld."
    if names.MODEL in _changed(report, folder):
        yield f"{names.MODEL} has changed since the build, so the checks are not against the model that was built."
    if not report.seal:
        unexamined = [name for name in report.files if name not in folder.examined | {names.MODEL}]
        yield f"This build has no hashes, so nothing ties {', '.join([*unexamined, 'its figures'])} to the design."
    if report.earlier_files:
        yield f"Earlier builds left {', '.join(sorted(report.earlier_files))}, which may be of another model."


def _failure(what: str, problems: Iterator[str]) -> list[Check]:
    problem = "; ".join(problems)
    return [Check.of(what, "compared", 0, f"{problem}. Build it again.")] if problem else []


def _changed(report: Report, folder: Folder) -> list[str]:
    return [name for name, built in report.sha256.items() if built and folder.digest(name) != built]


def _report_problems(report: Report, folder: Folder, readout: Readout) -> Iterator[str]:
    for key, value in readout_facts(readout).items():
        if report.facts.get(key) != value:
            yield f"its `{key}` is not the model's"
    if report.seal and report.seal != report.sealed().seal:
        yield "its options or figures were edited"
    elif report.options.synth and not find_target(report.target).is_implemented(report.facts):
        yield "the build stopped before its tools had finished"
    for name in report.files:
        if not (folder.path / name).is_file():
            yield f"{name} is missing"


def _file_problems(report: Report, folder: Folder) -> Iterator[str]:
    for name in _changed(report, folder):
        if name not in folder.examined | {names.MODEL}:
            yield f"{name} has changed since the build"
    edited = ", ".join(name for name in changed_design_files(report, folder) if name in folder.examined)
    if not edited:
        return
    for name in report.files:
        if names.is_product(name) and name not in folder.examined:
            yield f"{name} was made before {edited} changed"
    for option in _LIMITS:
        if getattr(report.options, option):
            yield f"{flag(option)} was met before {edited} changed"
