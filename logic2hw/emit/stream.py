"""A ready/valid stream around a datapath. This file needs only Amaranth."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO


class Stream(wiring.Component):  # type: ignore[misc]
    """Takes each row as words of `word` bits, the lowest first, and gives one word: its scores and then its label.

    The datapath cannot stall, so a row is let in only when there will be room for its result.
    """

    def __init__(self, core: Any, latency: int, word: int) -> None:
        self.core, self.latency = core, latency
        self.result = Cat(getattr(core, port) for port in ("scores", "label") if hasattr(core, port))
        rows, results = stream.Signature(word), stream.Signature(len(self.result))
        super().__init__({"rows": wiring.In(rows), "results": wiring.Out(results)})

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        word = len(self.rows.payload)
        words = -(-len(self.core.x) // word)
        depth = -(-(self.latency + 3) // words)
        m.submodules.core = self.core
        m.submodules.queue = queue = SyncFIFO(width=len(self.result), depth=depth)

        row = Signal(words * word, reset_less=True)
        count = Signal(range(words))
        promised = Signal(range(depth + 1))
        under_way = Signal(self.latency + 1)
        last, taken = count == words - 1, self.rows.valid & self.rows.ready
        with m.If(taken):
            m.d.sync += [row.eq(Cat(row[word:], self.rows.payload)), count.eq(count + 1)]
            with m.If(last):
                m.d.sync += count.eq(0)
        m.d.sync += [
            under_way.eq(Cat(taken & last, under_way)),
            promised.eq(promised + (taken & last) - (self.results.valid & self.results.ready)),
        ]
        m.d.comb += [
            self.rows.ready.eq(~last | (promised != depth)),
            self.core.x.eq(row),
            queue.w_data.eq(self.result),
            queue.w_en.eq(under_way[-1]),
        ]
        wiring.connect(m, queue.r_stream, wiring.flipped(self.results))
        return m
