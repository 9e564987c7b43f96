"""Running any number of rows, on all cores, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from logic2hw import progress
from logic2hw.arrays import Array
from logic2hw.cores import cores
from logic2hw.simulate import kernels

Item = TypeVar("Item")

_LONG_CHUNKS = 8  # chunks that go together when there are plenty


class NotBitsError(ValueError):
    """A row held a byte that is neither 0 nor 1."""


class Batches(ABC):
    """What the simulators have in common. One may serve several threads at once."""

    def __init__(self, outputs: int, dtype: np.dtype, chunk: int) -> None:
        self.outputs = outputs
        self._dtype = dtype  # of a score
        self._chunk = chunk  # rows that a thread takes on at a time

    @abstractmethod
    def fill(self, scores: Array, bits: Array, packed: bool) -> None:
        """Write the scores of these rows, or raise `NotBitsError`."""

    def scores(self, bits: Array, packed: bool = False) -> Array:
        """The scores of `(rows, inputs)` bits on this thread. Packed, input i is bit `i % 8` of byte `i // 8`."""
        scores = np.empty((len(bits), self.outputs), self._dtype)
        self.fill(scores, bits, packed)
        return scores

    def map(
        self,
        rows: int,
        read: Callable[[slice], Array],
        finish: Callable[[Array], Array] | None = None,
        packed: bool = False,
        threads: int | None = None,
    ) -> Array:
        """The scores of many rows, or an int64 a row that `finish` makes of them. `read` gives a span's bits."""
        return self.run(rows, lambda scores, span: self.fill(scores, read(span), packed), finish, threads)

    def run(
        self,
        rows: int,
        fill: Callable[[Array, slice], None],
        finish: Callable[[Array], Array] | None = None,
        threads: int | None = None,
    ) -> Array:
        """The same as `map`, where `fill` writes the scores of a span."""
        if rows <= self._chunk:
            scores = np.empty((rows, self.outputs), self._dtype)
            fill(scores, slice(0, rows))
            return finish(scores) if finish else scores
        result = np.empty(rows, np.int64) if finish else np.empty((rows, self.outputs), self._dtype)
        threads = min(threads or cores(), max(1, rows // (2 * self._chunk)))
        step = self._chunk * min(_LONG_CHUNKS, max(1, rows // (8 * threads * self._chunk)))
        starts = list(reversed(range(0, rows, step)))

        def work(advance: Callable[[int], None]) -> None:
            try:
                while (start := pop(starts)) is not None:
                    span = slice(start, min(start + step, rows))
                    if finish:
                        scores = np.empty((span.stop - start, self.outputs), self._dtype)
                        fill(scores, span)
                        result[span] = finish(scores)
                    else:
                        fill(result[span], span)
                    advance(span.stop - start)
            finally:
                starts.clear()  # after an error or Ctrl-C the other threads stop too

        with progress.task("Simulating", rows) as advance, ThreadPoolExecutor(threads) as pool:
            helpers = [pool.submit(work, advance) for _ in range(threads - 1)]
            work(advance)
            for helper in helpers:
                helper.result()
        return result

    @staticmethod
    def as_bytes(bits: Array) -> Array:
        """Narrow numbers of any type to bytes that are 0 or 1 only where the numbers are."""
        if bits.itemsize == 1:
            return bits
        narrow = np.empty(bits.shape, np.uint8)
        kernels.narrow_to_bytes(np.ascontiguousarray(bits).ravel(), narrow.ravel())
        return narrow


def pop(stack: list[Item]) -> Item | None:
    """Take from a list that threads share."""
    try:
        return stack.pop()
    except IndexError:
        return None
