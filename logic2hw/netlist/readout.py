"""How integer scores relate to the source model's real outputs and to its class."""

from dataclasses import dataclass

import numpy as np

from logic2hw.arrays import Array


@dataclass(frozen=True, eq=False)
class Readout:
    """The source's output k is `scale[k] * score[k] + offset[k]`. One value stands for all outputs.

    Where that can reorder the classes, `ranks[k, score - lowest]` is the place of the source's own float output
    among all that can occur, and the class is the argmax of the ranks.
    """

    scale: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] = (0.0,)
    ranks: Array | None = None
    lowest: int = 0

    def labels(self, scores: Array) -> Array:
        """The class of each row, the lowest on a tie. The label of a one-output net is its score."""
        if scores.shape[1] == 1:
            return scores[:, 0].astype(np.int64)
        if self.ranks is not None:
            scores = self.ranks[np.arange(scores.shape[1]), scores - self.lowest]
        labels: Array = scores.argmax(axis=1)
        return labels
