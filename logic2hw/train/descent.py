"""Gradient descent on a net of LUTs.

Running the net costs far less than learning from a row, and most rows are soon right. So each step runs several
batches' worth of rows, and draws its batch from them in proportion to their errors, with weights that undo the bias.

Threads share the rows on the way through the net, and then the LUTs. Their number does not change the result.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.cores import cores
from logic2hw.common.jit import kernel, lean_kernel
from logic2hw.train.adam import step_size
from logic2hw.train.batches import Augmentation, Batches
from logic2hw.train.calibration import chances
from logic2hw.train.helpers import uniform
from logic2hw.train.lanes import LANES, aligned_zeros, exceeds, full, load, look_up, magnitudes, store, where
from logic2hw.train.lut_layer import Contest, learn_tables, learn_wiring
from logic2hw.train.lut_net import FIRST_INPUT, LutNet

SCREENED = 4  # rows that are run for each that is learned from
REWIRED_SHARE = 0.8  # of a run, after which the wiring stays
TUNING_RATE = 0.05  # for a net that is trained already
TUNING_CAUTION = 0.05
_REWIRING_STRIDE = 2  # steps
_CONTEST = Contest(caution=0.05, to_win=16.0, to_lose=3.0, impatience=0.02)
_LAST_WARP = 1 / 3  # of its first strength
_LUTS_A_THREAD = 400  # with fewer, handing out the work takes longer than doing it


@dataclass(frozen=True)
class Schedule:
    steps: int
    blocks: int  # of a batch
    rate: float  # of Adam at first, from which it falls along a cosine
    changes: Augmentation
    threads: int | None = None
    caution: float = 0  # before an entry flips, for tables that are good already


def descend(
    net: LutNet, batches: Batches, schedule: Schedule, steps: Iterable[int], random: np.random.Generator
) -> Iterator[int]:
    """Change the net in place, and yield each of `steps` once it is taken."""
    descent = _Descent(net, batches, schedule)
    threads = min(schedule.threads or cores(), math.ceil((net.nodes - net.layers[0].first) / _LUTS_A_THREAD))
    with ThreadPoolExecutor(threads) as pool:

        def share(work: Callable[[int, int], None], parts: int) -> None:
            others = [pool.submit(work, part, parts) for part in range(1, parts)]
            work(0, parts)
            for other in others:
                other.result()

        for step in steps:
            blocks = random.integers(batches.blocks, size=SCREENED * schedule.blocks)
            seeds = random.bit_generator.random_raw((len(blocks), 1))
            share(partial(descent.propagate, step, blocks, seeds), min(threads, schedule.blocks))
            share(partial(descent.learn, step), threads)
            yield step


class _Descent:
    """The two halves of a step. Each does one of several equal parts of its work."""

    def __init__(self, net: LutNet, batches: Batches, schedule: Schedule) -> None:
        self._net = net
        self._batches = batches
        self._schedule = schedule
        self._screened = np.zeros((SCREENED * schedule.blocks, net.nodes), np.uint64)
        self._values = np.zeros((schedule.blocks, net.nodes), np.uint64)
        self._errors = aligned_zeros((schedule.blocks, net.nodes, LANES))

    def propagate(self, step: int, blocks: Array, seeds: Array, part: int, parts: int) -> None:
        """Draw a batch from these blocks, and find each node's values and errors on it."""
        net = self._net
        start, end = _part_of(len(self._values), part, parts)
        many = slice(SCREENED * start, SCREENED * end)
        screened = self._screened[many]
        strength = 1 - (1 - _LAST_WARP) * step / self._schedule.steps
        self._batches.fill(screened, blocks[many], seeds[many], self._schedule.changes, strength)
        residuals = chances(net.scores(screened), net.tau, net.fires) - self._batches.targets[blocks[many]]

        values = self._values[start:end]
        drawn, lanes, origins = _draw_rows(residuals, seeds[many])
        _gather_inputs(screened, lanes, origins, net.inputs.size, values)
        net.forward(values)
        net.backward(values, drawn, self._errors[start:end])

    def learn(self, step: int, part: int, parts: int) -> None:
        """Move the entries and the wiring."""
        done = step / self._schedule.steps
        size = step_size(self._schedule.rate * (1 + math.cos(math.pi * done)) / 2, step + 1)
        rewires = done < REWIRED_SHARE and step % _REWIRING_STRIDE == 0
        for layer in self._net.layers:
            start, end = _part_of(len(layer.wiring), part, parts)
            learn_tables(layer, start, end, self._values, self._errors, size, self._schedule.caution)
            if rewires:
                learn_wiring(layer, start, end, self._values, self._errors, _CONTEST)


def _part_of(count: int, part: int, parts: int) -> tuple[int, int]:
    return count * part // parts, count * (part + 1) // parts


@kernel
def _draw_rows(residuals: Array, seeds: Array) -> tuple[Array, Array, Array]:
    """Draw a block of rows from each `SCREENED` blocks, by systematic resampling.

    Return their weighted residuals, the lane that each comes from, and its block as one bit of a byte.
    """
    blocks = len(residuals) // SCREENED
    outputs = residuals.shape[1]
    drawn = np.empty((blocks, outputs, LANES), np.float32)
    lanes = np.empty((blocks, LANES), np.int8)
    origins = np.empty((blocks, LANES), np.int8)
    sizes = np.empty(SCREENED * LANES, np.float32)
    for block in range(blocks):
        first = SCREENED * block
        for origin in range(SCREENED):
            size = full(np.float32(1e-6))
            for output in range(outputs):
                size = size + magnitudes(load(residuals[first + origin, output]))
            store(sizes[origin * LANES :], size)

        whole = 0.0
        for place in range(len(sizes)):
            whole += sizes[place]
        stride = whole / LANES
        ahead = uniform(seeds[first]) * stride
        place = 0
        for row in range(LANES):
            while place < len(sizes) - 1 and ahead >= sizes[place]:
                ahead -= sizes[place]
                place += 1
            origin, lane = divmod(place, LANES)
            lanes[block, row] = lane
            origins[block, row] = 1 << origin
            for output in range(outputs):
                drawn[block, output, row] = residuals[first + origin, output, lane] * (stride / sizes[place])
            ahead += stride
    return drawn, lanes, origins


@lean_kernel
def _gather_inputs(screened: Array, lanes: Array, origins: Array, inputs: int, values: Array) -> None:
    """Copy the input bits of the rows that were drawn."""
    zeros = full(np.int8(0))
    for block in range(len(values)):
        for node in range(FIRST_INPUT, FIRST_INPUT + inputs):
            bits = zeros
            for origin in range(SCREENED):
                bits = where(screened[SCREENED * block + origin, node], bits + full(np.int8(1 << origin)), bits)
            values[block, node] = exceeds(look_up(bits, load(lanes[block])) & load(origins[block]), zeros)
