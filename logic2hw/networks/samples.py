"""From the arrays that users pass to the bits that a network reads."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from logic2hw.common.arrays import Array, first_true
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.networks.network import Network

_WIDE_TYPES = (np.int32, np.int64, np.float32, np.float64)


class Samples:
    """Rows of the right width for a network. Their values are checked as they are read, a span at a time."""

    def __init__(
        self, network: Network, x: ArrayLike, encoded: bool = False, packed: bool = False, lines: Array | None = None
    ) -> None:
        self._network, self.packed, self._lines = network, packed, lines
        self._encoder = None if encoded or packed else network.encoder
        width = (network.inputs + 7) // 8 if packed else self._encoder.features if self._encoder else network.inputs
        try:
            rows = np.asarray(x)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"the samples do not form an array ({error})", "Give rows of equal length.") from error
        if rows.dtype.kind not in "biuf" or (packed and rows.dtype != np.uint8):
            wanted = 'bytes, as from np.packbits(x, axis=1, bitorder="little")' if packed else "numbers"
            raise InputError(f"the samples are of type {rows.dtype}", f"Give {wanted}.")
        self._rows = rows if rows.shape[1:] == (width,) else self._reshaped(rows, width)

    @property
    def encoded(self) -> bool:
        return self._encoder is None

    @property
    def values(self) -> Array:
        """As they were given, a row a sample."""
        return self._rows

    def __len__(self) -> int:
        return len(self._rows)

    def spans(self, rows: int = 4096) -> Iterator[slice]:
        return (slice(start, start + rows) for start in range(0, len(self), rows))

    def check(self) -> None:
        """Refuse the first value that the network does not take."""
        for span in self.spans():
            self.bits(span)

    def unchecked(self, span: slice) -> Array:
        """As `bits`, but where there is no encoder the usual types pass as they are: the simulator checks those."""
        rows = self._rows[span]
        if not self._encoder and rows.itemsize == 1:
            return rows.view(np.uint8)
        return rows if not self._encoder and rows.dtype in _WIDE_TYPES and rows.flags.c_contiguous else self.bits(span)

    def bits(self, span: slice = slice(None)) -> Array:
        """`(rows, inputs)` uint8, each 0 or 1."""
        rows = self._rows[span]
        if self.packed:
            return np.unpackbits(rows, axis=1, count=self._network.inputs, bitorder="little")
        valid = self._encoder.accepts(rows) if self._encoder else (rows == 0) | (rows == 1)
        if not valid.all():
            row, column = first_true(~valid)
            index = (span.start or 0) + row
            place = f"row {index}" if self._lines is None else f"line {self._lines[index]}"
            raise self._refusal(f"{place}, input {column} holds {rows[row, column]!s}")
        bits: Array = self._encoder.encode(rows) if self._encoder else rows != 0
        return bits.view(np.uint8)

    def _reshaped(self, rows: Array, width: int) -> Array:
        """Take images as rows, and one bare sample as one row."""
        if rows.ndim and math.prod(rows.shape[1:]) == width:
            self._require_layout(rows.shape[1:])
            return rows.reshape(len(rows), width)
        sides, known = _sides(rows.shape), _sides(self._network.legend.shape)
        if rows.shape in ((0,), (width,)) or (rows.size == width and sides == known):
            return rows.reshape(-1, width)
        found = math.prod(rows.shape[1:]) if rows.ndim > 1 else rows.size
        cause = f"rows have {found} {'bytes' if self.packed else 'values'}, but the model takes {width}"
        if self._encoder and found == self._network.inputs:
            raise InputError(cause, "If these bits are already encoded, pass --encoded (encoded=True).")
        raise InputError(cause, "Give the data that it was trained on, a row a sample.")

    def _require_layout(self, shape: tuple[int, ...]) -> None:
        """Channels last would flatten to the right width too, in the wrong order."""
        known = self._network.legend.shape
        if math.prod(known) == math.prod(shape) and min(len(_sides(known)), len(_sides(shape))) > 1:
            cause = f"samples have shape {list(shape)}, but the model takes {list(known)}"
            require(_sides(known) == _sides(shape), cause, "Transpose them.")

    def _refusal(self, place: str) -> InputError:
        if self._encoder:
            return InputError(f"{place}, but the model takes {self._encoder.expects}", self._encoder.remedy)
        if self._network.encoder:
            return InputError(f"{place}, but encoded inputs are 0 or 1", "For raw values, leave out --encoded.")
        cause = f"{place}, but the model has no encoder and takes only 0 and 1"
        return InputError(cause, "Binarize the data as in training; for one cut-off, pass --threshold.")


def _sides(shape: tuple[int, ...]) -> list[int]:
    return [side for side in shape if side != 1]
