"""Running the float net that a model keeps, beside the hardened one."""

from dataclasses import dataclass

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError, about
from logic2hw.networks.sigmoid import decisions
from logic2hw.rows import Data, read_rows


@dataclass(frozen=True)
class FloatRun:
    outputs: Array  # (rows, outputs), each from 0 to 1
    correct: int | None  # rows, if they are labelled
    agreement: float  # the share of rows that the hardened net decides alike


def run_float(circuit: Circuit, data: Data) -> FloatRun:
    network = circuit.network
    if not network.float_net:
        remedy = "Leave out --float: only `train mlp` keeps them."
        raise InputError("has no float weights", remedy, str(circuit.path or "the model"))
    rows = read_rows(network, data)
    fires = network.fires
    raw = not (network.encoder and rows.samples.encoded)
    require(raw, "the float net reads features, not encoded bits", "Leave out --encoded.")
    with about(rows.path or "the data"):
        hard = decisions(circuit.simulate(rows.samples), fires)
        outputs = network.float_net.forward(network.float_inputs(rows.samples.values))
        soft = decisions(outputs, fires)
        correct = None if rows.y is None else int(circuit.correct_rows(soft, rows.y).sum())
    return FloatRun(outputs, correct, int((soft == hard).all(axis=1).sum()) / max(1, len(rows)))
