"""Bit-exact simulation: a netlist becomes a tape, which kernels that are compiled once run on 512 rows at a time."""

from logic2hw.simulate.batches import NotBitsError
from logic2hw.simulate.simulator import Simulator

__all__ = ["NotBitsError", "Simulator"]
