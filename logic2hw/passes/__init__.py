"""Functions from a netlist to another that computes the same scores."""

from logic2hw.passes.dead_cells import sweep
from logic2hw.passes.resynthesis import resynthesize
from logic2hw.passes.simplify import fuse, simplify

__all__ = ["fuse", "resynthesize", "simplify", "sweep"]
