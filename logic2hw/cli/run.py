from pathlib import Path
from typing import Annotated, Any

from typer import Option

from logic2hw import files
from logic2hw.cli.options import Baud, DataFile, Json, Model, RawFormat, RawInputs, Reading
from logic2hw.cli.printing import conclude, show
from logic2hw.errors import about

_SHOWN_ROWS = 10


def run(
    model: Model,
    data: DataFile,
    reading: Reading,
    output: Annotated[Path | None, Option("-o", "--output", help="Write the scores to this .npy or .csv.")] = None,
    trace: Annotated[Path | None, Option(help="Write every gate's waveform to this .vcd.")] = None,
    trace_rows: Annotated[int, Option(min=1, help="The rows to trace, from the first.")] = 256,
    port: Annotated[str | None, Option(help="Also ask the board on this serial port, and compare.")] = None,
    baud: Baud = None,
    raw_inputs: RawInputs = False,
    raw_format: RawFormat = None,
    as_json: Json = False,
) -> None:
    """Simulate a model on data, and give its accuracy if the data is labelled."""
    from logic2hw.formats import write_scores
    from logic2hw.networks.accuracy import correct_rows

    for path, suffixes in ((output, (".npy", ".csv")), (trace, (".vcd",))):
        if path:
            files.keep_inputs(path, [model.path, data])
            files.require_suffix(path, *suffixes)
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
    if trace:
        circuit.trace(rows.samples.values[:trace_rows], trace, reading.encoded)
        result["trace"], lines["traced"] = str(trace), f"{min(trace_rows, len(scores)):,} rows to {trace}"
    checks = []
    if port:
        from logic2hw.deploy.client import check_board
        from logic2hw.deploy.raw import as_built
        from logic2hw.deploy.report import check_json

        built, samples = as_built(circuit, raw_inputs, raw_format, rows.samples)
        checks = [check_board(built, samples or rows.samples, port, baud)]
        result["board"], lines["board"] = check_json(checks[0]), checks[0]
    show(result, lines, as_json)
    conclude(checks, all(check.passed for check in checks))
