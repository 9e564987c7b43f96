"""The netlist: flat, immutable arrays of cells in topological order.

Node 0 is the constant 0, the inputs follow, and then one node a cell. A signal is `2 * node + inverted`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, segment_sums, starts_of
from logic2hw.netlist.readout import Readout

FALSE, TRUE = 0, 1
LUT, SUM, STEP = 0, 1, 2
MAX_LUT_PINS = 6
MAX_SUM = 2**53  # bounds the magnitudes in a sum, so that float64 holds every partial total too


class Cell(NamedTuple):
    """One cell as Python values, for printers. Passes work on the arrays.

    A step appears as the sum that it stands for.
    """

    node: int
    kind: int
    pins: list[int]
    weights: list[int]
    value: int
    origin: tuple[int, int]
    summed_in: int  # its own node, or for a step that of the sum which has the same pins and weights

    @property
    def name(self) -> str:
        """Gate or neuron I of layer L is gL_I or nL_I. The cells of an encoder have a layer below 0."""
        layer, index = self.origin
        return f"{'e' if layer < 0 else 'g' if self.kind == LUT else 'n'}{abs(layer)}_{index}"


@dataclass(frozen=True, eq=False, repr=False)
class Netlist:
    """A combinational circuit from `inputs` bits to `outputs` integers.

    The last `outputs` cells are sums, whose totals are the scores. Any other sum is read as the bit `total >= 0`.
    A step compares a sum once more: its one pin is that sum, and it is the bit `total + value >= 0`.
    """

    inputs: int
    outputs: int
    kinds: Array  # uint8 a cell: LUT, SUM or STEP
    starts: Array  # int64: cell c has the pins starts[c] to starts[c + 1]
    pins: Array  # int32 signals
    weights: Array  # int64 a pin; 0 on a LUT or a step
    values: Array  # int64 a cell: a constant, or a LUT's truth table with pin 0 the lowest address bit
    origins: Array  # int32 (layer, index) a cell, in the source model
    readout: Readout

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(array := getattr(self, field.name), np.ndarray):
                array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.kinds)

    def __repr__(self) -> str:
        return f"<Netlist: {self.inputs} inputs, {self.gates} gates, {self.sums} sums, {self.outputs} outputs>"

    @property
    def first_cell(self) -> int:
        """The node of cell 0."""
        return 1 + self.inputs

    @property
    def nodes(self) -> int:
        return self.first_cell + len(self)

    @property
    def gates(self) -> int:
        return int(np.count_nonzero(self.kinds == LUT))

    @property
    def sums(self) -> int:
        return len(self) - self.gates

    @property
    def summed_bits(self) -> int:
        """That the sums add up: one for each set bit of a weight's size."""
        return int(np.bitwise_count(self.weights).sum())

    @cached_property
    def score_bounds(self) -> tuple[Array, Array]:
        """The least and the greatest total of each output, were its pins independent."""
        starts = self.starts[-self.outputs - 1 :]
        weights, constants = self.weights[starts[0] :], self.values[-self.outputs :]
        low, high = (segment_sums(side(weights, 0), starts - starts[0]) for side in (np.minimum, np.maximum))
        return constants + low, constants + high

    @property
    def score_signed(self) -> bool:
        return bool(self.score_bounds[0].min() < 0)

    @property
    def score_width(self) -> int:
        """The bits that hold any score, in two's complement if `score_signed`."""
        low, high = int(self.score_bounds[0].min()), int(self.score_bounds[1].max())
        return max(high, ~low).bit_length() + 1 if low < 0 else max(high.bit_length(), 1)

    @cached_property
    def summing_cells(self) -> Array:
        """For each step the sum that it reads, and for any other cell the cell itself."""
        cells = np.arange(len(self))
        steps = np.flatnonzero(self.kinds == STEP)
        cells[steps] = (self.pins[self.starts[steps]] >> 1) - self.first_cell
        return cells

    def cells(self) -> Iterator[Cell]:
        starts = self.starts.tolist()
        compared = set(self.summing_cells[self.kinds == STEP].tolist())
        sums: dict[int, Cell] = {}  # that steps read, by node
        columns = zip(self.kinds.tolist(), self.values.tolist(), self.origins.tolist(), strict=True)
        for number, (kind, value, (layer, index)) in enumerate(columns):
            node = self.first_cell + number
            span = slice(starts[number], starts[number + 1])
            pins = self.pins[span].tolist()
            if kind == STEP:
                total = sums[pins[0] >> 1]
                yield total._replace(node=node, value=total.value + value, origin=(layer, index))
                continue
            table_or_constant = value % 2**64 if kind == LUT else value
            cell = Cell(node, kind, pins, self.weights[span].tolist(), table_or_constant, (layer, index), node)
            if number in compared:
                sums[node] = cell
            yield cell


def spelled_out(netlist: Netlist) -> Netlist:
    """Return the same nodes, with each step as a sum of its own, for code that looks at one cell at a time."""
    is_step = netlist.kinds == STEP
    if not is_step.any():
        return netlist
    sources = netlist.summing_cells
    lengths = np.diff(netlist.starts)[sources]
    starts = starts_of(lengths)
    terms = np.arange(starts[-1]) + np.repeat(netlist.starts[sources] - starts[:-1], lengths)
    return replace(
        netlist,
        kinds=netlist.kinds[sources],
        starts=starts,
        pins=netlist.pins[terms],
        weights=netlist.weights[terms],
        values=netlist.values + np.where(is_step, netlist.values[sources], 0),
    )
