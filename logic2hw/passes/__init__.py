"""Functions from a netlist to another that computes the same scores."""

from logic2hw.passes.resynthesis import resynthesize
from logic2hw.passes.simplify import fuse, simplify
from logic2hw.passes.sweep import sweep

__all__ = ["fuse", "resynthesize", "simplify", "sweep"]
