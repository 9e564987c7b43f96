"""A net of LUTs in training: its layers, the votes that end it, and the loss."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array
from logic2hw.common.jit import lean_kernel
from logic2hw.graph import Window
from logic2hw.simulate.signals import pack_rows
from logic2hw.train import lut_layer
from logic2hw.train.lanes import LANES, full, load, store, where
from logic2hw.train.lut_layer import LutLayer

FIRST_INPUT = 1  # node 0 is the constant 0, as in a netlist
_ROWS_AT_ONCE = 64 * LANES


class Tally(NamedTuple):
    """Output k adds `offsets[k]` and the weighted voters from `starts[k]` to `starts[k + 1]`."""

    starts: Array
    voters: Array  # uint32 nodes
    weights: Array  # float32 whole numbers
    offsets: Array  # float32 whole numbers

    @classmethod
    def of(cls, starts: Array, voters: Array, weights: Array, offsets: ArrayLike) -> Self:
        """Make one with the types that the kernels are compiled for."""
        return cls(starts.astype(np.int64), voters.astype(np.uint32), weights.astype("f4"), np.array(offsets, "f4"))


@dataclass
class LutNet:
    """Its outputs are classes that compete in a softmax or, if it `fires`, the bits `score >= 0`."""

    inputs: Array  # the bits of a row, as `(height, width, channels)` if there are convolutions
    layers: list[LutLayer]
    tally: Tally
    fires: bool
    tau: float  # what divides the scores in the loss
    windows: tuple[Window, ...] = ()  # of the first layers, which are convolutions

    def copy(self) -> Self:
        return deepcopy(self)

    @property
    def pins(self) -> int:
        return int(max(layer.wiring.shape[1] for layer in self.layers))

    @property
    def nodes(self) -> int:
        return self.layers[-1].end

    @property
    def outputs(self) -> int:
        return len(self.tally.offsets)

    def forward(self, values: Array) -> None:
        """Fill in the LUTs' nodes of `(blocks, nodes)` words."""
        for layer in self.layers:
            lut_layer.forward(layer, values)

    def scores(self, values: Array) -> Array:
        """Run the net, and return its `(blocks, outputs, 64)` scores."""
        self.forward(values)
        scores = np.empty((len(values), self.outputs, LANES), np.float32)
        _count(self.tally, values, scores)
        return scores

    def row_scores(self, bits: Array) -> Array:
        """Return the `(rows, outputs)` scores of `(rows, inputs)` bits."""
        parts = []
        for start in range(0, len(bits), _ROWS_AT_ONCE):
            words = pack_rows(bits[start : start + _ROWS_AT_ONCE]).T
            values = np.zeros((len(words), self.nodes), np.uint64)
            values[:, FIRST_INPUT : self.layers[0].first] = words
            parts.append(self.scores(values).swapaxes(1, 2).reshape(-1, self.outputs))
        return np.concatenate(parts)[: len(bits)]

    def backward(self, values: Array, residuals: Array, errors: Array) -> None:
        """Fill in the errors of the LUTs' nodes, from the loss's `(blocks, outputs, 64)` gradient in the scores."""
        errors[:, self.layers[0].first :] = 0
        _blame(self.tally, residuals, errors)
        for layer in self.layers[:0:-1]:
            lut_layer.backward(layer, values, errors)


@lean_kernel
def _count(tally: Tally, values: Array, scores: Array) -> None:
    for block in range(len(values)):
        for output in range(len(tally.offsets)):
            sums = full(tally.offsets[output])
            for vote in range(tally.starts[output], tally.starts[output + 1]):
                sums = where(values[block, tally.voters[vote]], sums + full(tally.weights[vote]), sums)
            store(scores[block, output], sums)


@lean_kernel
def _blame(tally: Tally, residuals: Array, errors: Array) -> None:
    for block in range(len(errors)):
        for output in range(len(tally.offsets)):
            residual = load(residuals[block, output])
            for vote in range(tally.starts[output], tally.starts[output + 1]):
                own = errors[block, tally.voters[vote]]
                store(own, load(own) + residual * full(tally.weights[vote]))
