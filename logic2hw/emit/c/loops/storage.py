"""How tensors lie in memory, and how they share it."""

from dataclasses import dataclass, field

from logic2hw.emit.c.loops.stages import Stage
from logic2hw.graph import Graph, Tensor

_WIDTHS = (1, 2, 4, 8, 16, 24, 32)  # no code of these widths lies partly in a byte that it shares


@dataclass(frozen=True)
class Buffer:
    """A tensor in row-major order, as codes of `width` bits, the lowest first. A value is its code plus `zero`."""

    name: str
    width: int
    zero: int
    count: int

    @property
    def bytes(self) -> int:
        return (self.count * self.width + 7) // 8


def code_range(tensor: Tensor) -> tuple[int, int]:
    """Return the value that code 0 stands for, and the bits of a code. Bits are their own codes."""
    zero = 0 if tensor.is_bits else tensor.least
    return zero, max(1, (tensor.greatest - zero).bit_length())


def buffers_of(graph: Graph, stages: list[Stage]) -> dict[int, Buffer]:
    """Return a buffer for each layer that a later stage reads. The input's is the caller's row."""
    buffers = {0: Buffer("x", graph.input.width, graph.input.low, graph.tensors[0].size)}
    for index in sorted({index for stage in stages for index in stage.reads} - {0}):
        zero, bits = code_range(graph.tensors[index])
        width = next(each for each in _WIDTHS if each >= bits)
        buffers[index] = Buffer(f"tensor{index}", width, zero, graph.tensors[index].size)
    return buffers


@dataclass
class _Block:
    """Bytes that are in use from one stage to another."""

    size: int
    first: int
    last: int
    layers: list[int] = field(default_factory=list)
    start: int = 0


def addresses_of(stages: list[Stage], buffers: dict[int, Buffer]) -> dict[int, int]:
    """Return where each buffer starts in one array. The largest goes first, each into the lowest gap that is free."""
    placed: list[_Block] = []
    for block in sorted(_blocks(stages, buffers), key=lambda each: -each.size):
        rivals = [other for other in placed if other.first <= block.last and block.first <= other.last]
        for rival in sorted(rivals, key=lambda each: each.start):
            if block.start + block.size <= rival.start:
                break
            block.start = max(block.start, rival.start + rival.size)
        placed.append(block)
    return {index: block.start for block in placed for index in block.layers}


def _blocks(stages: list[Stage], buffers: dict[int, Buffer]) -> list[_Block]:
    """Give each buffer a block. It takes over that of one which its own stage reads last, value for value."""
    last_read = {index: number for number, stage in enumerate(stages) for index in stage.reads}
    blocks: list[_Block] = []
    block_of: dict[int, _Block] = {}
    for number, stage in enumerate(stages):
        spent = [index for index in sorted(stage.aligned - stage.operands - {0}) if last_read[index] == number]
        for index in [index for index in stage.layers if index and index in buffers]:
            buffer = buffers[index]
            # Codes of whole bytes are written without touching their neighbours.
            donors = [each for each in spent if buffers[each].width >= buffer.width >= 8]
            if donors:
                spent.remove(donors[0])
                block_of[index] = block_of[donors[0]]
            else:
                block_of[index] = _Block(buffer.bytes, number, number)
                blocks.append(block_of[index])
            block_of[index].last = last_read[index]
            block_of[index].layers.append(index)
    return blocks
