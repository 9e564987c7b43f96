"""Running a netlist on any number of rows, on all cores, in bounded memory."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from logic2hw import progress
from logic2hw.arrays import Array
from logic2hw.cores import cores
from logic2hw.netlist import Netlist
from logic2hw.simulate import kernels
from logic2hw.simulate.tape import compile_tape

Item = TypeVar("Item")

_FEW_ROWS = 8  # up to here the narrow kernel is faster
_CHUNK_BYTES = 2**22  # of input bits and tape that a thread takes on at a time: about 0.2 ms of work
_LONG_CHUNKS = 8  # chunks that go together when there are plenty


class NotBitsError(ValueError):
    """A row held a byte that is neither 0 nor 1."""


class Simulator:
    """Exact scores of a netlist. One simulator may serve several threads at once."""

    def __init__(self, netlist: Netlist) -> None:
        self.inputs, self.outputs = netlist.inputs, netlist.outputs
        self._tape = tape = compile_tape(netlist)
        self._work_bytes = kernels.work_bytes(tape.slots, self.inputs, self.outputs * tape.dtype.itemsize)
        self._idle_work: list[Array] = []
        block_bytes = kernels.BLOCK * (self.inputs + 4 * self.outputs) + 16 * len(tape.records)
        self._chunk = kernels.BLOCK * max(1, _CHUNK_BYTES // block_bytes)

    def scores(self, bits: Array, packed: bool = False) -> Array:
        """The scores of `(rows, inputs)` bits on this thread. Packed, input i is bit `i % 8` of byte `i // 8`."""
        scores = np.empty((len(bits), self.outputs), self._tape.dtype)
        self._fill(scores, bits, packed)
        return scores

    def map(
        self,
        rows: int,
        read: Callable[[slice], Array],
        finish: Callable[[Array], Array] | None = None,
        packed: bool = False,
        threads: int | None = None,
    ) -> Array:
        """The scores of many rows, or an int64 a row that `finish` makes of them. `read` gives a chunk's bits."""
        if rows <= self._chunk:
            scores = self.scores(read(slice(0, rows)), packed)
            return finish(scores) if finish else scores
        result = np.empty(rows, np.int64) if finish else np.empty((rows, self.outputs), self._tape.dtype)
        threads = min(threads or cores(), max(1, rows // (2 * self._chunk)))
        step = self._chunk * min(_LONG_CHUNKS, max(1, rows // (8 * threads * self._chunk)))
        starts = list(reversed(range(0, rows, step)))

        def work(advance: Callable[[int], None]) -> None:
            try:
                while (start := _pop(starts)) is not None:
                    span = slice(start, min(start + step, rows))
                    if finish:
                        result[span] = finish(self.scores(read(span), packed))
                    else:
                        self._fill(result[span], read(span), packed)
                    advance(span.stop - start)
            finally:
                starts.clear()  # after an error or Ctrl-C the other threads stop too

        with progress.task("Simulating", rows) as advance, ThreadPoolExecutor(threads) as pool:
            helpers = [pool.submit(work, advance) for _ in range(threads - 1)]
            work(advance)
            for helper in helpers:
                helper.result()
        return result

    def _fill(self, scores: Array, bits: Array, packed: bool) -> None:
        if bits.itemsize > 1:
            wide, bits = np.ascontiguousarray(bits), np.empty(bits.shape, np.uint8)
            kernels.narrow_to_bytes(wide.ravel(), bits.ravel())
        expected = (len(scores), (self.inputs + 7) // 8 if packed else self.inputs)
        if bits.shape != expected or bits.dtype != np.uint8:
            raise TypeError(f"expected uint8{list(expected)}, not {bits.dtype}{list(bits.shape)}")
        tape, work = self._tape, _pop(self._idle_work)
        if work is None:
            work = np.zeros(self._work_bytes, np.uint8)
        arguments = (tape.runs, tape.records, tape.planes, np.ascontiguousarray(bits), scores.view(np.uint8), work)
        if len(bits) <= _FEW_ROWS and not packed:
            all_bits = kernels.narrow()(*arguments)
        else:
            all_bits = kernels.wide()(*arguments, tape.used, tape.slots, packed)
        self._idle_work.append(work)
        if not all_bits:
            raise NotBitsError


def _pop(stack: list[Item]) -> Item | None:
    """Take from a list that threads share."""
    try:
        return stack.pop()
    except IndexError:
        return None
