"""Where a monotone function of an integer changes its value."""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.tracing import Traced, halfway
from logic2hw.graph.operators.thresholds import MAX_STEPS

MAX_EDGES = 2**23  # of one tensor, over all its kinds
_MOST_UNQUANTIZED = 2**10  # edges of a value that no quantizer has rounded


class Edges(NamedTuple):
    """Each edge is the least integer that gives a kind its next value. They are in order of kind, and then rise."""

    kinds: Array
    cuts: Array
    before: Array  # the value below the edge
    after: Array  # the value from the edge on

    def take(self, kept: Array) -> "Edges":
        return Edges(*(column[kept] for column in self))

    def counts(self, kinds: int) -> Array:
        """Count the edges of each of so many kinds."""
        return np.bincount(self.kinds, minlength=kinds)

    def places(self) -> Array:
        """Number the edges of each kind from 0."""
        return np.arange(len(self.kinds)) - np.searchsorted(self.kinds, self.kinds)


def edges_of(x: Traced) -> Edges:
    """Halve every stretch whose ends differ, until its ends are neighbours."""
    first, last = x.ends()
    require(not np.isnan([first, last]).any(), "its input can be NaN", "Export an earlier checkpoint.")
    varies = first != last
    starts = x.low[varies]
    stretches = Edges(np.flatnonzero(varies), x.high[varies], first[varies], last[varies])
    while (starts + 1 < stretches.cuts).any():
        kinds, ends, before, after = stretches
        middles = halfway(starts, ends)
        values = x.at(middles, kinds).astype(float)
        halves = np.flatnonzero(_paired(before != values, values != after))
        starts = _paired(starts, middles)[halves]
        stretches = Edges(
            kinds[halves // 2],
            _paired(middles, ends)[halves],
            _paired(before, values)[halves],
            _paired(values, after)[halves],
        )
        _require_few(x, stretches)
    return stretches


def _paired(lower: Array, upper: Array) -> Array:
    """Interleave what holds for the two halves of each stretch."""
    pairs = np.empty(2 * len(lower), lower.dtype)
    pairs[::2] = lower
    pairs[1::2] = upper
    return pairs


def _require_few(x: Traced, stretches: Edges) -> None:
    most = MAX_STEPS if x.quantizer else _MOST_UNQUANTIZED
    if len(stretches.kinds) > most:
        are_few = len(stretches.kinds) <= MAX_EDGES and stretches.counts(0).max() <= most
        cause = f"{x.quantizer} leaves too many levels" if x.quantizer else "its input is not quantized"
        require(are_few, cause, "Quantize each activation to 8 bits or fewer.")
