"""Estimates of the area of engines and buffers, before any tool runs."""

import math

from logic2hw.fold.engines import Engine, Gearbox, middles, word_channels
from logic2hw.fold.fabrics import Area, Fabric
from logic2hw.fold.kernels import Dot
from logic2hw.fold.stages import Body, Feed, Sums, bits_of, parts

_CELLS_A_COUNTER_BIT = 2.0
_LONE_PIPELINE_REGISTERS = 0.3  # the share that no LUT feeds


def counters(*sizes: int) -> Area:
    bits = sum((size - 1).bit_length() for size in sizes)
    return Area(_CELLS_A_COUNTER_BIT * bits + sum(size > 1 for size in sizes), bits)


def mapped(cells: float, registers: float, fabric: Fabric) -> Area:
    """Return the area of a datapath of this size."""
    return Area(cells + _LONE_PIPELINE_REGISTERS * fabric.register_cells * registers, registers)


def guessed_arithmetic(engine: Engine, fabric: Fabric) -> Area:
    """Return about what the mapper will make of an engine's arithmetic. Choosing among engines cannot wait for it."""
    stage = engine.stage
    if isinstance(stage, Feed):
        return Area()
    if isinstance(stage, Body):
        size = stage.graph.size
        return Area(size.gates / 2 + size.summed_bits * fabric.family.adder_cost)
    lane = Area(engine.accumulate.bits * (1 if isinstance(stage, Sums) else 2))
    if isinstance(stage, Sums):
        lane += _guessed_dot(engine.mapped_dot, fabric)
    return lane * engine.lanes


def _guessed_dot(dot: Dot, fabric: Fabric) -> Area:
    if dot.fixed:
        summed = sum(bits * weight.bit_count() for bits, weight in zip(dot.operand_bits, dot.fixed, strict=True))
        gates = 0
    else:
        gates = sum(dot.operand_bits) * max(1, dot.magnitude_bits)
        summed = gates * dot.scale.bit_count()
    cells = max(0, summed - max(dot.operand_bits)) * fabric.family.adder_cost + gates * fabric.family.cost(3) * 0.8
    return mapped(cells, summed / 4 + math.log2(summed + 1), fabric)


def engine_area(engine: Engine, fabric: Fabric, word_width: int) -> Area:
    """Return the area of an engine, without its mapped arithmetic and the buffers that it reads."""
    stage = engine.stage
    if isinstance(stage, Feed):
        gearbox = Gearbox.of(engine, word_width)
        offsets = gearbox.word_bits // gearbox.unit
        shifter = fabric.registers(gearbox.word_bits + gearbox.block_bits - gearbox.unit)
        control = counters(gearbox.ticks, 4, offsets * gearbox.block_bits // gearbox.unit)
        return shifter + fabric.choice(offsets, gearbox.block_bits) + control
    area = Area(6, 6)
    if not engine.is_direct:
        area += counters(*stage.scan.grid, *stage.scan.window.kernel, engine.chunks, engine.blocks)
    if stage.scan.positions > 1:
        area += counters(engine.clocks_a_position)
    if engine.gathers:
        copies = 1 if isinstance(stage, Body) else 2
        area += fabric.registers(copies * engine.terms * engine.operands[0].bits)
    if isinstance(stage, Body):
        return area
    totals = engine.lanes * engine.accumulate.bits
    area += Area(totals * (engine.steps > 1) * (0.5 if fabric.lut_pins == 6 else 1), totals)
    return area + _sums_area(engine, stage, fabric) if isinstance(stage, Sums) else area


def _sums_area(engine: Engine, stage: Sums, fabric: Fabric) -> Area:
    rows = engine.blocks * engine.steps
    weight_bits = engine.lanes * engine.terms * (engine.coding.magnitude_bits + engine.coding.has_sign)
    classes = 3 ** len(stage.scan.grid) if len(stage.start) > 1 else 1
    area = counters(rows, engine.blocks) + fabric.rom(rows, weight_bits).area
    area += fabric.rom(classes * engine.blocks, engine.lanes * stage.width).area
    if engine.has_multipliers:
        bits = engine.operands[0].bits
        area += Area(bits * engine.coding.has_sign, 2 * engine.multiplier.inputs, 0, 1) * engine.lanes * engine.terms
    if stage.needs_search and stage.thresholds is not None:
        tables = 1 if len(stage.thresholds) == 1 else 2 ** (engine.blocks - 1).bit_length()
        for level in range(stage.result.bits):
            step = fabric.rom(tables << level, stage.width).area + fabric.registers(2 * (stage.width + level))
            area += (step + Area(stage.width * (0.5 if fabric.lut_pins == 6 else 1.5))) * engine.lanes
    return area


def regular_thresholds(engine: Engine, fabric: Fabric) -> Area:
    """Return the area, less than nothing, by which evenly spaced thresholds in LUTs beat `engine_area`.

    Synthesis drops the constant columns of their memories, and merges the equal ones.
    """
    stage = engine.stage
    saved = Area()
    if not isinstance(stage, Sums) or not stage.needs_search or len(engine.threshold_rows) > 1:
        return saved
    for level in range(1, stage.result.bits):
        storage = fabric.rom(2**level, stage.width)
        for lane in range(engine.lanes) if storage.style == "logic" else ():
            columns = bits_of(middles(engine.threshold_rows[:, lane], level), stage.width).T
            varying = len({column.tobytes() for column in columns if column.min() < column.max()})
            saved += storage.area * max(0, 1 - varying / storage.area.registers)
    return saved * -1


def buffer_area(reader: Engine, source: int, written: int, fabric: Fabric, depth: int | None = None) -> Area:
    """Return the area of the buffer for a reader's source, which is `written` so many channels at a clock."""
    if reader.is_direct:
        return Area()
    codes = reader.operands[source]
    word = word_channels(written, reader.read_width, codes.channels)
    depth = depth or _guessed_depth(reader, parts(codes.channels, word))
    packed = parts(word, written)
    options = parts(word, reader.read_width)
    read_bits = reader.read_width * codes.bits
    area = fabric.ram(depth, word * codes.bits).area + counters(depth, depth * options, packed) + Area(6, 2)
    area += fabric.registers((packed - 1) * written * codes.bits)
    if parts(codes.channels, written) % packed:
        area += fabric.choice(2, codes.channels % word * codes.bits) + counters(parts(codes.channels, word))
    if options > 1 or reader.stage.scan.is_padded or reader.masks_channels:
        area += fabric.choice(max(options, 2), read_bits) + Area(0, read_bits)
    return area


def _guessed_depth(reader: Engine, words_a_position: int) -> int:
    scan = reader.stage.scan
    lines = min(2 * scan.extent[0], scan.window.spans[0] + scan.window.strides[0])
    return max(2, 1 << (lines * math.prod(scan.extent[1:]) * words_a_position - 1).bit_length())
