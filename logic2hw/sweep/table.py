"""The results as a table: a row a point, and a column for each option and each figure that a step printed."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from logic2hw.common.wording import spreadsheet_text
from logic2hw.sweep.plan import STEPS, Plan, Point

Row = dict[str, Any]
_UNSHOWN = ("output", "plot", "generator", "top", "options", "files", "checks", "predictions", "interrupted")
_HEADLINES = ("train.error", "train.accuracy", "prune.accuracy", "prune.gates", "build.fmax_mhz")
_MOST_PLOTS = 6


def row_of(point: Point, record: dict[str, Any]) -> Row:
    """A figure that has the name of an option, such as `rows`, is `step.result.name`."""
    row: Row = dict(point)
    for step in STEPS:
        for name, value in _flat(record.get(step, {})):
            if point.get(f"{step}.{name.replace('_', '-')}") != value:
                row[f"{step}.result.{name}" if f"{step}.{name}" in point else f"{step}.{name}"] = value
    return row | {"saved": record.get("model", ""), "status": record.get("problem", "ok")}


def _flat(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if name in _UNSHOWN or value is None:
            continue
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, value
        elif not any(isinstance(each, dict | list) for each in value):
            yield prefix + name, ",".join(map(str, value))


def columns_of(rows: list[Row]) -> list[str]:
    return sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name in ("saved", "status"))


def headlines(plan: Plan, rows: list[Row]) -> list[str]:
    """The figures most worth showing: those that the plan plots, and each step's main ones."""
    columns = columns_of(rows)
    usual = [name for name in columns if name in _HEADLINES or name.startswith("build.resources.")]
    names = dict.fromkeys([*(plot["y"] for plot in plan.plots), *usual])
    return [name for name in names if name in columns and name not in plan.choices]


def plots_of(plan: Plan, rows: list[Row]) -> list[dict[str, str]]:
    """The plan's, or else each headline against the first numeric axis, with a line for each value of another."""
    axes = sorted(plan.axes, key=lambda name: (name.endswith(".seed"), isinstance(plan.choices[name][0], str)))
    if plan.plots or not axes:
        return plan.plots
    by = {"by": axes[1]} if len(axes) > 1 and not axes[1].endswith(".seed") else {}
    return [{"x": axes[0], "y": name} | by for name in headlines(plan, rows)[:_MOST_PLOTS]]


def to_csv(rows: list[Row]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), columns_of(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _as_text(value) for name, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="replace")


def _as_text(value: Any) -> Any:
    return spreadsheet_text(value) if isinstance(value, str) else value
