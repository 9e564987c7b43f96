"""What a board adds to its FPGA: a clock, the pins of a UART, and a way to flash it."""

from importlib import import_module
from typing import Any, NamedTuple

from logic2hw.tools import process


class Kit(NamedTuple):
    platform: str  # in amaranth-boards, which has the pins
    clock_mhz: float
    pin_file: str  # its suffix
    pin_line: str
    bitstream: str  # its suffix
    flash: str

    def pin_lines(self) -> str:
        """Return the text of the pin file."""
        process.require_extra("amaranth_boards", "fpga")
        module, name = self.platform.split(".")
        platform: Any = getattr(import_module(f"amaranth_boards.{module}"), name)
        resources = {(each.name, each.number): each for each in platform.resources}
        uart = {signal.name: signal.ios[0].names[0] for signal in resources["uart", 0].ios}
        pins = {"clk": resources[platform.default_clk, 0].ios[0].names[0], "rx": uart["rx"], "tx": uart["tx"]}
        return "".join(self.pin_line.format(port, pin) for port, pin in pins.items())
