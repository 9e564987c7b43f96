"""Assembling a gate net layer by layer, for the readers of every layout."""

import math
from collections.abc import Sequence

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.geometry import windows
from logic2hw.netlist import MAX_LUT_PINS, Readout
from logic2hw.networks import ZERO, Encoder, GateLayer, GateNet, Legend, Votes
from logic2hw.networks.validation import (
    MAX_INPUTS,
    MAX_RANKS,
    MAX_UNITS,
    require,
    require_at_most,
    require_finite,
    whole,
)


class GateStack:
    """`nodes` is the output so far, shaped as the source's tensor for one sample."""

    def __init__(self, shape: Sequence[int], encoder: Encoder | None = None, legend: Legend | None = None) -> None:
        self._inputs = self._count = math.prod(shape)
        require(min(shape) > 0, "the model has no inputs")
        require_at_most(self._inputs, MAX_INPUTS, "inputs")
        self._encoder, self._legend = encoder, legend or Legend()
        self._layers: list[GateLayer] = []
        self.nodes: Array = np.arange(self._inputs, dtype=np.int32).reshape(shape)

    def add(self, pins: Array, functions: Array, trained: bool = True) -> None:
        """Gates on the nodes along the last axis of `pins`. They become `nodes`, in the shape of the other axes."""
        shape = pins.shape[:-1]
        require(pins.size, f"layer {len(self._layers)} has no gates")
        require_at_most(self._count - self._inputs + math.prod(shape), MAX_UNITS, "gates")
        self._layers.append(
            GateLayer(pins.reshape(-1, pins.shape[-1]), np.broadcast_to(functions, shape).ravel(), trained)
        )
        self.nodes = np.arange(self._count, self._count + math.prod(shape), dtype=np.int32).reshape(shape)
        self._count += self.nodes.size

    def dense(self, wiring: Array, functions: Array, name: str) -> None:
        """`(gates, pins)` indices into the layer before."""
        require(
            wiring.ndim == 2 and wiring.shape[:1] == functions.shape, f"{name} does not wire every gate of its layer"
        )
        self.add(self.nodes.ravel()[whole(wiring, f"the wiring {name}", 0, self.nodes.size - 1)], functions)

    def any_of(self, pins: Array) -> None:
        """The OR of the nodes along the last axis."""
        while True:
            width = min(pins.shape[-1], MAX_LUT_PINS)
            padded = np.pad(pins, [(0, 0)] * (pins.ndim - 1) + [(0, -pins.shape[-1] % width)], constant_values=ZERO)
            self.add(padded.reshape(*pins.shape[:-1], -1, width), np.array(2 ** (2**width - 1) - 1, np.uint64), False)
            pins = self.nodes
            if pins.shape[-1] == 1:
                self.nodes = pins[..., 0]
                return

    def or_pool(self, kernel: Sequence[int], strides: Sequence[int], padding: Sequence[int]) -> None:
        self.any_of(windows(self.nodes, kernel, strides, [(side, side) for side in padding], ZERO))

    def group_sum(self, classes: int, tau: float = 1, beta: float = 0) -> GateNet:
        votes = Votes.group_sum(self.nodes.ravel(), classes)
        return self.vote(votes.counts, votes.nodes, np.full(classes, float(tau)), np.full(classes, float(beta)))

    def vote(self, counts: Array, nodes: Array, taus: Array, betas: Array) -> GateNet:
        """The net whose outputs are `(count + beta) / tau`. The whole part of each beta goes into its score."""
        require_finite(np.concatenate([taus, betas]), "tau or beta")
        require((np.abs(taus) > 1e-30).all() and (np.abs(betas) < 2**24).all(), "tau or beta is out of range")
        offsets = np.floor(betas).astype(np.int64)
        lowest, highest = int(offsets.min()), int((offsets + counts).max())
        require_at_most(len(counts) * (highest - lowest), MAX_RANKS, "different scores")
        totals = np.arange(lowest, highest + 1) + (betas - offsets)[:, None]
        readout = Readout.of(totals / taus[:, None], lowest, 1 / taus, (betas - offsets) / taus)
        return GateNet(
            inputs=self._inputs,
            encoder=self._encoder,
            legend=self._legend,
            readout=readout,
            layers=self._layers,
            votes=Votes(counts, nodes, np.ones(len(nodes), np.int64), offsets),
        )
