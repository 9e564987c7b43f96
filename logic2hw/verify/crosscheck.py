"""Running the reference model beside other implementations of it, row for row."""

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.networks import Network
from logic2hw.verify.checks import Check, Subject, distinct_rows, first_difference
from logic2hw.verify.design import Design, require_ports
from logic2hw.verify.graph import simulate
from logic2hw.verify.ports import Outputs, Ports
from logic2hw.verify.vectors import Vectors


def cross_check(reference: Subject, subjects: dict[str, Subject], vectors: Vectors) -> list[Check]:
    """Return a check for each subject. One that differs from the reference is not run further."""
    failed: dict[str, Check] = {}
    seen: set[int] = set()

    def identities(rows: Array) -> set[int] | range:
        return range(len(seen), len(seen) + len(rows)) if vectors.method == "exhaustive" else distinct_rows(rows)

    with progress.task("Cross-checking", len(vectors)) as advance:
        for rows in vectors:
            expected = reference(rows)
            for what in subjects.keys() - failed.keys():
                if difference := first_difference(rows, expected, subjects[what](rows)):
                    index, mismatch = difference
                    count = len(seen.union(identities(rows[: index + 1])))
                    failed[what] = Check(what, vectors.method, count, False, mismatch)
            seen.update(identities(rows))
            advance(len(rows))
    return [failed.get(what) or Check(what, vectors.method, len(seen), True) for what in subjects]


def reference_subject(network: Network) -> Subject:
    """Return the model's plain forward pass."""

    def run(rows: Array) -> Outputs:
        parts = np.split(rows, range(network.forward_rows, len(rows), network.forward_rows))
        scores = np.concatenate([network.forward(part) for part in parts])
        return {"scores": scores, "label": network.readout.labels(scores)}

    return run


def design_subject(design: Design, inputs: int, ports: Ports) -> Subject:
    """Return a design that was read back, evaluated gate by gate as the prover evaluates it."""
    require_ports(design, {"x": inputs} | ports.widths)
    signals = [signal for name in ports.names for signal in design.ports[name]]

    def run(rows: Array) -> Outputs:
        columns = np.packbits(rows.T, axis=1, bitorder="little")
        masks = {0: 0} | {1 + index: int.from_bytes(column.tobytes(), "little") for index, column in enumerate(columns)}
        values = simulate(design.graph.gates, signals, masks, 2 ** len(rows) - 1, len(design.graph.gates)) or []
        content = b"".join(value.to_bytes(columns.shape[1], "little") for value in values)
        packed = np.frombuffer(content, np.uint8).reshape(len(signals), -1)
        return ports.unpack(np.unpackbits(packed, axis=1, count=len(rows), bitorder="little").T)

    return run
