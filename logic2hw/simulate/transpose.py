"""Vector code that turns rows into slots and slots into scores. Row r of a block is bit `r % 8` of byte `r // 8`."""

from llvmlite import ir

from logic2hw.simulate.llvm import I8, I32, REGISTER_BYTES, Value, Variable, inlined, repeat, vector

TILE = REGISTER_BYTES  # the bytes of a row that one step handles
PIECE = 16  # the bytes of a lane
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
    """The same byte of each of a group's eight rows, a tile of groups at a time, to a tile for each bit."""
    _transpose_bits([source + stride * row for row in range(8)], target, target_stride)


@inlined
def gather(planes: Value, slots: Value, target: Value, target_stride: Value) -> None:
    """A tile of the eight slots listed at `planes` to eight tiles of bytes, one for each row of a group."""
    _transpose_bits([slots + (planes + 4 * bit).load_index() * 64 for bit in range(8)], target, target_stride)


@inlined
def to_columns(source: Value, stride: Value, target: Value, target_stride: Value) -> None:
    """TILE rows of PIECE bytes to PIECE rows of TILE."""
    rows = [(source + stride * row).load(ir.VectorType(I8, PIECE)) for row in range(TILE)]
    while len(rows) > PIECE:  # so that each lane holds other rows
        both = list(range(2 * rows[0].ir.type.count))
        rows = [rows[row].shuffle(rows[row + PIECE], both) for row in range(len(rows)) if not row & PIECE]
    for column, row in enumerate(_transpose_lanes(rows)):
        (target + target_stride * column).store(row)


@inlined
def to_rows(source: Value, stride: Value, target: Value, target_stride: Value) -> None:
    """PIECE rows of TILE bytes to TILE rows of PIECE."""
    rows = [(source + stride * row).load(ir.VectorType(I8, TILE)) for row in range(PIECE)]
    for column, row in enumerate(_transpose_lanes(rows)):
        for lane in range(0, TILE, PIECE):
            (target + target_stride * (lane + column)).store(row.shuffle(row, list(range(lane, lane + PIECE))))


def _transpose_lanes(rows: list[Value]) -> list[Value]:
    """Each 128-bit lane of 16 rows is a square of bytes. Shuffles that stay within a lane are cheap."""
    lanes = range(0, TILE, PIECE)
    halves = [[lane + half + i + side for lane in lanes for i in range(8) for side in (0, TILE)] for half in (0, 8)]
    for _ in range(4):
        rows = [rows[row].shuffle(rows[row + 8], half) for row in range(8) for half in halves]
    return rows


@inlined
def copy_words(source: Value, stride: Value, target: Value, words: Value, rows: Value) -> None:
    """The first 32-bit words of each row, closed up."""
    with repeat(words) as word, repeat(rows) as row:
        (target + (row * words + word) * 4).store((source + row * stride + word * 4).load(I32))


@inlined
def copy_padded(source: Value, count: Value, target: Value, room: Value) -> None:
    """`count` bytes, and then zeros."""
    target.clear(room)
    target.copy(source, count)
