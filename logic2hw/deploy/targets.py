"""The table of targets."""

from logic2hw.deploy import devices
from logic2hw.deploy.boards import Kit
from logic2hw.deploy.hardware import Hardware
from logic2hw.deploy.job import Target
from logic2hw.deploy.microcontrollers import Microcontroller
from logic2hw.deploy.portable import Aiger, Onnx, Wasm
from logic2hw.deploy.rtl import Amaranth
from logic2hw.deploy.software import C
from logic2hw.errors import InputError

_PCF = "set_io {0} {1}\n"
_LPF = 'LOCATE COMP "{0}" SITE "{1}";\nIOBUF PORT "{0}" IO_TYPE=LVCMOS33;\n'
_CST = 'IO_LOC "{0}" {1};\nIO_PORT "{0}" IO_TYPE=LVCMOS33;\n'

TARGETS: dict[str, Target] = {
    "verilog": Hardware("Vendor-neutral Verilog-2005"),
    "amaranth": Hardware("An Amaranth wiring.Component", Amaranth()),
    "ice40": Hardware("Lattice iCE40 primitives, placed and timed", devices=devices.ICE40),
    "ecp5": Hardware("Lattice ECP5 primitives, placed and timed", devices=devices.ECP5),
    "xc7": Hardware("AMD 7-series primitives, synthesized", devices=devices.XC7),
    "icebreaker": Hardware(
        "A bitstream for the iCEBreaker, with a UART link",
        devices={"up5k": devices.ICE40["up5k"]},
        kit=Kit("icebreaker.ICEBreakerPlatform", 12, ".pcf", _PCF, ".bin", "iceprog"),
    ),
    "ulx3s": Hardware(
        "A bitstream for the ULX3S, with a UART link",
        devices=devices.ECP5,
        kit=Kit("ulx3s.ULX3S_85F_Platform", 25, ".lpf", _LPF, ".bit", "openFPGALoader -b ulx3s"),
    ),
    "tangnano9k": Hardware(
        "A bitstream for the Tang Nano 9K, with a UART link",
        devices=devices.GOWIN,
        kit=Kit("tang_nano_9k.TangNano9kPlatform", 27, ".cst", _CST, ".fs", "openFPGALoader -b tangnano9k"),
    ),
    "c": C(),
    "cortex-m0": Microcontroller(
        "A static library for Arm Cortex-M0", "cortex-m0", "thumb-freestanding-eabi", "cortex_m0"
    ),
    "cortex-m4": Microcontroller(
        "A static library for Arm Cortex-M4", "cortex-m4", "thumb-freestanding-eabi", "cortex_m4"
    ),
    "rv32": Microcontroller("A static library for RV32IMC", "rv32", "riscv32-freestanding-none", "generic_rv32+m+c"),
    "wasm": Wasm(),
    "onnx": Onnx(),
    "aiger": Aiger(),
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"there is no target {name!r}", f"Choose from {', '.join(TARGETS)}.")
    return TARGETS[name]
