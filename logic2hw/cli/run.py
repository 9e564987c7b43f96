from pathlib import Path
from typing import Annotated, Any

from typer import Option

from logic2hw import files
from logic2hw.cli.options import DataFile, Json, Model, Reading
from logic2hw.cli.printing import show
from logic2hw.errors import about

_SHOWN_ROWS = 10


def run(
    model: Model,
    data: DataFile,
    reading: Reading,
    output: Annotated[Path | None, Option("-o", "--output", help="Write the scores to this .npy or .csv.")] = None,
    as_json: Json = False,
) -> None:
    """Simulate a model on data, and give its accuracy if the data is labelled."""
    from logic2hw.formats import write_scores
    from logic2hw.networks.accuracy import correct_rows

    if output:
        files.keep_inputs(output, [model.path, data])
        files.require_suffix(output, ".npy", ".csv")
    circuit = model.load()
    rows = reading.rows(circuit, data)
    with about(data):
        scores = circuit.simulate(rows.samples)
        correct = None if rows.y is None else int(correct_rows(circuit.netlist, scores, rows.y).sum())
    result: dict[str, Any] = {"rows": len(scores)}
    lines: dict[str, object] = {"rows": f"{len(scores):,}"}
    if correct is not None and len(scores):
        result |= {"correct": correct, "accuracy": correct / len(scores)}
        lines["accuracy"] = f"{correct / len(scores):.2%} ({correct:,} of {len(scores):,})"
    if output:
        write_scores(output, scores)
        result["output"] = lines["wrote"] = str(output)
    elif correct is None:
        labels = circuit.network.readout.labels(scores[:_SHOWN_ROWS]).tolist()
        result["first_rows"] = [{"label": label, "scores": scores[row].tolist()} for row, label in enumerate(labels)]
        lines |= {f"row {row}": f"label {label}, scores {scores[row].tolist()}" for row, label in enumerate(labels)}
        if len(scores) > _SHOWN_ROWS:
            lines["..."] = "-o FILE writes every row"
    show(result, lines, as_json)
