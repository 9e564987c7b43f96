"""A network with its encoder inside, so that hardware takes each feature as a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.graph import GraphBuilder, Operator, Tensor
from logic2hw.graph.operator import only
from logic2hw.graph.unrolled import Cells, Unrolled
from logic2hw.netlist import Builder
from logic2hw.networks.encoders import Encoder
from logic2hw.networks.network import Network
from logic2hw.networks.number_formats import NumberFormat
from logic2hw.networks.raw_formats import whole_number_format
from logic2hw.networks.raw_rows import RawLayout

_COMPARATORS, _ENCODED_BITS = -2, -1  # the layers that their cells are named for


def encoder_of(network: Network) -> Encoder:
    if not network.encoder:
        raise InputError("the model has no encoder to put in hardware", "Give --threshold, or leave out --raw-inputs.")
    return network.encoder


@dataclass(frozen=True, eq=False, kw_only=True)
class RawNet(Network):
    """Its graph is the inner network's, after a `RawEncoder` unless the encoder is only wires."""

    inner: Network
    layout: RawLayout

    @classmethod
    def around(cls, network: Network, formats: Sequence[NumberFormat]) -> Self:
        encoder = encoder_of(network)
        layout = RawLayout(encoder, formats)
        graph = network.graph
        if own := whole_number_format(encoder):
            require(set(layout.formats) == {own}, f"the model takes {encoder.expects}", "Leave out --raw-format.")
        else:
            builder = GraphBuilder([layout.bits])
            graph = builder.finish(builder.extend(graph, builder.apply(RawEncoder(layout), builder.input)))
        return cls(graph=graph, readout=network.readout, inner=network, layout=layout)

    def encode(self, bits: Array) -> Array:
        """Return the bits that the inner network gets."""
        return RawEncoder(self.layout).forward([bits])

    def forward(self, bits: Array) -> Array:
        return self.inner.forward(self.encode(bits))

    def lower_encoder(self, builder: Builder) -> Array:
        return RawEncoder(self.layout).lower_encoder(builder)


@dataclass(frozen=True, eq=False)
class RawEncoder(Operator, stored=False):
    """Gives an encoder's bits from the row's own bits, which hold each feature as a number."""

    name = "encoder"

    layout: RawLayout

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        return Tensor.of((self.layout.encoder.bits,), 0, 1)

    def forward(self, sources: Sequence[Array]) -> Array:
        return self.layout.encode(self.layout.from_bits(only(sources)))

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        return Unrolled.of_bits(self.lower_encoder(cells.builder))

    def lower_encoder(self, builder: Builder) -> Array:
        """Each bit is a step function of one feature: its first value, and a comparison for each rise and fall."""
        layout = self.layout
        if whole_number_format(layout.encoder):
            return builder.inputs
        reached = self._lower_comparators(builder)
        bits, steps, rises = self.changes()
        first = layout.encode(layout.lowest[None])[0].astype(np.int64)
        terms = np.bincount(bits, minlength=layout.encoder.bits)
        return builder.ragged_sums(terms, reached[steps], rises, first - 1, _ENCODED_BITS)

    def _lower_comparators(self, builder: Builder) -> Array:
        """Return, for each step, the signal that says that its feature reaches its key."""
        features, keys = self.layout.steps
        reached = np.empty(len(keys), np.int32)
        made = 0
        for form, members in self.layout.groups.items():
            own = np.flatnonzero(np.isin(features, members))
            pins = builder.inputs[self.layout.places(form, features[own])]
            reached[own] = builder.sums(pins, *form.at_least(keys[own]), _COMPARATORS, made)
            made += len(own)
        return reached

    def changes(self) -> Array:
        """Return three rows, with a column for each change of a bit: the bit, the step, and +1 or -1."""
        layout = self.layout
        features, keys = layout.steps
        at, row_of = layout.rows_holding(features, keys)
        before, _ = layout.rows_holding(features, keys - 1)
        step_at = np.zeros_like(at)
        step_at[row_of, features] = np.arange(len(keys))
        changes = []
        for span in layout.spans(len(at)):
            rises = layout.encode(at[span]).view(np.int8) - layout.encode(before[span]).view(np.int8)
            rows, bits = rises.nonzero()
            steps = step_at[span][rows, layout.encoder.feature_of_bits[bits]]
            changes.append(np.column_stack([bits, steps, rises[rows, bits]]))
        return np.unique(np.concatenate(changes), axis=0).T
