"""The weighted votes with which a gate net ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from logic2hw.common.arrays import Array, segment_sums, starts_of
from logic2hw.common.validation import require, require_indices
from logic2hw.graph.operator import ZERO, Operator, Size, only, stored_bits
from logic2hw.graph.tensor import Tensor, require_exact_sums
from logic2hw.graph.unrolled import Cells, Unrolled
from logic2hw.netlist import MAX_SUM


@dataclass(frozen=True, eq=False)
class Votes(Operator):
    """A sparse linear map of bits. Channel k adds `offsets[k]` and the next `counts[k]` of the weighted `voters`."""

    name = "votes"

    counts: Array
    voters: Array  # channels of the source, or ZERO
    weights: Array
    offsets: Array

    @classmethod
    def group_sum(cls, voters: Array, classes: int) -> Self:
        """Cut `voters` into equal runs, one a class."""
        cause = f"the last layer's {len(voters):,} gates do not divide into {classes} classes"
        require(classes > 0 and len(voters) % classes == 0, cause, "Check the number of classes (--classes).")
        counts = np.full(classes, len(voters) // classes)
        return cls(counts, voters, np.ones(len(voters), np.int64), np.zeros(classes, np.int64))

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        source = only(sources)
        require(source.is_bits, f"its votes are values from {source.least} to {source.greatest}, not bits")
        require_indices(self.voters, "the list of votes", ZERO, source.channels - 1)
        require_indices(self.counts, "the count of votes", 0, self.voters.size)
        require_indices(self.weights, "the votes' weights", -MAX_SUM, MAX_SUM)
        require_indices(self.offsets, "the votes' offsets", -MAX_SUM, MAX_SUM)
        require(self.counts.ndim == 1 and self.counts.size, "it has no outputs")
        require(self.counts.shape == self.offsets.shape, "each output needs one offset")
        require(self.voters.shape == self.weights.shape == (self.counts.sum(),), "the votes do not match their counts")
        require_exact_sums(np.abs(self.weights, dtype=np.float64).sum() + np.abs(self.offsets, dtype=np.float64))

        starts = starts_of(self.counts)
        low = self.offsets + segment_sums(np.minimum(self.weights, 0), starts)
        high = self.offsets + segment_sums(np.maximum(self.weights, 0), starts)
        return Tensor.of((*source.positions, len(self.counts)), low, high, self._most_votes * source.terms)

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        planes = np.moveaxis(values, -1, 0)
        weights = np.where(self.voters == ZERO, 0, self.weights).astype(np.float64)
        cuts = np.cumsum(self.counts)[:-1]
        runs = zip(np.split(weights, cuts), np.split(self.voters, cuts), strict=True)
        totals = [np.tensordot(factors, planes[voters].astype(np.float64), 1) for factors, voters in runs]
        scores: Array = np.stack(totals, axis=-1).astype(np.int64) + self.offsets
        return scores

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        is_vote = np.arange(self._most_votes) < self.counts[:, None]
        voters = np.full(is_vote.shape, ZERO)
        voters[is_vote] = self.voters
        weights = np.zeros(is_vote.shape, np.int64)
        weights[is_vote] = self.weights
        return only(sources).take_channels(voters).weighted_sum(weights, self.offsets)

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        positions = math.prod(result.positions)
        return Size(
            stored_bits=stored_bits(self.voters, self.weights, self.offsets),
            multiply_adds=positions * len(self.voters),
            summed_bits=positions * int(np.bitwise_count(self.weights).sum()),
        )

    @property
    def _most_votes(self) -> int:
        return int(self.counts.max(initial=1))
