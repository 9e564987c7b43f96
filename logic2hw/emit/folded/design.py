"""The modules of a folded design: the core of engines, and the stream around it."""

from collections.abc import Iterator
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Instance, Module, Mux, ResetSignal, Signal

from logic2hw.emit.folded import kernels
from logic2hw.emit.folded.control import Loops, Timer
from logic2hw.emit.folded.engines import EngineBuilder, feed, kernel_name
from logic2hw.emit.folded.memories import ram
from logic2hw.emit.wrappers import converted
from logic2hw.fold.plan import Plan


def rtlil_modules(plan: Plan, top: str) -> Iterator[str]:
    """Yield each module that the mapper does not write."""
    yield _stream(plan, top)
    yield _core(plan, top)
    for index, engine in enumerate(plan.engines):
        if engine.has_multipliers:
            yield _pipeline(kernel_name(top, index, "multiply"), *kernels.multiplier(engine.multiplier))
        if plan.timings[index].delays.search:
            yield _pipeline(kernel_name(top, index, "search"), *kernels.search(engine, plan.fabric))


def _pipeline(name: str, m: Any, x: Any, scores: Any) -> str:
    m.domains.sync = domain = ClockDomain(reset_less=True)
    return converted(m, name, {"clk": domain.clk, "x": x, "scores": scores})


def _core_ports(plan: Plan) -> dict[str, Any]:
    widths = {"word": plan.word_width, "starts": 1, "wants": 1, "gives": 1, "result": plan.result.bits}
    return {port: Signal(width, name=port) for port, width in widths.items()}


def _core(plan: Plan, top: str) -> str:
    """The core never stalls. In each slot it asks for the words of a row, and later gives that row's result."""
    m = Module()
    ports = _core_ports(plan)
    timer = Timer(m, plan.period, plan.banks)
    m.submodules.feed = part = Module()
    wants, row = feed(part, timer, plan.gearbox, plan.timings[0], ports["word"])
    results = [row]
    for index, engine in enumerate(plan.engines[1:], 1):
        m.submodules[f"engine{index}"] = part = Module()
        sources = [results[source] for source in engine.stage.sources]
        results.append(EngineBuilder(part, plan, index, timer, top).build(sources))
    m.d.comb += [
        ports["starts"].eq(timer.at(0)),
        ports["wants"].eq(wants),
        ports["gives"].eq(timer.at(plan.latency)),
        ports["result"].eq(results[-1].data),
    ]
    return converted(m, f"{top}_core", ports)


def _stream(plan: Plan, top: str) -> str:
    """A row is let into a slot only when all its words have come and its result will have room."""
    m = Module()
    core = _core_ports(plan)
    wiring = {f"{'i' if port == 'word' else 'o'}_{port}": signal for port, signal in core.items()}
    m.submodules.core = Instance(f"{top}_core", i_clk=ClockSignal(), i_rst=ResetSignal(), **wiring)
    widths = {
        "s_axis_tdata": plan.word_width,
        "s_axis_tvalid": 1,
        "s_axis_tready": 1,
        "m_axis_tdata": -(-plan.result.bits // 8) * 8,
        "m_axis_tvalid": 1,
        "m_axis_tready": 1,
        "m_axis_tlast": 1,
    }
    ports = {port: Signal(width, name=port) for port, width in widths.items()}
    taken = ports["s_axis_tvalid"] & ports["s_axis_tready"]
    leaves = ports["m_axis_tvalid"] & ports["m_axis_tready"]

    waiting = Signal(range(plan.word_depth))  # the words that no slot has claimed
    owed = Signal(range(plan.result_depth + 1))
    in_slots = Signal((plan.latency - 1) // plan.period + 1)  # whether each is owed a result, the newest first
    is_reading = Signal()
    admits = Signal()
    m.d.comb += admits.eq(core["starts"] & (waiting >= plan.gearbox.words) & (owed != plan.result_depth))
    m.d.sync += [waiting.eq(waiting + taken - Mux(admits, plan.gearbox.words, 0)), owed.eq(owed + admits - leaves)]
    with m.If(core["starts"]):
        m.d.sync += [in_slots.eq(Cat(admits, in_slots)), is_reading.eq(admits)]
    with m.Elif(core["gives"]):
        m.d.sync += in_slots[-1].eq(0)

    write, read = ram(m, plan.fabric, plan.word_depth, plan.word_width, "words")
    (newest,) = Loops(m, [plan.word_depth], taken, "newest_word").indices
    (oldest,) = Loops(m, [plan.word_depth], core["wants"] & is_reading, "oldest_word").indices
    m.d.comb += [
        ports["s_axis_tready"].eq((newest + 1)[: len(newest)] != oldest),
        write.en.eq(taken),
        write.addr.eq(newest),
        write.data.eq(ports["s_axis_tdata"]),
        read.addr.eq(oldest),
        core["word"].eq(read.data),
    ]
    _queue_results(m, plan, core["gives"] & in_slots[-1], core["result"], leaves, ports)
    return converted(m, top, ports)


def _queue_results(m: Any, plan: Plan, arrives: Any, result: Any, leaves: Any, ports: dict[str, Any]) -> None:
    depth = plan.result_depth
    write, read = ram(m, plan.fabric, depth, plan.result.bits, "results")
    (newest,) = Loops(m, [depth], arrives, "newest_result").indices
    oldest = Signal(range(depth), name="oldest_result")
    arrived = Signal()
    readable = Signal(range(depth + 1))
    m.d.sync += [oldest.eq(read.addr), arrived.eq(arrives), readable.eq(readable + arrived - leaves)]
    m.d.comb += [
        write.en.eq(arrives),
        write.addr.eq(newest),
        write.data.eq(result),
        read.addr.eq(Mux(leaves, Mux(oldest == depth - 1, 0, oldest + 1), oldest)),
        ports["m_axis_tdata"].eq(read.data),
        ports["m_axis_tvalid"].eq(readable != 0),
        ports["m_axis_tlast"].eq(1),
    ]
