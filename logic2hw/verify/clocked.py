"""Simulating a design with its registers, in 64 independent lanes."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.simulate.signals import settle
from logic2hw.verify.design import graph_of, require_one_clock
from logic2hw.verify.readback import DesignError, Nets

LANES = 64


class Clocked:
    """A port's value is a uint64 for each of its bits, with one bit a lane."""

    def __init__(self, nets: Nets, inputs: dict[str, int], outputs: dict[str, int]) -> None:
        found = {port: len(bits) for port, bits in (nets.inputs | nets.outputs).items()}
        if found != (expected := {"clk": 1} | inputs | outputs):
            raise DesignError(f"its ports and their widths are {found}, but should be {expected}")
        require_one_clock(nets)
        free = [*(net for port in inputs for net in nets.inputs[port]), *nets.registers]
        data = [data for data, _, _ in nets.registers.values()]
        graph, signals = graph_of(nets, free, [*data, *(net for bits in nets.outputs.values() for net in bits)])
        self._netlist = graph.netlist([0])
        self._values = np.zeros((self._netlist.nodes, 1), np.uint64)
        self._ports = {
            port: np.array([signals[net] for net in bits])
            for port, bits in (nets.inputs | nets.outputs).items()
            if port != "clk"
        }
        self._next = np.array([signals[net] for net in data], int)
        self._state = self._values[1 + len(free) - len(data) : 1 + len(free), 0]
        # A register with no initial value starts at random.
        initial = np.array([value for _, _, value in nets.registers.values()])
        self._state[:] = np.random.default_rng(0).integers(0, 2**64, len(data), np.uint64)
        self._state[initial == "0"], self._state[initial == "1"] = 0, 2**64 - 1

    def apply(self, **inputs: Array) -> None:
        for port, words in inputs.items():
            self._values[self._ports[port] >> 1, 0] = words
        settle(self._netlist, self._values)

    def __getitem__(self, port: str) -> Array:
        return self._read(self._ports[port])

    def tick(self) -> None:
        """A rising edge. Outputs follow after the next `apply`."""
        self._state[:] = self._read(self._next)

    def _read(self, signals: Array) -> Array:
        words: Array = self._values[signals >> 1, 0] ^ (-(signals & 1)).view(np.uint64)
        return words
