"""How integer scores relate to the source model's real outputs and to its class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from logic2hw.common.arrays import Array


class Cut(NamedTuple):
    """Where the class of a lone output changes."""

    score: int  # the least that is on the upper side
    upper: int  # the class from there on, 0 or 1. Lower scores have the other.


@dataclass(frozen=True, eq=False)
class Readout:
    """The source's output k is `scale[k] * score[k] + offset[k]`. One value stands for all outputs.

    Where that can reorder the classes, `ranks[k, score - lowest]` is the place of the source's own float output
    among all that can occur, and the class is the argmax of the ranks. A lone output has ranks if it is a logit: they
    are then its classes, 0 and 1, and change at most once.
    """

    scale: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] = (0.0,)
    ranks: Array | None = None
    lowest: int = 0

    @classmethod
    def of(cls, values: Array, lowest: int, scale: Array, offset: Array) -> Self:
        """For a source whose output k is `values[k, score - lowest]`. It has ranks only if it needs them."""
        scales, offsets = (tuple(map(float, each[:1] if (each == each[0]).all() else each)) for each in (scale, offset))
        # Scores order the classes if a higher score always wins, and no later class wins at an equal one.
        if len(values) == 1 or (
            (values[:, 1:].min(0) > values[:, :-1].max(0)).all() and (values[1:] <= values[:-1]).all()
        ):
            return cls(scales, offsets)
        ranks = np.unique(values, return_inverse=True)[1].reshape(values.shape).astype(np.int32)
        return cls(scales, offsets, ranks, lowest)

    def with_classes(self, classes: Array, lowest: int) -> Self:
        """For a lone output whose score s means the class `classes[s - lowest]`."""
        return replace(self, ranks=classes.astype(np.int8)[None], lowest=lowest)

    @cached_property
    def cut(self) -> Cut | None:
        """None, unless there is one output and it means a class."""
        if self.ranks is None or len(self.ranks) > 1:
            return None
        classes = self.ranks[0]
        return Cut(self.lowest + int((classes == classes[-1]).argmax()), int(classes[-1]))

    def rank_table(self, width: int, signed: bool) -> Array | None:
        """The ranks of every score that `width` bits hold, from the least. One that cannot occur takes the nearest."""
        scores = np.arange(2**width if self.ranks is not None else 0) - (2 ** (width - 1) if signed else 0)
        return None if self.ranks is None else self.ranks.take(scores - self.lowest, axis=1, mode="clip")

    def labels(self, scores: Array) -> Array:
        """The class of each row, the lowest on a tie. A lone output that is no logit is its own label."""
        if self.cut:
            return np.asarray((scores[:, 0] >= self.cut.score) == self.cut.upper, np.int64)
        if scores.shape[1] == 1:
            return scores[:, 0].astype(np.int64)
        if self.ranks is not None:
            scores = self.ranks[np.arange(scores.shape[1]), scores - self.lowest]
        labels: Array = scores.argmax(axis=1)
        return labels
