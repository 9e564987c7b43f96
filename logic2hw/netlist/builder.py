"""Making a netlist, a batch of cells at a time."""

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array, starts_of
from logic2hw.netlist.invariants import check
from logic2hw.netlist.ir import LUT, STEP, SUM, Netlist
from logic2hw.netlist.readout import Readout

_COLUMN_TYPES = (np.uint8, np.int64, np.int32, np.int64, np.int64, np.int32)


class Builder:
    """Records cells as they are given, so that a lowering can be read against its model. `simplify` folds them.

    Each method returns the signals of its new cells. They get the origin `(layer, index)`, counting from `index`.
    """

    def __init__(self, inputs: int) -> None:
        self.inputs: Array = 2 * np.arange(1, inputs + 1, dtype=np.int32)
        self._nodes = 1 + inputs
        self._batches: list[tuple[Array, ...]] = []

    @staticmethod
    def signals(nodes: Array) -> Array:
        """The signals of nodes counted from 0 in the order that they were added, inputs first. -1 is the constant 0."""
        return 2 * (nodes.astype(np.int32) + 1)

    def luts(self, pins: ArrayLike, tables: ArrayLike, layer: int = 0, index: int = 0) -> Array:
        """A LUT for each row of `pins`."""
        pins = np.asarray(pins)
        return self.ragged_luts(np.full(len(pins), pins.shape[1]), pins.ravel(), tables, layer, index)

    def ragged_luts(self, lengths: Array, pins: Array, tables: ArrayLike, layer: int = 0, index: int = 0) -> Array:
        """LUTs that take `lengths` pins in turn from `pins`."""
        values = np.asarray(tables, np.uint64).view(np.int64)
        return self._add(LUT, lengths, pins, np.broadcast_to(0, pins.size), values, layer, index)

    def sums(self, pins: ArrayLike, weights: ArrayLike, constants: ArrayLike, layer: int = 0, index: int = 0) -> Array:
        """A sum for each row of `weights`, with `pins` broadcast against them. Zero weights are left out."""
        pins, weights = np.broadcast_arrays(pins, weights)
        used = weights != 0
        return self.ragged_sums(used.sum(axis=-1).ravel(), pins[used], weights[used], constants, layer, index)

    def ragged_sums(
        self, lengths: Array, pins: Array, weights: Array, constants: ArrayLike, layer: int = 0, index: int = 0
    ) -> Array:
        """Sums that take `lengths` terms in turn from `pins` and `weights`."""
        return self._add(SUM, lengths, pins, weights, np.asarray(constants), layer, index)

    def steps(self, sums: Array, offsets: Array, layer: int = 0, index: int = 0) -> Array:
        """Steps that say whether the total of each of `sums`, plus its offset, is at least 0."""
        return self._add(STEP, np.ones(len(sums), np.int64), sums, np.broadcast_to(0, len(sums)), offsets, layer, index)

    def bits(self, signals: Array, layer: int = 0) -> Array:
        """Sums worth one signal each: how a bit becomes a score."""
        return self.sums(signals[:, None], 1, np.zeros(len(signals), np.int64), layer)

    def append(self, netlist: Netlist, inputs: Array) -> None:
        """All of another netlist's cells, reading these signals as its inputs."""
        signals = np.concatenate([[0], inputs, 2 * (self._nodes + np.arange(len(netlist)))])
        pins = signals[netlist.pins >> 1] ^ (netlist.pins & 1)
        self._batches.append(
            (netlist.kinds, np.diff(netlist.starts), pins, netlist.weights, netlist.values, netlist.origins)
        )
        self._nodes += len(netlist)

    def finish(self, outputs: int, readout: Readout | None = None) -> Netlist:
        """The checked netlist whose scores are the last `outputs` sums."""
        kinds, lengths, pins, weights, values, origins = (
            np.concatenate(column, dtype=dtype, casting="unsafe")
            for column, dtype in zip(zip(*self._batches, strict=True), _COLUMN_TYPES, strict=True)
        )
        columns = (kinds, starts_of(lengths), pins, weights, values, origins)
        return check(Netlist(len(self.inputs), outputs, *columns, readout or Readout()))

    def _add(
        self, kind: int, lengths: Array, pins: Array, weights: Array, values: Array, layer: int, index: int
    ) -> Array:
        count = len(lengths)
        offsets = np.arange(count, dtype=np.int32)
        origins = np.column_stack([np.full_like(offsets, layer), index + offsets])
        self._batches.append((np.full(count, kind, np.uint8), lengths, pins, weights, values, origins))
        self._nodes += count
        return 2 * (self._nodes - count + offsets)
