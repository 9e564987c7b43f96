"""A trained model: a graph, with what leads into it and what its scores mean."""

import math
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, require_finite, require_indices
from logic2hw.graph import Graph, Linear, Thresholds
from logic2hw.netlist import Netlist, Readout
from logic2hw.networks.encoders import Encoder
from logic2hw.networks.hexgrid import HexGrid
from logic2hw.networks.legend import Legend
from logic2hw.networks.limits import MAX_INPUTS, MAX_OUTPUTS
from logic2hw.networks.provenance import Provenance
from logic2hw.networks.sigmoid import SigmoidNet
from logic2hw.networks.tabular import Tabular

_FEW_PINS = 2**21
_PINS_A_PARAMETER = 8  # a dense layer of bits has no more


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """Plain data. Making one checks it, and raises `InputError` if it is not whole."""

    graph: Graph
    encoder: Encoder | None = None
    readout: Readout = field(default_factory=Readout)
    legend: Legend = field(default_factory=Legend)
    provenance: Provenance = field(default_factory=Provenance)
    grid: HexGrid | None = None  # that the graph was made from
    float_net: SigmoidNet | None = None  # that it was hardened from
    # On the same bits, its one score counts the comparisons that float rounding decides in the source. It is not saved.
    close_calls: Graph | None = None

    @classmethod
    def of_grid(cls, grid: HexGrid, **fields: Any) -> Self:
        """Make the network of a hex grid. By default it maps 0..1 to a number in steps of one column."""
        defaults: dict[str, Any] = {"encoder": grid.encoder, "readout": grid.readout}
        return cls(graph=grid.graph(), grid=grid, **defaults | fields)

    def __post_init__(self) -> None:
        require_at_most(self.inputs, MAX_INPUTS, "inputs")
        require_at_most(self.outputs, MAX_OUTPUTS, "outputs")
        if self.encoder:
            require(
                self.encoder.bits == self.inputs, f"the encoder gives {self.encoder.bits} bits for {self.inputs} inputs"
            )
        if self.float_net:
            columns = self.encoder.inner.features if isinstance(self.encoder, Tabular) else self.features
            fits = (self.float_net.features, self.float_net.outputs) == (columns, self.outputs)
            require(fits, "the float net has other inputs or outputs than the hardened one")
        self._validate_legend()
        self._validate_readout()

    def _validate_legend(self) -> None:
        shape, features, outputs, classes = astuple(self.legend)
        fits = len(features) in (0, self.features) and len(outputs) in (0, self.outputs)
        require(fits and len(classes) in (0, max(2, self.outputs)), "the names do not match the inputs and outputs")
        require(
            not shape or (min(shape) > 0 and math.prod(shape) == self.features),
            f"samples of shape {list(shape)} do not have {self.features} values",
        )

    def _validate_readout(self) -> None:
        readout = self.readout
        for values in (readout.scale, readout.offset):
            require(len(values) in (1, self.outputs), f"{len(values)} scales or offsets for {self.outputs} outputs")
            require_finite(np.array(values), "the output scale")
        if (ranks := readout.ranks) is not None:
            low, high = (bound - readout.lowest for bound in self.score_bounds)
            covered = ranks.ndim == 2 and low.min() >= 0 and high.max() < ranks.shape[1]
            require(covered and len(ranks) == self.outputs, "the ranks do not cover the scores")
            require_indices(ranks, "the table of ranks", 0, ranks.size)
            if readout.cut:
                are_classes = ranks.max() <= 1 and np.count_nonzero(np.diff(ranks)) <= 1
                require(are_classes, "the ranks of a lone output are not 0 on one side and 1 on the other")

    @property
    def kind(self) -> str:
        """What users call it. Nothing computes differently by kind."""
        if self.grid:
            return "hex"
        has_neurons = any(isinstance(layer.operator, Linear) for layer in self.graph.layers)
        return "threshold" if has_neurons else "gates"

    @property
    def inputs(self) -> int:
        """The bits of a row, after the encoder."""
        return self.graph.inputs

    @property
    def outputs(self) -> int:
        return self.graph.outputs

    @property
    def features(self) -> int:
        """The values in a sample, before the encoder."""
        return self.encoder.features if self.encoder else self.inputs

    def float_inputs(self, rows: Array) -> Array:
        """Return the columns that the float net reads, for rows of features."""
        return self.encoder.expand(rows) if isinstance(self.encoder, Tabular) else rows

    @property
    def fires(self) -> bool:
        """Whether its last layer compares sums, and so gives a bit for each score."""
        return isinstance(self.graph.layers[-1].operator, Thresholds) and self.graph.output.is_bits

    @property
    def score_bounds(self) -> tuple[Array, Array]:
        """Values that the scores never fall below, and never pass."""
        return self.graph.output.low, self.graph.output.high

    @property
    def widths(self) -> list[int]:
        """The gates, neurons or pools of each layer that has some."""
        return [size.units for size in self.graph.sizes if size.units]

    @property
    def units(self) -> int:
        return self.graph.size.units

    @property
    def source_gates(self) -> int:
        """The trained gates or neurons, at all positions."""
        return self.graph.size.trained_units

    @property
    def parameters(self) -> int:
        """The trained choices: one function a gate, or each weight, bias and threshold."""
        return self.graph.size.parameters

    @cached_property
    def unrolls_cheaply(self) -> bool:
        """Whether its netlist is small, or not much larger than the model."""
        most_pins = max(_FEW_PINS, _PINS_A_PARAMETER * self.parameters)
        return self.graph.can_unroll and (self.graph.size.pins <= most_pins or self.graph.is_flat)

    @property
    def forward_rows(self) -> int:
        """How many rows `forward` should be given at once, to keep its memory small."""
        return self.graph.forward_rows

    def forward(self, bits: Array) -> Array:
        """Return the `(rows, outputs)` int64 scores of `(rows, inputs)` uint8 bits. This is the reference."""
        return self.graph.forward(bits)

    def lower(self) -> Netlist:
        """Unroll it to single bits, unsimplified, or refuse at once if that would be too large."""
        return self.graph.lower(self.readout)
