"""torchlogix's circuit JSON: gates with ids, and sums of them."""

import numpy as np

from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.gates.stack import scaled_counts
from logic2hw.formats.hints import Hints
from logic2hw.formats.levels import by_level
from logic2hw.formats.saved import Saved
from logic2hw.graph import ZERO, NodeBuilder
from logic2hw.networks import Legend, Network
from logic2hw.networks.limits import MAX_INPUTS

# The gate id of each operation, and the pins that it reads.
_OPERATIONS = {
    "CONST_FALSE": (0, 0), "CONST_TRUE": (15, 0), "WIRE": (3, 1), "NOT": (12, 1), "NOT_A": (12, 1), "NOT_B": (10, 2),
    "AND": (1, 3), "OR": (7, 3), "XOR": (6, 3), "NAND": (14, 3), "NOR": (8, 3), "XNOR": (9, 3), "AND_NOT_B": (2, 3),
    "AND_NOT_A": (4, 3), "OR_NOT_B": (11, 3), "OR_NOT_A": (13, 3),
}  # fmt: skip


def read(saved: Saved, hints: Hints) -> Network | None:
    circuit = saved.root
    if not (
        isinstance(circuit, dict) and {"gates", "outputs"} <= circuit.keys() and isinstance(circuit["gates"], list)
    ):
        return None
    inputs = hints.input_count(circuit.get("n_inputs"))
    gates = circuit["gates"]
    require_at_most(inputs, MAX_INPUTS, "inputs")
    builder = NodeBuilder(inputs)
    units = {gate["gate_id"]: unit for unit, gate in enumerate(gates)}
    sums = {node["node_id"]: node for node in circuit.get("sum_nodes", [])}
    require(len(units) == len(gates) and min(units, default=inputs) >= inputs, "two signals have the same id")

    def signal(number: int) -> int:
        """Inputs count from 0, and gates follow in the order of the file."""
        require(
            number in units or (type(number) is int and 0 <= number < inputs),
            f"it reads id {number!r}, which is no input or gate",
        )
        return inputs + units[number] if number in units else number

    functions, reads = np.empty(len(gates), np.uint8), []
    for unit, gate in enumerate(gates):
        require(gate["op"] in _OPERATIONS, f"gate {gate['gate_id']} has the unknown operation {gate['op']!r}")
        functions[unit], used = _OPERATIONS[gate["op"]]
        reads.append([signal(gate[f"in{pin}"]) if used >> pin & 1 else ZERO for pin in range(2)])
    nodes = np.concatenate([np.arange(inputs), np.full(len(gates) + 1, ZERO, np.int32)])
    pins = np.array(reads)
    for level in by_level([[pin - inputs for pin in pair if pin >= inputs] for pair in reads], list(map(str, units))):
        nodes[inputs + level] = builder.add_gates(nodes[pins[level]], functions[level])

    require(circuit["outputs"], "the model has no outputs")
    outputs = [sums.get(number, {"input_ids": [number]}) for number in circuit["outputs"]]
    voters = np.array([signal(number) for output in outputs for number in output["input_ids"]], int)
    taus, betas = (
        np.array([each.get(key, plain) for each in outputs], float) for key, plain in (("tau", 1), ("beta", 0))
    )
    counts = np.array([len(output["input_ids"]) for output in outputs])
    offsets, readout = scaled_counts(counts, taus, betas)
    scores = builder.votes(counts, nodes[voters], np.ones(len(voters), np.int8), offsets)
    legend = Legend(tuple(circuit.get("input_shape") or ()))
    return Network(graph=builder.finish(scores), readout=readout, legend=legend)
