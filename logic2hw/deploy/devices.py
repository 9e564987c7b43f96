"""The FPGAs that designs are placed on, and the commands for each."""

from typing import NamedTuple


class Flow(NamedTuple):
    synthesis: str
    cell: str  # the type that nextpnr counts
    placed: str = ""  # nextpnr's option for its output
    pins: str = ""  # and for the pin file


class Device(NamedTuple):
    part: str
    family: str  # in `FAMILIES`
    cells: int
    flow: Flow
    nextpnr: tuple[str, ...] = ()  # none if there is no open placer
    packer: tuple[str, ...] = ()


_ICE40 = Flow("synth_ice40", "ICESTORM_LC", "--asc", "--pcf=pins")
_ECP5 = Flow("synth_ecp5 -nowidelut", "TRELLIS_COMB", "--textcfg", "--lpf=pins")
_XC7 = Flow("synth_xilinx -flatten -noiopad -nowidelut", "LUT")
_GOWIN = Flow("synth_gowin -nowidelut", "LUT4", "--write", "--vopt=cst=pins")


def _ice40(size: str, package: str, family: str, cells: int) -> Device:
    # The default router never finishes where one net is both operands of a carry, as at the start of each ripple.
    place = ("nextpnr-ice40", f"--{size}", "--package", package, "--router", "router2")
    return Device(f"iCE40{size.upper()}", family, cells, _ICE40, place, ("icepack", "placed", "bitstream"))


def _ecp5(size: str, cells: int) -> Device:
    place = ("nextpnr-ecp5", f"--{size}", "--package", "CABGA381", "--speed", "6")
    return Device(f"LFE5U-{size[:-1]}F", "ecp5", cells, _ECP5, place, ("ecppack", "--compress", "placed", "bitstream"))


# The first of each is the default.
ICE40 = {"hx8k": _ice40("hx8k", "ct256", "ice40", 7680), "up5k": _ice40("up5k", "sg48", "ice40up", 5280)}
ECP5 = {
    size: _ecp5(size, cells) for size, cells in (("85k", 83_640), ("45k", 43_848), ("25k", 24_288), ("12k", 12_144))
}
XC7 = {
    size: Device(f"XC7{size.upper()}", "xc7", luts, _XC7)
    for size, luts in (("a100t", 63_400), ("a35t", 20_800), ("a200t", 134_600))
}
GOWIN = {
    "gw1nr9": Device(
        "GW1NR-9C",
        "gowin",
        8640,
        _GOWIN,
        ("nextpnr-himbaechel-gowin", "--device", "GW1NR-LV9QN88PC6/I5", "--vopt=family=GW1N-9C"),
        ("gowin_pack", "-d", "GW1N-9C", "-o", "bitstream", "placed"),
    )
}
