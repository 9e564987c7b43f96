"""Vector code that turns rows into slots and slots into scores. Row r of a block is bit `r % 8` of byte `r // 8`."""

from llvmlite import ir

from logic2hw.simulate.llvm import I8, REGISTER_BYTES, Value, Variable, inlined, repeat, vector

TILE = REGISTER_BYTES  # the bytes of a row that one step handles
_REGISTER = vector(TILE)
_EACH_BYTE = 0x0101010101010101


@inlined
def squeeze(source: Value, stride: Value, tiles: Value, target: Value, ahead: Value) -> Value:
    """Eight rows of 0/1 bytes to one byte a column. Returns 1 if any byte was neither."""
    seen = Variable(Value(source.builder, ir.Constant(_REGISTER, 0)))
    with repeat(tiles) as tile:
        rows = [(source + stride * row + tile * TILE).load(_REGISTER) for row in range(8)]
        for line in range(8 * TILE // 64):
            (ahead + tile * (8 * TILE) + 64 * line).prefetch(1)
        seen.set(seen.get() | (rows[0] | rows[1] | rows[2]) | (rows[3] | rows[4] | rows[5]) | (rows[6] | rows[7]))
        for shift in (1, 2, 4):
            rows = [low | (high << shift) for low, high in zip(rows[::2], rows[1::2], strict=True)]
        (target + tile * TILE).store(rows[0])
    return (seen.get() & ~_EACH_BYTE).nonzero()


def _transpose_bits(sources: list[Value], target: Value, stride: Value) -> None:
    """In every byte position at once, bit b of source r becomes bit r of target b."""
    words = [source.load(_REGISTER) for source in sources]
    for step, mask in ((1, 0x55), (2, 0x33), (4, 0x0F)):
        for low in (index for index in range(8) if not index & step):
            difference = ((words[low] >> step) ^ words[low + step]) & (mask * _EACH_BYTE)
            words[low], words[low + step] = words[low] ^ (difference << step), words[low + step] ^ difference
    for index, word in enumerate(words):
        (target + stride * index).store(word)


@inlined
def spread(source: Value, stride: Value, target: Value, target_stride: Value) -> None:
    """A tile of eight packed rows to eight tiles, one for each bit of a byte."""
    _transpose_bits([source + stride * row for row in range(8)], target, target_stride)


@inlined
def gather(planes: Value, slots: Value, target: Value, target_stride: Value) -> None:
    """A tile of the eight slots listed at `planes` to eight tiles of bytes, one for each row of a group."""
    _transpose_bits([slots + (planes + 4 * bit).load_index() * 64 for bit in range(8)], target, target_stride)


@inlined
def transpose_bytes(source: Value, stride: Value, target: Value, target_stride: Value) -> None:
    """16 rows of TILE bytes to TILE rows of 16. The shuffles stay within 128-bit lanes, where they are cheap."""
    rows = [(source + stride * row).load(ir.VectorType(I8, TILE)) for row in range(16)]
    lanes = range(0, TILE, 16)
    halves = [[lane + half + i + side for lane in lanes for i in range(8) for side in (0, TILE)] for half in (0, 8)]
    for _ in range(4):
        rows = [rows[row].shuffle(rows[row + 8], half) for row in range(8) for half in halves]
    for column, row in enumerate(rows):
        for lane in lanes:
            (target + target_stride * (lane + column)).store(row.shuffle(row, list(range(lane, lane + 16))))
