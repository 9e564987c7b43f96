"""From a netlist to the cells of an FPGA family. docs/architecture.md describes the steps."""

from logic2hw.synth.datapath import OUTPUT_CHOICES, Datapath, synthesize
from logic2hw.synth.families import FAMILIES, Family

__all__ = ["FAMILIES", "OUTPUT_CHOICES", "Datapath", "Family", "synthesize"]
