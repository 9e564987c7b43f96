"""How results get from one engine to the next: through a ring of words, read a window at a time."""

import math
from typing import Any, NamedTuple

from amaranth import Cat, Const, Mux, Signal

from logic2hw.emit.folded.control import Loops, Timer, delayed, named, run_loops, selected
from logic2hw.emit.folded.memories import ram
from logic2hw.fold.engines import Engine
from logic2hw.fold.fabrics import Fabric
from logic2hw.fold.schedule import Buffer, Timing
from logic2hw.fold.stages import Codes, parts


class Results(NamedTuple):
    """An engine's output: the codes of a block, at each clock at which `strobe` is high."""

    strobe: Any
    data: Any


class Reader:
    """Reads every window of an engine's sources. `operands` follow the `step` by the timing's `read_delay`."""

    def __init__(
        self, m: Any, fabric: Fabric, timer: Timer, engine: Engine, timing: Timing, sources: list[Results]
    ) -> None:
        self._m = m
        self._fabric = fabric
        self._timer = timer
        self._engine = engine
        self._timing = timing
        scan = engine.stage.scan
        self._rank = len(scan.grid)
        inner = [1 if engine.gathers else engine.blocks, *scan.window.kernel, engine.chunks]
        self.step, self._loops = run_loops(m, timer.at(timing.first_read - 1), scan.grid, inner, timing.pitch, "read")
        self.ends_window = self._loops.ends[self._rank + 1]
        self.operands = [
            self._operands(f"buffer{place}", *each)
            for place, each in enumerate(zip(engine.operands, timing.buffers, sources, strict=True))
        ]

    def _operands(self, name: str, codes: Codes, buffer: Buffer, source: Results) -> Any:
        m = self._m
        width = self._engine.read_width * codes.bits
        options = parts(buffer.word, self._engine.read_width)
        shift = (options - 1).bit_length()
        write, read = ram(m, self._fabric, buffer.depth, buffer.word * codes.bits, name)
        self._fill(name, write, codes, buffer, source)
        address = self._address(name, buffer, parts(codes.channels, buffer.word) << shift, shift)
        m.d.comb += read.addr.eq(address[shift:])
        if self._timing.read_delay == 1:
            return read.data
        chunk = Signal(width, name=f"{name}_chunk")
        part = delayed(m, address[:shift], 1, f"{name}_part", is_strobe=False) if shift else []
        m.d.comb += chunk.eq(selected(part, [read.data[option * width :][:width] for option in range(options)]))
        return delayed(m, self._padded(name, chunk, codes), 1, name, is_strobe=False)

    def _bases(self, buffer: Buffer) -> list[int]:
        return [bank * buffer.depth // buffer.banks for bank in range(buffer.banks)]

    def _fill(self, name: str, write: Any, codes: Codes, buffer: Buffer, source: Results) -> None:
        """Pack the source's blocks into words, and write those in turn."""
        m = self._m
        width = len(source.data)
        packed = parts(buffer.word * codes.bits, width)
        ragged = parts(codes.channels * codes.bits, width) % packed  # the blocks of a position's last word, if fewer
        data = source.data
        is_whole = Const(1)
        if packed > 1:
            earlier = Signal((packed - 1) * width, name=f"{name}_packed", reset_less=True)
            part = Signal(range(packed), name=f"{name}_packed_count")
            data = Cat(earlier, source.data)
            is_whole = part == packed - 1
            with m.If(source.strobe):
                m.d.sync += earlier.eq(data[width:])
            if ragged:
                is_last = Loops(m, [parts(codes.channels, buffer.word)], write.en, f"{name}_word").ends[0]
                is_whole |= is_last & (part == ragged - 1)
                data = Cat(Mux(is_last, data[-ragged * width :], data[: ragged * width]), data[ragged * width :])
            with m.If(source.strobe):
                m.d.sync += part.eq(Mux(is_whole, 0, part + 1))
        address = Signal(range(buffer.depth), name=f"{name}_write")
        m.d.comb += [write.en.eq(source.strobe & is_whole), write.addr.eq(address), write.data.eq(data)]
        with m.If(self._timer.at(buffer.first_write - 1)):
            m.d.sync += address.eq(self._timer.by_row(buffer.first_write - 1, self._bases(buffer)))
        with m.Elif(write.en):
            m.d.sync += address.eq(address + 1)

    def _address(self, name: str, buffer: Buffer, position_stride: int, shift: int) -> Any:
        """Return the address of each step's chunk. It jumps by a constant for each loop."""
        m = self._m
        scan = self._engine.stage.scan
        window = scan.window
        size = buffer.depth << shift
        axes = [position_stride * math.prod(scan.extent[axis + 1 :]) for axis in range(self._rank)]
        strides = [
            *(stride * axis for stride, axis in zip(window.strides, axes, strict=True)),
            int(self._engine.is_depthwise),
            *(dilation * axis for dilation, axis in zip(window.dilations, axes, strict=True)),
            1,
        ]
        jump = Const(0)
        for level, length in enumerate(self._loops.sizes):
            inner = zip(self._loops.sizes[level + 1 :], strides[level + 1 :], strict=True)
            distance = strides[level] - sum((count - 1) * stride for count, stride in inner)
            if length > 1:
                jump = Mux(self._loops.ends[level], jump, distance % size)
        corner = -sum(before * axis for before, axis in zip(window.before, axes, strict=True))
        firsts = [(corner + (base << shift)) % size for base in self._bases(buffer)]
        address = Signal(range(size), name=f"{name}_read")
        trigger = self._timing.first_read - 1
        with m.If(self._timer.at(trigger)):
            m.d.sync += address.eq(self._timer.by_row(trigger, firsts))
        with m.Elif(self.step):
            m.d.sync += address.eq(address + jump)
        return address

    def _padded(self, name: str, chunk: Any, codes: Codes) -> Any:
        """Put the fill in place of what lies outside the image, or past the last channel."""
        m = self._m
        engine = self._engine
        fill = Cat(Const(engine.stage.scan.fill, codes.bits) for _ in range(engine.read_width))
        if engine.masks_channels:
            real = codes.channels % engine.read_width * codes.bits
            is_last = delayed(m, self._loops.ends[-2], 1, f"{name}_last_chunk", is_strobe=False)
            chunk = Cat(chunk[:real], Mux(is_last, fill[real:], chunk[real:]))
        if engine.stage.scan.is_padded:
            chunk = Mux(delayed(m, self._is_outside(), 1, f"{name}_outside", is_strobe=False), fill, chunk)
        return chunk

    def _is_outside(self) -> Any:
        scan = self._engine.stage.scan
        window = scan.window
        cases = []
        for axis in range(self._rank):
            position = self._loops.indices[axis]
            tap = self._loops.indices[self._rank + 1 + axis]
            for offset in range(window.kernel[axis]):
                first = offset * window.dilations[axis] - window.before[axis]
                places = [first + place * window.strides[axis] for place in range(scan.grid[axis])]
                outside = [index for index, place in enumerate(places) if not 0 <= place < scan.extent[axis]]
                if outside:
                    cases.append((tap == offset) & Cat(position == index for index in outside).any())
        return Cat(cases).any()


def gathered(m: Any, engine: Engine, chunks: Results) -> Any:
    """Return the values of the last window that came, from the clock after its last chunk."""
    codes = engine.operands[0]
    width = len(chunks.data)
    shifted = Signal(engine.reads * width, name="gathered", reset_less=True)
    with m.If(chunks.strobe):
        m.d.sync += shifted.eq(Cat(shifted[width:], chunks.data))
    if codes.channels % engine.read_width == 0:
        return shifted
    starts = range(0, len(shifted), engine.chunks * width)
    return named(m, Cat(shifted[start : start + codes.channels * codes.bits] for start in starts), "window")
