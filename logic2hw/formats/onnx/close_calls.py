"""The comparisons that the source's float rounding can decide, and a graph that counts them on a row."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.formats.onnx import rounding
from logic2hw.formats.onnx.edges import Edges
from logic2hw.formats.onnx.layers import Layers
from logic2hw.formats.onnx.tracing import Traced, by_channel
from logic2hw.graph import Graph

_BY_CHANCE = 0.1  # of a layer's neurons, at the most


def without_chance_zeros(x: Traced, edges: Edges) -> Edges:
    """Drop a third value that a few neurons have only where a float happens to be 0, as before a Sign.

    Another rounding gives one of the other two there, so these are close calls like any other.
    """
    counts = edges.counts(len(x.low))
    if counts.max() != 2:
        return edges
    lower = np.flatnonzero(edges.kinds[1:] == edges.kinds[:-1])
    kinds = edges.kinds[lower]
    starts = edges.cuts[lower]
    lasts = edges.cuts[lower + 1] - 1
    errors = x.errors(starts, kinds)
    falls_back = x.at(lasts - errors, kinds) == edges.before[lower]
    moves_on = x.at(starts + errors, kinds) == edges.after[lower + 1]
    vanishes = errors.all() and falls_back.all() and moves_on.all()
    are_few = (starts == lasts).all() and len(lower) <= _BY_CHANCE * len(counts)
    share = rounding.chances(lasts - starts + 1, x.integers.spread[kinds]).sum() / len(counts)
    if not vanishes or not (are_few or share < rounding.RARE):
        return edges
    after = edges.after.copy()
    after[lower] = after[lower + 1]
    return edges._replace(after=after).take(np.delete(np.arange(len(after)), lower + 1))


class CloseCalls:
    """The close calls that have been found so far. Many in one layer are refused, unless they are `accepted`."""

    def __init__(self, accepted: bool) -> None:
        self._accepted = accepted
        self._counts: list[int] = []  # the layers that count those of each activation

    def note(self, layers: Layers, x: Traced, edges: Edges) -> None:
        """Find the sums near these edges whose side rounding can change."""
        errors = x.errors(edges.cuts, edges.kinds)
        if not errors.any():
            return

        def is_past(numbers: Array) -> Array:
            return np.asarray((x.at(numbers, edges.kinds) - edges.before) * (edges.after - edges.before) > 0)

        firsts, ends = rounding.doubtful_sums(is_past, edges.cuts, errors)
        firsts = np.maximum(firsts, x.low[edges.kinds])
        ends = np.minimum(ends, x.high[edges.kinds] + 1)
        is_close = firsts < ends
        if not is_close.any():
            return
        if not self._accepted:
            rounding.require_rare(x.origin.title, _share(x, edges, np.maximum(ends - firsts, 0)))
        self._count(layers, x, edges.take(is_close), firsts[is_close], ends[is_close])

    def _count(self, layers: Layers, x: Traced, edges: Edges, firsts: Array, ends: Array) -> None:
        """A sum is in as many doubtful stretches as it has reached more of their starts than of their ends."""
        source = x.origin.layer
        places = edges.places()
        has_close_calls = edges.counts(len(x.low))[x.kinds] > 0
        rows = np.full(layers.tensors[source].size, len(x.low))
        rows[x.owners[has_close_calls]] = x.kinds[has_close_calls]
        channel_rows = by_channel(rows, layers.tensors[source].shape)
        if channel_rows is None:
            source = layers.flatten(source)
            channel_rows = rows
        reached = []
        for bounds in (firsts, ends):
            table = np.full((len(x.low) + 1, places.max() + 1), layers.tensors[source].greatest + 1)
            table[edges.kinds, places] = bounds
            reached.append(layers.thresholds(source, np.sort(table, axis=1)[channel_rows]))
        by_position = _total(layers, layers.add(reached, [1, -1]))
        self._counts.append(_total(layers, layers.flatten(by_position)))

    def counter(self, layers: Layers) -> Graph | None:
        """Return a graph on the same inputs whose one score counts a row's close calls, if there can be any."""
        return layers.finish(layers.add(self._counts)) if self._counts else None


def _share(x: Traced, edges: Edges, widths: Array) -> float:
    """Estimate the share of all comparisons that are close calls, if each edge has so many doubtful sums.

    A sum can lie at the peak of its distribution for one edge, but not for all of a long row of them.
    """
    counts = edges.counts(len(x.low))
    firsts = np.arange(len(edges.kinds)) - edges.places()
    spans = edges.cuts[firsts + counts[edges.kinds] - 1] - edges.cuts[firsts]
    chances = np.minimum(rounding.chances(widths, x.integers.spread[edges.kinds]), widths / (spans + 1))
    return float(chances @ np.bincount(x.kinds)[edges.kinds] / (len(x.kinds) * counts.max()))


def _total(layers: Layers, source: int) -> int:
    """Add up the channels at each position."""
    return layers.dense(source, np.ones((1, layers.tensors[source].channels), np.int8))
