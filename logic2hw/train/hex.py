"""Training a hex grid on a table of x and y: exactly by SAT where it can, and else by annealing."""

from dataclasses import replace
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError, Logic2hwError
from logic2hw.formats import Layout
from logic2hw.networks import HexGrid, Network
from logic2hw.networks.hexgrid import OR, row_widths
from logic2hw.rows import Data, with_labels
from logic2hw.train.annealing import Schedule, anneal
from logic2hw.train.encoding import encoded
from logic2hw.train.exact import solve
from logic2hw.train.examples import Examples, read_examples
from logic2hw.train.result import Chart, Trained
from logic2hw.train.running import Run, require_positive, running

METHODS = ("auto", "sat", "anneal")
_USUAL_COLUMNS, _MOST_GUESSED = 10, 64
_MOST_VALUES = 2**25  # cells times the inputs that they are run on
_SLACK = 0.01  # of a step, for thirds written as 0.333


class NoGridError(Logic2hwError):
    """The SAT method alone was asked for, and gave no grid. `verdict` is "none" or "undecided"."""

    verdict = "undecided"


def train_hex(
    data: Data,
    y: Data = None,
    *,
    rows: int | None = None,
    columns: int | None = None,
    ramp: int | None = None,
    method: str = "auto",
    fewest_rows: bool = False,
    conflicts: int = 100_000,
    round_targets: bool = False,
    label_column: str | int | None = None,
    header: bool | None = None,
    seed: int = 0,
    **schedule: Any,
) -> Trained:
    """`ramp` is half of the rows unless given. `conflicts` bounds a SAT search. `Schedule` has the other options."""
    require(method in METHODS, f"--method cannot be {method!r}", f"Choose from {', '.join(METHODS)}.")
    require(not fewest_rows or method != "anneal", "annealing cannot find the fewest rows", "Leave out --method.")
    require(seed >= 0, f"the seed cannot be {seed}", "Give 0 or more.")
    require_positive(rows=rows, columns=columns, ramp=ramp, conflicts=conflicts)
    cooling = Schedule(**schedule)
    examples = read_examples(with_labels(data, y), Layout(label_column=label_column, header=header))
    if (examples.x.shape[1], examples.y.shape[1]) != (1, 1) or examples.legend.classes or examples.schema:
        raise InputError("a hex grid maps one number to one number", "Give two columns, x and y.", examples.source)
    columns = columns or _usual_columns(examples.x)
    grid = _blank(rows or max(24, 2 * columns + 4, 2 * (ramp or 0)), columns, ramp)
    bits, wanted = _table(examples, grid, round_targets)
    if len(examples) > 1 and examples.label_columns:
        examples.require_varied_targets()
    lit, first = np.unique(bits @ np.arange(1, columns + 1), return_index=True)
    cases = lit[lit > 0] - 1, wanted[first][lit > 0]
    facts: dict[str, Any] = examples.facts | {"method": "sat"}
    with running() as run:
        found = None
        if method != "anneal":
            sizes = range(2 * (ramp or 1), grid.rows + 1) if fewest_rows else range(grid.rows, grid.rows + 1)
            found, verdicts = _search(sizes, columns, ramp, cases, conflicts, run)
            facts["sat"] = verdicts[-1] if found or len(verdicts) == len(sizes) else "undecided"
            if fewest_rows and found:
                facts["fewest_rows_proved"] = "undecided" not in verdicts
        if not found and method == "sat":
            raise _no_grid(grid, facts["sat"])
        charts = [Chart("Summed error, with penalties", "step", is_loss=True)]
        if not found:
            if "sat" in facts and not run.stopped:
                progress.note(f"note: {_no_grid(grid, facts['sat']).cause}; annealing instead")
            found, steps = anneal(grid, *cases, cooling, seed, run, charts[0])
            facts |= {"method": "anneal", "steps": steps, "candidates": steps * cooling.candidates}
        circuit = Circuit(Network.of_grid(found, legend=examples.legend))
        misses = np.abs(circuit.reference(examples.x)[:, 0] - wanted)
        error = int(misses[first].sum()) / columns
        if facts["method"] == "sat":
            charts = [Chart("Summed error", "step", True, [0], {"found by SAT": [error]})]
        facts |= {"grid_rows": found.rows, "columns": columns, "ramp": found.ramp, "error": error}
        facts |= {"held_out": False, "rows": len(misses), "correct": int((misses == 0).sum())}
        return run.result(circuit, facts | {"accuracy": float((misses == 0).mean()), "learned": not error}, charts)


def _search(
    sizes: range, columns: int, ramp: int | None, cases: tuple[Array, Array], conflicts: int, run: Run
) -> tuple[HexGrid | None, list[str]]:
    """The first size with an exact grid. More rows do not always help, so none is skipped."""
    verdicts = []
    for index in run.steps("Solving", len(sizes)):
        grid = _blank(sizes[index], columns, ramp)
        verdict, cells = solve(grid, *cases, conflicts, run)
        verdicts.append(verdict)
        if cells is not None:
            return replace(grid, cells=cells), verdicts
    return None, verdicts


def _no_grid(grid: HexGrid, verdict: str) -> NoGridError:
    size = f"grid of {grid.rows} rows, {grid.columns} columns and ramp {grid.ramp}"
    error = (
        NoGridError(f"SAT proved that no {size} has zero error", "Add rows, or anneal with --method auto.")
        if verdict == "none"
        else NoGridError(f"SAT did not decide whether a {size} has zero error", "Raise --conflicts.")
    )
    error.verdict = verdict
    return error


def _blank(rows: int, columns: int, ramp: int | None) -> HexGrid:
    ramp = ramp or max(1, rows // 2)
    require(2 * ramp <= rows, f"two ramps of {ramp} rows do not fit a grid of {rows}", "Add --rows, or lower --ramp.")
    small = rows * (columns + ramp) * columns <= _MOST_VALUES and columns <= 1024
    require(small, f"a grid of {rows:,} rows and {columns:,} columns is too large to train", "Use a smaller one.")
    return HexGrid(rows, columns, ramp, np.full(sum(row_widths(rows, columns, ramp)), OR, np.int8))


def _on_steps(values: Array, columns: int) -> Array:
    return np.asarray(np.abs(values * float(columns) - np.rint(values * float(columns))) <= _SLACK)


def _usual_columns(x: Array) -> int:
    """Ten, unless the inputs lie on other steps."""
    counts = (_USUAL_COLUMNS, *range(2, _MOST_GUESSED + 1))
    return next((count for count in counts if _on_steps(x, count).all()), _USUAL_COLUMNS)


def _table(examples: Examples, grid: HexGrid, round_targets: bool) -> tuple[Array, Array]:
    """Each row's input bits, and its target in columns' units."""
    x, y, columns = examples.x, examples.y, grid.columns
    examples.require_each(grid.encoder.accepts(x), x, "has the input {}, outside 0 to 1", "Scale the inputs.")
    bits, wanted, most = encoded(grid.encoder, x), np.rint(y * columns), columns * (columns + 1) // 2
    cause, step = "has the target {}, which a grid cannot express: ", f"{1 / columns:g}"
    reach = f"{columns} columns give 0 to {most / columns:g}"
    examples.require_each((wanted >= 0) & (wanted <= most), y, cause + reach, "Scale the targets.")
    remedy = "Pass --round-targets, or choose other --columns."
    examples.require_each(_on_steps(y, columns) | round_targets, y, cause + f"its outputs are steps of {step}", remedy)
    dark = "an input of 0 lights no column, so f(0) = 0 for every grid"
    examples.require_each(bits.any(axis=1, keepdims=True) | (wanted == 0), y, cause + dark, "Make it 0, or remove it.")
    replace(examples, y=wanted).check_agreement(bits, exactly=True)
    return bits, wanted[:, 0].astype(np.int64)
