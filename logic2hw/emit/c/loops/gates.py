"""Layers of gates, and their votes. Both read the bits of a patch through a table of wires."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.emit.c.loops.code import Code, times
from logic2hw.emit.c.loops.operands import WORD, Group, Operand
from logic2hw.graph import ZERO, Luts, Votes

_WIRE_BIT = "(patch[wire / 32] >> wire % 32 & 1)"


@contextmanager
def gates(code: Code, layer: int, luts: Luts, operand: Operand) -> Iterator[str]:
    """Loop over the gates at each position, and yield the result of one."""
    count, pins = luts.wiring.shape
    entries = 2**pins
    results = luts.functions.astype(np.uint64)[:, None] >> np.arange(entries, dtype=np.uint64)[::-1] & 1
    tables = code.table(f"tables{layer}", np.packbits(results.astype(np.uint8), bitorder="little"), "uint8_t")
    with _channels(code, operand, count):
        code.let("entry", "c")
        with code.loop("pin", pins):
            code.let("wire", _wire(code, layer, luts.wiring, operand, f"{times('c', pins)} + pin"))
            code.line(f"entry = 2 * entry + {_WIRE_BIT};")
        yield f"(uint32_t){tables}[entry / 8] >> entry % 8 & 1"


@contextmanager
def vote_counts(code: Code, layer: int, votes: Votes, operand: Operand) -> Iterator[str]:
    """Loop over the outputs at each position, and yield the total of one."""
    starts = code.table(f"starts{layer}", starts_of(votes.counts))
    # A list that is empty is never read, but C has no empty array.
    voters = votes.voters if len(votes.voters) else np.array([ZERO])
    weights = votes.weights if len(votes.weights) else np.array([0])
    with _channels(code, operand, len(votes.counts)):
        code.let("sum", code.lookup(f"offsets{layer}", votes.offsets, "c"))
        with code.block(f"for (uint32_t vote = {starts}[c]; vote < {starts}[c + 1]; vote++)"):
            code.let("wire", _wire(code, layer, voters, operand, "vote"))
            code.line(f"sum += {_WIRE_BIT} * {code.lookup(f'weights{layer}', weights, 'vote')};")
        yield "sum"


@contextmanager
def _channels(code: Code, operand: Operand, count: int) -> Iterator[None]:
    """Loop over positions and channels, with a patch that has a bit to spare for `ZERO`."""
    with operand.positions(code) as position:
        operand.gather_bits(code, position, Group(), operand.tensor.channels // WORD + 1)
        with code.loop("c", count):
            yield


def _wire(code: Code, layer: int, wiring: Array, operand: Operand, index: str) -> str:
    wires = wiring.astype(np.int64).ravel()
    if np.array_equal(wires, np.arange(len(wires))):
        return index
    return code.lookup(f"wiring{layer}", np.where(wires == ZERO, operand.tensor.channels, wires), index)
