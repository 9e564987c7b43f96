"""From a datapath or a netlist to source text."""

from logic2hw.emit.amaranth import load_component, to_amaranth_source
from logic2hw.emit.names import check_name, name_from
from logic2hw.emit.verilog import to_verilog

__all__ = ["check_name", "load_component", "name_from", "to_amaranth_source", "to_verilog"]
