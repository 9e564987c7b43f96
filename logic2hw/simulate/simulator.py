"""Running a netlist as a tape."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.netlist import Netlist
from logic2hw.simulate import kernels
from logic2hw.simulate.batches import Batches, NotBitsError
from logic2hw.simulate.tape import Tape, compile_tape

_FEW_ROWS = 8  # up to here the narrow kernel is faster
_CHUNK_BYTES = 2**22  # of input bits and tape that a thread takes on at a time: about 0.2 ms of work


class Simulator(Batches[Array]):
    """Exact scores of a netlist."""

    def __init__(self, netlist: Netlist) -> None:
        self._tape = tape = compile_tape(netlist)
        self._work_bytes = kernels.work_bytes(tape.slots, netlist.inputs, netlist.outputs * tape.dtype.itemsize)
        block_bytes = kernels.BLOCK * (netlist.inputs + 4 * netlist.outputs) + 16 * len(tape.records)
        chunk = kernels.BLOCK * max(1, _CHUNK_BYTES // block_bytes)
        super().__init__(netlist.inputs, netlist.outputs, tape.dtype, chunk)

    def _new_work(self) -> Array:
        return np.zeros(self._work_bytes, np.uint8)

    def fill(self, scores: Array, bits: Array, packed: bool) -> None:
        work = self._take_work()
        play(self._tape, self.checked(bits, len(scores), packed), packed, scores, work, is_narrow(len(bits), packed))
        self._idle_work.append(work)


def is_narrow(rows: int, packed: bool) -> bool:
    """Whether these rows run in slots of one byte."""
    return rows <= _FEW_ROWS and not packed


def play(tape: Tape, rows: Array, packed: bool, scores: Array, work: Array, narrow: bool) -> None:
    """Load rows into the slots in `work`, run a tape on those, and write its scores."""
    arguments = (tape.runs, tape.records, tape.planes, rows, scores.view(np.uint8), work)
    if narrow:
        all_bits = kernels.narrow()(*arguments)
    else:
        ahead = kernels.records_ahead(tape.slots)
        all_bits = kernels.wide(ahead is not None)(*arguments, tape.used, tape.slots, packed, ahead)
    if not all_bits:
        raise NotBitsError
