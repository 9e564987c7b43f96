"""The curves of a training run."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from logic2hw.common.figures import new_figure
from logic2hw.train import Chart

_WIDE_RANGE = 100  # a ratio of values from which the axis is logarithmic


def training_figure(charts: Sequence[Chart]) -> Figure:
    figure = new_figure(5 * len(charts), 3.8)
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        for name, values in chart.curves.items():
            axes.plot(chart.steps, values, label=name, marker="o" if len(values) < 4 else "", linewidth=1.3)
        values = [value for curve in chart.curves.values() for value in curve]
        least = min((value for value in values if value > 0), default=1)
        if chart.is_loss and max(values) > _WIDE_RANGE * least:
            axes.set_yscale("symlog", linthresh=least)
        if chart.is_loss and min(values) == 0:
            axes.set_ylim(bottom=-least / 20)
        axes.set(title=chart.title, xlabel=chart.unit)
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    return figure
