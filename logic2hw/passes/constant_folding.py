"""The kernel behind `simplify` and `fuse`: copy cells in order, folding and hashing each.

A new cell is drafted in the next free place of the result, and is kept only if it is no constant, wire or duplicate.
Truth tables are worked on as 64-bit masks over six variables.
"""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, int64, kernel
from logic2hw.netlist import LUT, STEP, SUM

SMALL = 3  # the most pins of a gate made by merging gates, or from a neuron
_VARIABLES = np.array([sum((row >> i & 1) << row for row in range(64)) for i in range(6)], np.uint64).view(np.int64)
_ENTRIES = np.array([2**2**pins - 1 for pins in range(7)], np.uint64).view(np.int64)


class Cells(NamedTuple):
    kinds: Array
    starts: Array
    pins: Array
    weights: Array
    values: Array


@kernel
def fold(
    given: Cells,
    made: Cells,
    outputs: int,
    mergeable: Array,
    zero_at_zero: bool,
    signals: Array,
    sources: Array,
    buckets: Array,
    totals: Array,
    scratch: Array,
) -> int:
    """Fill `made`, and return its number of cells. `signals` maps old nodes to new, `sources` new cells to old."""
    first = len(signals) - len(given.kinds)
    count = int64(0)
    for cell in range(len(given.kinds)):
        is_output = cell >= len(given.kinds) - outputs
        if given.kinds[cell] == LUT:
            _draft_lut(given, cell, made, count, first, signals, mergeable, scratch)
        else:
            summed = cell if given.kinds[cell] == SUM else (given.pins[given.starts[cell]] >> 1) - first
            _draft_sum(given, summed, made, count, signals, totals)
            if summed != cell:
                made.values[count] += given.values[cell]
            if not is_output:
                _reduce_neuron(made, count)
        signal = 2 * (first + count)
        if made.kinds[count] == LUT:
            _drop_idle_pins(made, count, scratch[0])
            start, size = made.starts[count], made.starts[count + 1] - made.starts[count]
            inverted = made.values[count] & 1
            if size < 2:
                signals[first + cell] = (made.pins[start] if size else 0) ^ inverted
                continue
            if zero_at_zero and inverted:
                made.values[count] ^= _ENTRIES[size]
                signal += 1
        twin = count if is_output else _find_or_add(made, count, buckets)
        if made.kinds[count] == SUM and made.values[twin] != made.values[count]:
            _redraft_as_step(made, count, twin, first)
            twin = _find_or_add(made, count, buckets)
        if twin == count:
            sources[count] = cell
            count += 1
        else:
            signal = (2 * (first + twin) + (signal & 1)) ^ ((made.values[twin] ^ made.values[count]) & 1)
        signals[first + cell] = signal
    return count


@helper
def _apply(table: int, masks: Array, size: int) -> int:
    """The function `table` of the first `size` masks."""
    result = 0
    for row in range(1 << size):
        term = -((table >> row) & 1)
        for i in range(size):
            term &= masks[i] ^ (((row >> i) & 1) - 1)
        result |= term
    return result


@helper
def _leaf_mask(made: Cells, draft: int, signal: int) -> int:
    """A signal as a mask over the draft's pins. It joins them, in order, if it is new."""
    if signal < 2:
        return -signal
    start, end = made.starts[draft], made.starts[draft + 1]
    place = start
    while place < end and made.pins[place] < signal & ~1:
        place += 1
    if place == end or made.pins[place] != signal & ~1:
        for later in range(end, place, -1):
            made.pins[later] = made.pins[later - 1]
        made.pins[place] = signal & ~1
        made.starts[draft + 1] += 1
    return int(_VARIABLES[place - start] ^ -(signal & 1))


@helper
def _draft_lut(
    given: Cells, cell: int, made: Cells, draft: int, first: int, signals: Array, mergeable: Array, scratch: Array
) -> None:
    masks, inner_masks, merged = scratch[0], scratch[1], scratch[2]
    start, size = given.starts[cell], given.starts[cell + 1] - given.starts[cell]
    width = size
    for i in range(size):
        node = given.pins[start + i] >> 1
        inner = (signals[node] >> 1) - first
        merged[i] = -1
        if mergeable[node] and inner >= 0 and made.kinds[inner] == LUT:
            wider = width - 1 + made.starts[inner + 1] - made.starts[inner]
            if wider <= SMALL:
                merged[i], width = inner, wider
    made.starts[draft + 1] = made.starts[draft]
    for _ in range(2):  # the first round gathers the pins, so the second one's masks are final
        for i in range(size):
            pin, inner = given.pins[start + i], merged[i]
            signal = signals[pin >> 1] ^ (pin & 1)
            if inner < 0:
                masks[i] = _leaf_mask(made, draft, signal)
                continue
            inner_size = made.starts[inner + 1] - made.starts[inner]
            for j in range(inner_size):
                inner_masks[j] = _leaf_mask(made, draft, made.pins[made.starts[inner] + j] + 0)
            masks[i] = _apply(made.values[inner], inner_masks, inner_size) ^ -(signal & 1)
    made.kinds[draft] = LUT
    made.values[draft] = _apply(given.values[cell], masks, size)


@helper
def _drop_idle_pins(made: Cells, draft: int, masks: Array) -> None:
    """Remove the pins that the draft's table does not depend on."""
    start, size = made.starts[draft], made.starts[draft + 1] - made.starts[draft]
    table = made.values[draft] & _ENTRIES[size]
    kept = 0
    for i in range(size):
        masks[i] = made.weights[start + i] = 0
        if (table ^ (table >> (1 << i))) & ~_VARIABLES[i]:
            masks[i] = _VARIABLES[kept]
            made.pins[start + kept] = made.pins[start + i]
            kept += 1
    made.starts[draft + 1] = start + kept
    made.values[draft] = _apply(table, masks, size) & _ENTRIES[kept] if kept < size else table


@helper
def _draft_sum(given: Cells, cell: int, made: Cells, draft: int, signals: Array, totals: Array) -> None:
    """Total the weight of each node. `totals` is all zeros before and after."""
    constant = given.values[cell]
    for i in range(given.starts[cell], given.starts[cell + 1]):
        signal = signals[given.pins[i] >> 1] ^ (given.pins[i] & 1)
        constant += given.weights[i] * (signal & 1)
        totals[signal >> 1] += given.weights[i] * (1 - 2 * (signal & 1))
    totals[0] = 0
    end = made.starts[draft]
    for i in range(given.starts[cell], given.starts[cell + 1]):
        node = signals[given.pins[i] >> 1] >> 1
        if totals[node]:
            made.pins[end], made.weights[end], totals[node] = 2 * node, totals[node], 0
            end += 1
    made.kinds[draft], made.starts[draft + 1], made.values[draft] = SUM, end, constant


@helper
def _reduce_neuron(made: Cells, draft: int) -> None:
    """Only the sign counts: divide by the weights' common factor, and make a LUT of a constant or small neuron."""
    start, end = made.starts[draft], made.starts[draft + 1]
    low = high = constant = made.values[draft]
    factor = 0
    for i in range(start, end):
        weight = made.weights[i]
        low += weight if weight < 0 else 0
        high += weight if weight > 0 else 0
        while weight and factor != 1:
            factor, weight = abs(weight), factor % abs(weight)
    if low >= 0 or high < 0:
        for i in range(start, end):
            made.weights[i] = 0
        end, constant = start, low
    if end - start <= SMALL:
        table = 0
        for row in range(1 << (end - start)):
            total = constant
            for i in range(end - start):
                total += made.weights[start + i] * ((row >> i) & 1)
            table |= (total >= 0) << row
        made.kinds[draft], made.starts[draft + 1], made.values[draft] = LUT, end, table
    elif factor > 1:
        made.values[draft] = constant // factor
        for i in range(start, end):
            made.weights[i] //= factor


@helper
def _redraft_as_step(made: Cells, draft: int, summed: int, first: int) -> None:
    """Let the draft read the total of an earlier sum that has the same terms."""
    start = made.starts[draft]
    made.kinds[draft] = STEP
    made.starts[draft + 1] = start + 1
    made.pins[start] = 2 * (first + summed)
    made.weights[start] = 0
    made.values[draft] -= made.values[summed]


@helper
def _identity(made: Cells, cell: int) -> int:
    """A cell's value, made the same for a LUT and its complement, and for sums that differ only in their constant."""
    value: int = 0 if made.kinds[cell] == SUM else made.values[cell]
    if made.kinds[cell] == LUT and value & 1:
        value ^= _ENTRIES[made.starts[cell + 1] - made.starts[cell]]
    return value


@helper
def _find_or_add(made: Cells, draft: int, buckets: Array) -> int:
    """The earlier cell with the draft's pins, weights and `_identity`, or else the draft itself."""
    start, size = made.starts[draft], made.starts[draft + 1] - made.starts[draft]
    key = identity = _identity(made, draft)
    for i in range(start, start + size):
        key = (key ^ (key >> 29) ^ (made.pins[i] << 8) ^ (made.weights[i] << 40)) * 0x2545F4914F6CDD1D
    bucket = (key >> 32) & (len(buckets) - 1)
    while buckets[bucket]:
        other: int = buckets[bucket] - 1
        shift = made.starts[other] - start
        same = made.starts[other + 1] - made.starts[other] == size and made.kinds[other] == made.kinds[draft]
        for i in range(start, start + size):
            same = same and made.pins[i + shift] == made.pins[i] and made.weights[i + shift] == made.weights[i]
        if same and _identity(made, other) == identity:
            return other
        bucket = (bucket + 1) & (len(buckets) - 1)
    buckets[bucket] = draft + 1
    return draft
