"""The room that a net must fit into."""

from collections.abc import Callable
from typing import NamedTuple

from logic2hw.circuit import Circuit
from logic2hw.netlist import MAX_LUT_PINS


class Budget(NamedTuple):
    """Room to fit into, and the function that measures a circuit in the same unit."""

    limit: int
    unit: str
    size: Callable[[Circuit], int]
    pins: int = MAX_LUT_PINS  # of the LUTs that use this room best
    runs_as_loops: Callable[[Circuit], bool] | None = None  # whether a circuit takes this room without being unrolled
