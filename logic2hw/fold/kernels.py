"""The arithmetic of the engines, as small netlists. The mapper builds each, and the proof holds it to the netlist."""

from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.graph import GraphBuilder, Maximum
from logic2hw.netlist import FALSE, TRUE, Builder, Netlist

_PARTIAL_PRODUCT = 0x60  # the table of (digit ^ sign) & digit of the magnitude, on those three pins


@dataclass(frozen=True)
class Dot:
    """The sum of `magnitude * operand`, with the bits of an operand inverted where its weight is negative.

    Its inputs are the operands, and then unless the weights are `fixed`, each weight's magnitude and sign.
    """

    operand_bits: tuple[int, ...]
    magnitude_bits: int = 0  # with none, every magnitude is `scale`
    has_sign: bool = False
    scale: int = 1  # of the magnitudes that are inputs
    fixed: tuple[int, ...] = ()

    @property
    def weight_bits(self) -> int:
        return self.magnitude_bits + self.has_sign

    @property
    def inputs(self) -> int:
        return sum(self.operand_bits) + len(self.operand_bits) * self.weight_bits

    def meaning(self, bits: Array) -> tuple[Array, Array]:
        """Return what `(..., operands, weight_bits)` bits make of it: a factor for each operand, and a constant."""
        if self.fixed:
            weights = np.broadcast_to(self.fixed, bits.shape[:-1])
        else:
            digits = bits[..., : self.magnitude_bits].astype(np.int64)
            magnitudes = digits @ 2 ** np.arange(self.magnitude_bits) + (self.magnitude_bits == 0)
            is_negative = bits[..., self.magnitude_bits :].any(axis=-1)
            weights = self.scale * np.where(is_negative, -magnitudes, magnitudes)
        all_ones = 2 ** np.array(self.operand_bits) - 1
        return weights, np.maximum(-weights, 0) @ all_ones

    def netlist(self) -> Netlist:
        builder = Builder(self.inputs)
        *operands, rest = np.split(builder.inputs, np.cumsum(self.operand_bits))
        pins = []
        worths = []
        for index, (digits, weight) in enumerate(zip(operands, rest.reshape(len(operands), -1), strict=True)):
            magnitude = weight[: self.magnitude_bits].tolist() or [TRUE]
            sign = weight[-1] if self.has_sign else FALSE
            scale = self.scale
            if self.fixed:
                sign = TRUE if self.fixed[index] < 0 else FALSE
                scale = abs(self.fixed[index])
            for place, digit in enumerate(digits):
                pins += [(digit, sign, bit) for bit in magnitude]
                worths += [scale << (place + shift) for shift in range(len(magnitude))]
        products = builder.luts(pins, np.full(len(pins), _PARTIAL_PRODUCT))
        builder.sums(products[None], np.array([worths]), [0], layer=1)
        return builder.finish(1)


@dataclass(frozen=True)
class Accumulate:
    """The sum, or the greater, of two unsigned numbers."""

    bits: int
    keeps_greater: bool

    def netlist(self) -> Netlist:
        builder = GraphBuilder([2], self.bits)
        if self.keeps_greater:
            return builder.finish(builder.apply(Maximum(2), builder.input)).lower()
        return builder.finish(builder.dense(builder.input, [[1, 1]])).lower()
