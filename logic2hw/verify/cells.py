"""What the cells in a design compute: additions, and the primitives of each family, as in Yosys's `cells_sim.v`."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from logic2hw.verify.graph import CHOICE, MAJORITY, OR, PARITY, XOR

FALSE, UNKNOWN = "$false", "$undef"
BUFFER = 0b10  # the table of one pin that passes it on

Driver: TypeAlias = tuple[str, list[str], int]  # a net, its pins and its table


class Register(NamedTuple):
    data: str
    clock: str
    initial: str  # "0" or "1", or else it is unknown


class Instance(NamedTuple):
    name: str
    ports: dict[str, str]
    parameters: dict[str, str]

    def net(self, port: str) -> str:
        """An output that is not connected, or an inner signal, gets a net of its own."""
        return self.ports.get(port) or f"{self.name} {port}"

    def pins(self, *ports: str) -> list[str]:
        return [self.ports.get(port, UNKNOWN) for port in ports]

    def bus(self, port: str, width: int) -> list[str]:
        return [self.net(port if width == 1 else f"{port}[{bit}]") for bit in range(width)]

    def number(self, parameter: str, bits: int = 32) -> int:
        return int(self.parameters.get(parameter, "0"), 2) % (1 << bits)


def _lut(parameter: str, output: str, *ports: str) -> Callable[[Instance], Iterator[Driver]]:
    def drivers(cell: Instance) -> Iterator[Driver]:
        yield cell.net(output), cell.pins(*ports), cell.number(parameter, 2 ** len(ports))

    return drivers


def _sb_carry(cell: Instance) -> Iterator[Driver]:
    yield cell.net("CO"), cell.pins("I0", "I1", "CI"), MAJORITY


def _ccu2c(cell: Instance) -> Iterator[Driver]:
    carry = cell.pins("CIN")[0]
    for half, carry_out in enumerate((cell.net("middle"), cell.net("COUT"))):
        table, pins = cell.number(f"INIT{half}", 16), cell.pins(*(f"{port}{half}" for port in "ABCD"))
        injects = cell.parameters.get(f"INJECT1_{half}", '"YES"') == '"YES"'
        passes, makes = cell.net(f"passes{half}"), cell.net(f"makes{half}")
        yield passes, pins, table
        yield makes, pins[:2], 0 if injects else table & 15
        yield cell.net(f"S{half}"), [passes, FALSE if injects else carry], XOR
        yield carry_out, [makes, carry, passes], CHOICE
        carry = carry_out


def _lut6_2(cell: Instance) -> Iterator[Driver]:
    yield from _lut("INIT", "O6", *_NUMBERED)(cell)
    yield from _lut("INIT", "O5", *_NUMBERED[:5])(cell)


def _carry4(cell: Instance) -> Iterator[Driver]:
    yield (carry := cell.net("start")), cell.pins("CI", "CYINIT"), OR
    for total, carry_out, passes, makes in zip(*(cell.bus(port, 4) for port in ("O", "CO", "S", "DI")), strict=True):
        yield total, [passes, carry], XOR
        yield carry_out, [makes, carry, passes], CHOICE
        carry = carry_out


def _add(cell: Instance) -> Iterator[Driver]:
    totals, operands, carry = cell.bus("Y", cell.number("Y_WIDTH")), [], FALSE
    for port in "AB":
        bits = cell.bus(port, cell.number(f"{port}_WIDTH"))
        signed = cell.number("A_SIGNED") and cell.number("B_SIGNED")
        operands.append(bits + [bits[-1] if signed else FALSE] * len(totals))
    for place, (total, a, b) in enumerate(zip(totals, *operands, strict=False)):
        yield total, [a, b, carry], PARITY
        yield (carry_out := cell.net(f"carry{place}")), [a, b, carry], MAJORITY
        carry = carry_out


_NUMBERED = [f"I{pin}" for pin in range(6)]
CELLS: Mapping[str, Callable[[Instance], Iterator[Driver]]] = {
    "$add": _add,
    "SB_LUT4": _lut("LUT_INIT", "O", *_NUMBERED[:4]),
    "SB_CARRY": _sb_carry,
    "LUT4/Z": _lut("INIT", "Z", *"ABCD"),  # Lattice's, which its output tells from others of that name
    "CCU2C": _ccu2c,
    **{f"LUT{pins}": _lut("INIT", "O", *_NUMBERED[:pins]) for pins in range(1, 7)},
    **{f"LUT{pins}/F": _lut("INIT", "F", *_NUMBERED[:pins]) for pins in range(1, 5)},  # Gowin's
    "LUT6_2": _lut6_2,
    "CARRY4": _carry4,
}
