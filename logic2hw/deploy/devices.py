"""The FPGAs that designs are placed on, and the commands for each."""

from typing import NamedTuple


class Flow(NamedTuple):
    synthesis: str
    library: str  # the folder of Yosys's models of the primitives
    cell: str  # the type that nextpnr counts
    placed: str = ""  # nextpnr's option for its output
    pins: str = ""  # and for the pin file


class Device(NamedTuple):
    part: str
    family: str  # in `FAMILIES`
    cells: int
    registers: int
    block_rams: int
    multipliers: int
    flow: Flow
    nextpnr: tuple[str, ...] = ()  # none if there is no open placer
    packer: tuple[str, ...] = ()
    grid: tuple[range, list[int]] | None = None  # the columns and rows of logic, if designs are spread over them


_ICE40 = Flow("synth_ice40", "ice40", "ICESTORM_LC", "--asc", "--pcf=pins")
_ECP5 = Flow("synth_ecp5 -nowidelut", "ecp5", "TRELLIS_COMB", "--textcfg", "--lpf=pins")
_XC7 = Flow("synth_xilinx -flatten -noiopad -nowidelut", "xilinx", "LUT")
_GOWIN = Flow("synth_gowin -nowidelut", "gowin", "LUT4", "--write", "--vopt=cst=pins")


def _ice40(size: str, package: str, family: str, cells: int, block_rams: int) -> Device:
    # The default router stalls on a part that is two thirds full, and where one net is both operands of a carry.
    place = ("nextpnr-ice40", f"--{size}", "--package", package, "--router", "router2")
    pack = ("icepack", "placed", "bitstream")
    return Device(f"iCE40{size.upper()}", family, cells, cells, block_rams, 0, _ICE40, place, pack)


def _ecp5(size: str, cells: int, block_rams: int, multipliers: int, columns: int, rows: int, first_gap: int) -> Device:
    """Every twelfth row holds memories or multipliers."""
    place = ("nextpnr-ecp5", f"--{size}", "--package", "CABGA381", "--speed", "6")
    grid = range(2, 2 + columns), [row for row in range(2, 2 + rows) if row < first_gap or (row - first_gap) % 12]
    pack = ("ecppack", "--compress", "placed", "bitstream")
    return Device(f"LFE5U-{size[:-1]}F", "ecp5", cells, cells, block_rams, multipliers, _ECP5, place, pack, grid)


# The first of each is the default.
ICE40 = {"hx8k": _ice40("hx8k", "ct256", "ice40", 7680, 32), "up5k": _ice40("up5k", "sg48", "ice40up", 5280, 30)}
ECP5 = {
    "85k": _ecp5("85k", 83_640, 208, 156, 123, 92, 10),
    "45k": _ecp5("45k", 43_848, 108, 72, 87, 68, 10),
    "25k": _ecp5("25k", 24_288, 56, 28, 69, 47, 13),
    "12k": _ecp5("12k", 12_144, 32, 28, 69, 47, 13),
}
XC7 = {
    size: Device(f"XC7{size.upper()}", "xc7", luts, 2 * luts, block_rams, multipliers, _XC7)
    for size, luts, block_rams, multipliers in (
        ("a100t", 63_400, 135, 240),
        ("a35t", 20_800, 50, 90),
        ("a200t", 134_600, 365, 740),
    )
}
GOWIN = {
    "gw1nr9": Device(
        "GW1NR-9C",
        "gowin",
        8640,
        6480,
        26,
        20,
        _GOWIN,
        ("nextpnr-himbaechel-gowin", "--device", "GW1NR-LV9QN88PC6/I5", "--vopt=family=GW1N-9C"),
        ("gowin_pack", "-d", "GW1N-9C", "-o", "bitstream", "placed"),
    )
}
