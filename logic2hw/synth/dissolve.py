"""Removing the LUTs whose readers have room for their pins. Adders and gates are mapped apart, which leaves some."""

from collections import defaultdict
from collections.abc import Iterable

from logic2hw.synth.cells import Lut, MappedCell
from logic2hw.synth.families import Family
from logic2hw.synth.tables import Function, compose, ones, variables


def dissolve(cells: list[MappedCell], family: Family, outputs: Iterable[int]) -> list[MappedCell]:
    """`cells` are in order, and each LUT still has one function."""
    if not family.lut_pins or family.shared_pins:  # where two functions can share a LUT, narrow ones are worth more
        return cells
    fixed, gone = set(outputs), set[int]()
    readers: defaultdict[int, dict[int, Lut]] = defaultdict(dict)  # by the signal that each makes
    for cell in reversed(cells):
        if not isinstance(cell, Lut):
            fixed.update(cell.reads)
            continue
        ((signal, function),) = cell.functions.items()
        if signal not in fixed and all(_fits(family, each, signal, function) for each in readers[signal].values()):
            gone.add(signal)
            for made, reader in readers[signal].items():
                reader.functions[made] = _substituted(reader.functions[made], signal, function)
        for pin in function.pins:
            readers[pin] |= readers[signal] if signal in gone else {signal: cell}
    return [cell for cell in cells if not (isinstance(cell, Lut) and cell.makes[0] in gone)]


def _fits(family: Family, reader: Lut, signal: int, function: Function) -> bool:
    pins = {*reader.reads, *function.pins} - {signal}
    return len({pin >> 1 for pin in pins}) == len(pins) <= family.lut_pins


def _substituted(outer: Function, signal: int, inner: Function) -> Function:
    pins = tuple(dict.fromkeys(pin for pin in outer.pins + inner.pins if pin != signal))
    masks = dict(zip(pins, variables(len(pins)), strict=True)) | {signal: inner.over(pins)}
    return Function(pins, compose(outer.table, [masks[pin] for pin in outer.pins], ones(len(pins))))
