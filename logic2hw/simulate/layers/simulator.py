"""Running a graph's layers as they are, with nothing unrolled."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, aligned_bytes
from logic2hw.graph import Graph, Wiring
from logic2hw.simulate.batches import Batches, NotBitsError, score_type
from logic2hw.simulate.layers.memory import DTYPES, SLACK, Memory, by_vector, rounded_up
from logic2hw.simulate.layers.planner import CHUNK_BYTES, PLANNED, Planner
from logic2hw.simulate.layers.thresholds import Levels, with_levels
from logic2hw.simulate.loops.kernel import runner
from logic2hw.simulate.loops.program import LANES, Header, Lane, Reading, Step, Storage

_BLOCK_VALUES = 2**20  # in all the tensors of a block
_MOST_BLOCK_ROWS = 64
_CHUNK_WORK = 2**27  # multiply-adds that a thread takes on at a time: about 0.2 ms
_VALUE_WORK = 64  # what computing or reading a value costs, in multiply-adds
_BYTE_TOP = 255


class Quantizer(NamedTuple):
    """Takes a float32 feature to the number of its edges that it reaches, which is the graph's input."""

    edges: Array  # float32 (groups, steps), rising
    groups: Array  # the row of edges of each feature
    # (4, features): the first value allowed, 1 / the step, the last index and the slack. None allows any finite value.
    grid: Array | None = None


class LayerSimulator(Batches[Array]):
    """Exact scores of a graph. One simulator may serve several threads at once.

    Beside bits, it takes the input's numbers as bytes, bytes that are set where they pass `cuts`, and the floats of a
    `quantizer`. The methods for those return False if they meet a value that they do not take.
    """

    def __init__(self, graph: Graph, cuts: Array | None = None, quantizer: Quantizer | None = None) -> None:
        layers = zip(graph.layers, graph.tensors, strict=True)
        values = sum(tensor.size for layer, tensor in layers if not isinstance(layer.operator, Wiring))
        block = min(_MOST_BLOCK_ROWS, 2 ** max(0, (_BLOCK_VALUES // values).bit_length() - 1))
        work = _VALUE_WORK * values + graph.size.multiply_adds
        chunk = rounded_up(_CHUNK_WORK // work + 1, block)
        super().__init__(graph.inputs, graph.outputs, score_type(graph.output), chunk)

        memory = Memory(block, 8 * len(Header._fields))
        plan = Planner(graph, memory)
        self._width = graph.input.width
        self._count = graph.tensors[0].size
        self._input = plan.views[0].buffer
        self._add_readers(memory, cuts, quantizer)
        output = plan.views[len(graph.layers) - 1]
        header = Header(
            block=block,
            steps=memory.integers(plan.steps),
            step_count=len(plan.steps),
            scratch=memory.work_bytes,
            outputs=memory.integers(output.indices),
            output_place=output.buffer.place,
            output_pitch=output.buffer.pitch,
            output_storage=output.buffer.storage,
            output_zero=output.buffer.zero,
        )
        self._program = memory.constants(header)
        self._block = block
        self._fills = memory.fills
        self._work_bytes = memory.work_bytes + memory.scratch_bytes + SLACK

    @staticmethod
    def takes(graph: Graph) -> bool:
        """Whether every operator has a loop."""
        return all(isinstance(layer.operator, PLANNED) for layer in graph.layers[1:])

    def fill(self, scores: Array, bits: Array, packed: bool) -> None:
        bits = self.checked(bits, len(scores), packed)
        if packed and self._input.storage == Storage.BITS:
            self._run(self._packed_reader, bits, scores, (self.inputs + 7) // 8)
            return
        digits = np.unpackbits(bits, axis=1, count=self.inputs, bitorder="little") if packed else bits
        if self._width > 1 and digits.max(initial=0) > 1:
            raise NotBitsError
        if not self.fill_from_numbers(scores, self._numbers(digits)):
            raise NotBitsError

    def fill_from_numbers(self, scores: Array, numbers: Array) -> bool:
        size = np.dtype(DTYPES[self._input.storage]).itemsize if self._width > 8 else 1
        return self._run(self._number_reader, numbers, scores, self._count * size)

    def fill_from_bytes(self, scores: Array, rows: Array) -> bool:
        return self._run(self._cut_reader, rows, scores, self._count)

    def fill_from_floats(self, scores: Array, rows: Array) -> bool:
        return self._run(self._float_reader, rows, scores, 4 * self._count)

    def _numbers(self, digits: Array) -> Array:
        if self._width == 1:
            return digits
        if self._width == 8:
            return np.packbits(digits, axis=1, bitorder="little")
        places = digits.reshape(len(digits), self._count, self._width)
        numbers = np.zeros(places.shape[:2], DTYPES[self._input.storage])
        for place in reversed(range(self._width)):
            numbers += numbers
            numbers += places[..., place]
        return numbers

    def _run(self, reader: int | None, rows: Array, scores: Array, row_bytes: int) -> bool:
        given = np.ascontiguousarray(rows).view(np.uint8)
        if reader is None or given.shape != (len(scores), row_bytes):
            raise TypeError(f"expected {len(scores)} rows of {row_bytes} bytes, not {rows.dtype}{list(rows.shape)}")
        work = self._take_work()
        accepted = runner()(self._program, reader, given, scores.view(np.uint8), self.outputs, work)
        self._idle_work.append(work)
        return accepted

    def _new_work(self) -> Array:
        work = aligned_bytes(self._work_bytes)
        for buffer, value in self._fills:
            work[buffer.place :][: self._block * buffer.pitch].view(DTYPES[buffer.storage])[:] = value
        return work

    def _add_readers(self, memory: Memory, cuts: Array | None, quantizer: Quantizer | None) -> None:
        storage = self._input.storage
        targets = memory.places(self._input, np.zeros(1, np.int64))

        def reader(reading: Reading, pitch: int, top: int = _BYTE_TOP) -> Step:
            chunk = min(memory.block, max(1, CHUNK_BYTES // pitch))
            memory.scratch_bytes = max(memory.scratch_bytes, chunk * pitch)
            vectors = math.ceil(self._count / LANES)
            return Step(1, chunk, vectors, pitch, Lane.FLOAT, storage, targets, reading=reading, top=top)

        def cutter(table: Array, top: int) -> Step:
            return reader(Reading.CUT, self._count, top)._replace(table=memory.constant(table))

        if self._width == 1:
            numbers = cutter(np.zeros(self._count, np.uint8), 1)
        else:
            numbers = reader(Reading.COPY, self._count * storage.bits // 8, min(_BYTE_TOP, 2**self._width - 1))
        self._number_reader = memory.integers(numbers)
        self._packed_reader = memory.integers(reader(Reading.COPY, (self._count + 7) // 8))
        self._cut_reader = None if cuts is None else memory.integers(cutter(cuts, _BYTE_TOP))
        self._float_reader = None
        if quantizer:
            grid = 0 if quantizer.grid is None else memory.constant(by_vector(quantizer.grid, np.float32))
            bound = np.full((len(quantizer.edges), 1), np.finfo(np.float32).max)
            levels = Levels(quantizer.edges, quantizer.groups, -bound, bound)
            step = with_levels(memory, reader(Reading.QUANTIZE, 4 * self._count)._replace(grid=grid), levels)
            self._float_reader = memory.integers(step)
