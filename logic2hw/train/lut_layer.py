"""A layer of LUTs that learns its tables and its wiring.

Each entry of a table is a float from -1 to 1, and the LUT gives the bit `entry > 0`, so the net is discrete throughout.
As in DWN (Bacellar et al., 2024), the gradient goes to the addressed entry, and to each pin as the difference of the
two entries that the pin selects between.

Rows come in blocks of 64. `values` is `(blocks, nodes)` words, and `errors` is `(blocks, nodes, 64)` float32: the
loss's gradient in each node's bit.
"""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import inline_helper, lean_kernel
from logic2hw.train.adam import adam_update
from logic2hw.train.helpers import below
from logic2hw.train.lanes import (
    LANES,
    Lanes,
    aligned_zeros,
    exceeds,
    floats,
    full,
    load,
    look_up,
    magnitudes,
    store,
    total,
    where,
)

RIVALS = 8  # other sources that each pin has on trial at a time
_TABLE_SCALE = 63  # of an entry as a byte, so that the difference of two is a byte too
_HISTOGRAMS = 4  # among which rows take turns, so that an addition seldom waits for the one before
_SPREAD_DECAY = 0.95


class Contest(NamedTuple):
    """The terms on which a rival takes a pin. Leads are in standard deviations of one batch's evidence."""

    caution: float  # the share of each row's effect that counts against a change, for the loss's curvature
    to_win: float  # the lead at which a rival takes the pin
    to_lose: float  # how far behind it gives way to a new rival
    impatience: float  # what each batch takes off a lead


class LutLayer(NamedTuple):
    """The same LUTs at one position or, in a convolution, at many. Pin 0 is the lowest bit of an address."""

    first: int  # LUT g gives the node `first + position * luts + g`
    shifts: Array  # (positions,): what each position adds to the nodes that it reads
    sources: Array  # the nodes that a pin may read, at the first position
    wiring: Array  # (luts, pins) nodes
    entries: Array  # (luts, 2**pins) float32
    tables: Array  # (luts, 64) int8: the entries, rounded away from 0
    moments: Array  # (luts, 2, 2**pins): Adam's averages
    rivals: Array  # (luts, pins, RIVALS) nodes
    leads: Array  # (luts, pins, RIVALS): the evidence that each rival is better than the pin's source
    spreads: Array  # (luts, pins): the mean square of one batch's evidence
    random: Array  # (luts, 1): a generator for each LUT, so that threads do not change the draws

    @property
    def end(self) -> int:
        """The node after its last."""
        return self.first + len(self.shifts) * len(self.wiring)

    @property
    def functions(self) -> Array:
        """The truth tables as `graph.Luts` holds them, for the pins in reverse order."""
        places = np.arange(self.entries.shape[1], dtype=np.uint64)[::-1]
        functions = ((self.entries > 0).astype(np.uint64) << places).sum(axis=1, dtype=np.uint64)
        return np.asarray(functions, np.min_scalar_type(2 ** len(places) - 1))


def lut_layer(
    first: int, shifts: Array, sources: Array, wiring: Array, entries: Array, random: np.random.Generator
) -> LutLayer:
    """Make a layer that starts from this wiring and these entries."""
    luts, pins = wiring.shape
    layer = LutLayer(
        first=int(first),
        shifts=shifts.astype(np.uint32),
        sources=sources.astype(np.uint32),
        wiring=wiring.astype(np.uint32, order="C"),
        entries=entries.astype(np.float32, order="C"),
        tables=np.zeros((luts, LANES), np.int8),
        moments=np.zeros((luts, 2, 2**pins), np.float32),
        rivals=random.choice(sources, (luts, pins, RIVALS)).astype(np.uint32),
        leads=np.zeros((luts, pins, RIVALS), np.float32),
        spreads=np.zeros((luts, pins), np.float32),
        random=random.integers(2**63, size=(luts, 1), dtype=np.uint64),
    )
    _round_tables(layer.entries, layer.tables)
    return layer


@lean_kernel
def _round_tables(entries: Array, tables: Array) -> None:
    for lut in range(len(entries)):
        _round_table(entries[lut], tables[lut])


@inline_helper
def _round_table(entries: Array, table: Array) -> None:
    for address in range(len(entries)):
        entries[address] = min(max(entries[address], np.float32(-1)), np.float32(1))
        table[address] = np.int8(np.ceil(entries[address] * np.float32(_TABLE_SCALE)))


@inline_helper
def _addresses(wiring: Array, shift: int, words: Array) -> Lanes:
    addresses = full(np.int8(0))
    for pin in range(len(wiring)):
        addresses = where(words[wiring[pin] + shift], addresses + full(np.int8(1 << pin)), addresses)
    return addresses


@inline_helper
def _flips(table: Lanes, addresses: Lanes, pin: int) -> Lanes:
    """Return how the addressed entry would change in each row, were this pin inverted."""
    return floats(look_up(table, addresses ^ full(np.int8(1 << pin))) - look_up(table, addresses))


@lean_kernel
def forward(layer: LutLayer, values: Array) -> None:
    """Fill in the layer's nodes."""
    luts = len(layer.wiring)
    for words in values:
        for position, shift in enumerate(layer.shifts):
            results = words[layer.first + position * luts :]
            for lut in range(luts):
                entries = look_up(load(layer.tables[lut]), _addresses(layer.wiring[lut], shift, words))
                results[lut] = exceeds(entries, full(np.int8(0)))


@lean_kernel
def backward(layer: LutLayer, values: Array, errors: Array) -> None:
    """Add to the errors of the nodes that the layer reads."""
    luts, pins = layer.wiring.shape
    for block in range(len(values)):
        for position, shift in enumerate(layer.shifts):
            for lut in range(luts):
                table = load(layer.tables[lut])
                addresses = _addresses(layer.wiring[lut], shift, values[block])
                own = load(errors[block, layer.first + position * luts + lut]) * full(np.float32(0.5 / _TABLE_SCALE))
                for pin in range(pins):
                    source = layer.wiring[lut, pin] + shift
                    change = own * _flips(table, addresses, pin)
                    before = load(errors[block, source])
                    store(errors[block, source], where(values[block, source], before - change, before + change))


def learn_tables(
    layer: LutLayer, start: int, end: int, values: Array, errors: Array, step_size: np.float32, caution: float
) -> None:
    """Take one of Adam's steps on the entries of the LUTs from `start` to `end`.

    The share `caution` of each row's error counts for the bit as it is, so an entry flips only on one-sided evidence.
    """
    scratch = _Scratch(np.empty(LANES, np.int8), np.empty(LANES, "f4"), np.empty((_HISTOGRAMS, LANES), "f4"))
    _learn_tables(layer, start, end, values, errors, step_size, np.float32(caution), scratch)


class _Scratch(NamedTuple):
    addresses: Array  # of one block's rows
    slopes: Array  # that each of them adds to its entry's
    histograms: Array


@lean_kernel
def _learn_tables(
    layer: LutLayer,
    start: int,
    end: int,
    values: Array,
    errors: Array,
    step_size: np.float32,
    caution: np.float32,
    scratch: _Scratch,
) -> None:
    addresses, slopes, histograms = scratch
    for lut in range(start, end):
        for histogram in range(_HISTOGRAMS):
            store(histograms[histogram], full(np.float32(0)))
        for block in range(len(values)):
            for position, shift in enumerate(layer.shifts):
                node = layer.first + position * len(layer.wiring) + lut
                own = load(errors[block, node])
                inertia = full(caution) * magnitudes(own)
                store(slopes, where(values[block, node], own - inertia, own + inertia))
                store(addresses, _addresses(layer.wiring[lut], shift, values[block]))
                for row in range(0, LANES, _HISTOGRAMS):
                    for turn in range(_HISTOGRAMS):
                        histograms[turn, np.uint8(addresses[row + turn])] += slopes[row + turn]
        for histogram in range(1, _HISTOGRAMS):
            store(histograms[0], load(histograms[0]) + load(histograms[histogram]))
        adam_update(layer.entries[lut], histograms[0], layer.moments[lut, 0], layer.moments[lut, 1], step_size)
        _round_table(layer.entries[lut], layer.tables[lut])


def learn_wiring(layer: LutLayer, start: int, end: int, values: Array, errors: Array, contest: Contest) -> None:
    """Hold a sequential test between each pin's source and each of its rivals.

    A rival's evidence is the fall in loss that the gradient predicts, on the rows where it differs from the source.
    """
    costs = aligned_zeros((layer.wiring.shape[1], len(values) * len(layer.shifts), LANES))
    _learn_wiring(layer, start, end, values, errors, contest, costs, np.empty(RIVALS, np.float32))


@lean_kernel
def _learn_wiring(
    layer: LutLayer, start: int, end: int, values: Array, errors: Array, contest: Contest, costs: Array, gains: Array
) -> None:
    luts, pins = layer.wiring.shape
    for lut in range(start, end):
        table = load(layer.tables[lut])
        for block in range(len(values)):
            for position, shift in enumerate(layer.shifts):
                addresses = _addresses(layer.wiring[lut], shift, values[block])
                own = load(errors[block, layer.first + position * luts + lut])
                for pin in range(pins):
                    change = own * _flips(table, addresses, pin)
                    cost = change + full(np.float32(contest.caution)) * magnitudes(change)
                    store(costs[pin, block * len(layer.shifts) + position], cost)
        for pin in range(pins):
            for rival in range(RIVALS):
                challenger = layer.rivals[lut, pin, rival]
                gains[rival] = -_cost_of_change(layer.wiring[lut, pin], challenger, layer.shifts, values, costs[pin])
            _judge(layer, lut, pin, gains, contest)


@inline_helper
def _cost_of_change(source: int, rival: int, shifts: Array, values: Array, costs: Array) -> np.float32:
    sums = full(np.float32(0))
    for position, shift in enumerate(shifts):
        for block in range(len(values)):
            differ = values[block, source + shift] ^ values[block, rival + shift]
            sums = where(differ, sums + load(costs[block * len(shifts) + position]), sums)
    cost: np.float32 = total(sums)
    return cost


@inline_helper
def _judge(layer: LutLayer, lut: int, pin: int, gains: Array, contest: Contest) -> None:
    """Add one batch's evidence to the leads of a pin's rivals, and act on those that are decided."""
    square = np.float32(1e-20)
    for rival in range(RIVALS):
        square += gains[rival] * gains[rival] / np.float32(RIVALS)
    spread = layer.spreads[lut, pin] or square
    layer.spreads[lut, pin] = spread + np.float32(1 - _SPREAD_DECAY) * (square - spread)
    scale = np.float32(1) / np.sqrt(layer.spreads[lut, pin])
    leads = layer.leads[lut, pin]
    for rival in range(RIVALS):
        leads[rival] += scale * gains[rival] - np.float32(contest.impatience)
        if -contest.to_lose < leads[rival] < contest.to_win:
            continue
        if leads[rival] > 0 and not _reads(layer.wiring[lut], layer.rivals[lut, pin, rival]):
            layer.wiring[lut, pin] = layer.rivals[lut, pin, rival]
            for other in range(RIVALS):
                leads[other] = 0
        layer.rivals[lut, pin, rival] = layer.sources[below(layer.random[lut], len(layer.sources))]
        leads[rival] = 0


@inline_helper
def _reads(wiring: Array, node: int) -> bool:
    found = False
    for source in wiring:
        found |= source == node
    return found
