"""Weighted sums: dense layers, convolutions and sum pools.

A weight is stored as a digit, of no more bits than the layer needs: it is `least + step * digit`. So a sum is `step`
times the digits' dot product with the operand's codes, plus `least` times the total of those codes, plus a constant.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.emit.c.loops.code import Code, Dot, added, times
from logic2hw.emit.c.loops.operands import WORD, Group, Operand
from logic2hw.emit.c.loops.storage import code_range
from logic2hw.graph import Linear

_HALF = 16
_WIDEST_PAIRED = 15  # bits, as Arm's instruction takes the halves as signed
_MOST_PLANES = 2  # beyond that, counting bits is slower than multiplying
_MOST_FILTERS = 4  # at once, which is as many sums as stay in registers


class _Digits(NamedTuple):
    values: Array  # (groups, filters, taps * inputs)
    least: int
    step: int
    bits: int


@contextmanager
def weighted_sums(code: Code, layer: int, linear: Linear, operand: Operand) -> Iterator[str]:
    """Loop over the results, and yield the value of one."""
    groups, filters, _, _ = linear.weights.shape
    digits = _digits_of(linear.weights)
    zero, code_bits = code_range(operand.tensor)
    shares_no_patch = filters == 1 and groups > 1
    is_plain = shares_no_patch or not digits.bits or max(digits.bits, code_bits) > _WIDEST_PAIRED
    with operand.positions(code) as position, code.loops("g", [groups]) as (index,):
        group = Group(index, groups, linear.weights.shape[2] if groups > 1 else 1)
        if is_plain:
            kernel = _plain(code, layer, linear, operand, position, group)
        elif operand.tensor.is_bits and digits.bits <= _MOST_PLANES:
            kernel = _counted(code, layer, digits, operand, position, group)
        else:
            kernel = _paired(code, layer, digits, operand, position, group)
        with kernel as products:
            of_zero = 0 if is_plain else zero * linear.weights.sum(axis=(2, 3), dtype=np.int64).ravel()
            yield added(products, _bias(code, layer, linear.bias.astype(np.int64) + of_zero))


@contextmanager
def _filters(code: Code, group: Group, count: int) -> Iterator[None]:
    with code.loop("f", count):
        code.let("c", added(times(group.number, count), "f"))
        yield


@contextmanager
def _plain(
    code: Code, layer: int, linear: Linear, operand: Operand, position: list[str], group: Group
) -> Iterator[str]:
    """Multiply each value where it lies by a weight of whole bytes."""
    _, filters, taps, inputs = linear.weights.shape
    run = operand.run(group)
    with _filters(code, group, filters):
        code.let("sum", "0")
        code.let("next", times("c", taps * inputs))
        with operand.taps(code, position, group.taps) as tap, code.loops("i", [run]) as (index,):
            value = operand.value(code, tap, added(times(group.number, run), index))
            code.line(f"sum += {value} * {code.lookup(f'weights{layer}', linear.weights, 'next++')};")
        code.line("(void)next;")
        yield "sum"


@contextmanager
def _counted(
    code: Code, layer: int, digits: _Digits, operand: Operand, position: list[str], group: Group
) -> Iterator[str]:
    """Count the bits that the patch shares with each bit plane of a filter."""
    _, filters, length = digits.values.shape
    words = math.ceil(length / WORD)
    padded = np.pad(digits.values, [(0, 0), (0, 0), (0, -length % WORD)]).astype(np.uint8)
    planes = np.stack([padded >> plane & 1 for plane in range(digits.bits)], axis=2)
    weights = code.table(f"weights{layer}", np.packbits(planes, bitorder="little").view("<u4"), "uint32_t")
    code.helpers.counts_ones = True
    operand.gather_bits(code, position, group, words)
    code.let("total", "0")
    code.line(f"for (uint32_t i = 0; i < {words}; i++) total += ones(patch[i]);")
    with _filters(code, group, filters):
        code.line(f"const IN_FLASH uint32_t *planes = {weights} + {times('c', digits.bits * words)};")
        counts = [
            times(f"shared_ones({added('planes', str(plane * words))}, patch, {words})", digits.step << plane)
            for plane in range(digits.bits)
        ]
        yield added(*counts, times("total", digits.least))


@contextmanager
def _paired(
    code: Code, layer: int, digits: _Digits, operand: Operand, position: list[str], group: Group
) -> Iterator[str]:
    """Multiply two weights at a time, for several filters at once."""
    groups, filters, length = digits.values.shape
    pairs = math.ceil(length / 2)
    words = math.ceil(pairs / (_HALF // digits.bits))
    blocks = math.ceil(filters / _MOST_FILTERS)
    dot = Dot(digits.bits, math.ceil(pairs / words), math.ceil(filters / blocks))
    patch_length = 2 * words * dot.pairs

    padded = np.pad(digits.values, [(0, 0), (0, blocks * dot.filters - filters), (0, patch_length - length)])
    shifts = np.add.outer(dot.bits * np.arange(dot.pairs), [0, _HALF])
    packed = padded.reshape(groups, blocks, dot.filters, words, -1) @ (1 << shifts.ravel())
    weights = code.table(f"weights{layer}", packed.swapaxes(2, 3), "uint32_t")
    code.helpers.dots.add(dot)

    operand.gather_codes(code, position, group, patch_length)
    code.line(f"uint32_t sums[{dot.filters}] = {{0}};")
    with _filters(code, group, filters):
        first = added(times(group.number, blocks * dot.filters * words), times("f", words))
        code.line(f"if (f % {dot.filters} == 0) {dot.name}({weights} + {first}, patch, {words}, sums);")
        yield added(times(f"sums[f % {dot.filters}]", digits.step), times("total", digits.least))


def _digits_of(weights: Array) -> _Digits:
    least = int(weights.min())
    above = weights.reshape(*weights.shape[:2], -1).astype(np.int64) - least
    step = int(np.gcd.reduce(above, axis=None)) or 1
    return _Digits(above // step, least, step, (int(above.max()) // step).bit_length())


def _bias(code: Code, layer: int, bias: Array) -> str:
    """Return the constant of a sum. Positions that have the same ones share a row of the table."""
    channels = bias.shape[-1]
    rows, row_of = np.unique(bias.astype(np.int32).reshape(-1, channels), axis=0, return_inverse=True)
    index = "c" if len(rows) == 1 else added(times(code.lookup(f"bias_rows{layer}", row_of, "p"), channels), "c")
    return code.lookup(f"bias{layer}", rows, index)
