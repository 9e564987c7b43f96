"""How results lie in a design's output bits: the scores from the lowest bit, and then the label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array

Outputs = dict[str, Array]  # by port: `scores` as (rows, outputs), `label` as (rows,)


@dataclass(frozen=True)
class Ports:
    names: Sequence[str]
    outputs: int
    score_width: int
    score_signed: bool
    is_logit: bool = False  # whether the label of a lone output is its class, and not its score

    @property
    def _label_is_score(self) -> bool:
        return self.outputs == 1 and not self.is_logit

    @property
    def widths(self) -> dict[str, int]:
        widths = {
            "scores": self.outputs * self.score_width,
            "label": self.score_width if self._label_is_score else max(1, (self.outputs - 1).bit_length()),
        }
        return {name: widths[name] for name in self.names}

    @property
    def width(self) -> int:
        return sum(self.widths.values())

    def unpack(self, bits: Array) -> Outputs:
        result = {}
        if "scores" in self.names:
            scores = bits[:, : self.widths["scores"]].reshape(len(bits), self.outputs, self.score_width)
            result["scores"] = _numbers(scores, self.score_signed)
        if "label" in self.names:
            label = bits[:, self.width - self.widths["label"] : self.width]
            result["label"] = _numbers(label, self.score_signed and self._label_is_score)
        return result

    def pack(self, outputs: Outputs) -> Array:
        sizes = self.widths | {"scores": self.score_width}
        parts = (outputs[name][..., None] >> np.arange(sizes[name]) & 1 for name in self.names)
        return np.hstack([part.reshape(len(part), -1) for part in parts]).astype(np.uint8)


def _numbers(bits: Array, signed: bool) -> Array:
    worth = 1 << np.arange(bits.shape[-1])
    worth[-1] *= -1 if signed else 1
    values: Array = bits @ worth
    return values
