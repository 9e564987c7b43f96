"""A whole sweep: what is left to run, the running, and the table and plots."""

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from logic2hw.common import progress
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.data.sources import keep_data
from logic2hw.sweep import table, work
from logic2hw.sweep.cluster import connected, run_points
from logic2hw.sweep.plan import Plan, read_plan
from logic2hw.sweep.store import Store
from logic2hw.views.sweep import draw_sweep

_CSV, _PLOTS = "results.csv", "results.png"


@dataclass(frozen=True)
class Swept:
    rows: list[table.Row]  # of the points that have ended, in the plan's order
    shown: list[str]  # the axes and the main figures
    points: int
    resumed: int  # points that an earlier run had finished
    written: list[Path]

    @property
    def failed(self) -> list[table.Row]:
        return [row for row in self.rows if row["status"] != "ok"]

    @property
    def interrupted(self) -> bool:
        return len(self.rows) < self.points


def sweep(
    plan: Plan | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Swept:
    """Run the points that `folder` does not hold yet: on a scheduler, or `workers` at a time on this machine."""
    plan = plan if isinstance(plan, Plan) else read_plan(Path(plan))
    require(workers is None or workers > 0, f"{workers} workers cannot work", "Give 1 or more.")
    require(not (scheduler and workers), "a scheduler has workers of its own", "Leave out --workers.")
    points = plan.points
    beside = {name: plan.beside(name) for name in plan.inputs}
    named = [plan.path, *plan.inputs.values(), *chain(*beside.values())]
    store = Store(Path(folder), [path for path in named if not path.is_dir()])
    keep_data(store.path / _PLOTS, plan.inputs.values())
    packed = {name: work.pack(path, beside[name]) for name, path in plan.inputs.items()}
    commands = [plan.commands(point, {name: place for name, (place, _) in packed.items()}) for point in points]
    keys = list(map(work.fingerprint, commands))
    store.claim([_CSV, _PLOTS, *(name for key in keys for name in store.names_of(key))])
    records = {key: record for key in keys if (record := store.finished(key))}
    jobs = {key: each for key, each in zip(keys, commands, strict=True) if key not in records}
    resumed, labels = sum(key in records for key in keys), dict(zip(keys, points, strict=True))
    if jobs:
        with suppress(KeyboardInterrupt), connected(scheduler, workers) as client:
            for key, record, model in run_points(client, jobs, dict(packed.values())):
                for name, (place, _) in packed.items() if "problem" in record else ():
                    record["problem"] = record["problem"].replace(place, name)
                records[key] = store.keep(key, record, model)
                label = " ".join(f"{axis}={labels[key][axis]!r}" for axis in plan.axes)
                progress.note(f"[{len(records)}/{len(labels)}] {label}{' failed' * ('problem' in record)}")
    rows = [table.row_of(point, records[key]) for key, point in zip(keys, points, strict=True) if key in records]
    written = _write(plan, store, rows, len(rows) == len(points)) if rows else []
    return Swept(rows, [*plan.axes, *table.headlines(plan, rows)], len(points), resumed, written)


def _write(plan: Plan, store: Store, rows: list[table.Row], whole: bool) -> list[Path]:
    store.write(_CSV, table.to_csv(rows))
    (store.path / _PLOTS).unlink(missing_ok=True)
    columns, plots = table.columns_of(rows), table.plots_of(plan, rows)
    missing = [name for plot in plots for name in plot.values() if name not in columns]
    if missing and whole and all(row["status"] == "ok" for row in rows):
        remedy = f"The results are kept: choose from {', '.join(columns)}, and run it again."
        raise InputError(f"a plot names {missing[0]!r}, which is no column", remedy, str(plan.path))
    if not (plots := [plot for plot in plots if not set(missing) & set(plot.values())]):
        return [store.path / _CSV]
    draw_sweep(rows, plots, store.path / _PLOTS)
    return [store.path / _CSV, store.path / _PLOTS]
