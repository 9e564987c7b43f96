"""The one description of a netlist as wires and ports, which each language prints."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from logic2hw import progress
from logic2hw.emit import sums
from logic2hw.emit.argmax import argmax
from logic2hw.emit.logic import truth_table
from logic2hw.emit.words import Bits, Constant, Sheet, Wire, Word, concat, invert, reads
from logic2hw.errors import InputError
from logic2hw.netlist import LUT, Netlist

OUTPUT_CHOICES = {"scores": ("scores",), "label": ("label",), "both": ("scores", "label")}


@dataclass(frozen=True)
class Datapath:
    inputs: int
    wires: list[Wire]
    outputs: dict[str, Word]  # by port
    unused: list[Bits]  # the bits of the input and of the wires that nothing reads
    legend: list[str]  # what the ports mean


def describe(netlist: Netlist, outputs: str = "both") -> Datapath:
    if outputs not in OUTPUT_CHOICES:
        raise InputError(f"there are no outputs {outputs!r}", f"Choose from {', '.join(OUTPUT_CHOICES)}.")
    sheet, x = Sheet(), Bits("x", 0, netlist.inputs, netlist.inputs)
    scores = _cells(sheet, netlist, x)
    sheet.section = "The label: the greatest score wins, and the lower class on a tie"
    ports = {
        port: concat(scores) if port == "scores" else argmax(sheet, netlist, scores) for port in OUTPUT_CHOICES[outputs]
    }
    wires, unused = _trim(sheet.wires, list(ports.values()), x)
    return Datapath(netlist.inputs, wires, ports, unused, list(_legend(netlist, ports)))


def _cells(sheet: Sheet, netlist: Netlist, x: Bits) -> list[Bits]:
    """Write every cell, and return the scores."""
    nodes: list[Word] = [Constant(0, 1), *(x.part(i) for i in range(x.width))]
    scores: list[Bits] = []
    taken: Counter[tuple[int, int]] = Counter()
    first_output, width = netlist.nodes - netlist.outputs, netlist.score_width
    with progress.task("Describing the circuit", len(netlist)) as advance:
        for cell in netlist.cells():
            pins = [invert(nodes[pin >> 1]) if pin & 1 else nodes[pin >> 1] for pin in cell.pins]
            terms = list(zip(cell.weights, pins, strict=True))
            advance(1)
            if cell.node >= first_output:
                sheet.section = f"Score {len(scores)}"
                scores.append(sums.total(sheet, f"score{len(scores)}", terms, cell.value, width))
                continue
            layer, index = cell.origin
            name = f"{layer}_{index}" + (f"_{taken[cell.origin]}" if cell.origin in taken else "")
            taken[cell.origin] += 1
            sheet.section = f"Layer {layer}"
            if cell.kind == LUT:
                nodes.append(sheet.wire(f"g{name}", truth_table(cell.value, pins)))
            else:
                nodes.append(sums.fires(sheet, f"n{name}", terms, cell.value))
    return scores


def _trim(wires: list[Wire], outputs: list[Word], x: Bits) -> tuple[list[Wire], list[Bits]]:
    """The wires that the outputs need, and the bits of them and of `x` that nothing reads."""
    read: defaultdict[str, int] = defaultdict(int)

    def mark(word: Word) -> None:
        for bits in reads(word):
            read[bits.name] |= (2**bits.width - 1) << bits.low

    for word in outputs:
        mark(word)
    kept = []
    for wire in reversed(wires):
        if wire.name in read:
            kept.append(wire)
            mark(wire.value)
    kept.reverse()
    widths = {"x": x.width} | {wire.name: wire.value.width for wire in kept}
    unused = [
        Bits(name, gap.start(), len(gap[0]), width)
        for name, width in widths.items()
        if read[name] != 2**width - 1
        for gap in re.finditer("0+", f"{read[name]:0{width}b}"[::-1])
    ]
    return kept, unused


def _legend(netlist: Netlist, ports: dict[str, Word]) -> Iterator[str]:
    width, kind = netlist.score_width, "two's complement" if netlist.score_signed else "unsigned"
    yield "x       bit i is input i, already encoded"
    if "scores" in ports:
        yield f"scores  output k of {netlist.outputs} is bits {width}*k +: {width}, {kind}"
    if "label" in ports:
        yield "label   " + (f"the only score, {kind}" if netlist.outputs == 1 else "the class; the lowest wins a tie")
    yield ""
    yield "gL_I and nL_I are gate or neuron I of the model's layer L, counting from 0."
    yield "In round K of a sum, each bit position of _rK_a, _rK_b and _rK_c feeds one full adder."
