"""From a netlist to hardware source. `datapath` describes the circuit once; each language only prints that."""

from logic2hw.emit.amaranth import load_component, to_amaranth_source
from logic2hw.emit.datapath import OUTPUT_CHOICES, Datapath, describe
from logic2hw.emit.names import check_name, name_from
from logic2hw.emit.verilog import to_verilog

__all__ = [
    "OUTPUT_CHOICES", "Datapath", "check_name", "describe", "load_component", "name_from", "to_amaranth_source",
    "to_verilog",
]  # fmt: skip
