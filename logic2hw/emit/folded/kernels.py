"""The arithmetic that our mapper does not make: hard multipliers, and the search through a row of thresholds.

Like a mapped datapath, each is a pipeline from `x` to `scores`.
"""

from typing import Any

from amaranth import Cat, Module, Signal

from logic2hw.emit.folded.control import delayed
from logic2hw.emit.folded.memories import rom
from logic2hw.fold.engines import Engine, middles
from logic2hw.fold.fabrics import Fabric
from logic2hw.fold.kernels import Dot
from logic2hw.fold.plan import SEARCH_DELAY
from logic2hw.fold.stages import bits_of, split


def multiplier(dot: Dot) -> tuple[Any, Any, Any]:
    """Return a module that computes a dot product of one term, with its input and its output."""
    m = Module()
    (bits,) = dot.operand_bits
    x = Signal(dot.inputs)
    operand = x[:bits] ^ x[-1].replicate(bits) if dot.has_sign else x[:bits]
    operand = delayed(m, operand, 1, "operand", is_strobe=False)
    magnitude = delayed(m, x[bits:][: dot.magnitude_bits], 1, "magnitude", is_strobe=False)
    return m, x, delayed(m, operand * magnitude, 1, "product", is_strobe=False)


def row_bits(engine: Engine) -> int:
    """Return the width of the number that chooses a block's thresholds."""
    return (len(engine.threshold_rows) - 1).bit_length()


def search(engine: Engine, fabric: Fabric) -> tuple[Any, Any, Any]:
    """Return a module that takes each lane's total and then the block, and finds each code from its top bit down."""
    m = Module()
    width = engine.accumulate.bits
    bits = engine.stage.result.bits
    x = Signal(engine.lanes * width + row_bits(engine))
    totals = x[: engine.lanes * width]
    row = x[engine.lanes * width :]
    tables = split(engine.threshold_rows, 2 ** len(row), 0, axis=0)[0]
    codes = [Cat() for _ in range(engine.lanes)]
    for level in range(bits):
        totals = delayed(m, totals, 1, f"totals{level}", is_strobe=False)
        for lane, code in enumerate(codes):
            name = f"lane{lane}_level{level}"
            tried = middles(tables[:, lane], level)
            threshold = rom(m, fabric, bits_of(tried, width), Cat(code, row), f"{name}_thresholds")
            higher = delayed(m, code, 1, f"{name}_higher", is_strobe=False) if level else code
            reaches = totals.word_select(lane, width) >= threshold
            codes[lane] = delayed(m, Cat(reaches, higher), 1, name, is_strobe=False)
        if level < bits - 1:
            totals = delayed(m, totals, 1, f"compared{level}", is_strobe=False)
            row = delayed(m, row, SEARCH_DELAY, f"row{level}", is_strobe=False) if len(row) else row
    scores = Signal(engine.lanes * bits)
    m.d.comb += scores.eq(Cat(codes))
    return m, x, scores
