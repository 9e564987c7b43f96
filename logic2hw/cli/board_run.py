"""What `run --port` prints."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logic2hw.circuit import Circuit
    from logic2hw.deploy.client import BoardRun
    from logic2hw.rows import Rows


def correct_on_board(circuit: "Circuit", rows: "Rows", board: "BoardRun") -> int | None:
    """Return how many of the board's own answers the labels agree with, if there are labels."""

    if rows.y is None:
        return None
    if "scores" in board.answers and board.check.passed:
        return int(circuit.correct_rows(board.answers["scores"], rows.y).sum())
    answers = board.answers
    labels = answers["label"] if "label" in answers else circuit.network.readout.labels(answers["scores"])
    return int((labels == circuit.true_labels(rows.y, circuit.simulate(rows.samples))).sum())


def describe_board(board: "BoardRun", result: dict[str, Any], lines: dict[str, object]) -> None:
    """Add the comparison with the model to a command's result, and say whose the accuracy is."""
    from logic2hw.deploy.report import check_json

    result["board"] = check_json(board.check)
    lines["board"] = board.check
    if "accuracy" in lines:
        lines["accuracy"] = f"{lines['accuracy']}, by the board's answers"
