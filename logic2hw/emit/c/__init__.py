"""A netlist or a graph as C99 that allocates nothing, depends on nothing and has no mutable global."""

from logic2hw.emit.c.encoding import Cuts
from logic2hw.emit.c.source import graph_to_c, to_c

__all__ = ["Cuts", "graph_to_c", "to_c"]
