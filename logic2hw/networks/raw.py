"""A network with its encoder inside, so that hardware takes each feature as a fixed-point number."""

import math
import re
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.netlist import Builder, Netlist
from logic2hw.networks.encoders import Binary, Encoder
from logic2hw.networks.network import Network
from logic2hw.networks.validation import require

_MOST_BITS = 16
_CHUNK = 2**24  # bits that are encoded at a time


@dataclass(frozen=True)
class RawFormat:
    """`u8` is the whole numbers 0 to 255, `u8/255` those over 255, and `s12/16` twelve signed bits over 16."""

    signed: bool
    bits: int
    divisor: float = 1

    def __str__(self) -> str:
        return f"{'us'[self.signed]}{self.bits}" + (f"/{self.divisor:.17g}" if self.divisor != 1 else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([us])(\d{1,2})(?:/(\d{1,12}\.?\d*(?:e-\d\d)?))?", text.lower())
        if not match or not 1 <= int(match[2]) <= _MOST_BITS or not float(match[3] or 1):
            remedy = f"Give u or s, 1 to {_MOST_BITS} bits and any divisor, as in u8, u8/255 or s12/16."
            raise InputError(f"there is no raw format {text!r}", remedy)
        return cls(match[1] == "s", int(match[2]), float(match[3] or 1))

    @classmethod
    def suiting(cls, encoder: Encoder) -> Self:
        """Pixels where the encoder's cuts lie as for pixels, and otherwise twelve bits that span them."""
        if isinstance(encoder, Binary) and encoder.edges is None:
            return cls(False, encoder.width)
        low, high = encoder.span
        if low >= 0 and high <= 1:
            return cls(False, 8, 255)
        if low >= 0 and 16 <= high <= 255:
            return cls(False, 8)
        return cls(True, 12, 2.0 ** (10 - math.floor(math.log2(max(abs(low), abs(high))))))

    @property
    def numbers(self) -> Array:
        return np.arange(2**self.bits) - (2 ** (self.bits - 1) if self.signed else 0)

    @property
    def worths(self) -> Array:
        worths = 1 << np.arange(self.bits)
        worths[-1] *= -1 if self.signed else 1
        return worths

    def to_bits(self, values: Array) -> Array:
        """Rows of features, each rounded to the nearest number that the format holds."""
        numbers = np.round(values * float(self.divisor)).clip(*self.numbers[[0, -1]]).astype(int)
        bits: Array = numbers[..., None] >> np.arange(self.bits) & 1
        return bits.reshape(len(values), values.shape[1] * self.bits).astype(np.uint8)


@dataclass(frozen=True, eq=False, kw_only=True)
class RawNet(Network):
    kind: ClassVar[str] = "raw"

    inner: Network
    coder: Encoder
    format: RawFormat

    @classmethod
    def around(cls, network: Network, text: str | None) -> Self:
        if not network.encoder:
            raise InputError(
                "the model has no encoder to put in hardware", "Give --threshold, or leave out --raw-inputs."
            )
        chosen = RawFormat.parse(text) if text else RawFormat.suiting(network.encoder)
        inputs = network.features * chosen.bits
        return cls(inputs=inputs, readout=network.readout, inner=network, coder=network.encoder, format=chosen)

    def _validate(self) -> None:
        require(
            not self._is_wiring or self.format == RawFormat.suiting(self.coder),
            f"the model takes {self.coder.expects}",
            "Leave out --raw-format.",
        )

    @property
    def _is_wiring(self) -> bool:
        return isinstance(self.coder, Binary) and self.coder.edges is None

    @property
    def outputs(self) -> int:
        return self.inner.outputs

    @property
    def widths(self) -> list[int]:
        return self.inner.widths

    @property
    def forward_rows(self) -> int:
        return self.inner.forward_rows

    def encode(self, bits: Array) -> Array:
        """The bits that the inner network gets."""
        numbers = bits.reshape(len(bits), self.coder.features, self.format.bits) @ self.format.worths
        return self.coder.encode(numbers / self.format.divisor).view(np.uint8)

    def forward(self, bits: Array) -> Array:
        return self.inner.forward(self.encode(bits))

    def lower(self) -> Netlist:
        builder = Builder(self.inputs)
        builder.append(self.inner.lower(), self.lower_encoder(builder))
        return builder.finish(self.outputs, self.readout)

    def lower_encoder(self, builder: Builder) -> Array:
        """Each bit is a step function of one feature: its first value, and a comparison for each rise and fall."""
        if self._is_wiring:
            return builder.inputs
        numbers, changes, rows = self.format.numbers, [], max(2, _CHUNK // max(self.coder.bits, self.coder.features))

        def table(some: Array) -> Array:
            return self.coder.encode(np.repeat(some[:, None] / self.format.divisor, self.coder.features, 1)).view(
                np.int8
            )

        for start in range(0, len(numbers), rows):
            steps = np.diff(table(numbers[start : start + rows + 1]), axis=0)
            row, bit = steps.nonzero()
            changes.append(np.column_stack([bit, numbers[start + 1 + row], steps[row, bit]]))
        bit, cut, step = np.unique(np.concatenate(changes), axis=0).T
        pins = builder.inputs.reshape(-1, self.format.bits)[self.coder.feature_of_bits[bit]]
        reached = builder.sums(pins, self.format.worths, -cut, -2)
        return builder.ragged_sums(
            np.bincount(bit, minlength=self.coder.bits), reached, step, table(numbers[:1])[0] - 1, -1
        )
