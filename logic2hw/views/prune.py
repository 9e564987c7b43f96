"""Accuracy against size, for the nets that pruning tried."""

from pathlib import Path

from logic2hw.common.figures import new_figure, save_figure
from logic2hw.prune.result import Estimate


def draw_curve(found: Estimate, path: Path) -> None:
    figure = new_figure(7, 4.2)
    axes, top = figure.subplots(), 100 * found.parent.accuracy
    curve = sorted(found.curve, key=lambda trial: trial.size.estimated_cells)
    sizes = [max(1, trial.size.estimated_cells) for trial in curve]
    highs, lows = ([top - trial.interval[end] for trial in curve] for end in (0, 1))
    axes.fill_between(sizes, lows, highs, alpha=0.2, linewidth=0, label="95% interval of the loss")
    axes.plot(sizes, [100 * trial.accuracy for trial in curve], ".-", label="nets tried")
    axes.axhline(top, color="grey", linewidth=0.8, linestyle=":")
    for trial, name, style in ((found.parent, "parent", "ks"), (found.chosen, "chosen", "C1*")):
        cells = trial.size.estimated_cells
        axes.plot(
            max(1, cells), 100 * trial.accuracy, style, ms=10, label=f"{name}: {trial.accuracy:.2%}, {cells:,} cells"
        )
    floor = max(axes.get_ylim()[0], top - max(15, 2 * found.chosen.loss))
    measure = "accuracy" if found.labelled else "agreement with the parent"
    axes.set(xscale="log", xlabel="estimated four-input cells", ylabel=f"{measure}, %")
    axes.set(ylim=(floor, max([top, *highs]) + 1), title=f"On {found.held_out_rows:,} rows that were not fitted")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    save_figure(figure, path)
