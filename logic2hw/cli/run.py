from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from logic2hw.cli.board_run import correct_on_board, describe_board
from logic2hw.cli.data_options import Reading, check_output
from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Baud, DataFile, Json, RawFormat, RawInputs
from logic2hw.cli.printing import conclude, show
from logic2hw.common.wording import named_columns
from logic2hw.errors import InputError, about

if TYPE_CHECKING:
    from logic2hw.circuit import Circuit
    from logic2hw.rows import Rows

_SHOWN_ROWS = 10


def run(
    model: Model,
    data: DataFile,
    reading: Reading,
    output: Annotated[Path | None, Option("-o", "--output", help="Write the scores to this .npy or .csv.")] = None,
    use_float: Annotated[bool, Option("--float", help="Run the float net that `train mlp` kept.")] = False,
    trace: Annotated[Path | None, Option(help="Write every gate's waveform to this .vcd.")] = None,
    trace_rows: Annotated[int, Option(min=1, help="The rows to trace, from the first.")] = 256,
    port: Annotated[str | None, Option(help="Also ask the board on this serial port, and compare.")] = None,
    baud: Baud = None,
    raw_inputs: RawInputs = False,
    raw_format: RawFormat = None,
    as_json: Json = False,
) -> None:
    """Simulate a model on data, and give its accuracy if the data is labelled."""
    from logic2hw.formats import write_results

    check_output(output, (".npy", ".csv"), model, data)
    check_output(trace, (".vcd",), model, data)
    circuit = model.load()
    rows = reading.rows(circuit, data)
    if use_float:
        if trace or port:
            raise InputError("a float net has no waveforms and no board", "Leave out --float.")
        _run_float(circuit, rows, output, as_json)
        return
    with about(data):
        scores = circuit.simulate(rows.samples)
        correct = None if rows.y is None else int(circuit.correct_rows(scores, rows.y).sum())
    board = None
    if port:
        from logic2hw.deploy.client import Link, run_on_board

        board = run_on_board(circuit, rows.samples, Link(port, baud, raw_inputs, raw_format))
        correct = correct_on_board(circuit, rows, board)
    result, lines = _summary(rows, correct)
    if model.round_weights:
        result["reading"] = circuit.reading
        lines["weights"] = circuit.reading["assumed"][-1]
    if (close_calls := circuit.close_calls(rows.samples)) is not None:
        result["close_calls"] = close_calls
        lines["rounding"] = f"decides a comparison of the source on {close_calls:,} of {len(rows):,} rows"
    if output:
        write_results(output, scores, "score", rows.source)
        result["output"] = lines["wrote"] = str(output)
    elif correct is None:
        labels = circuit.network.readout.labels(scores[:_SHOWN_ROWS]).tolist()
        result["first_rows"] = [{"label": label, "scores": scores[row].tolist()} for row, label in enumerate(labels)]
        for row, label in enumerate(labels):
            lines[f"row {row}"] = f"label {circuit.class_name(label)}, scores {scores[row].tolist()}"
            if circuit.network.legend.classes:
                result["first_rows"][row]["class"] = circuit.class_name(label)
        if len(scores) > _SHOWN_ROWS:
            lines["..."] = "-o FILE writes every row"
    if trace:
        circuit.trace(rows.samples.values[:trace_rows], trace, reading.encoded)
        result["trace"], lines["traced"] = str(trace), f"{min(trace_rows, len(scores)):,} rows to {trace}"
    if board:
        describe_board(board, result, lines)
    show(result, lines, as_json)
    if board:
        conclude([board.check], board.check.passed)


def _summary(rows: "Rows", correct: int | None) -> tuple[dict[str, Any], dict[str, object]]:
    count = len(rows)
    result: dict[str, Any] = {"rows": count}
    lines: dict[str, object] = {"rows": f"{count:,}"}
    if rows.source and rows.source.label_columns:
        result["label_columns"] = rows.source.label_columns
        lines["labels"] = named_columns(rows.source.label_columns)
    if correct is not None and count:
        result |= {"correct": correct, "accuracy": correct / count}
        lines["accuracy"] = f"{correct / count:.2%} ({correct:,} of {count:,})"
    return result, lines


def _run_float(circuit: "Circuit", rows: "Rows", output: Path | None, as_json: bool) -> None:
    from logic2hw.formats import write_results
    from logic2hw.train.floats import run_float

    found = run_float(circuit, rows)
    result, lines = _summary(rows, found.correct)
    if len(rows):
        result["agreement"], lines["agreement"] = found.agreement, f"{found.agreement:.2%}, with the hardened net"
    if output:
        write_results(output, found.outputs, "output", rows.source)
        result["output"] = lines["wrote"] = str(output)
    else:
        result["first_rows"] = [{"outputs": row} for row in found.outputs[:_SHOWN_ROWS].tolist()]
        lines |= {f"row {i}": row.round(4).tolist() for i, row in enumerate(found.outputs[:_SHOWN_ROWS])}
    show(result, lines, as_json)
