from pathlib import Path
from typing import Annotated

from typer import Option

from logic2hw.cli.data_options import Reading, check_output
from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Json
from logic2hw.cli.printing import conclude, show
from logic2hw.errors import InputError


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
    fine_tune: Annotated[bool, Option(help="Train the gates that are kept on the labels, if that gains.")] = True,
    plot: Annotated[Path | None, Option(help="Draw accuracy against size to this .png or .svg.")] = None,
    seed: Annotated[int, Option(min=0, help="For the split of the rows, and their variations.")] = 0,
    as_json: Json = False,
) -> None:
    """Make a model smaller: with its function kept, within a loss of accuracy, or to fit a part."""
    from logic2hw.prune import pruning

    check_output(output, (".l2hw", ".safetensors"), model, data)
    check_output(plot, (".png", ".svg"), model, data)
    if plot and not data:
        raise InputError("a plot of accuracy needs rows to measure it on", "Add --data.", str(plot))
    room = None
    if fit is not None:
        from logic2hw.deploy.fitting import budget

        room = budget(fit, outputs)
    circuit = model.load()
    rows = reading.rows(circuit, data) if data else None
    pruned = pruning.prune(
        circuit, rows, label=label, max_loss=max_loss, fit=room, method=method, fine_tune=fine_tune, seed=seed
    )
    if pruned.check:
        conclude([pruned.check], pruned.check.passed)
    pruned.circuit.save(output)
    result, lines = pruned.as_json() | {"output": str(output)}, pruned.summary() | {"wrote": str(output)}
    if plot and pruned.estimate:
        from logic2hw.views.prune import draw_curve

        draw_curve(pruned.estimate, plot)
        result["plot"] = lines["plot"] = str(plot)
    show(result, lines, as_json)
