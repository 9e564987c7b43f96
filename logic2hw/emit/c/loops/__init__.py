"""A graph as C loops over packed weights.

Layers are grouped into stages (`stages`), each one C function. A stage loops over positions `p` and channels `c`. Its
first layer (`linear`, `gates`, `moves`) reads stored tensors (`storage`) through an operand (`operands`), and the
layers that work on single values follow in the same loop (`thresholds`). All arithmetic is in `uint32_t`, so only a
tensor's final values must fit in 32 bits.
"""

from logic2hw.emit.c.loops.writer import Loops, loops_of

__all__ = ["Loops", "loops_of"]
