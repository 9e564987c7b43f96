"""What a model's scores answer: one of its classes, a number in its own units, or several bits."""

from typing import Literal, Self

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.rows import Rows


class Answers:
    """An answer is a row of whole numbers: the one label that `predict` gives, or a bit for each output."""

    def __init__(self, circuit: Circuit, bit_names: tuple[str, ...] = ()) -> None:
        self._circuit = circuit
        self.bit_names = bit_names
        network = circuit.network
        is_class = network.outputs > 1 or circuit.scores_are_bits or network.readout.cut
        self.kind: Literal["class", "number", "bits"] = "bits" if bit_names else "class" if is_class else "number"

    @classmethod
    def of_rows(cls, circuit: Circuit, rows: Rows, scores: Array) -> Self:
        """Outputs of one bit each are rival classes, unless their names, the labels or their values say otherwise."""
        network = circuit.network
        if network.outputs == 1 or not circuit.scores_are_bits or network.legend.classes:
            return cls(circuit)
        if rows.y is None:
            are_bits = bool(network.legend.outputs) or (scores.sum(axis=1) > 1).any()
        else:
            are_bits = rows.y.size == scores.size
        if not are_bits:
            return cls(circuit)
        columns = rows.source.label_columns if rows.source else ()
        names = network.legend.outputs or tuple(name for name in columns if isinstance(name, str))
        return cls(circuit, names or tuple(f"output {output}" for output in range(network.outputs)))

    def of(self, scores: Array) -> Array:
        """Return the answer of each row of scores."""
        return scores if self.kind == "bits" else self._circuit.network.readout.labels(scores)[:, None]

    def text(self, answer: Array) -> str:
        if self.kind == "bits":
            return ", ".join(f"{name} = {bit}" for name, bit in zip(self.bit_names, answer.tolist(), strict=True))
        return self.label_text(int(answer[0]))

    def label_text(self, label: int) -> str:
        """Name a class, one of several bits, or the number that a score stands for."""
        if self.kind == "number":
            return f"{self._circuit.real_outputs(np.array([label]))[0]:.6g}"
        return self.bit_names[label] if self.kind == "bits" else self._circuit.class_name(label)
