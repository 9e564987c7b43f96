"""A linear map's weights, packed for the dot product that suits them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.graph import ZERO, Linear, Votes
from logic2hw.simulate.layers.memory import Memory, View, rounded_up, whole_vectors
from logic2hw.simulate.loops.program import DOTS, HAS_BYTE_DOT, LANES, Operation, Part, Product, Storage

MOST_BYTE_WEIGHT = 512  # one beyond a byte is spread over several products, and from here on words are faster

_MOST_HALF = 2**15 - 1
_BYTE_WEIGHT = 127 if HAS_BYTE_DOT else 64  # two products of 64 and 255 fit in 16 bits
_BIT_SPAN = 31  # a byte can count the bits of so many bytes
_SHORTEST_SPAN = 4
_NIBBLES = np.arange(16, dtype=np.uint8)
_NIBBLE_COUNTS = np.bitwise_count((np.arange(256)[:, None] >> [0, 4] & 15)[..., None] ^ _NIBBLES)  # (256, 2, 16)


class Filters(NamedTuple):
    """Neighbouring filters, and the channels that any of them reads."""

    first: int
    weights: Array  # (filters, channels)
    channels: Array


def filters_of(operator: Linear | Votes, vectors: tuple[int, ...]) -> Iterator[Filters]:
    """Cut a map into runs of filters that each fill one of these numbers of vectors."""
    is_linear = isinstance(operator, Linear)
    count = len(operator.counts) if isinstance(operator, Votes) else operator.bias.shape[-1]
    related = operator.weights.shape[1] if is_linear else 1  # filters that read the same channels
    first = 0
    while first < count:
        room = rounded_up(min(count - first, related), LANES)
        last = min(count, first + next(LANES * each for each in vectors if LANES * each <= room))
        yield _linear(operator, first, last) if isinstance(operator, Linear) else _votes(operator, first, last)
        first = last


def _linear(linear: Linear, first: int, last: int) -> Filters:
    groups, filters, taps, inputs = linear.weights.shape
    own = linear.weights.reshape(groups * filters, taps, inputs)[first:last]
    group_of = np.arange(first, last) // filters
    channels = np.arange(taps * groups * inputs).reshape(taps, groups, inputs)[:, group_of[0] : group_of[-1] + 1]
    weights = np.zeros((last - first, *channels.shape), own.dtype)
    weights[np.arange(last - first), :, group_of - group_of[0]] = own
    return Filters(first, weights.reshape(last - first, -1), channels.ravel())


def _votes(votes: Votes, first: int, last: int) -> Filters:
    own = slice(*starts_of(votes.counts)[[first, last]])
    voters = votes.voters[own].astype(np.int64)
    channels = np.union1d(voters[voters != ZERO], [0])
    weights = np.zeros((last - first, len(channels)), np.int64)
    rows = np.repeat(np.arange(last - first), votes.counts[first:last])
    np.add.at(weights, (rows, np.searchsorted(channels, voters)), votes.weights[own] * (voters != ZERO))
    return Filters(first, weights, channels)


def magnitudes(weights: Array) -> Array:
    """Return the greatest absolute weight of each of `(filters, inputs)`."""
    greatest: Array = np.maximum(weights.max(axis=1).astype(np.int64), -weights.min(axis=1).astype(np.int64))
    return greatest


def are_signs(linear: Linear) -> bool:
    """Whether each filter's weights are all 0 or of one magnitude, and it has enough of them to fill words."""
    groups, filters, taps, inputs = linear.weights.shape
    sizes = np.abs(linear.weights.reshape(groups * filters, taps * inputs))
    sizes = sizes.view(f"u{sizes.itemsize}")  # the least integer is its own negative
    return (groups == 1 or inputs >= 8) and bool(((sizes == sizes.max(axis=1, keepdims=True)) | (sizes == 0)).all())


class _Packed(NamedTuple):
    product: Product
    offsets: Array  # of the units, from a position's start
    weights: Array  # (units, planes, filters), or as `_as_nibbles` lays them out
    span: int = _BIT_SPAN


def dot_parts(memory: Memory, operator: Linear | Votes, source: View) -> tuple[list[Part], Array]:
    """Return the parts, with no `starts` yet, and what each channel's bias must make up for."""
    buffer = source.buffer
    dtype = np.dtype(np.int64 if buffer.storage == Storage.LONGS else np.int32)
    product = Product[buffer.storage.name]
    nibble_widths = Product.NIBBLES.widths if _suits_nibbles(operator, source) else ()
    parts = []
    corrections = []
    for first, weights, channels in filters_of(operator, nibble_widths + product.widths):
        indices = source.channels[channels]
        vectors = math.ceil(len(weights) / LANES)
        correction = weights.sum(axis=1, dtype=np.int64) * buffer.zero
        scales = np.ones(len(weights), np.int64)
        if product == Product.BITS:
            # The sum of the signed bits is the count of plus signs, less the count of bits that differ from the signs.
            scales = -magnitudes(weights)
            correction -= scales * np.count_nonzero(weights > 0, axis=1)
            packed = _as_nibbles(weights, indices) if vectors in nibble_widths else _as_bits(weights, indices)
        elif product == Product.BYTES:
            packed = _as_bytes(weights, indices, buffer.greatest - buffer.zero)
        else:
            packed = _Packed(product, buffer.offsets(indices), whole_vectors(weights.T, dtype))
        part = Part(
            operation=Operation.DOT,
            variant=DOTS.index((packed.product, vectors)),
            starts=0,
            tap_count=len(packed.offsets),
            taps=memory.integers(packed.offsets),
            weights=memory.constant(packed.weights),
            scales=memory.constant(whole_vectors(scales, dtype)),
            column=first * dtype.itemsize,
            counts=memory.shared(_NIBBLE_COUNTS) if packed.product == Product.NIBBLES else 0,
            span=packed.span,
        )
        parts.append(part)
        corrections.append(correction)
    return parts, np.concatenate(corrections)


def _suits_nibbles(operator: Linear | Votes, source: View) -> bool:
    """Whether every filter has a sign for every bit of the bytes that it reads."""
    if not (Product.NIBBLES.widths and source.buffer.storage == Storage.BITS and isinstance(operator, Linear)):
        return False
    fills_bytes = 8 * len(np.unique(source.channels // 8)) == len(source.channels)
    return fills_bytes and len(operator.weights) == 1 and bool(operator.weights.all())


def _by_unit(*planes: Array) -> Array:
    """Turn planes of `(filters, units, 4)` bytes into `(units, planes, filters)` words."""
    words = [np.ascontiguousarray(plane).view(np.int32) for plane in planes]
    return whole_vectors(np.concatenate(words, axis=-1).transpose(1, 2, 0), np.int32)


def _as_bits(weights: Array, indices: Array) -> _Packed:
    offsets, units = _units(weights, indices, Storage.BITS)
    signs = np.packbits(units > 0, axis=-1, bitorder="little")
    masks = np.packbits(units != 0, axis=-1, bitorder="little")
    return _Packed(Product.BITS, offsets, _by_unit(signs, masks))


def _as_nibbles(weights: Array, indices: Array) -> _Packed:
    """Give each filter a byte for each nibble of its signs. A word has those of one lane of four vectors."""
    offsets, units = _units(weights, indices, Storage.BITS, unit_bytes=1)
    signs = whole_vectors(np.packbits(units > 0, axis=-1, bitorder="little")[..., 0].T, np.uint8)
    interleaved = signs.reshape(len(offsets), -1, 4, LANES).swapaxes(2, 3)
    return _Packed(Product.NIBBLES, offsets, np.stack([interleaved & 15, interleaved >> 4], axis=1))


def _as_bytes(weights: Array, indices: Array, greatest: int) -> _Packed:
    """`greatest` is that of the source's bytes."""
    offsets, units = _within_bytes(*_units(weights, indices, Storage.BYTES), greatest)
    span = 0 if HAS_BYTE_DOT else _MOST_HALF // max(1, int(_pair_sizes(units).max()) * greatest)
    return _Packed(Product.SMALL_BYTES if span >= _SHORTEST_SPAN else Product.BYTES, offsets, _by_unit(units), span)


def _units(weights: Array, indices: Array, storage: Storage, unit_bytes: int = 4) -> tuple[Array, Array]:
    """Cover the values at distinct indices with units. Returns their offsets and `(filters, units, values)`."""
    unit_values = 8 * unit_bytes // storage.bits
    bytes_read = indices * storage.bits // 8
    used = np.unique(bytes_read)
    starts_run = np.diff(used, prepend=used[0] - 2) > 1
    run_start = np.maximum.accumulate(np.where(starts_run, used, 0))
    offsets = used[(used - run_start) % unit_bytes == 0]
    unit_of = np.searchsorted(offsets, bytes_read, side="right") - 1
    slots = unit_of * unit_values + indices - offsets[unit_of] * 8 // storage.bits
    units = np.zeros((len(weights), len(offsets) * unit_values), weights.dtype)
    units[:, slice(len(slots)) if (slots == np.arange(len(slots))).all() else slots] = weights
    return offsets, units.reshape(len(weights), len(offsets), unit_values)


def _pair_sizes(units: Array) -> Array:
    """Return, for each unit, the most that two neighbouring weights can make of values up to 1."""
    pairs = units.astype(np.int16).reshape(len(units), -1, 2, 2)
    left, right = pairs[..., 0], pairs[..., 1]
    sizes: Array = np.maximum(np.maximum(abs(left), abs(right)), abs(left + right)).max(axis=0).max(axis=-1)
    return sizes


def _within_bytes(offsets: Array, units: Array, greatest: int) -> tuple[Array, Array]:
    """Read a unit several times if its weights are too large for one product."""
    all_offsets = []
    all_units = []
    while len(offsets):
        is_large = ((units > 127) | (units < -128)).any(axis=0).any(axis=-1)
        if not HAS_BYTE_DOT:
            is_large |= _pair_sizes(units) > _MOST_HALF // max(1, greatest)
        share = units.copy()
        share[:, is_large] = units[:, is_large].clip(-_BYTE_WEIGHT, _BYTE_WEIGHT)
        all_offsets.append(offsets)
        all_units.append(share.astype(np.int8))
        offsets = offsets[is_large]
        units = units[:, is_large] - share[:, is_large]
    return np.concatenate(all_offsets), np.concatenate(all_units, axis=1)
