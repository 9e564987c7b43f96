"""Writing a Matplotlib figure, with no display and no global state."""

from pathlib import Path

from matplotlib.figure import Figure

from logic2hw import files


def new_figure(width: float, height: float) -> Figure:
    """Its size is in inches."""
    return Figure((width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """As the PNG or SVG that the name asks for."""
    with files.replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=130)
