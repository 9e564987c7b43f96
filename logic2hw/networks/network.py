"""What the kinds of network have in common.

A network numbers its nodes from 0: the input bits, then each layer's units in turn. `ZERO` is the constant 0.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, field
from typing import ClassVar

import numpy as np

from logic2hw.arrays import Array
from logic2hw.netlist import Netlist, Readout
from logic2hw.networks.encoders import Encoder
from logic2hw.networks.legend import Legend
from logic2hw.networks.provenance import Provenance
from logic2hw.networks.validation import (
    MAX_INPUTS,
    MAX_OUTPUTS,
    MAX_UNITS,
    require,
    require_at_most,
    require_finite,
    require_indices,
)

ZERO = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(ABC):
    """A trained model as plain data. Making one checks it, and raises `InputError` if it is not whole.

    `forward` and `lower` state its meaning twice, sharing no code, so that each checks the other.
    """

    kind: ClassVar[str]

    inputs: int  # bits, after the encoder
    encoder: Encoder | None = None
    readout: Readout = field(default_factory=Readout)
    legend: Legend = field(default_factory=Legend)
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        require(self.inputs > 0, "the model has no inputs")
        require_at_most(self.inputs, MAX_INPUTS, "inputs")
        self._validate()
        require_at_most(self.units, MAX_UNITS, "gates or neurons")
        require(self.outputs > 0, "the model has no outputs")
        require_at_most(self.outputs, MAX_OUTPUTS, "outputs")
        if self.encoder:
            require(
                self.encoder.bits == self.inputs, f"the encoder gives {self.encoder.bits} bits for {self.inputs} inputs"
            )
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

    @abstractmethod
    def _validate(self) -> None: ...

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    @abstractmethod
    def widths(self) -> list[int]:
        """The units of each layer."""

    @property
    def score_bounds(self) -> tuple[Array, Array]:
        """Values that the scores never fall below, and never pass."""
        return self.lower().score_bounds

    @property
    def unrolls_cheaply(self) -> bool:
        """Whether its netlist is small, or not much larger than the model."""
        return True

    @property
    def units(self) -> int:
        return sum(self.widths)

    @property
    def source_gates(self) -> int:
        """The trained gates or neurons."""
        return self.units

    @property
    def parameters(self) -> int:
        """The trained choices: one function a gate, or each weight and bias."""
        return self.source_gates

    @property
    def features(self) -> int:
        """The values in a sample, before the encoder."""
        return self.encoder.features if self.encoder else self.inputs

    @property
    def forward_rows(self) -> int:
        """How many rows `forward` should be given at once, to keep its memory small."""
        return math.ceil(2**24 / (self.inputs + self.units))

    @abstractmethod
    def forward(self, bits: Array) -> Array:
        """The reference: `(rows, outputs)` int64 scores of `(rows, inputs)` uint8 bits."""

    @abstractmethod
    def lower(self) -> Netlist:
        """A cell for each unit, unsimplified."""
