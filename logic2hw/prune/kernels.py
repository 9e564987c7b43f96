"""The inner loops of pruning. Signals are `(nodes, words)` uint64, 64 rows to a word."""

from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic

from logic2hw.common.arrays import Array
from logic2hw.common.jit import kernel


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_context: Any, word: Any) -> Any:
    return int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel
def overlaps(values: Array, planes: Array) -> Array:
    """`(nodes, planes)`: the rows in which a node and a plane are both 1, of as many rows as the planes have."""
    last = len(values) - 1
    counts = np.empty((len(values) + 3, len(planes)), np.float32)
    for node in range(0, len(values), 4):  # four at a time, to read each plane less often
        a, b, c = values[node], values[min(node + 1, last)], values[min(node + 2, last)]
        d = values[min(node + 3, last)]
        for index in range(len(planes)):
            plane = planes[index]
            in_a = in_b = in_c = in_d = 0
            for word in range(len(plane)):
                in_a += _ones(a[word] & plane[word])
                in_b += _ones(b[word] & plane[word])
                in_c += _ones(c[word] & plane[word])
                in_d += _ones(d[word] & plane[word])
            counts[node, index], counts[node + 1, index] = in_a, in_b
            counts[node + 2, index], counts[node + 3, index] = in_c, in_d
    return counts[: len(values)]


@kernel
def selected(values: Array, rows: Array) -> Array:
    """Each signal in only the rows where `rows` is 1, closed up.

    A bit moves down by the gaps below it in its word, in steps of 1, 2, 4 and so on. No two bits meet on the way.
    """
    one, words = np.uint64(1), len(rows)
    moves, starts = np.zeros((6, words), np.uint64), np.zeros(words + 1, np.int64)
    for word in range(words):
        left = rows[word]
        starts[word + 1] = starts[word] + _ones(left)
        for kept in range(_ones(left)):
            gaps = _ones(~left & (left - one)) - kept
            left &= left - one
            for step in range(6):
                moves[step, word] |= np.uint64(gaps >> step & 1) << np.uint64(kept + (gaps >> step << step))
    result, bits = np.zeros((len(values), starts[-1] // 64 + 2), np.uint64), np.empty(words, np.uint64)
    for node in range(len(values)):
        for word in range(words):
            each = values[node, word] & rows[word]
            for step in range(6):
                moved = each & moves[step, word]
                each = each ^ moved | moved >> np.uint64(1 << step)
            bits[word] = each
        for word in range(words):
            place, shift = np.uint64(starts[word] >> 6), np.uint64(starts[word] & 63)
            result[node, place] |= bits[word] << shift
            result[node, place + one] = bits[word] >> one >> (np.uint64(63) - shift)
    return result


@kernel
def twins(values: Array, first_cell: int, most: int) -> Array:
    """For each node, the earliest signal that differs from it in at most `most` rows. It may be the node's own."""
    nodes, words = values.shape
    found, rarer, buckets = 2 * np.arange(nodes), np.zeros(nodes, np.int64), most + 1
    heads, following = np.full(32 * words // buckets + 3, -1), np.full(nodes, -1)
    for node in range(nodes):
        for word in range(words):
            rarer[node] += _ones(values[node, word])
        rarer[node] = min(rarer[node], 64 * words - rarer[node])
        home = rarer[node] // buckets + 1
        for bucket in range(home - 1, home + 2 if node >= first_cell else 0):
            other = heads[bucket]
            while other >= 0:
                if abs(rarer[other] - rarer[node]) <= most and other < found[node] >> 1:
                    differ = word = 0
                    while word < words and min(differ, 64 * word - differ) <= most:
                        differ += _ones(values[node, word] ^ values[other, word])
                        word += 1
                    if min(differ, 64 * word - differ) <= most:
                        found[node] = 2 * other + (differ > most)
                other = following[other]
        if found[node] == 2 * node:
            following[node], heads[home] = heads[home], node
    return found


@kernel
def prices(starts: Array, pins: Array, own: Array, voted: Array) -> tuple[Array, Array]:
    """How many read each node, where `voted` counts its votes; and the size of the cells that serve it alone."""
    first, readers, price = len(own) - len(starts) + 1, voted.copy(), own.copy()
    for node in range(len(own) - 1, first - 1, -1):
        if readers[node]:
            for pin in range(starts[node - first], starts[node - first + 1]):
                readers[pins[pin] >> 1] += 1
    for node in range(first, len(own)):
        for pin in range(starts[node - first], starts[node - first + 1]):
            if readers[pins[pin] >> 1] == min(readers[node], 1):
                price[node] += price[pins[pin] >> 1]
    return readers, price


@kernel
def descend(gram: Array, slope: Array, choice: Array, steps: Array, fees: Array, additions: int) -> None:
    """Lower `d @ gram @ d / 2 - slope @ d + fees[i, choice[i]]`, where d is the change in `steps[choice]`.

    Choice 0 is no vote. A move changes one weight, or drops one vote and changes another.
    """
    size = len(slope)
    for _ in range(4 * size):
        best, dropped, changed, chosen = 1e-9, -1, -1, 0
        for drop in range(-1, size):
            if drop >= 0 and (choice[drop] == 0 or dropped < 0 <= changed):
                continue
            undo = saved = 0.0
            if drop >= 0:
                undo = -steps[choice[drop]]
                saved = undo * (slope[drop] - gram[drop, drop] * undo / 2) + fees[drop, choice[drop]]
            for vote in range(size):
                if vote == drop or (drop < 0 and additions <= 0 and choice[vote] == 0):
                    continue
                pull, curve = slope[vote] - gram[max(drop, 0), vote] * undo, gram[vote, vote]
                if saved + pull * pull / (2 * curve) + fees[vote, choice[vote]] <= best:
                    continue
                for option in range(len(steps)):
                    change = steps[option] - steps[choice[vote]]
                    gain = saved + change * (pull - curve * change / 2) + fees[vote, choice[vote]] - fees[vote, option]
                    if gain > best:
                        best, dropped, changed, chosen = gain, drop, vote, option
        if changed < 0:
            return
        additions -= choice[changed] == 0 and dropped < 0
        for vote, option in ((dropped, 0), (changed, chosen)):
            if vote >= 0:
                change, choice[vote] = steps[option] - steps[choice[vote]], option
                for other in range(size):
                    slope[other] -= gram[vote, other] * change
