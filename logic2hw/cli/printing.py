"""Printing results: to stdout, as aligned text or as JSON. Messages go to stderr."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from logic2hw.deploy import Report
    from logic2hw.verify.crosscheck import Check


def show(result: object, lines: Mapping[str, object], as_json: bool) -> None:
    width = max(map(len, lines))
    print(
        json.dumps(result, indent=2) if as_json else "\n".join(f"{key:{width}}  {text}" for key, text in lines.items())
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def finish(report: "Report", folder: Path, as_json: bool) -> None:
    """Print a build's report, and exit with 1 unless every check passed."""
    kind = "signed" if report.score_signed else "unsigned"
    lines = {
        "design": f"{report.top}, for target {report.target}, in {folder}",
        "files": ", ".join(report.files),
        "scores": f"{counted(report.score_width, 'bit')} each, {kind}",
        "resources": ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in report.resources.items()),
    }
    lines |= {f"check {number}": _verdict(check) for number, check in enumerate(report.checks, 1)}
    show(report.as_json(), lines, as_json)
    for check in report.checks:
        if not check.passed:
            print(f"check failed: {check.what}\n{_evidence(check)}", file=sys.stderr)
    if not report.passed:
        raise typer.Exit(1)


def _verdict(check: "Check") -> str:
    return f"{'passed' if check.passed else 'FAILED'} ({check.method}, {check.vectors:,} rows): {check.what}"


def _evidence(check: "Check") -> str:
    if not check.mismatch:
        return f"  {check.problem}"
    sides = {"model": check.mismatch.expected, "found": check.mismatch.found}
    lines = [
        f"  {side}  " + ", ".join(f"{port} {value}" for port, value in ports.items()) for side, ports in sides.items()
    ]
    return "\n".join([f"  row    {''.join(map(str, check.mismatch.row))} (input 0 first)", *lines])
