import inspect
import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from logic2hw.cli.data_options import Header, LabelColumn, check_output
from logic2hw.cli.options import Json
from logic2hw.cli.printing import INTERRUPTED, aligned, show
from logic2hw.common.wording import flag
from logic2hw.errors import InputError

if TYPE_CHECKING:
    from logic2hw.train import Trained


class Kind(StrEnum):
    luts = "luts"
    hex = "hex"
    threshold = "threshold"
    mlp = "mlp"
    gates = "gates"


@dataclass(frozen=True)
class Classifying:
    test: Annotated[Path | None, Option(help="Not hex: held-out rows, in place of a share of --data.")] = None
    hold_out: Annotated[float | None, Option(metavar="SHARE", help="Not hex: 0.2, or none of a table.")] = None
    target_columns: Annotated[int | None, Option(min=1, metavar="N", help="Not hex: the last N are targets.")] = None
    layers: Annotated[str | None, Option(help='mlp: as "2:sigmoid,1:sigmoid". luts: as 2000,1000.')] = None
    epochs: Annotated[int | None, Option(help="luts, mlp: passes over the data.")] = None
    learning_rate: Annotated[float | None, Option(help="luts, mlp: Adam's first step size.")] = None
    input_bits: Annotated[int | None, Option(help="mlp: of a fixed-point input; 8.")] = None
    weight_bits: Annotated[int | None, Option(help="mlp: of a hardened weight, at most; 8.")] = None
    levels: Annotated[int | None, Option(help="luts, threshold: thresholds for each real column.")] = None
    batch_size: Annotated[int | None, Option(help="luts: rows a step; 256.")] = None
    tau: Annotated[float | None, Option(help="luts: what divides the votes in the loss.")] = None
    hidden: Annotated[str | None, Option(help="threshold: as 32,16, or none. By default one layer grows.")] = None
    weights: Annotated[str | None, Option(metavar="ternary|binary", help="threshold: binary is ±1.")] = None
    generations: Annotated[int | None, Option(help="threshold: at most this many.")] = None
    population: Annotated[int | None, Option(help="threshold: offspring a generation; 200.")] = None


@dataclass(frozen=True)
class Luts:
    fit: Annotated[str | None, Option(metavar="TARGET", help="luts: the room to fill, as xc7:850 or icebreaker.")] = (
        None
    )
    pins: Annotated[int | None, Option(help="luts: of a LUT; those of --fit's fabric, or 6.")] = None
    convolutions: Annotated[str | None, Option(help="luts: the channels of each, as 32,64.")] = None
    start: Annotated[Path | None, Option("--from", metavar="MODEL", help="luts: a net to fine-tune.")] = None
    teacher: Annotated[Path | None, Option(metavar="MODEL", help="luts: any model to learn from.")] = None
    warp: Annotated[float | None, Option(help="luts: the strength of random turns and shifts; 1 is 12°.")] = None
    noise: Annotated[float | None, Option(metavar="SHARE", help="luts: of bits taken from other rows.")] = None
    threads: Annotated[int | None, Option(help="luts: at most this many; all cores.")] = None


@dataclass(frozen=True)
class Grid:
    rows: Annotated[int | None, Option(help="hex: 24.")] = None
    columns: Annotated[int | None, Option(help="hex: 10, unless the inputs lie on other steps.")] = None
    ramp: Annotated[int | None, Option(help="hex: rows that widen, and that narrow; half of all.")] = None
    method: Annotated[str | None, Option(metavar="auto|sat|anneal", help="hex: auto tries SAT first.")] = None
    fewest_rows: Annotated[bool | None, Option("--fewest-rows", help="hex: for zero error, up to --rows.")] = None
    conflicts: Annotated[int | None, Option(help="hex: the limit of a SAT search; 100000.")] = None
    round_targets: Annotated[bool | None, Option("--round-targets", help="hex: to the grid's steps.")] = None


@dataclass(frozen=True)
class Annealing:
    steps: Annotated[int | None, Option(help="hex: of annealing; 50000.")] = None
    candidates: Annotated[int | None, Option(help="hex: mutated copies a step; 64.")] = None
    start_temperature: Annotated[float | None, Option(help="hex: 1.0.")] = None
    end_temperature: Annotated[float | None, Option(help="hex: 0.001.")] = None
    mutations: Annotated[int | None, Option(help="hex: of a copy at first; 12.")] = None
    mutation_decay: Annotated[float | None, Option(help="hex: their factor each step; 0.99.")] = None
    restart_after: Annotated[int | None, Option(help="hex: steps with no gain; 5000.")] = None
    penalty: Annotated[float | None, Option(help="hex: where no output fires and one should; 1e6.")] = None


def train(
    kind: Annotated[Kind, Argument(metavar="luts|gates|hex|threshold|mlp", help="gates is luts with two pins.")],
    data: Annotated[Path, Option(help="A row a sample. The target is the column 'label', or else the last.")],
    output: Annotated[Path, Option("-o", "--output", help="The .l2hw to write.")],
    luts: Luts,
    classifying: Classifying,
    grid: Grid,
    annealing: Annealing,
    label_column: LabelColumn = None,
    header: Header = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same net.")] = 0,
    plot: Annotated[Path | None, Option(help="The loss plot, .png or .svg; OUT.loss.png by default.")] = None,
    no_plot: Annotated[bool, Option("--no-plot", help="Write no loss plot.")] = False,
    as_json: Json = False,
) -> None:
    """Train a network on data. Ctrl-C saves the best so far. An option that is left out is chosen from the data."""
    from logic2hw import train as trainers

    inputs = (data, classifying.test, luts.start, luts.teacher)
    check_output(output, (".l2hw",), None, *inputs)
    plot = plot or _usual_plot(output, data, classifying.test)
    check_output(None if no_plot else plot, (".png", ".svg"), None, *inputs)
    trainer = getattr(trainers, f"train_{kind}")
    has_luts = kind in (Kind.luts, Kind.gates)
    keywords = inspect.signature(trainers.train_luts if has_luts else trainer).parameters
    taken = {*keywords, *(vars(annealing) if kind == Kind.hex else ())}
    given = vars(luts) | vars(classifying) | vars(grid) | vars(annealing)
    options = {name: value for name, value in given.items() if value is not None}
    for name, value in options.items():
        if name not in taken:
            option = flag("from" if name == "start" else name)
            raise InputError(f"`train {kind}` does not take {option}", "See `logic2hw train --help`.")
        if name in ("hidden", "convolutions") or (name == "layers" and has_luts):
            options[name] = _sizes(name, value)
    if luts.fit is not None:
        from logic2hw.deploy.fitting import budget

        options["fit"] = budget(luts.fit, "label")
    try:
        trained: Trained = trainer(data, label_column=label_column, header=header, seed=seed, **options)
    except trainers.NoGridError as error:
        show({"sat": error.verdict, "learned": False}, {"SAT": error.cause}, as_json)
        print(f"no grid was written. {error.remedy}", file=sys.stderr)
        raise Exit(1) from error
    trained.circuit.save(output)
    written = {"output": str(output)}
    if not no_plot:
        from logic2hw.common.figures import save_figure
        from logic2hw.views.training import training_figure

        save_figure(training_figure(trained.charts), plot)
        written["plot"] = str(plot)
    facts = trained.facts
    show(facts | written, trained.summary() | {"wrote": ", ".join(written.values())}, as_json)
    if "predictions" in facts and not as_json:
        _print_predictions(facts["predictions"], facts["rows"])
    if facts["interrupted"]:
        print("interrupted: the best net so far is saved", file=sys.stderr)
        raise Exit(INTERRUPTED)


def _usual_plot(output: Path, *data: Path | None) -> Path:
    """The plot lies beside the model. Among the images that are trained on, it is no PNG."""
    from logic2hw.formats.data.images import LOSS_PLOT

    among_images = any(folder and output.resolve().is_relative_to(folder.resolve()) for folder in data)
    return output.with_suffix(LOSS_PLOT + (".svg" if among_images else ".png"))


def _sizes(name: str, text: str) -> list[int]:
    try:
        return [] if text in ("none", "0") else [int(size) for size in text.split(",")]
    except ValueError as error:
        raise InputError(f"{flag(name)} cannot be {text!r}", "Give a size a layer, such as 32,16.") from error


def _print_predictions(predictions: list[dict[str, Any]], rows: int) -> None:
    def text(key: str, value: Any) -> str:
        form = ".3f" if key == "float" else ".4g"
        return " ".join(format(each, form) for each in value) if isinstance(value, list) else str(value)

    table = [list(predictions[0]), *([text(*item) for item in row.items()] for row in predictions)]
    print(f"\n{aligned(table)}")
    if rows > len(predictions):
        print(f"... and {rows - len(predictions):,} more")
