"""The format of a program, which `layers` writes and the loops here carry out.

A program is a list of steps on a block of rows. A step works through its positions a chunk at a time: its parts leave
the chunk's sums in the scratch area, which stays in the nearest cache, and then they are pooled, compared with
thresholds and stored. The lanes of a vector are neighbouring channels, and those past the last channel hold rubbish.

A record is a row of int64. Records and tables lie in one array of constants, and refer to each other by their offsets
in it. A *place* is an offset in a thread's work area, which holds every stored tensor and then the scratch area.
"""

from enum import IntEnum
from typing import NamedTuple

from logic2hw.simulate.llvm import F32, FEATURES, I8, I32, I64, REGISTER_BYTES, Value, has_avx2

LANES = REGISTER_BYTES // 4
HAS_AVX2 = has_avx2()
HAS_BYTE_DOT = ("+avx512vnni" if REGISTER_BYTES == 64 else "+avxvnni") in FEATURES
HAS_WORD_POPCOUNT = "+avx512vpopcntdq" in FEATURES
MOST_POSITIONS = 8  # that a dot product takes at once
FEW_LEVELS = 3  # thresholds that stay in registers
ROUNDER = 1.5 * 2**23  # adding it to a small float32 leaves the nearest integer in the low bits


class Storage(IntEnum):
    """How a tensor's values are stored. Bits and bytes are unsigned."""

    BITS = 0
    BYTES = 1
    WORDS = 2
    LONGS = 3

    @property
    def bits(self) -> int:
        return (1, 8, 32, 64)[self]


class Lane(IntEnum):
    """The type of a step's sums. Floats are only read from the user's rows."""

    WORD = 0
    LONG = 1
    FLOAT = 2


ELEMENTS = {Storage.BYTES: I8, Storage.WORDS: I32, Storage.LONGS: I64}
LANE_TYPES = (I32, I64, F32)


class Product(IntEnum):
    """How a dot product multiplies one unit of the source, usually of 32 bits, with a vector of weights."""

    BITS = 0  # counts the bits that differ from the signs, under a mask
    BYTES = 1  # adds up four unsigned bytes times signed ones
    SMALL_BYTES = 2  # the same in 16 bits, for `span` units at a time
    WORDS = 3
    LONGS = 4
    NIBBLES = 5  # as BITS, with no mask: a byte of the source picks two tables, in which signs look up their count

    @property
    def widths(self) -> tuple[int, ...]:
        """The numbers of vectors of filters for which there is a loop, the most first."""
        if self == Product.NIBBLES:
            return () if HAS_WORD_POPCOUNT or not HAS_AVX2 else (8, 4)
        if self == Product.SMALL_BYTES and HAS_BYTE_DOT:
            return ()
        if self in (Product.WORDS, Product.LONGS):
            return (1,)
        return (4, 2, 1) if REGISTER_BYTES == 64 else (2, 1)


DOTS = [(product, vectors) for product in Product for vectors in product.widths]


class Operation(IntEnum):
    DOT = 0  # some vectors of filters, on the units at `taps`
    SCALE = 1  # each channel times its own weight, summed over `taps`
    GATHER = 2  # the values at the indices `taps`, and `fill` at negative ones
    LUTS = 3  # gates with `tap_count` pins, at the bytes `taps`, and the tables `weights`


class Mode(IntEnum):
    """What a step makes of its sums."""

    KEEP = 0
    BIT = 1  # whether they reach one threshold, stored as bits
    FEW = 2  # how many of `FEW_LEVELS` thresholds they reach
    COUNT = 3  # the same for any number, comparing with each
    SEARCH = 4  # the same, by a guess along a line and then a binary search


class Reading(IntEnum):
    """How the user's rows become the first tensor."""

    COPY = 0
    CUT = 1  # bytes are compared with `table`
    QUANTIZE = 2  # float32 values are taken as sums


class Part(NamedTuple):
    operation: int
    variant: int  # the index in `DOTS`, or else the source's `Storage`
    starts: int  # the table of the source's place for each position of the block
    tap_count: int
    taps: int  # the table of offsets from a start
    weights: int = 0
    scales: int = 0  # the table of what each filter's dot product is multiplied by
    column: int = 0  # the offset of the first filter in a position's sums
    counts: int = 0  # for each byte, the bits in which each of its nibbles differs from each of the 16
    span: int = 0  # how many units a narrow total can take in
    adds: int = 0  # 1 if it adds to the sums so far, and not to the bias
    zero: int = 0  # what a stored 0 stands for
    fill: int = 0
    gates: int = 0


class Step(NamedTuple):
    positions: int  # of the sums of one row
    chunk: int  # positions at a time
    vectors: int  # of a position's sums
    pitch: int  # the bytes from one position's sums to the next
    lane: int
    storage: int
    targets: int  # the table of the result's place for each pooled position of the block
    pool: int = 1  # how many positions in a row give one result, their greatest
    parts: int = 0
    part_count: int = 0
    biases: int = 0  # the table of where each position's bias is
    mode: int = Mode.KEEP
    levels: int = 0  # the thresholds to count, or the probes of a search
    table: int = 0  # the thresholds
    guesses: int = 0  # for each vector: slopes, intercepts, least and greatest guesses, and where its thresholds begin
    under: int = 0  # how far the true level can lie under a guess
    repeats: int = 1  # the levels that each threshold of a search stands for
    steps: int = 0  # the greatest level of a search
    shift: int = 0  # is added to each result
    reading: int = 0
    top: int = 0  # the greatest byte that the rows may hold
    # 0 if floats need only be finite. Otherwise,
    # for each vector: the first value that floats may have, 1 / their step, the last index, the slack.
    grid: int = 0


class Header(NamedTuple):
    """The first record."""

    block: int  # rows
    steps: int
    step_count: int
    scratch: int  # a place
    outputs: int  # the table of each score's index in the first row of its tensor
    output_place: int
    output_pitch: int  # bytes a row
    output_storage: int
    output_zero: int


class Record:
    """A record as the code being written sees it. Its fields are loaded at once, as a store might alias them."""

    def __init__(self, kind: type[Part | Step | Header], constants: Value, offset: Value | int) -> None:
        self.constants = constants
        self._fields = {name: (constants + offset + 8 * index).load(I64) for index, name in enumerate(kind._fields)}

    def __getattr__(self, name: str) -> Value:
        return self._fields[name]

    def address(self, name: str) -> Value:
        """Return the address of the table that a field refers to."""
        return self.constants + self._fields[name]

    def entry(self, name: str, index: Value) -> Value:
        """Load from a table of int64."""
        return (self.address(name) + index * 8).load(I64)


def record_bytes(kind: type[Part | Step]) -> int:
    return 8 * len(kind._fields)
