"""Writing a Matplotlib figure, with no display and no global state."""

from pathlib import Path

from matplotlib.figure import Figure

from logic2hw.common import files

LONGEST_NAME = 24


def new_figure(width: float, height: float) -> Figure:
    """Its size is in inches."""
    return Figure((width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """As the PNG or SVG that the name asks for."""
    with files.replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=130)


def short(name: str, longest: int = LONGEST_NAME) -> str:
    """Return a user's name as one line that Matplotlib prints as it is."""
    return one_line(name, longest).replace("$", r"\$")


def one_line(name: str, longest: int = LONGEST_NAME) -> str:
    name = "".join(c if c.isprintable() else " " for c in name)
    return name if len(name) <= longest else name[: longest - 1] + "…"
