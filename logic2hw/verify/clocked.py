"""Simulating a design with its registers, in 64 independent lanes."""

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.simulate.signals import settle
from logic2hw.verify.machine import Machine

LANES = 64
ALL_LANES = 2**LANES - 1


class Clocked:
    """A port's value, and the state, are a uint64 for each bit, with one bit a lane."""

    def __init__(self, machine: Machine) -> None:
        self._netlist = machine.graph.netlist([0])
        self._values = np.zeros((self._netlist.nodes, 1), np.uint64)
        self._ports = {port: np.array(signals) for port, signals in (machine.inputs | machine.outputs).items()}
        self._next = np.array(machine.next_state, int)
        self.state = self._values[1 + machine.input_bits : 1 + machine.graph.inputs, 0]
        # A register with no initial value starts at random.
        noise = np.random.default_rng(0).integers(0, 2**64, len(self.state), np.uint64).tolist()
        words = [
            word if value is None else value * ALL_LANES
            for word, value in zip(noise, machine.initial_state, strict=True)
        ]
        self.state[:] = np.array(words, np.uint64)

    def apply(self, **inputs: Array) -> None:
        for port, words in inputs.items():
            self._values[self._ports[port] >> 1, 0] = words
        settle(self._netlist, self._values)

    def __getitem__(self, port: str) -> Array:
        return self._read(self._ports[port])

    def tick(self) -> None:
        """Take a rising edge. Outputs follow after the next `apply`."""
        self.state[:] = self._read(self._next)

    def _read(self, signals: Array) -> Array:
        words: Array = self._values[signals >> 1, 0] ^ (-(signals & 1)).view(np.uint64)
        return words
