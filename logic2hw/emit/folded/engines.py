"""The engines. Each takes its operands at the clocks that its timing gives, and never waits."""

import math
from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Mux, Signal

from logic2hw.emit.folded.buffers import Reader, Results, gathered
from logic2hw.emit.folded.control import Loops, Timer, delayed, named, run_loops, selected
from logic2hw.emit.folded.kernels import row_bits
from logic2hw.emit.folded.memories import rom
from logic2hw.fold.engines import Gearbox
from logic2hw.fold.plan import Plan
from logic2hw.fold.schedule import FEED_DELAY, Timing
from logic2hw.fold.stages import Body, Sums, bits_of


def kernel_name(top: str, engine: int, part: str) -> str:
    return f"{top}_{part}{engine}"


def feed(m: Any, timer: Timer, gearbox: Gearbox, timing: Timing, word: Any) -> tuple[Any, Results]:
    """Return the strobe that asks for a word, which comes a clock later, and the blocks of the row."""
    word_units = gearbox.word_bits // gearbox.unit
    block_units = gearbox.block_bits // gearbox.unit
    tick, loops = run_loops(m, timer.at(timing.first_read - 1), [gearbox.ticks], [], timing.pitch, "tick")
    takes = gives = Const(1)
    spare = Const(0)
    if word_units != block_units:
        held = Signal(range(max(word_units, block_units)), name="held")  # the units that no block has had yet
        takes = named(m, held < block_units, "takes")
        available = named(m, held + Mux(takes, word_units, 0), "available")
        gives = named(m, available >= block_units, "gives")
        spare = named(m, Mux(gives, available - block_units, available)[: len(held)], "spare")
        with m.If(tick):
            m.d.sync += held.eq(Mux(loops.ends[0], 0, spare))
    shifted = Signal(gearbox.word_bits + gearbox.block_bits - gearbox.unit, name="shifted", reset_less=True)
    with m.If(delayed(m, tick & takes, 1, "word_comes")):
        m.d.sync += shifted.eq(Cat(shifted[gearbox.word_bits :], word[: gearbox.word_bits]))
    options = [shifted[unit * gearbox.unit :][: gearbox.block_bits] for unit in reversed(range(word_units))]
    offset = delayed(m, spare, FEED_DELAY, "spare", is_strobe=False) if word_units > 1 else []
    block = named(m, selected(offset, options), "block")
    wants = tick & takes
    if gearbox.blocks * gearbox.block_bits > gearbox.words * gearbox.word_bits:  # no word is sent for the padding
        wants &= loops.indices[0] <= int(gearbox.word_ticks[-1])
    return wants, Results(delayed(m, tick & gives, FEED_DELAY, "block_comes"), block)


class EngineBuilder:
    """Adds one engine of a plan to a module."""

    def __init__(self, m: Any, plan: Plan, index: int, timer: Timer, top: str) -> None:
        self._m = m
        self._plan = plan
        self._index = index
        self._timer = timer
        self._top = top
        self._engine = plan.engines[index]
        self._timing = plan.timings[index]

    def build(self, sources: list[Results]) -> Results:
        m = self._m
        engine = self._engine
        timing = self._timing
        # Strobes run a clock ahead of the operands, so that the memories of weights have time to answer.
        if engine.is_direct:
            window = gathered(m, engine, sources[0])
            is_gathered = self._timer.at(timing.first_step - (not isinstance(engine.stage, Body)))
            return self._from_window(window, is_gathered)
        reader = Reader(m, self._plan.fabric, self._timer, engine, timing, sources)
        step = delayed(m, reader.step, timing.read_delay - 1, "step")
        last = delayed(m, reader.step & reader.ends_window, timing.read_delay - 1, "last_step")
        if not engine.gathers:
            return self._reduce(reader.operands, step, last)
        window = gathered(m, engine, Results(delayed(m, step, 1, "chunk_comes"), reader.operands[0]))
        return self._from_window(window, delayed(m, last, 2, "is_gathered"))

    def _from_window(self, window: Any, is_gathered: Any) -> Results:
        m = self._m
        engine = self._engine
        if isinstance(engine.stage, Body):
            return Results(delayed(m, is_gathered, self._timing.delays.dot, "result_comes"), self._body(window))
        held = Signal(len(window), name="held", reset_less=True)
        with m.If(is_gathered):
            m.d.sync += held.eq(window)
        is_busy = Signal(name="is_busy")
        step = named(m, is_gathered | is_busy, "block_step")
        m.d.sync += is_busy.eq(step & ~Loops(m, [engine.blocks], step, "block").ends[0])
        return self._reduce([held], step, step)

    def _kernel(self, part: str, label: str, x: Any, widths: dict[str, int], is_clocked: bool) -> list[Any]:
        outputs = {f"o_{port}": Signal(width, name=f"{part}{label}_{port}") for port, width in widths.items()}
        ports = {"i_x": x} | outputs | ({"i_clk": ClockSignal()} if is_clocked else {})
        self._m.submodules[f"{part}{label}"] = Instance(kernel_name(self._top, self._index, part), **ports)
        return list(outputs.values())

    def _mapped(self, part: str, label: str, x: Any) -> list[Any]:
        datapath = self._plan.kernels[self._index][part]
        widths = {port: len(bits) for port, bits in datapath.outputs.items()}
        return self._kernel(part, label, x, widths, datapath.latency > 0)

    def _body(self, window: Any) -> Any:
        datapath = self._plan.kernels[self._index]["body"]
        netlist = datapath.netlist
        is_last = self._index == len(self._plan.engines) - 1
        bits = self._plan.result.score_width if is_last else self._engine.stage.result.bits
        numbers = []
        for port, signal in zip(datapath.outputs, self._mapped("body", "0", window), strict=True):
            if port == "label" and (netlist.outputs > 1 or netlist.readout.cut):
                numbers.append(signal)
                continue
            for start in range(0, len(signal), netlist.score_width):
                score = signal[start : start + netlist.score_width]
                numbers.append(_resized(score, bits, netlist.score_signed))
        return named(self._m, Cat(numbers), "codes")

    def _reduce(self, operands: list[Any], step: Any, last: Any) -> Results:
        """Accumulate each block's steps. `step` and `last` come a clock before their operands."""
        m = self._m
        engine = self._engine
        stage = engine.stage
        delays = self._timing.delays
        width = engine.accumulate.bits
        by_lane = operands * engine.lanes
        if engine.is_depthwise:
            by_lane = [
                Cat(chunk.word_select(lane, len(chunk) // engine.lanes) for chunk in operands)
                for lane in range(engine.lanes)
            ]
        ends_soon = delayed(m, last, delays.multiply + delays.dot, "ends_soon")
        starts = Const(0, engine.lanes * width)
        if isinstance(stage, Sums):
            weights = self._weights(step)
            by_lane = [self._dot(lane, *each) for lane, each in enumerate(zip(by_lane, weights, strict=True))]
            starts = self._starts(ends_soon)
        totals = Signal(engine.lanes * width, name="totals", reset_less=True)
        earlier = starts
        if engine.steps > 1:
            goes_on = delayed(m, step & ~last, delays.multiply + delays.dot + 2, "goes_on")
            earlier = named(m, Mux(goes_on, totals, starts), "earlier")
        sums = []
        for lane, term in enumerate(by_lane):
            x = Cat(earlier.word_select(lane, width), _resized(term, width, is_signed=False))
            sums.append(self._mapped("accumulate", str(lane), x)[0][:width])
        m.d.sync += totals.eq(Cat(sums))
        return self._finish(Results(delayed(m, ends_soon, 2, "totals_come"), totals))

    def _weights(self, step: Any) -> list[Any]:
        """Return the weights of each lane."""
        engine = self._engine
        width = engine.terms * engine.dot.weight_bits
        if not width:
            return [Cat()] * engine.lanes
        rows = engine.weight_rows.reshape(engine.blocks * engine.steps, -1)
        address = Loops(self._m, [len(rows)], step, "weight_row").indices[0]
        weights = rom(self._m, self._plan.fabric, rows, address, "weights")
        return [weights.word_select(lane, width) for lane in range(engine.lanes)]

    def _dot(self, lane: int, operands: Any, weights: Any) -> Any:
        engine = self._engine
        x = Cat(operands, weights)
        if engine.has_multipliers:
            multiplier = engine.multiplier
            widths = {"scores": engine.mapped_dot.operand_bits[0]}
            products = []
            for term in range(engine.terms):
                operand = operands.word_select(term, multiplier.operand_bits[0])
                factors = Cat(operand, weights.word_select(term, multiplier.weight_bits))
                products += self._kernel("multiply", f"{lane}_{term}", factors, widths, is_clocked=True)
            x = Cat(products)
        return self._mapped("dot", str(lane), x)[0]

    def _starts(self, advance: Any) -> Any:
        """Return the first value of each lane's total. Near the edges of a padded image it can differ."""
        m = self._m
        engine = self._engine
        classes, starts = engine.start_rows
        *position, address = Loops(m, [*map(len, classes), engine.blocks], advance, "start_row").indices
        for axis, (index, numbers) in enumerate(zip(position, classes, strict=True)):
            if len(numbers) > 1:
                stride = math.prod(starts.shape[axis + 1 : -1])
                address = address + selected(index, [Const(int(number) * stride) for number in numbers])
        rows = bits_of(starts, engine.accumulate.bits).reshape(math.prod(starts.shape[:-1]), -1)
        return rom(m, self._plan.fabric, rows, address, "starts")

    def _finish(self, totals: Results) -> Results:
        m = self._m
        engine = self._engine
        stage = engine.stage
        if not isinstance(stage, Sums) or stage.thresholds is None:
            return totals
        if stage.is_top_bit:
            return Results(totals.strobe, totals.data[stage.width - 1 :: stage.width])
        row = Loops(m, [len(engine.threshold_rows)], totals.strobe, "threshold_row").indices[0]
        widths = {"scores": engine.lanes * stage.result.bits}
        (codes,) = self._kernel("search", "0", Cat(totals.data, row[: row_bits(engine)]), widths, is_clocked=True)
        return Results(delayed(m, totals.strobe, self._timing.delays.search, "codes_come"), codes)


def _resized(number: Any, width: int, is_signed: bool) -> Any:
    extension = number[-1] if is_signed else Const(0, 1)
    return Cat(number[:width], extension.replicate(max(0, width - len(number))))
