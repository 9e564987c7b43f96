"""When each engine does what. All clocks count from the start of a row's slot, and repeat every `period`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.fold.engines import Engine, Gearbox, word_channels
from logic2hw.fold.stages import Body, Feed, parts
from logic2hw.graph import ZERO

FEED_START = 1  # the clock of the feed's first tick
FEED_DELAY = 2  # from a tick to its block


class Buffer(NamedTuple):
    """A ring of words. Word i of row r is at `(i + r * depth // banks) % depth`."""

    word: int  # in channels
    depth: int
    banks: int
    first_write: int


class Delays(NamedTuple):
    """The stages of an engine's pipelines."""

    multiply: int = 0
    dot: int = 0  # or of the body
    search: int = 0


@dataclass(frozen=True, eq=False)
class Timing:
    pitch: int  # the clocks from one position, or one tick of the feed, to the next
    first_read: int
    read_delay: int  # from an address to its operands
    first_step: int  # at which the arithmetic has its first operands
    delays: Delays
    results: Array  # (positions, blocks): the clock at which each is given
    buffers: tuple[Buffer, ...] = ()  # by source


def schedule(engines: Sequence[Engine], delays: Sequence[Delays], period: int, word_width: int) -> list[Timing]:
    """Start each engine as early as its operands allow, and spread its positions evenly over the period."""
    timings: list[Timing] = []
    for engine, delay in zip(engines, delays, strict=True):
        if isinstance(engine.stage, Feed):
            timings.append(_feed_timing(engine, period, word_width))
        else:
            sources = [(engines[source].lanes, timings[source].results) for source in engine.stage.sources]
            timings.append(_engine_timing(engine, delay, sources, period))
    return timings


def _feed_timing(engine: Engine, period: int, word_width: int) -> Timing:
    gearbox = Gearbox.of(engine, word_width)
    pitch = period // gearbox.ticks if engine.stage.result.positions > 1 else 1
    results = FEED_START + pitch * gearbox.block_ticks + FEED_DELAY
    return Timing(pitch, FEED_START, 0, FEED_START, Delays(), results.reshape(-1, engine.blocks))


def _engine_timing(engine: Engine, delays: Delays, sources: list[tuple[int, Array]], period: int) -> Timing:
    scan = engine.stage.scan
    is_body = isinstance(engine.stage, Body)
    pitch = period // scan.positions if scan.positions > 1 else engine.clocks_a_position
    if engine.is_direct:
        first_read = read_delay = 0
        buffers: tuple[Buffer, ...] = ()
        gathered = int(sources[0][1].max()) + 1
    else:
        traffic = [_Traffic(engine, pitch, *source) for source in sources]
        first_read = max(each.earliest_start() for each in traffic)
        is_selected = any(each.word > engine.read_width for each in traffic)
        read_delay = 2 if is_selected or scan.is_padded or engine.masks_channels else 1
        buffers = tuple(each.buffer(first_read, period) for each in traffic)
        gathered = first_read + read_delay + engine.reads
    # A gathered window is copied, to stay still for all blocks. A body needs it for only one clock.
    first_step = gathered + (not is_body) if engine.gathers else first_read + read_delay
    last_steps = np.arange(scan.positions)[:, None] * pitch + np.arange(1, engine.blocks + 1) * engine.steps - 1
    results = first_step + last_steps + sum(delays) + (not is_body)
    return Timing(pitch, first_read, read_delay, first_step, delays, results, buffers)


class _Traffic:
    """The writes and reads of one buffer for a row. The reads are counted from the reader's first."""

    def __init__(self, reader: Engine, pitch: int, written: int, results: Array) -> None:
        channels = reader.operands[0].channels
        self.word = word_channels(written, reader.read_width, channels)
        words = parts(channels, self.word)
        last_parts = np.minimum(np.arange(1, words + 1) * parts(self.word, written), results.shape[1]) - 1
        self._writes = results[:, last_parts].ravel()

        reads = reader.stage.scan.reads[:, :, None]
        position, tap, chunk = np.indices((*reads.shape[:2], parts(channels, reader.read_width)))
        within = chunk * reads.shape[1] + tap if reader.is_depthwise else tap * reader.chunks + chunk
        inside = np.broadcast_to(reads != ZERO, chunk.shape)
        self._read_words = (reads * words + chunk // parts(self.word, reader.read_width))[inside]
        self._first_reads = (position * pitch + within)[inside]
        repeats = 0 if reader.gathers or reader.is_depthwise else reader.blocks - 1
        self._last_reads = self._first_reads + repeats * reader.reads

    def earliest_start(self) -> int:
        return int((self._writes[self._read_words] + 1 - self._first_reads).max(initial=1))

    def buffer(self, start: int, period: int) -> Buffer:
        """Return the smallest ring in which every word is overwritten only after its last read."""
        needed_until = self._writes.copy()
        np.maximum.at(needed_until, self._read_words, start + self._last_reads)
        for depth in (2**place for place in count(1)):
            for banks in sorted({1, 2, max(1, depth >> (len(self._writes) - 1).bit_length())}):
                rows = np.arange(2 * banks + 1)[:, None]
                addresses = (np.arange(len(self._writes)) + rows * depth // banks).ravel() % depth
                order = np.argsort(addresses, kind="stable")
                written = (self._writes + rows * period).ravel()[order]
                needed = (needed_until + rows * period).ravel()[order]
                if ((np.diff(addresses[order]) > 0) | (needed[:-1] < written[1:])).all():
                    return Buffer(self.word, depth, banks, int(self._writes[0]))
        raise AssertionError("a ring that is deep enough has a bank for every row")
