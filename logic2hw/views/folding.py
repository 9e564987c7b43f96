"""The plot of a folded design's area against its rate."""

import io
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure


def area_against_rate(
    clocks: Sequence[int], cells: Sequence[float], block_rams: Sequence[float], built: tuple[int, float]
) -> str:
    """Return an SVG of the estimates at several rates. `built` has the clocks and the cells of this design."""
    figure = Figure(figsize=(6, 4.5))
    upper, lower = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    upper.plot(clocks, cells, marker=".", label="rough estimate")
    upper.plot(*built, "o", label="this design")
    upper.set(xscale="log", ylabel="cells", ylim=0)
    upper.legend()
    lower.plot(clocks, block_rams, marker=".")
    lower.set(xlabel="clocks a row (--fold)", ylabel="block RAMs", ylim=0)
    figure.subplots_adjust(left=0.15, right=0.97, top=0.97)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "logic2hw", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
