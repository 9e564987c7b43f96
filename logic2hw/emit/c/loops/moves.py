"""The layers that only move or choose values. Each function loops over the results, and yields the value of one."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from logic2hw.emit.c.loops.code import Code, added, flat_index, literal, plus, strides_of, times
from logic2hw.emit.c.loops.operands import Operand
from logic2hw.emit.c.loops.storage import Buffer
from logic2hw.graph import ZERO, Gather, Maximum, Tensor, Transpose


@contextmanager
def every_value(code: Code, tensor: Tensor) -> Iterator[str]:
    """Loop over the positions `p` and the channels `c`, and yield the flat index."""
    with code.loop("p", math.prod(tensor.positions)), code.loop("c", tensor.channels):
        yield value_index(tensor)


def value_index(tensor: Tensor) -> str:
    return added(times("p", tensor.channels), "c")


@contextmanager
def maxima(code: Code, maximum: Maximum, operand: Operand) -> Iterator[str]:
    with operand.positions(code) as position, code.loop("c", operand.tensor.channels // maximum.taps):
        code.let("best", literal(operand.tensor.least))
        with operand.taps(code, position, maximum.taps) as tap:
            code.let("entrant", operand.value(code, tap, "c"))
            code.line("if ((int32_t)entrant > (int32_t)best) best = entrant;")
        yield "best"


@contextmanager
def windows(code: Code, operand: Operand) -> Iterator[str]:
    """This serves only a window whose reader cannot look through it."""
    with operand.positions(code) as position:
        code.let("c", "0")
        each_channel = f"for (uint32_t i = 0; i < {operand.stored_shape[-1]}; i++, c++)"
        with operand.taps(code, position, 1) as tap, code.block(each_channel):
            yield operand.value(code, tap, "i")


@contextmanager
def transposed(code: Code, transpose: Transpose, source: Tensor, buffer: Buffer) -> Iterator[str]:
    *positions, channels = transpose.result_shape(source.shape)
    strides = strides_of(source.shape)
    with code.loops("p", positions) as coordinates, code.loop("c", channels):
        code.let("p", flat_index(coordinates, strides_of(positions)))
        yield code.value(buffer, flat_index([*coordinates, "c"], [strides[axis] for axis in transpose.axes]))


@contextmanager
def gathered(code: Code, layer: int, gather: Gather, result: Tensor, buffer: Buffer) -> Iterator[str]:
    with every_value(code, result) as index:
        code.let("wire", code.lookup(f"wiring{layer}", gather.index, index))
        value = code.value(buffer, "wire")
        yield value if gather.constant is None else f"wire == {literal(ZERO)} ? 0 : {value}"


@contextmanager
def joined(code: Code, sources: Sequence[Tensor], buffers: Sequence[Buffer], result: Tensor) -> Iterator[str]:
    with every_value(code, result):
        code.let("chosen", "0")
        first = 0
        for source, buffer in zip(sources, buffers, strict=True):
            channel = plus("c", -first)
            value = code.value(buffer, added(times("p", source.channels), channel))
            code.line(f"if ({channel} < {source.channels}) chosen = {value};")
            first += source.channels
        yield "chosen"
