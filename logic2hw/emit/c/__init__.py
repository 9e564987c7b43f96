"""A netlist as C99 that allocates nothing, depends on nothing and has no mutable global."""

from logic2hw.emit.c.encoding import Cuts
from logic2hw.emit.c.source import to_c

__all__ = ["Cuts", "to_c"]
