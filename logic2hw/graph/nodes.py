"""Making a graph from gates and neurons that may read any earlier bit."""

from bisect import bisect_right

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.common.validation import require_indices
from logic2hw.graph.builder import GraphBuilder
from logic2hw.graph.graph import Graph
from logic2hw.graph.operator import ZERO
from logic2hw.graph.operators.concat import Concat
from logic2hw.graph.operators.gather import Gather
from logic2hw.graph.operators.linear import Linear
from logic2hw.graph.operators.luts import Luts
from logic2hw.graph.operators.votes import Votes
from logic2hw.graph.tensor import narrowed


class NodeBuilder(GraphBuilder):
    """Nodes are bits, numbered from 0: the inputs, and then the units of each layer in turn. `ZERO` is the constant 0.

    `add_gates` and `add_bits` return their new nodes. The other methods return a layer, as in any builder.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__([inputs])
        self._holders = [self.input]  # the flat layers whose values are the nodes
        self._starts = [0, inputs]  # the first node of each, and then the number of nodes

    def add_gates(self, wiring: Array, functions: Array, trained: bool = True) -> Array:
        """Add `Luts` on `(gates, pins)` nodes."""
        source, channels = self._locate(wiring)
        return self.add_bits(self.apply(Luts(channels, functions, trained), source))

    def add_bits(self, layer: int) -> Array:
        """Number the values of a layer of bits as the next nodes."""
        self._holders.append(self.flatten(layer))
        self._starts.append(self._starts[-1] + self.tensors[layer].size)
        return np.arange(*self._starts[-2:])

    def sums(self, wiring: Array, weights: Array, bias: Array, trained: bool = True) -> int:
        """Add sums of `(groups, positions, k)` nodes, with integer weights and biases.

        Those are `(groups, filters, k)` and `(groups, filters, positions)`. The layer has `groups * filters` channels,
        and an axis of positions if there are several.
        """
        positions = wiring.shape[1]
        operands = wiring.swapaxes(0, 1).reshape(positions, -1)
        biases = bias.reshape(-1, positions).T
        if (biases == biases[0]).all():
            biases = biases[0]
        source = self.gather(operands if positions > 1 else operands[0])
        return self.apply(Linear(narrowed(weights)[:, :, None], narrowed(biases), trained), source)

    def gather(self, nodes: Array) -> int:
        """Return a layer of these nodes, in their shape."""
        source, channels = self._locate(nodes)
        if np.array_equal(channels, np.arange(self.tensors[source].size)):
            return source
        return self.apply(Gather(channels), source)

    def votes(self, counts: Array, nodes: Array, weights: Array, offsets: Array) -> int:
        """Add `Votes` on nodes."""
        source, channels = self._locate(nodes)
        return self.apply(Votes(counts, channels, weights, offsets), source)

    def finish(self, output: int) -> Graph:
        """Return the graph with every layer, even one that nothing reads, so that the model keeps all its units."""
        if output != len(self.layers) - 1:
            self.apply(Concat(), output)
        return Graph(self.layers, self.tensors)

    def _locate(self, nodes: Array) -> tuple[int, Array]:
        """Return a flat layer that holds all these nodes, and their channels in it."""
        require_indices(nodes, f"the wiring of layer {len(self._holders) - 1}", ZERO, self._starts[-1] - 1)
        nodes = nodes.astype(np.int64, copy=False)
        is_read = nodes != ZERO
        last = bisect_right(self._starts, nodes.max(initial=0)) - 1
        if ((nodes >= self._starts[last]) | ~is_read).all():
            return self._holders[last], narrowed(np.where(is_read, nodes - self._starts[last], ZERO))
        starts = np.array(self._starts)
        holders = np.unique(np.searchsorted(starts, nodes[is_read], side="right") - 1)
        shifts = starts_of(starts[holders + 1] - starts[holders])[:-1] - starts[holders]
        channels = nodes + shifts[np.searchsorted(starts[holders], nodes, side="right") - 1]
        joined = self.apply(Concat(), *(self._holders[holder] for holder in holders))
        return joined, narrowed(np.where(is_read, channels, ZERO))
