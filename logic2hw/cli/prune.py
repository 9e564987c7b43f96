from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from logic2hw import files
from logic2hw.cli.options import Json, Model, Reading
from logic2hw.cli.printing import conclude, show
from logic2hw.errors import InputError
from logic2hw.wording import counted

if TYPE_CHECKING:
    from logic2hw.prune import Pruned, Trial


def prune(
    model: Model,
    output: Annotated[Path, Option("-o", "--output", help="The .l2hw to write.")],
    reading: Reading,
    data: Annotated[Path | None, Option(help="Rows to fit to. Without them the function stays the same.")] = None,
    label: Annotated[str | None, Option("--class", metavar="K", help="Make a yes-or-no MiniNet for a class.")] = None,
    max_loss: Annotated[
        float | None, Option(metavar="POINTS", help="The accuracy that may be lost on new data; 0.5 by default.")
    ] = None,
    fit: Annotated[
        str | None, Option(metavar="TARGET", help="Fill a part: icebreaker, ice40:up5k, ice40:2000, cortex-m0:32k.")
    ] = None,
    outputs: Annotated[str, Option(metavar="scores|label|both", help="The ports that --fit makes room for.")] = "both",
    method: Annotated[str, Option(metavar="votes|cone", help="cone is the published MiniNet.")] = "votes",
    plot: Annotated[Path | None, Option(help="Draw accuracy against size to this .png or .svg.")] = None,
    seed: Annotated[int, Option(min=0, help="For the split of the rows, and their variations.")] = 0,
    as_json: Json = False,
) -> None:
    """Make a model smaller: with its function kept, within a loss of accuracy, or to fit a part."""
    from logic2hw import prune as pruning

    for path, suffixes in ((output, (".l2hw", ".safetensors")), (plot, (".png", ".svg"))):
        if path:
            files.keep_inputs(path, [model.path, data])
            files.require_suffix(path, *suffixes)
    if plot and not data:
        raise InputError("a plot of accuracy needs rows to measure it on", "Add --data.", str(plot))
    room = None
    if fit is not None:
        from logic2hw.deploy.fitting import budget

        room = budget(fit, outputs)
    circuit = model.load()
    rows = reading.rows(circuit, data) if data else None
    pruned = pruning.prune(circuit, rows, label=label, max_loss=max_loss, fit=room, method=method, seed=seed)
    if pruned.check:
        conclude([pruned.check], pruned.check.passed)
    pruned.circuit.save(output)
    facts = pruned.as_json()
    result, lines = facts | {"output": str(output)}, _summary(pruned, facts) | {"wrote": str(output)}
    if plot and pruned.estimate:
        from logic2hw.views.prune import draw_curve

        draw_curve(pruned.estimate, plot)
        result["plot"] = lines["plot"] = str(plot)
    show(result, lines, as_json)


def _summary(pruned: "Pruned", facts: dict[str, Any]) -> dict[str, str]:
    lines = {}
    if pruned.label is not None:
        lines["answers"] = f"yes or no for class {pruned.source.class_name(pruned.label)}"
    source = facts["source"]
    if source["gates"] or facts["gates"]:
        lines["gates"] = f"{facts['gates']:,}, from {source['source_gates']:,} ({source['gates']:,} once simplified)"
    lines["terms of sums"] = f"{facts['terms']:,}, from {source['terms']:,}"
    if facts["kind"] == "threshold":
        widths = "-".join(map(str, [pruned.circuit.network.inputs, *pruned.circuit.network.widths]))
        lines["parameters"] = f"{facts['parameters']:,}, from {source['parameters']:,}; the layers are {widths}"
    lines["cells"] = f"about {facts['estimated_cells']:,} four-input cells, from {source['estimated_cells']:,}"
    if pruned.room:
        lines["fits"] = f"{pruned.room[0]:,} of {pruned.room[1].limit:,} {pruned.room[1].unit}"
    if pruned.check:
        lines["check"] = str(pruned.check)
    if found := pruned.estimate:
        lines["rows"] = f"{counted(found.fitted_rows, 'row')} fitted, {found.held_out_rows:,} held out"
        lines["accuracy" if found.labelled else "agreement"] = _figures(found.chosen)
        if found.labelled:
            lines["the parent's"] = _figures(found.parent)
        lines["loss"] = "{:.2f} points (95% interval {:.2f} to {:.2f})".format(
            found.chosen.loss, *found.chosen.interval
        )
    if pruned.circuit.network is pruned.source.network:
        lines["note"] = "nothing smaller was found that would do, so this is the model as it was"
    return lines


def _figures(trial: "Trial") -> str:
    if trial.f1 is None:
        return f"{trial.accuracy:.2%}"
    return f"{trial.accuracy:.2%}; precision {trial.precision:.3f}, recall {trial.recall:.3f}, F1 {trial.f1:.3f}"
