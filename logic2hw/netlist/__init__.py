"""The netlist IR that every network is lowered to. `docs/netlist.md` is its specification."""

from logic2hw.netlist.builder import Builder
from logic2hw.netlist.invariants import check
from logic2hw.netlist.ir import FALSE, LUT, MAX_LUT_PINS, MAX_SUM, STEP, SUM, TRUE, Cell, Netlist, spelled_out
from logic2hw.netlist.readout import Readout
from logic2hw.netlist.text import parse, to_text

__all__ = [
    "FALSE", "LUT", "MAX_LUT_PINS", "MAX_SUM", "STEP", "SUM", "TRUE", "Builder", "Cell", "Netlist", "Readout",
    "check", "parse", "spelled_out", "to_text",
]  # fmt: skip
