"""What memories and multipliers each FPGA family has, and the cheapest way to store an array in it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from logic2hw.fold.stages import parts
from logic2hw.synth import FAMILIES, Family


@dataclass(frozen=True)
class Area:
    """Resources, estimated. `cells` are as the report counts them, so on iCE40 they include lone registers."""

    cells: float = 0
    registers: float = 0
    block_rams: float = 0
    multipliers: float = 0

    def __add__(self, other: "Area") -> "Area":
        return Area(
            self.cells + other.cells,
            self.registers + other.registers,
            self.block_rams + other.block_rams,
            self.multipliers + other.multipliers,
        )

    def __mul__(self, times: float) -> "Area":
        return Area(self.cells * times, self.registers * times, self.block_rams * times, self.multipliers * times)

    def rounded(self) -> dict[str, int]:
        return {name: math.ceil(amount) for name, amount in vars(self).items()}


class Storage(NamedTuple):
    style: str  # block, distributed or logic
    area: Area


@dataclass(frozen=True)
class Fabric:
    family: Family
    clock_mhz: float  # that the arithmetic is pipelined for
    block_shapes: tuple[tuple[int, int, float], ...]  # depth, width, and the block RAMs that this counts as
    block_price: float  # in cells
    lut_ram: tuple[int, int, float] | None  # depth, width and cells
    multiplier_price: float | None = None  # in cells, if synthesis infers multipliers
    register_cells: float = 0  # that a register takes if no LUT feeds it
    is_known: bool = True  # if not, the user's synthesis decides where each memory goes

    @property
    def lut_pins(self) -> int:
        return self.family.lut_pins or 4

    def at(self, clock_mhz: float | None) -> Self:
        return replace(self, clock_mhz=clock_mhz or self.clock_mhz)

    def price(self, area: Area) -> float:
        """Return one figure by which to compare designs."""
        hard = self.block_price * area.block_rams + (self.multiplier_price or 0) * area.multipliers
        return area.cells + _REGISTER_PRICE * area.registers + hard

    def registers(self, count: float) -> Area:
        return Area(count * self.register_cells, count)

    def choice(self, options: int, width: int) -> Area:
        """Return the area of a multiplexer."""
        return Area(width * math.ceil((options - 1) / (3 if self.lut_pins == 6 else 1.3)))

    def rom(self, depth: int, width: int) -> Storage:
        if depth == 1 or not width:
            return Storage("logic", Area())
        # A shallow memory has few different columns, and synthesis merges equal ones.
        columns = min(width, 2**depth) if depth < 16 else width
        luts = depth / 2**self.lut_pins
        per_column = max(0.5, round(luts + 0.25) * 1.3) if self.lut_pins == 6 else max(1.0, 1.7 * luts - 0.7)
        return self._cheapest(depth, width, Storage("logic", Area(columns * per_column, columns)))

    def ram(self, depth: int, width: int) -> Storage:
        others = [Storage("logic", self.registers(depth * width) + self.choice(depth, width) + Area(depth, width))]
        if self.lut_ram:
            rows, columns, cells = self.lut_ram
            banks = parts(depth, rows)
            area = Area(banks * parts(width, columns) * cells, width) + self.choice(banks, width)
            others.append(Storage("distributed", area))
        return self._cheapest(depth, width, *others)

    def _cheapest(self, depth: int, width: int, *others: Storage) -> Storage:
        blocks = [
            Area(block_rams=parts(parts(depth, rows) * width, columns) * count) + self.choice(parts(depth, rows), width)
            for rows, columns, count in self.block_shapes
        ]
        return min(*others, *(Storage("block", area) for area in blocks), key=lambda each: self.price(each.area))


_REGISTER_PRICE = 0.15
_4K = tuple((4096 // width, width, 1.0) for width in (2, 4, 8, 16))
_18K = ((16384, 1, 1.0), (8192, 2, 1.0), (4096, 4, 1.0), (2048, 9, 1.0), (1024, 18, 1.0), (512, 36, 1.0))
_HALVES_OF_36K = tuple((depth, width, 0.5) for depth, width, _ in _18K)

# Left alone, the mapper would add all of a lane's products one after another, and a pipeline would be as long.
_SHALLOW_XC7 = replace(FAMILIES["xc7"], votes_a_chain=7)
_ICE40 = Fabric(FAMILIES["ice40"], 50, _4K, block_price=30, lut_ram=None, register_cells=1)
_ECP5 = Fabric(FAMILIES["ecp5"], 50, _18K, block_price=100, lut_ram=(16, 4, 6), multiplier_price=50)
FABRICS = {
    "generic": replace(_ECP5, family=FAMILIES["generic"], clock_mhz=100, is_known=False),
    "gowin": Fabric(FAMILIES["gowin"], 27, _18K, block_price=150, lut_ram=(16, 4, 6)),
    "ice40": _ICE40,
    "ice40up": replace(_ICE40, family=FAMILIES["ice40up"], clock_mhz=12),
    "ecp5": _ECP5,
    "xc7": Fabric(_SHALLOW_XC7, 150, _HALVES_OF_36K, block_price=100, lut_ram=(64, 3, 4), multiplier_price=30),
}
