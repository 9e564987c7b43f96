"""Assembling a gate net layer by layer, for the readers of every layout."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, require_finite, whole
from logic2hw.graph import Concat, Gather, GraphBuilder, Luts, Maximum, Votes, Window
from logic2hw.graph.tensor import narrowed
from logic2hw.netlist import Readout
from logic2hw.networks import Encoder, Legend, Network
from logic2hw.networks.limits import MAX_INPUTS, MAX_OUTPUTS, MAX_RANKS


class Top(NamedTuple):
    """The output so far."""

    layer: int
    channels_last: bool  # as the graph has images. Otherwise the axes are the source's, with channels first.


class GateStack:
    """The readers think in the source's order of axes, and this keeps the graph's."""

    def __init__(self, shape: Sequence[int], encoder: Encoder | None = None, legend: Legend | None = None) -> None:
        require(min(shape) > 0, "the model has no inputs")
        require_at_most(math.prod(shape), MAX_INPUTS, "inputs")
        self._encoder = encoder
        self._legend = legend or Legend()
        self._builder = GraphBuilder(shape)
        self.top = Top(self._builder.input, channels_last=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the source's tensor for one sample."""
        shape = self._builder.tensors[self.top.layer].shape
        return (shape[-1], *shape[:-1]) if self.top.channels_last else shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def dense(self, wiring: Array, functions: Array, name: str) -> None:
        """Add gates on `(gates, pins)` indices into the flattened layer before."""
        require(
            wiring.ndim == 2 and wiring.shape[:1] == functions.shape, f"{name} does not wire every gate of its layer"
        )
        channels = narrowed(whole(wiring, f"the wiring {name}", 0, self.size - 1))
        self.top = Top(self._builder.apply(Luts(channels, functions), self._flat()), channels_last=False)

    def gather(self, indices: Array, channels_last: bool = False) -> None:
        """Pick values by their indices in the source's flattened tensor. `ZERO` picks 0."""
        self.top = Top(self._builder.apply(Gather(narrowed(indices)), self._flat()), channels_last)

    def slide(self, window: Window) -> None:
        self.top = Top(self._builder.window(self._image(), window), channels_last=True)

    def gates_at_each_position(self, wiring: Array, functions: Array) -> None:
        """Add gates on `(gates, pins)` channels."""
        self.top = Top(self._builder.apply(Luts(narrowed(wiring), functions), self._image()), channels_last=True)

    def or_pool(self, kernel: Sequence[int], strides: Sequence[int], padding: Sequence[int]) -> None:
        window = Window.of(kernel, strides, padding=[(side, side) for side in padding])
        self.top = Top(self._builder.max_pool(self._image(), window), channels_last=True)

    def or_with(self, other: Top) -> None:
        """Join an earlier top of the same shape, as a residual block does."""
        shape = self.shape
        first = self._image()
        self.top = other
        require(self.shape == shape, f"it joins branches of the shapes {list(self.shape)} and {list(shape)}")
        both = self._builder.apply(Concat(), self._image(), first)
        self.top = Top(self._builder.apply(Maximum(taps=2), both), channels_last=True)

    def group_sum(self, classes: int, tau: float = 1, beta: float = 0) -> Network:
        """Return the net whose outputs are `(count + beta) / tau`, for equal runs of the last layer's gates."""
        require_at_most(classes, MAX_OUTPUTS, "outputs")
        votes = Votes.group_sum(narrowed(np.arange(self.size)), classes)
        offsets, readout = scaled_counts(votes.counts, np.full(classes, float(tau)), np.full(classes, float(beta)))
        scores = self._builder.apply(Votes(votes.counts, votes.voters, votes.weights, offsets), self._flat())
        return Network(graph=self._builder.finish(scores), encoder=self._encoder, legend=self._legend, readout=readout)

    def _image(self) -> int:
        """Return the top as a layer with channels last."""
        if self.top.channels_last:
            return self.top.layer
        return self._builder.transpose(self.top.layer, [*range(1, len(self.shape)), 0])

    def _flat(self) -> int:
        """Return the top as a flat layer, in the source's order."""
        layer = self.top.layer
        if self.top.channels_last:
            last_axis = len(self.shape) - 1
            layer = self._builder.transpose(layer, [last_axis, *range(last_axis)])
        return self._builder.flatten(layer)


def scaled_counts(counts: Array, taus: Array, betas: Array) -> tuple[Array, Readout]:
    """For outputs that are `(count + beta) / tau`, return the whole part of each beta, and the readout for the rest."""
    require_finite(np.concatenate([taus, betas]), "tau or beta")
    require((np.abs(taus) > 1e-30).all() and (np.abs(betas) < 2**24).all(), "tau or beta is out of range")
    offsets = np.floor(betas).astype(np.int64)
    lowest = int(offsets.min())
    highest = int((offsets + counts).max())
    require_at_most(len(counts) * (highest - lowest), MAX_RANKS, "different scores")
    totals = np.arange(lowest, highest + 1) + (betas - offsets)[:, None]
    return offsets, Readout.of(totals / taus[:, None], lowest, 1 / taus, (betas - offsets) / taus)
