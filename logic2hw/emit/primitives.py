"""Cells as instances of each family's primitives."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from logic2hw.emit.layout import Printer
from logic2hw.netlist import FALSE, TRUE
from logic2hw.synth.cells import Adder, Lut
from logic2hw.synth.families import Link
from logic2hw.synth.packing import Chain
from logic2hw.synth.tables import XOR3, Function

_ZERO = "1'b0"


def _instance(kind: str, name: str, parameters: dict[str, str], ports: dict[str, str]) -> str:
    settings, wiring = (", ".join(f".{key}({value})" for key, value in each.items()) for each in (parameters, ports))
    return f"{kind} {f'#({settings}) ' if settings else ''}{name}_i ({wiring});"


def _hex(table: int, pins: int) -> str:
    return f"{2**pins}'h{table:0{max(1, 2**pins // 4)}x}"


def _padded(function: Function, pins: int) -> tuple[list[int], int]:
    wires = [*function.pins, *[FALSE] * (pins - len(function.pins))]
    return wires, function.over(wires)


class _Slot(NamedTuple):
    """A place on a chain of ripples. One between two gives the first's carry, and starts the second."""

    name: str
    link: Link
    total: int | None
    adds: bool


def _slots(printer: Printer, chain: Chain, idle: Link) -> Iterator[_Slot]:
    name, carry = printer.datapath.name, None
    for adder in chain:
        yield _Slot(f"{name(adder.carries[0])}_in", adder.start, carry, False)
        yield from (
            _Slot(f"{name(each[0])}_c", *each[1:], True)
            for each in zip(adder.carries, adder.links, adder.totals, strict=True)
        )
        carry = adder.carry_out
    if carry is not None:
        yield _Slot(f"{name(carry)}_out", idle, carry, False)


def _declared(printer: Printer, cell: Lut | Chain, *inner: str) -> str:
    made = cell.makes if isinstance(cell, Lut) else [signal for adder in cell for signal in adder.makes]
    return f"wire {', '.join([*map(printer.datapath.name, made), *inner])};"


def _lut4(printer: Printer, cell: Lut, kind: str, parameter: str, ports: list[str]) -> str:
    ((made, function),) = cell.functions.items()
    (pins, table), name = _padded(function, 4), printer.datapath.name(made)
    wiring = dict(zip(ports, [*(printer.read(pin, cell.stage) for pin in pins), name], strict=True))
    return f"wire {name}; " + _instance(kind, name, {parameter: _hex(table, 4)}, wiring)


def _ice40(printer: Printer, cell: Lut | Chain) -> Iterator[str]:
    """nextpnr joins a LUT and a carry that have the same three inputs. `keep` stops Yosys from parting them."""
    if isinstance(cell, Lut):
        yield _lut4(printer, cell, "SB_LUT4", "LUT_INIT", ["I0", "I1", "I2", "I3", "O"])
        return
    idle = Link((FALSE, TRUE))
    slots, carry = list(_slots(printer, cell, idle)), _ZERO
    yield _declared(printer, cell, *(slot.name for slot in slots[:-1]))
    for slot in slots:
        a, b = (printer.read(pin, cell[0].stage) for pin in slot.link.pins)
        b = "1'b1" if slot is slots[0] else b  # with no carry before it, that passes `a` on too
        if (a, b) in printer.carry_pairs and slot.link is not idle:  # Yosys could join the wrong two
            wiring = {"I0": a, "I1": _ZERO, "I2": _ZERO, "I3": _ZERO, "O": (a := f"{slot.name}_a")}
            yield f"wire {a}; " + _instance("SB_LUT4", a, {"LUT_INIT": _hex(0xAAAA, 4)}, wiring)
        printer.carry_pairs.add((a, b))
        if slot.total is not None:
            table = (Function((1, 2, 3), XOR3).over(range(4)) if slot.adds else 0xFF00) ^ 0xFFFF * (slot.total & 1)
            wiring = {"I0": _ZERO, "I1": a, "I2": b, "I3": carry, "O": printer.datapath.name(slot.total)}
            yield _instance("(* keep *) SB_LUT4", wiring["O"], {"LUT_INIT": _hex(table, 4)}, wiring)
        if slot is not slots[-1]:
            yield _instance("(* keep *) SB_CARRY", slot.name, {}, {"I0": a, "I1": b, "CI": carry, "CO": slot.name})
        carry = slot.name


def _ecp5(printer: Printer, cell: Lut | Chain) -> Iterator[str]:
    if isinstance(cell, Lut):
        yield _lut4(printer, cell, "LUT4", "INIT", [*"ABCDZ"])
        return
    # nextpnr ends every chain with a cell that feeds its carry out, which can stand in for our last.
    idle, carry, last = Link((TRUE,) * 4), "1'b0", ""
    slots = list(_slots(printer, cell, idle))
    if len(slots) % 2 and cell[-1].carry_out is not None:
        last = printer.datapath.name(slots.pop().total or 0)
    pairs = list(zip(slots[::2], [*slots[1::2], _Slot("", idle, None, False)], strict=False))
    yield _declared(printer, cell, *(second.name for _, second in pairs[:-1]))
    for pair in pairs:
        parameters, wiring = dict[str, str](), {"CIN": carry}
        for half, slot in enumerate(pair):
            parameters |= {f"INIT{half}": _hex(slot.link.table, 4), f"INJECT1_{half}": '"NO"'}
            wiring |= {
                f"{port}{half}": printer.read(pin, cell[0].stage)
                for port, pin in zip("ABCD", slot.link.pins, strict=True)
            }
            wiring[f"S{half}"] = "" if slot.total is None else printer.datapath.name(slot.total)
        carry = last if pair is pairs[-1] else pair[1].name
        yield _instance("CCU2C", pair[0].name, parameters, wiring | {"COUT": carry})


def _xc7_lut(printer: Printer, name: str, link: Link, stage: int, outputs: dict[str, str]) -> str:
    wiring = {f"I{pin}": printer.read(signal, stage) for pin, signal in enumerate(link.pins)}
    kind = f"LUT{len(link.pins)}" if "O" in outputs else "LUT6_2"
    return _instance(kind, name, {"INIT": _hex(link.table, len(link.pins))}, wiring | outputs)


def _xc7(printer: Printer, cell: Lut | Chain) -> Iterator[str]:
    if not isinstance(cell, Lut):
        yield from _carry4s(printer, cell[0])
        return
    names, functions = [printer.datapath.name(made) for made in cell.functions], list(cell.functions.values())
    if len(functions) == 1:
        pins, table = _padded(functions[0], max(1, len(functions[0].pins)))
        link, outputs = Link(tuple(pins), table), {"O": names[0]}
    else:
        pins = [*cell.reads, *[FALSE] * (5 - len(cell.reads))]
        link = Link((*pins, TRUE), functions[0].over(pins) << 32 | functions[1].over(pins))
        outputs = dict(zip(("O6", "O5"), names, strict=True))
    yield f"{_declared(printer, cell)} {_xc7_lut(printer, names[0], link, cell.stage, outputs)}"


def _carry4s(printer: Printer, adder: Adder) -> Iterator[str]:
    name, carry = printer.datapath.name, None
    for first in range(0, len(adder.links), 4):
        stem = name(adder.carries[first])
        buses = {bus: [f"{stem}_{bus.lower()}{i}" for i in range(4)] for bus in ("CO", "O", "S", "DI")}
        wires, luts = list[str](), []
        for i, place in enumerate(range(first, first + 4)):
            if place >= len(adder.links):
                buses["S"][i] = buses["DI"][i] = _ZERO
                continue
            link, total, buses["CO"][i] = adder.links[place], adder.totals[place], name(adder.carries[place])
            buses["O"][i] = buses["O"][i] if total is None else name(total)
            outputs = {"O": buses["S"][i]} if link.bypass else {"O6": buses["S"][i], "O5": buses["DI"][i]}
            buses["DI"][i] = printer.read(link.bypass, adder.stage) if link.bypass else buses["DI"][i]
            wires += outputs.values()
            luts.append(_xc7_lut(printer, buses["S"][i], link, adder.stage, outputs))
        yield from (f"wire {', '.join([*wires, *buses['O'], *buses['CO']])};", *luts)
        start = {"CI": carry or _ZERO, "CYINIT": _ZERO if carry else printer.read(adder.start.pins[0], adder.stage)}
        yield _instance(
            "CARRY4", stem, {}, start | {bus: f"{{{', '.join(bits[::-1])}}}" for bus, bits in buses.items()}
        )
        carry = buses["CO"][3]


PRIMITIVES: dict[str, Callable[[Printer, Lut | Chain], Iterator[str]]] = {"ice40": _ice40, "ecp5": _ecp5, "xc7": _xc7}
