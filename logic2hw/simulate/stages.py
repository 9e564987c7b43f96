"""Running a convolutional gate net without unrolling it.

Layers that follow each other with no wiring between them are one body, whose tape runs once for each position. Its
inputs are copied in from the slots of whole tensors, and its outputs are copied out, ORed together where a pool
follows. The last body gives the scores.
"""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, aligned_bytes
from logic2hw.graph import ZERO, Concat, Graph, GraphBuilder, Luts, Maximum, Votes, Window, Wiring
from logic2hw.graph.graph import MAX_UNROLLED_PINS
from logic2hw.netlist import Netlist
from logic2hw.passes import simplify
from logic2hw.simulate import kernels
from logic2hw.simulate.batches import Batches, score_type
from logic2hw.simulate.execute import NARROW, WIDE
from logic2hw.simulate.positions import Stage, run_stage
from logic2hw.simulate.simulator import is_narrow, play
from logic2hw.simulate.tape import Tape, compile_body, compile_tape

_MOST_COPIED = 2**26  # values in all the windows and other wiring of a row
_NOTHING = np.zeros(0, np.uint32)


class _Work(NamedTuple):
    tensors: Array
    body: Array


class StageSimulator(Batches[_Work]):
    """Exact scores of a graph of gates."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.inputs, graph.outputs, score_type(graph.output), kernels.BLOCK)
        self._ones = 1 + math.ceil(graph.inputs / kernels.INPUT_ALIGNMENT) * kernels.INPUT_ALIGNMENT
        plan = _Plan(graph, self._ones)
        self._stages = plan.stages
        self._last = plan.last
        used = np.ones((graph.inputs + 7) // 8, np.bool_)
        self._loader = Tape(_NOTHING, _NOTHING, _NOTHING, used, plan.slots, self._last.dtype)
        self._tensor_bytes = kernels.work_bytes(plan.slots, graph.inputs, 0)
        body_slots = max(self._last.slots, *(stage.slots for stage in self._stages))
        self._body_bytes = kernels.work_bytes(body_slots, 0, graph.outputs * self._last.dtype.itemsize)

    @staticmethod
    def takes(graph: Graph) -> bool:
        """Whether it is all gates, pools and wiring of bits, but for votes at the end."""
        layers = list(zip(graph.layers, graph.tensors, strict=True))
        if isinstance(graph.layers[-1].operator, Votes) and not graph.output.positions:
            layers.pop()
        are_gates = all(isinstance(layer.operator, Wiring | Concat | Luts | Maximum) for layer, _ in layers[1:])
        if not (are_gates and all(tensor.is_bits for _, tensor in layers)):
            return False
        copied = sum(tensor.size for layer, tensor in layers if isinstance(layer.operator, Wiring | Concat))
        body_pins = sum(
            size.pins // math.prod(tensor.positions) for size, tensor in zip(graph.sizes, graph.tensors, strict=True)
        )
        return copied <= _MOST_COPIED and body_pins <= MAX_UNROLLED_PINS // 4

    def _new_work(self) -> _Work:
        return _Work(aligned_bytes(self._tensor_bytes), aligned_bytes(self._body_bytes))

    def fill(self, scores: Array, bits: Array, packed: bool) -> None:
        rows = self.checked(bits, len(scores), packed)
        work = self._take_work()
        for first in range(0, len(rows), kernels.BLOCK):
            block = slice(first, first + kernels.BLOCK)
            self._fill_block(scores[block], rows[block], packed, work)
        self._idle_work.append(work)

    def _fill_block(self, scores: Array, rows: Array, packed: bool, work: _Work) -> None:
        """A tape of no runs only loads rows, and one that is given rows of no bits finds its inputs in place."""
        narrow = is_narrow(len(rows), packed)
        size = NARROW if narrow else WIDE
        empty = np.empty((len(rows), 0), np.uint8)
        play(self._loader, rows, packed, empty, work.tensors, narrow)
        work.tensors[self._ones * size :][:size] = 255
        for stage in self._stages:
            run_stage(stage, work.tensors, work.body, size)
        own_type = scores if scores.dtype == self._last.dtype else np.empty(scores.shape, self._last.dtype)
        play(self._last, empty, False, own_type, work.body, narrow)
        scores[:] = own_type


class _Plan:
    """Gives every value that leaves a body a slot. Slot 0 holds zeros, and the inputs follow it."""

    def __init__(self, graph: Graph, ones: int) -> None:
        self.stages: list[Stage] = []
        self.slots = ones + 1
        self._graph = graph
        last = len(graph.layers) - 1
        places = {0: np.arange(1, 1 + graph.inputs, dtype=np.uint32).reshape(graph.tensors[0].shape)}
        done = {0}
        for index, layer in enumerate(graph.layers):
            if index in done:
                continue
            operator = layer.operator
            sources = [places[source] for source in layer.sources]
            if isinstance(operator, Wiring):
                taken = operator.indices(sources[0].shape)
                places[index] = np.where(taken == ZERO, ones * (operator.constant or 0), sources[0].ravel()[taken])
            elif isinstance(operator, Concat):
                places[index] = np.concatenate(sources, axis=-1)
            else:
                chain = self._chain(index)
                if chain[-1] == last and not graph.output.positions:
                    self._finish(chain, sources[0])
                    return
                pooled, order = self._pool(chain[-1])
                places[pooled] = self._add_stage(chain, sources[0], order).reshape(graph.tensors[pooled].shape)
                done.update(chain, [pooled], graph.layers[pooled].sources)
        self._finish([], places[last].ravel())

    def _chain(self, first: int) -> list[int]:
        graph = self._graph
        chain = [first]
        while (reader := graph.only_reader(chain[-1])) is not None:
            if not isinstance(graph.layers[reader].operator, Luts | Maximum | Votes):
                break
            chain.append(reader)
        return chain

    def _pool(self, index: int) -> tuple[int, Array]:
        """Return the pool after a layer, and the `(results, taps)` positions that it joins. Each is joined once."""
        graph = self._graph
        positions = graph.tensors[index].positions
        slid = graph.only_reader(index)
        pool = None if slid is None else graph.max_pool_at(slid)
        if slid is not None and pool is not None:
            window = graph.layers[slid].operator
            assert isinstance(window, Window)
            order = window.indices((*positions, 1)).reshape(-1, window.taps)
            is_inside = order != ZERO
            if not window.constant and is_inside.any(axis=1).all() and np.bincount(order[is_inside]).max() == 1:
                return pool, order
        return index, np.arange(math.prod(positions))[:, None]

    def _body(self, chain: list[int], inputs: int) -> Netlist:
        builder = GraphBuilder([inputs])
        top = builder.input
        for index in chain:
            top = builder.apply(self._graph.layers[index].operator, top)
        return simplify(builder.finish(top).lower())

    def _add_stage(self, chain: list[int], sources: Array, order: Array) -> Array:
        """Return the slots of the results."""
        body = compile_body(self._body(chain, sources.shape[-1]))
        places = self.slots + np.arange(len(order) * len(body.outlets), dtype=np.uint32).reshape(len(order), -1)
        self.slots += places.size
        is_inside = order != ZERO
        targets = 2 * places[:, :1] + (is_inside.cumsum(axis=1) > 1)
        read = sources.reshape(-1, sources.shape[-1])[np.ix_(order[is_inside], body.inputs)]
        tables = (1 + body.inputs, read, 2 * body.outlets + body.inverted, targets[is_inside])
        self.stages.append(Stage(body.runs, body.records, body.slots, *map(_entries, tables)))
        return places

    def _finish(self, chain: list[int], sources: Array) -> None:
        """Compile the tape that gives the scores, and add a stage that only copies its inputs in."""
        self.last = compile_tape(self._body(chain, len(sources)))
        tables = (1 + np.arange(len(sources)), sources[None], _NOTHING, np.zeros(1))
        self.stages.append(Stage(_NOTHING, _NOTHING, 0, *map(_entries, tables)))


def _entries(table: Array) -> Array:
    return np.ascontiguousarray(table, np.uint32)
