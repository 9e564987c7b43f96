"""Choosing the steps that compute a graph.

Wiring only makes a new view, where it can. Any other layer begins a step, which also takes in the thresholds and the
pooling that follow it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.graph import ZERO, Add, Concat, Graph, Linear, Luts, Maximum, Tensor, Thresholds, Votes, Window, Wiring
from logic2hw.simulate.layers.memory import (
    DTYPES,
    Buffer,
    Memory,
    View,
    by_vector,
    fits_words,
    padded_shape,
    rounded_up,
    whole_vectors,
)
from logic2hw.simulate.layers.thresholds import Levels, with_levels
from logic2hw.simulate.layers.weights import MOST_BYTE_WEIGHT, are_signs, dot_parts
from logic2hw.simulate.loops.program import LANES, MOST_POSITIONS, Lane, Operation, Part, Step, Storage

PLANNED = (Wiring, Linear, Votes, Add, Thresholds, Maximum, Luts, Concat)  # the operators that have loops
CHUNK_BYTES = 2**15  # of sums


@dataclass(frozen=True)
class _Sums:
    """What a step computes first. Its positions are listed flat, a pool's side by side."""

    tensor: Tensor  # for the channels and their ranges
    parts: Sequence[tuple[Part, Buffer, Array]]  # each with its source, and the index there of each position
    bias: Array = field(default_factory=lambda: np.zeros((1, 1), np.int64))  # (positions or 1, channels or 1)
    pool: int = 1

    def pooled(self, order: Array) -> "_Sums":
        """Keep the positions that `(results, taps)` lists."""
        parts = [(part, buffer, starts.ravel()[order.ravel()]) for part, buffer, starts in self.parts]
        return _Sums(self.tensor, parts, self.bias[order.ravel()] if len(self.bias) > 1 else self.bias, order.shape[-1])


def _sum_storage(tensor: Tensor) -> Storage:
    return Storage.WORDS if fits_words(tensor.least, tensor.greatest) else Storage.LONGS


class Planner:
    def __init__(self, graph: Graph, memory: Memory) -> None:
        self.steps: list[Step] = []
        self._graph = graph
        self._memory = memory
        self._are_signs: Callable[[Linear], bool] = cache(are_signs)
        self._bits_wanted = self._find_bits_wanted()
        self.views = {0: self._input()}  # of each layer that is not computed within a step
        fused: set[int] = set()
        for index, layer in enumerate(graph.layers[1:], 1):
            if index in fused:
                continue
            sources = [self.views[source] for source in layer.sources]
            if isinstance(layer.operator, Wiring):
                self.views[index] = self._wire(index, layer.operator, sources[0])
            elif isinstance(layer.operator, Concat):
                self.views[index] = self._concat(index, sources)
            else:
                fused.update(self._compute(index, self._sums(index, sources)))

    def _find_bits_wanted(self) -> list[bool]:
        """Find the layers that only dot products of bits read, through any wiring."""
        graph = self._graph
        wanted = [False] * len(graph.layers)

        def reads_bits(reader: int) -> bool:
            operator = graph.layers[reader].operator
            if isinstance(operator, Linear):
                return _sum_storage(graph.tensors[reader]) == Storage.WORDS and self._are_signs(operator)
            return isinstance(operator, Wiring) and wanted[reader]

        for index in reversed(range(len(wanted))):
            tensor = graph.tensors[index]
            readers = graph.readers[index]
            wanted[index] = tensor.greatest - tensor.least <= 1 and bool(readers) and all(map(reads_bits, readers))
        return wanted

    def _input(self) -> View:
        tensor = self._graph.tensors[0]
        flat = self._memory.tensor([tensor.size], 0, tensor.greatest - tensor.least, self._bits_wanted[0])
        buffer = replace(flat.buffer, zero=tensor.least, least=tensor.least, greatest=tensor.greatest)
        return View.dense(buffer, tensor.shape)

    def _room_for(self, index: int) -> View:
        """Make room for a layer's result, with the padding of the first window that can use it."""
        graph = self._graph
        tensor = graph.tensors[index]
        readers = [graph.layers[reader].operator for reader in graph.readers[index]]
        padded = [each for each in readers if isinstance(each, Window) and each.constant is not None]
        halo = next((each for each in padded if tensor.least <= each.fill <= tensor.greatest), None)
        return self._memory.tensor(tensor.shape, tensor.least, tensor.greatest, self._bits_wanted[index], halo)

    def _wire(self, index: int, wiring: Wiring, source: View) -> View:
        if isinstance(wiring, Window):
            return self._windows(index, wiring, source)
        taken = wiring.indices(self._graph.source_tensors(index)[0].shape)
        indices = np.where(taken == ZERO, ZERO, source.indices.ravel()[taken])
        view = View.of(source.buffer, indices) if wiring.constant is None else None
        return view or self._gathered(source.buffer, indices, wiring.constant)

    def _windows(self, index: int, window: Window, source: View) -> View:
        positions = self._graph.tensors[index].positions
        view = source.windows(window, positions) if source.has_runs(len(source.channels)) else None
        if view is None:
            indices = np.full((*padded_shape(source.starts.shape, window), len(source.channels)), ZERO)
            inside = [slice(edge, edge + size) for edge, size in zip(window.before, source.starts.shape, strict=True)]
            indices[tuple(inside)] = source.indices
            unpadded = Window.of(window.kernel, window.strides, window.dilations)
            as_bits = self._bits_wanted[index] and len(source.channels) % 8 == 0
            view = self._gathered(source.buffer, indices, window.constant, as_bits).windows(unpadded, positions)
        assert view is not None
        return view

    def _gathered(self, source: Buffer, indices: Array, fill: int | None = None, as_bits: bool = False) -> View:
        """Copy values one by one, so that they lie side by side."""
        bounds = [source.least, source.greatest, *([] if fill is None else [fill])]
        tensor = Tensor((indices.size,), np.array([min(bounds)]), np.array([max(bounds)]))
        taps = self._memory.integers(indices)
        part = Part(Operation.GATHER, source.storage, 0, indices.size, taps, zero=source.zero, fill=fill or 0)
        target = self._memory.tensor(tensor.shape, tensor.least, tensor.greatest, as_bits)
        self._emit(_Sums(tensor, [(part, source, np.zeros(1, np.int64))]), None, target)
        return View.dense(target.buffer, indices.shape)

    def _in_runs(self, source: View, length: int) -> View:
        """Return a view from which vectors can be loaded, within runs of so many channels."""
        is_fit = source.buffer.storage != Storage.BITS and source.has_runs(length)
        return source if is_fit else self._gathered(source.buffer, source.indices)

    def _scaled(self, tensor: Tensor, terms: Sequence[tuple[View, Array]], bias: Array) -> _Sums:
        """Sum sources whose channels are `(taps, channels)`, each with weights of that shape."""
        parts: list[tuple[Part, Buffer, Array]] = []
        bias = np.atleast_1d(bias).astype(np.int64)
        for view, factors in terms:
            source = self._in_runs(view, tensor.channels)
            taps = source.buffer.offsets(source.channels[:: tensor.channels])
            weights = np.broadcast_to(factors, (len(taps), tensor.channels))
            table = self._memory.constant(by_vector(weights, DTYPES[_sum_storage(tensor)]))
            part = Part(Operation.SCALE, source.buffer.storage, 0, len(taps), self._memory.integers(taps), table)
            parts.append((part._replace(adds=bool(parts)), source.buffer, source.starts))
            bias = bias + weights.sum(axis=0, dtype=np.int64) * source.buffer.zero
        return _Sums(tensor, parts, bias.reshape(-1, tensor.channels))

    def _copied(self, source: View, tensor: Tensor | None = None) -> _Sums:
        buffer = source.buffer
        tensor = tensor or Tensor(source.channels.shape, np.array([buffer.least]), np.array([buffer.greatest]))
        return self._scaled(tensor, [(source, np.ones(1, np.int64))], np.zeros(1, np.int64))

    def _concat(self, index: int, sources: Sequence[View]) -> View:
        """Copy each source to whole vectors of its own."""
        tensor = self._graph.tensors[index]
        counts = [len(source.channels) for source in sources]
        firsts = np.cumsum([0, *(rounded_up(count, LANES) for count in counts)])
        shape = (*tensor.positions, int(firsts[-1]))
        room = self._memory.tensor(shape, tensor.least, tensor.greatest, self._bits_wanted[index])
        for source, own, first in zip(sources, self._graph.source_tensors(index), firsts, strict=False):
            self._emit(self._copied(source, own), None, replace(room, starts=np.asarray(room.starts + first)))
        channels = [first + np.arange(count) for first, count in zip(firsts, counts, strict=False)]
        return replace(room, channels=np.concatenate(channels))

    def _sums(self, index: int, sources: Sequence[View]) -> _Sums:
        operator = self._graph.layers[index].operator
        tensor = self._graph.tensors[index]
        source = sources[0]
        if isinstance(operator, Add):
            return self._scaled(tensor, list(zip(sources, operator.factors, strict=True)), operator.bias)
        if isinstance(operator, Thresholds):
            return self._copied(source, self._graph.source_tensors(index)[0])
        if isinstance(operator, Maximum):
            source = self._in_runs(source, tensor.channels)
            starts = source.starts[..., None] + source.channels[:: tensor.channels]
            return replace(self._copied(View(source.buffer, starts, np.arange(tensor.channels))), pool=operator.taps)
        if isinstance(operator, Luts):
            return self._luts(tensor, operator, source)
        assert isinstance(operator, Linear | Votes)
        if isinstance(operator, Linear) and operator.weights.shape[1::2] == (1, 1):
            return self._scaled(tensor, [(source, operator.weights[:, 0, :, 0].T)], operator.bias)
        return self._dots(tensor, operator, source)

    def _luts(self, tensor: Tensor, luts: Luts, source: View) -> _Sums:
        if source.buffer.storage != Storage.BYTES:
            source = self._stored_as(source, Storage.BYTES)
        gates, pins = luts.wiring.shape
        taps = self._memory.integers(np.where(luts.wiring == ZERO, ZERO, source.channels[luts.wiring]))
        tables = self._memory.constant(luts.functions.astype(np.uint64))
        part = Part(Operation.LUTS, Storage.BYTES, 0, pins, taps, tables, zero=source.buffer.zero, gates=gates)
        return _Sums(tensor, [(part, source.buffer, source.starts)])

    def _dots(self, tensor: Tensor, operator: Linear | Votes, source: View) -> _Sums:
        if len(np.unique(source.channels)) < len(source.channels):
            source = self._gathered(source.buffer, source.indices)
        storage = self._dot_storage(tensor, operator, source)
        if storage != source.buffer.storage:
            source = self._stored_as(source, storage)
        parts, correction = dot_parts(self._memory, operator, source)
        bias = operator.bias if isinstance(operator, Linear) else operator.offsets
        bias = bias.reshape(-1, tensor.channels).astype(np.int64) + correction
        return _Sums(tensor, [(part, source.buffer, source.starts) for part in parts], bias)

    def _dot_storage(self, tensor: Tensor, operator: Linear | Votes, source: View) -> Storage:
        """Return the narrowest storage of the source on which a dot product can work."""
        storage = source.buffer.storage
        if _sum_storage(tensor) == Storage.LONGS:
            return Storage.LONGS
        is_signs = storage == Storage.BITS and isinstance(operator, Linear) and self._are_signs(operator)
        if is_signs and not (source.starts % 8).any():
            return Storage.BITS
        if isinstance(operator, Linear):
            greatest = max(int(operator.weights.max()), -int(operator.weights.min()))
        else:  # a voter may be listed many times
            greatest = np.bincount(operator.voters + 1, np.abs(operator.weights, dtype=float), minlength=1).max()
        return Storage.BYTES if storage <= Storage.BYTES and greatest <= MOST_BYTE_WEIGHT else Storage.WORDS

    def _stored_as(self, source: View, storage: Storage) -> View:
        """Copy a whole buffer, padding and all, to another storage. What does not fit there wraps round."""
        old = source.buffer
        count = old.pitch * 8 // old.storage.bits
        zero = old.zero if old.storage <= Storage.BYTES and storage == Storage.BYTES else 0
        new = self._memory.buffer(count, storage, zero, old.least, old.greatest)
        self._emit(self._copied(View.dense(old, [count])), None, View.dense(new, [count]))
        return replace(source, buffer=new)

    def _compute(self, index: int, sums: _Sums) -> list[int]:
        """Emit the step that begins at a layer, and return the layers that it computes."""
        operator = self._graph.layers[index].operator
        thresholds = operator if isinstance(operator, Thresholds) else None
        fused = [index]
        while (reader := self._graph.only_reader(fused[-1])) is not None:
            operator = self._graph.layers[reader].operator
            if isinstance(operator, Thresholds) and thresholds is None:
                thresholds = operator
                fused.append(reader)
            elif sums.pool == 1 and (order := self._pool_order(reader)) is not None:
                sums = sums.pooled(order)  # thresholds rise, so they may wait until after the pool
                fused += [reader, self._graph.readers[reader][0]]
            else:
                break
        self.views[fused[-1]] = target = self._room_for(fused[-1])
        self._emit(sums, thresholds, target)
        return fused

    def _pool_order(self, index: int) -> Array | None:
        """Return the `(results, taps)` positions of a max pool that begins here, if it takes no sum twice."""
        graph = self._graph
        window = graph.layers[index].operator
        if not isinstance(window, Window) or window.constant is not None or graph.max_pool_at(index) is None:
            return None
        source = graph.source_tensors(index)[0]
        if graph.tensors[index].size > source.size:
            return None
        return window.indices((*source.positions, 1)).reshape(-1, window.taps)

    def _emit(self, sums: _Sums, thresholds: Thresholds | None, target: View) -> None:
        memory = self._memory
        dtype = np.dtype(DTYPES[_sum_storage(sums.tensor)])
        vectors = math.ceil(sums.tensor.channels / LANES)
        pitch = vectors * LANES * dtype.itemsize
        positions = target.starts.size * sums.pool
        chunk = rounded_up(max(1, CHUNK_BYTES // pitch), math.lcm(MOST_POSITIONS, sums.pool))
        memory.scratch_bytes = max(memory.scratch_bytes, min(chunk, memory.block * positions) * pitch)

        parts = []
        tables: dict[Buffer | None, int] = {}
        for part, buffer, starts in sums.parts:
            shared = buffer if part.operation == Operation.DOT else None  # the parts of a dot product read alike
            if shared is None or shared not in tables:
                tables[shared] = memory.places(buffer, starts)
            parts.append(part._replace(starts=tables[shared]))
        biases = memory.constant(whole_vectors(sums.bias, dtype)) + pitch * np.arange(len(sums.bias))
        step = Step(
            positions=positions,
            chunk=chunk,
            vectors=vectors,
            pitch=pitch,
            lane=Lane.WORD if dtype == np.int32 else Lane.LONG,
            storage=target.buffer.storage,
            targets=memory.places(target.buffer, target.starts),
            pool=sums.pool,
            parts=memory.integers(parts),
            part_count=len(parts),
            biases=memory.integers(np.broadcast_to(biases, (memory.block, positions))),
            shift=(thresholds.low if thresholds else 0) - target.buffer.zero,
        )
        if thresholds:
            step = with_levels(memory, step, _levels(thresholds.thresholds, sums.tensor, dtype))
        elif target.buffer.storage == Storage.BITS:
            step = with_levels(memory, step, _levels(np.array([[target.buffer.zero + 1]]), sums.tensor, dtype))
        self.steps.append(step)


def _levels(thresholds: Array, sums: Tensor, dtype: np.dtype) -> Levels:
    if len(thresholds) == 1:
        rows = np.zeros(sums.channels, np.int64)
        least, greatest = np.array([[sums.least]]), np.array([[sums.greatest]])
    else:
        rows = np.arange(sums.channels)
        least, greatest = (bound[:, None] for bound in sums.channel_ranges())
    return Levels(thresholds.astype(np.int64).clip(least, greatest + 1).astype(dtype), rows, least, greatest)
