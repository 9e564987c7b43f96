"""Gate nets: layers of lookup tables, then a weighted vote for each output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from logic2hw.arrays import Array
from logic2hw.netlist import MAX_LUT_PINS, MAX_SUM, Builder, Netlist
from logic2hw.networks.network import ZERO, Network
from logic2hw.networks.validation import MAX_OUTPUTS, require, require_at_most, require_indices


@dataclass(frozen=True, eq=False)
class GateLayer:
    """Gates of k pins. A function lists its results from the top bit down, pin 0 being the top address bit.

    So with two pins it is the DiffLogic gate id: AND is 1, A is 3, XOR is 6, OR is 7.
    """

    wiring: Array  # (gates, k) earlier nodes
    functions: Array  # (gates,) unsigned
    trained: bool = True  # pooling is not


@dataclass(frozen=True, eq=False)
class Votes:
    """Output k adds `offsets[k]` and the next `counts[k]` of the weighted nodes."""

    counts: Array
    nodes: Array
    weights: Array
    offsets: Array

    @classmethod
    def group_sum(cls, nodes: Array, classes: int) -> Self:
        """Cut `nodes` into equal runs, one a class."""
        require(
            classes > 0 and len(nodes) % classes == 0,
            f"the last layer's {len(nodes):,} gates do not divide into {classes} classes",
            "Check the number of classes (--classes).",
        )
        require_at_most(classes, MAX_OUTPUTS, "outputs")
        return cls(
            np.full(classes, len(nodes) // classes), nodes, np.ones(len(nodes), np.int64), np.zeros(classes, np.int64)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class GateNet(Network):
    kind: ClassVar[str] = "gates"

    layers: Sequence[GateLayer]
    votes: Votes
    fires: bool = False  # each score is the bit `total >= 0`, as in a net that answers yes or no

    def _validate(self) -> None:
        nodes = self.inputs
        for depth, layer in enumerate(self.layers):
            wiring, functions = layer.wiring, layer.functions
            require(
                wiring.ndim == 2 and functions.shape == wiring.shape[:1], f"layer {depth} needs one function a gate"
            )
            require(
                1 <= wiring.shape[1] <= MAX_LUT_PINS, f"layer {depth} has gates of {wiring.shape[1]} inputs, not 1 to 6"
            )
            require_indices(wiring, f"the wiring of layer {depth}", ZERO, nodes - 1)
            require(
                functions.dtype.kind == "u" and int(functions.max(initial=0)) < 2**2 ** wiring.shape[1],
                f"layer {depth} has a function that no gate of {wiring.shape[1]} inputs has",
            )
            nodes += len(wiring)
        votes = self.votes
        require_indices(votes.nodes, "the list of votes", ZERO, nodes - 1)
        require_indices(votes.counts, "the count of votes", 0, votes.nodes.size)
        for values in (votes.weights, votes.offsets):
            require_indices(values, "the votes' weights or offsets", -MAX_SUM, MAX_SUM)
        require(votes.counts.ndim == 1 and votes.counts.shape == votes.offsets.shape, "each output needs one offset")
        require(
            votes.nodes.shape == votes.weights.shape == (votes.counts.sum(),), "the votes do not match their counts"
        )
        reach = np.abs(votes.weights, dtype=float).sum() + np.abs(votes.offsets, dtype=float).max(initial=0)
        require(reach < MAX_SUM, "the votes' weights add up to 2**53 or more")

    @property
    def outputs(self) -> int:
        return len(self.votes.counts)

    @property
    def widths(self) -> list[int]:
        return [len(layer.functions) for layer in self.layers]

    @property
    def source_gates(self) -> int:
        return sum(len(layer.functions) for layer in self.layers if layer.trained)

    def forward(self, bits: Array) -> Array:
        values = np.zeros((self.inputs + self.units + 1, len(bits)), np.uint8)  # the last row is ZERO
        values[: self.inputs] = bits.T
        done = self.inputs
        for layer in self.layers:
            address = values[layer.wiring[:, 0]]
            for pin in layer.wiring.T[1:]:
                address = 2 * address + values[pin]
            entries = 2 ** layer.wiring.shape[1]
            functions = layer.functions.astype(np.min_scalar_type(2**entries - 1))
            values[done : done + len(functions)] = (functions[:, None] >> (entries - 1 - address)) & 1
            done += len(functions)
        cuts = np.cumsum(self.votes.counts)[:-1]
        groups = zip(np.split(self.votes.weights, cuts), np.split(self.votes.nodes, cuts), strict=True)
        totals = np.array([weights.astype(float) @ values[nodes].astype(float) for weights, nodes in groups])
        scores: Array = totals.T.astype(np.int64) + self.votes.offsets
        return (scores >= 0).astype(np.int64) if self.fires else scores

    def lower(self) -> Netlist:
        builder = Builder(self.inputs)
        for depth, layer in enumerate(self.layers):
            # A LUT counts its table from the bottom, pin 0 lowest: the same number, on reversed and inverted pins.
            builder.luts(builder.signals(layer.wiring[:, ::-1]) ^ 1, layer.functions, depth)
        votes, depth = self.votes, len(self.layers)
        totals = builder.ragged_sums(votes.counts, builder.signals(votes.nodes), votes.weights, votes.offsets, depth)
        if self.fires:
            builder.bits(totals, depth + 1)
        return builder.finish(self.outputs, self.readout)
