"""A program's constants, its work area, and views of the tensors in that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from logic2hw.common.arrays import Array, aligned_bytes
from logic2hw.graph import Window
from logic2hw.simulate.loops.program import LANES, Part, Step, Storage

DTYPES = {Storage.BITS: np.uint8, Storage.BYTES: np.uint8, Storage.WORDS: np.int32, Storage.LONGS: np.int64}
ALIGNMENT = 64  # of each table and tensor
SLACK = 8 * LANES  # bytes by which a vector may pass the end of a tensor


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def fits_words(least: int, greatest: int) -> bool:
    """Whether int32 holds a range, and a threshold that it never reaches."""
    return least >= -(2**31) and greatest < 2**31 - 1


def whole_vectors(values: ArrayLike, dtype: DTypeLike) -> Array:
    """Pad the last axis with zeros. Integers wrap round, as sums do on their way to a result that fits."""
    given = np.asarray(values)
    padded = np.zeros((*given.shape[:-1], rounded_up(given.shape[-1], LANES)), dtype)
    padded[..., : given.shape[-1]] = given
    return padded


def by_vector(rows: ArrayLike, dtype: DTypeLike) -> Array:
    """Lay out `(rows, channels)` values as `(vectors, rows, lanes)`."""
    padded = whole_vectors(rows, dtype)
    return padded.reshape(len(padded), -1, LANES).swapaxes(0, 1)


@dataclass(frozen=True)
class Buffer:
    """The room for one tensor, in every row of a block."""

    place: int
    pitch: int  # bytes a row
    storage: Storage
    zero: int  # what a stored 0 stands for
    least: int
    greatest: int

    def offsets(self, indices: Array) -> Array:
        """Turn counts of values into counts of bytes."""
        return np.asarray(indices * self.storage.bits // 8)


@dataclass(frozen=True)
class View:
    """The value at a position and a channel has the index `starts[position] + channels[channel]` in its row."""

    buffer: Buffer
    starts: Array  # of the shape of the positions
    channels: Array  # none is negative
    halo: Window | None = None  # whose padding is stored round the positions

    @classmethod
    def of(cls, buffer: Buffer, indices: Array) -> Self | None:
        """Return the view with these indices, if they have that form."""
        starts = indices.min(axis=-1)
        channels = indices.reshape(-1, indices.shape[-1])[0] - starts.flat[0]
        return cls(buffer, np.asarray(starts), channels) if (starts[..., None] + channels == indices).all() else None

    @classmethod
    def dense(cls, buffer: Buffer, shape: Sequence[int]) -> Self:
        starts = np.arange(math.prod(shape[:-1])).reshape(shape[:-1]) * shape[-1]
        return cls(buffer, np.asarray(starts), np.arange(shape[-1]))

    @property
    def indices(self) -> Array:
        indices: Array = self.starts[..., None] + self.channels
        return indices

    def has_runs(self, length: int) -> bool:
        """Whether each run of so many channels lies side by side."""
        return bool((np.diff(self.channels.reshape(-1, length)) == 1).all())

    def windows(self, window: Window, positions: Sequence[int]) -> Self | None:
        """Return the view of each window, if the positions are evenly spaced and any padding is stored."""
        if window.constant is not None and not (self.halo and _covers(self.halo, window)):
            return None
        first = int(self.starts.flat[0])
        strides = np.array(self.strides)
        if (strides < 0).any() or (first + _grid(self.starts.shape, strides) != self.starts).any():
            return None
        starts = first - int(strides @ window.before) + _grid(positions, strides * window.strides)
        taps = _grid(window.kernel, strides * window.dilations)
        return replace(self, starts=starts, channels=(taps.reshape(-1, 1) + self.channels).ravel(), halo=None)

    @property
    def strides(self) -> list[int]:
        """The step along each axis of positions. In a halo an axis of one position has one too."""
        if self.halo:
            return _strides(padded_shape(self.starts.shape, self.halo), rounded_up(len(self.channels), LANES))
        first = self.starts.flat[0]
        seconds = [self.starts.take(1, axis, mode="clip") for axis in range(self.starts.ndim)]
        return [int(np.ravel(second)[0] - first) for second in seconds]


def padded_shape(positions: Sequence[int], window: Window) -> list[int]:
    return [sum(parts) for parts in zip(window.before, positions, window.after, strict=True)]


def _strides(shape: Sequence[int], pitch: int) -> list[int]:
    return [pitch * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _grid(shape: Sequence[int], strides: ArrayLike) -> Array:
    steps = zip(np.indices(shape, sparse=True), np.asarray(strides), strict=True)
    return np.asarray(sum(axis * stride for axis, stride in steps))


def _covers(halo: Window, window: Window) -> bool:
    sides = zip(halo.before + halo.after, window.before + window.after, strict=True)
    return halo.fill == window.fill and all(stored >= needed for stored, needed in sides)


class Memory:
    """Hands out room among the constants and in the work area."""

    def __init__(self, block: int, header_bytes: int) -> None:
        self.block = block  # rows
        self.work_bytes = 0
        self.scratch_bytes = 0
        self.fills: list[tuple[Buffer, int]] = []  # the buffers that start out full of a stored value other than 0
        self._tables: list[tuple[int, Array]] = []
        self._shared: dict[int, int] = {}
        self._constant_bytes = rounded_up(header_bytes, ALIGNMENT)

    def constant(self, values: ArrayLike) -> int:
        """Keep a table, and return its offset."""
        table = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        offset = self._constant_bytes
        self._tables.append((offset, table))
        self._constant_bytes += rounded_up(len(table), ALIGNMENT)
        return offset

    def shared(self, table: Array) -> int:
        """Keep a table once, however often it is given."""
        if id(table) not in self._shared:
            self._shared[id(table)] = self.constant(table)
        return self._shared[id(table)]

    def integers(self, values: ArrayLike | Sequence[Part | Step]) -> int:
        return self.constant(np.asarray(values, np.int64))

    def places(self, buffer: Buffer, starts: Array) -> int:
        """Keep a table of the places of these indices, in each row of the block in turn."""
        rows = buffer.place + buffer.pitch * np.arange(self.block)
        return self.integers(rows[:, None] + buffer.offsets(starts.ravel()))

    def buffer(self, values: int, storage: Storage, zero: int, least: int, greatest: int) -> Buffer:
        pitch = rounded_up(values, ALIGNMENT) * storage.bits // 8
        buffer = Buffer(self.work_bytes, pitch, storage, zero, least, greatest)
        self.work_bytes += rounded_up(self.block * pitch + SLACK, ALIGNMENT)
        return buffer

    def tensor(
        self, shape: Sequence[int], least: int, greatest: int, as_bits: bool, halo: Window | None = None
    ) -> View:
        """Make room for a tensor in the narrowest storage, with whole vectors at each position."""
        if greatest - least <= np.iinfo(np.uint8).max:
            storage = Storage.BITS if as_bits and greatest - least <= 1 else Storage.BYTES
        else:
            storage = Storage.WORDS if fits_words(least, greatest) else Storage.LONGS
        zero = least if storage <= Storage.BYTES else 0
        *positions, channels = shape
        pitch = rounded_up(channels, LANES)
        grid = padded_shape(positions, halo) if halo else positions
        buffer = self.buffer(math.prod(grid) * pitch, storage, zero, least, greatest)
        strides = _strides(grid, pitch)
        starts = _grid(positions, strides)
        if halo:
            starts += np.dot(strides, halo.before)
            if halo.fill != zero:
                self.fills.append((buffer, 255 if storage == Storage.BITS else halo.fill - zero))
        return View(buffer, starts, np.arange(channels), halo)

    def constants(self, header: Sequence[int]) -> Array:
        joined = aligned_bytes(self._constant_bytes)
        for offset, table in [(0, np.array(header, np.int64).view(np.uint8)), *self._tables]:
            joined[offset : offset + len(table)] = table
        return joined
