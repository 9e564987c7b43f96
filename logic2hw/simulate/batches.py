"""Running any number of rows, on all cores, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.cores import cores
from logic2hw.graph.tensor import Tensor, signed_type
from logic2hw.simulate import kernels

Item = TypeVar("Item")
Work = TypeVar("Work")

_LONG_CHUNKS = 8  # chunks that go together when there are plenty


class NotBitsError(ValueError):
    """A row held a byte that is neither 0 nor 1."""


class Batches(ABC, Generic[Work]):
    """What the simulators have in common. One may serve several threads at once."""

    def __init__(self, inputs: int, outputs: int, dtype: np.dtype, chunk: int) -> None:
        self.inputs = inputs
        self.outputs = outputs
        self._dtype = dtype  # of a score
        self._chunk = chunk  # rows that a thread takes on at a time
        self._idle_work: list[Work] = []

    def __getstate__(self) -> dict[str, object]:
        """A copy of a work area would be aligned differently, so copies make their own."""
        return vars(self) | {"_idle_work": []}

    @abstractmethod
    def _new_work(self) -> Work:
        """Make the memory that one thread works in."""

    def _take_work(self) -> Work:
        """The caller puts it back in `_idle_work`."""
        work = _pop(self._idle_work)
        return self._new_work() if work is None else work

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
        if rows <= self._chunk * (_LONG_CHUNKS if threads == 1 else 1):
            scores = np.empty((rows, self.outputs), self._dtype)
            fill(scores, slice(0, rows))
            return finish(scores) if finish else scores
        result = np.empty(rows, np.int64) if finish else np.empty((rows, self.outputs), self._dtype)
        threads = min(threads or cores(), max(1, rows // (2 * self._chunk)))
        chunks = _LONG_CHUNKS if threads == 1 else rows // (8 * threads * self._chunk)
        step = self._chunk * min(_LONG_CHUNKS, max(1, chunks))
        starts = list(reversed(range(0, rows, step)))

        def work(advance: Callable[[int], None]) -> None:
            try:
                while (start := _pop(starts)) is not None:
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

        with progress.task("Simulating", rows) as advance:
            _on_threads(partial(work, advance), threads)
        return result

    def checked(self, bits: Array, rows: int, packed: bool) -> Array:
        """Return contiguous bytes of the shape that the kernels rely on. They are 0 or 1 only where `bits` are."""
        given = np.ascontiguousarray(bits)
        if bits.itemsize > 1:
            wide = given.ravel()
            given = np.empty(bits.shape, np.uint8)
            kernels.narrow_to_bytes(wide, given.ravel())
        expected = (rows, (self.inputs + 7) // 8 if packed else self.inputs)
        if given.shape != expected or given.dtype != np.uint8:
            raise TypeError(f"expected uint8{list(expected)}, not {given.dtype}{list(given.shape)}")
        return given


def score_type(output: Tensor) -> np.dtype:
    return np.promote_types(signed_type(output.least, output.greatest), np.int32)


def _on_threads(work: Callable[[], None], threads: int) -> None:
    if threads == 1:
        work()
        return
    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(work) for _ in range(threads - 1)]
        work()
        for helper in helpers:
            helper.result()


def _pop(stack: list[Item]) -> Item | None:
    """Take from a list that threads share."""
    try:
        return stack.pop()
    except IndexError:
        return None
