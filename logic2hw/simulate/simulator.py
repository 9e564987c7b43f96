"""Running a netlist as a tape."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.netlist import Netlist
from logic2hw.simulate import kernels
from logic2hw.simulate.batches import Batches, NotBitsError, pop
from logic2hw.simulate.tape import compile_tape

_FEW_ROWS = 8  # up to here the narrow kernel is faster
_CHUNK_BYTES = 2**22  # of input bits and tape that a thread takes on at a time: about 0.2 ms of work


class Simulator(Batches):
    """Exact scores of a netlist."""

    def __init__(self, netlist: Netlist) -> None:
        self.inputs = netlist.inputs
        self._tape = tape = compile_tape(netlist)
        self._work_bytes = kernels.work_bytes(tape.slots, self.inputs, netlist.outputs * tape.dtype.itemsize)
        self._idle_work: list[Array] = []
        block_bytes = kernels.BLOCK * (self.inputs + 4 * netlist.outputs) + 16 * len(tape.records)
        super().__init__(netlist.outputs, tape.dtype, kernels.BLOCK * max(1, _CHUNK_BYTES // block_bytes))

    def fill(self, scores: Array, bits: Array, packed: bool) -> None:
        bits = self.as_bytes(bits)
        expected = (len(scores), (self.inputs + 7) // 8 if packed else self.inputs)
        if bits.shape != expected or bits.dtype != np.uint8:
            raise TypeError(f"expected uint8{list(expected)}, not {bits.dtype}{list(bits.shape)}")
        tape, work = self._tape, pop(self._idle_work)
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
