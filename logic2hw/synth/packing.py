"""Two functions to a LUT, and several ripples to a carry chain. Joining within a level makes no loop."""

from collections import defaultdict
from itertools import groupby

from logic2hw.synth.cells import Adder, Lut, MappedCell
from logic2hw.synth.families import Family

Chain = list[Adder]

# Each chain costs a few cells, but timing analysis takes a carry to run its whole length. With no clock, area wins.
_UNTIMED = 4


def pack(cells: list[MappedCell], family: Family, pipelined: bool) -> list[Lut | Chain]:
    if not family.lut_pins:
        return [cell if isinstance(cell, Lut) else [cell] for cell in sorted(cells, key=lambda cell: cell.stage)]
    longest = family.longest_chain * (1 if pipelined else _UNTIMED)
    packed: list[Lut | Chain] = []
    for _, same in groupby(sorted(cells, key=_place), _place):
        level = list(same)
        packed += _pair([cell for cell in level if isinstance(cell, Lut)], family.shared_pins)
        packed += _join([cell for cell in level if isinstance(cell, Adder)], longest)
    return packed


def _place(cell: MappedCell) -> tuple[int, ...]:
    return cell.stage, *cell.level


def _pair(luts: list[Lut], room: int) -> list[Lut]:
    """Each function, the widest first, takes the widest partner that fits."""
    if not room:
        return luts
    pins = [frozenset(lut.reads) for lut in luts]
    by_size: defaultdict[int, dict[int, None]] = defaultdict(dict)
    readers = defaultdict(list)
    for index, reads in enumerate(pins):
        by_size[len(reads)][index] = None
        for pin in reads:
            readers[pin].append(index)
    paired = []
    for index in sorted(range(len(luts)), key=lambda index: -len(pins[index])):
        if index not in by_size[len(pins[index])]:
            continue
        del by_size[len(pins[index])][index]
        others = [other for pin in pins[index] for other in readers[pin] if other in by_size[len(pins[other])]]
        others += (next(iter(by_size[size])) for size in range(room) if by_size[size])
        fitting = [other for other in others if len(pins[index] | pins[other]) <= room]
        if fitting:
            other = max(fitting, key=lambda other: (len(pins[other]), len(pins[other] & pins[index])))
            del by_size[len(pins[other])][other]
            luts[index].functions |= luts[other].functions
        paired.append(luts[index])
    return paired


def _join(adders: list[Adder], longest: int) -> list[Chain]:
    """The cell that brings out one ripple's carry also starts the next."""
    chains: list[Chain] = []
    length = longest
    for adder in adders:
        length += 1 + len(adder.links)
        if length > longest:
            chains.append([])
            length = 1 + len(adder.links)
        chains[-1].append(adder)
    return chains
