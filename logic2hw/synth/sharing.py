"""Full adders that serve several sums.

Three bits have the same parity whichever of them are inverted, and only four different carries, up to inversion. So
one adder of five LUTs serves every neuron of a ±1 layer, and halves the bits that each must add alone.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.synth.families import Family
from logic2hw.synth.heap import Heap
from logic2hw.synth.logic import Logic
from logic2hw.synth.tables import MAJORITY, XOR3

_SUMS_AT_ONCE = 256


def share(logic: Logic, family: Family, heaps: list[Heap]) -> None:
    """Sums that read the same signals, such as the filters at one position, are taken together."""
    ordered = sorted(heaps, key=lambda heap: min((min(bits) >> 1 for bits in heap.columns if bits), default=0))
    for start in range(0, len(ordered), _SUMS_AT_ONCE):
        some = ordered[start : start + _SUMS_AT_ONCE]
        for column in range(max(len(heap.columns) for heap in some) - 1):
            tall = [heap for heap in some if column + 1 < len(heap.columns) and len(heap.columns[column]) > 2]
            if len(tall) > 1:
                _share_column(logic, family, tall, column)


def _share_column(logic: Logic, family: Family, heaps: list[Heap], column: int) -> None:
    plain, counts = np.unique(np.concatenate([heap.columns[column] for heap in heaps]) & ~1, return_counts=True)
    signals = sorted(plain[counts > 1].tolist(), key=logic.arrival)
    rows = {signal: row for row, signal in enumerate(signals)}
    signs = np.zeros((len(signals) + int(counts[counts > 1].sum()) // 4, len(heaps)), np.int8)  # by signal and sum
    for index, heap in enumerate(heaps):
        kept = []
        for bit in heap.columns[column]:
            if bit & ~1 in rows and not signs[rows[bit & ~1], index]:
                signs[rows[bit & ~1], index] = -1 if bit & 1 else 1
            else:
                kept.append(bit)
        heap.columns[column] = kept

    waiting = deque(range(len(signals)))
    while waiting:
        triple, users = _best_triple(signs[: len(signals)], waiting.popleft())
        patterns = signs[np.array(triple)[:, None], users].T
        if len(users) < 2 or not _pays(family, patterns):
            continue
        total = _add(logic, [signals[row] for row in triple], patterns, [heaps[user] for user in users], column)
        signs[np.array(triple)[:, None], users] = 0
        signs[len(signals), users] = patterns.prod(axis=1)
        waiting += [triple[0], len(signals)]
        signals.append(total)
    for row, index in np.argwhere(signs).tolist():
        heaps[index].put(column, signals[row] ^ int(signs[row, index] < 0))


def _best_triple(signs: Array, first: int) -> tuple[list[int], Array]:
    """Two more signals that are in most of the same sums, and those sums. The earliest wins a tie."""
    triple, users = [first], np.flatnonzero(signs[first])
    while len(triple) < 3 and len(users) > 1:
        together = np.count_nonzero(signs[:, users], axis=1)
        together[triple] = 0
        triple.append(int(together.argmax()))
        users = users[signs[triple[-1], users] != 0] if together.any() else users[:0]
    return triple, users


def _pays(family: Family, patterns: Array) -> bool:
    carries = len(np.unique(patterns * patterns[:, :1], axis=0))
    return bool((1 + carries) * (0.5 if family.shared_pins else 1) < len(patterns) * family.adder_cost)


def _add(logic: Logic, bits: Sequence[int], patterns: Array, heaps: list[Heap], column: int) -> int:
    """Put a carry on each heap, and return the parity."""
    total = logic.gate(bits, XOR3, delay=1)
    carries: dict[tuple[int, ...], int] = {}
    for (first, *others), heap in zip(patterns.tolist(), heaps, strict=True):
        pins = (bits[0], *(bit ^ (sign != first) for bit, sign in zip(bits[1:], others, strict=True)))
        if pins not in carries:
            carries[pins] = logic.gate(pins, MAJORITY, delay=1)
            logic.balance(pins, total ^ (pins[1] ^ pins[2]) & 1, carries[pins])
        heap.put(column + 1, carries[pins] ^ (first < 0))
    return total
