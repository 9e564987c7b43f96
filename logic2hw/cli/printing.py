"""Printing results: to stdout, as aligned text or as JSON. Messages go to stderr."""

import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from logic2hw.common.wording import printable

if TYPE_CHECKING:
    from logic2hw.deploy import Report
    from logic2hw.verify.checks import Check

INTERRUPTED = 130  # the exit code after Ctrl-C


def show(result: object, lines: Mapping[str, object], as_json: bool) -> None:
    print(json.dumps(result, indent=2) if as_json else aligned([[key, str(text)] for key, text in lines.items()]))


def aligned(table: list[list[str]]) -> str:
    table = [list(map(printable, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def finish(report: "Report", folder: Path, as_json: bool) -> None:
    """Print a build's report, and exit with 1 unless it passed."""
    lines, facts = report.summary(), report.facts
    lines["design"] += f", in {folder}"
    if "flash_command" in facts and report.passed:
        command, _, file = facts["flash_command"].rpartition(" ")
        lines["flash with"] = f"{command} {shlex.quote(str(folder / file))}"
        lines = dict(sorted(lines.items(), key=lambda line: line[0].startswith("not checked")))
    show(report.as_json(), lines, as_json)
    if "shortfall" in facts:
        print(printable(f"not met: {facts['shortfall']}"), file=sys.stderr)
    conclude(report.checks, report.passed)


def conclude(checks: Sequence["Check"], passed: bool) -> None:
    for check in checks:
        if not check.passed:
            print(f"check failed: {printable(check.what)}\n{_evidence(check)}", file=sys.stderr)
    if not passed:
        raise typer.Exit(1)


def _evidence(check: "Check") -> str:
    if not check.mismatch:
        return printable(f"  {check.problem}")
    sides = {"model": check.mismatch.expected, "found": check.mismatch.found}
    lines = [
        f"  {side}  " + ", ".join(f"{port} {value}" for port, value in ports.items()) for side, ports in sides.items()
    ]
    return "\n".join([f"  row    {''.join(map(str, check.mismatch.row))} (input 0 first)", *lines])
