from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import logic2hw
from logic2hw import files
from logic2hw.cli.options import Classes, Encoded, Inputs, Json, Model
from logic2hw.cli.printing import show
from logic2hw.errors import about

_SHOWN_ROWS = 10


def run(
    model: Model,
    data: Annotated[Path, Argument(metavar="DATA", help="A row a sample, with labels if you want the accuracy.")],
    output: Annotated[Path | None, Option("-o", "--output", help="Write the scores to this .npy or .csv.")] = None,
    encoded: Encoded = False,
    classes: Classes = None,
    inputs: Inputs = None,
    as_json: Json = False,
) -> None:
    """Simulate a model on data, and give its accuracy if the data is labelled."""
    from logic2hw.formats import read_data, write_scores
    from logic2hw.networks.accuracy import correct_rows

    if output:
        files.keep_inputs(output, [model, data])
        files.require_suffix(output, ".npy", ".csv")
    circuit, dataset = logic2hw.load(model, classes, inputs), read_data(data)
    with about(data):
        scores = circuit.scores(dataset.x, encoded)
        correct = None if dataset.y is None else int(correct_rows(circuit.netlist, scores, dataset.y).sum())
    result: dict[str, Any] = {"rows": len(scores)}
    lines: dict[str, object] = {"rows": f"{len(scores):,}"}
    if correct is not None and len(scores):
        result |= {"correct": correct, "accuracy": correct / len(scores)}
        lines["accuracy"] = f"{correct / len(scores):.2%} ({correct:,} of {len(scores):,})"
    labels = circuit.network.readout.labels(scores[:_SHOWN_ROWS])
    if output:
        write_scores(output, scores, labels)
        result["output"] = lines["wrote"] = str(output)
    elif correct is None:
        result["first_rows"] = [
            {"label": int(label), "scores": scores[row].tolist()} for row, label in enumerate(labels)
        ]
        lines |= {f"row {row}": f"label {label}, scores {scores[row].tolist()}" for row, label in enumerate(labels)}
        if len(scores) > _SHOWN_ROWS:
            lines["..."] = "-o FILE writes every row"
    show(result, lines, as_json)
