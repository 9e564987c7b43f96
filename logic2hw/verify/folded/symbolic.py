"""Running a clocked design whose nets carry 0, 1, symbols or nothing known.

A symbol passes a gate only where the gate's other pins make it a wire. Any other use of one gives `UNKNOWN`. So what a
run shows of a symbol holds for both its values.
"""

from collections.abc import Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array, starts_of
from logic2hw.common.jit import helper, kernel
from logic2hw.verify.cells import BUFFER
from logic2hw.verify.design import require_clock, require_one_clock
from logic2hw.verify.readback import Box, DesignError, Nets

UNKNOWN = 2
FIRST_SYMBOL = 3
_FIRST_PIN = 3  # a gate's action is 0, 1, UNKNOWN, or this plus the pin that it passes on
_LABELS = {"0": 0, "1": 1}


class Circuit(NamedTuple):
    """A design as arrays. `labels`, by net, and `contents` are its state."""

    labels: Array
    contents: Array  # of all memories
    gate_nets: Array
    gate_starts: Array  # in `pins`
    pins: Array
    gate_actions: Array  # where in `actions` each gate's begin
    actions: Array  # for each setting of a gate's pins, read as a number in base 3
    register_nets: Array
    register_data: Array
    next_state: Array
    memories: Array  # a row each: see `_memory_row`
    memory_nets: Array


_AFTER_GATES, _CONTENTS, _DEPTH, _WIDTH, _ADDRESS_BITS, _READ_ADDRESS, _READ_DATA = range(7)
_WRITE_ADDRESS, _WRITE_DATA, _WRITE_ENABLE = range(7, 10)
_MEMORY_PORTS = ("RD_ADDR", "RD_DATA", "WR_ADDR", "WR_DATA", "WR_EN")


class Symbolic:
    """Every register and every writable memory starts unknown. The inputs and the outputs of boxes are `free`."""

    def __init__(self, nets: Nets) -> None:
        require_one_clock(nets)
        self._nets = nets
        self._indices: dict[str, int] = {}
        gates: list[str] = []
        gates_before = {}  # by memory
        for step in self._in_order():
            if isinstance(step, int):
                gates_before[step] = len(gates)
            elif _is_wire(*nets.drivers[step]):
                self._indices[step] = self._index(nets.drivers[step][0][0])
            else:
                gates.append(step)
        memories = []
        contents = [np.empty(0, np.int64)]
        memory_nets: list[int] = []
        for number, count in gates_before.items():
            memories.append(self._memory_row(nets.memories[number], count, sum(map(len, contents)), memory_nets))
            contents.append(_initial_contents(nets.memories[number]))
        drivers = [nets.drivers[net] for net in gates]
        kinds = dict.fromkeys((table, len(pins)) for pins, table in drivers)
        actions = [_actions(*kind) for kind in kinds]
        action_starts = dict(zip(kinds, starts_of(np.array([len(each) for each in actions], int)), strict=False))
        for bits in (*nets.inputs.values(), *nets.outputs.values()):
            self.nets(bits)
        for box in nets.black_boxes.values():
            self.nets([net for bits in box.ports.values() for net in bits])
        self.circuit = Circuit(
            gate_nets=self.nets(gates),
            gate_starts=starts_of(np.array([len(pins) for pins, _ in drivers], int)),
            pins=self.nets([pin for pins, _ in drivers for pin in pins]),
            gate_actions=np.array([action_starts[table, len(pins)] for pins, table in drivers], np.int64),
            actions=np.concatenate(actions),
            register_nets=self.nets(list(nets.registers)),
            register_data=self.nets([register.data for register in nets.registers.values()]),
            next_state=np.empty(len(nets.registers), np.int64),
            memories=np.array(memories, np.int64).reshape(-1, _WRITE_ENABLE + 1),
            memory_nets=np.array(memory_nets, np.int64),
            contents=np.concatenate(contents),
            labels=np.full(len(self._indices), UNKNOWN, np.int64),
        )
        driven = [self.circuit.gate_nets, self.circuit.register_nets]
        driven += [self.nets(box.ports["RD_DATA"]) for box in nets.memories]
        self.free = np.setdiff1d(list(self._indices.values()), np.concatenate(driven))

    def nets(self, names: list[str]) -> Array:
        """Return the indices of nets. Those that are joined by plain wires have the same."""
        return np.array([self._index(name) for name in names], np.uint32)

    def reset(self) -> None:
        """Take one clock with `rst` high, and nothing else known of the inputs."""
        self.circuit.labels[self.free] = UNKNOWN
        self.circuit.labels[self.nets(self._nets.inputs["rst"])] = 1
        _clock(self.circuit)

    def allow_power_up(self) -> None:
        """Forget each register that differs from its initial value, so that a run also holds from power-up."""
        initial = [_LABELS.get(register.initial, UNKNOWN) for register in self._nets.registers.values()]
        nets = self.circuit.register_nets
        self.circuit.labels[nets[self.circuit.labels[nets] != initial]] = UNKNOWN

    def hold_low(self, port: str) -> None:
        """Keep an input at 0 from now on."""
        nets = self.nets(self._nets.inputs[port])
        self.circuit.labels[nets] = 0
        self.free = np.setdiff1d(self.free, nets)

    def constants(self) -> Array:
        """Return the registers and then the memories' contents, with every symbol as `UNKNOWN`."""
        state = np.concatenate([self.circuit.labels[self.circuit.register_nets], self.circuit.contents])
        return np.asarray(np.minimum(state, UNKNOWN))

    def _index(self, name: str) -> int:
        return self._indices.setdefault(name, len(self._indices))

    def _in_order(self) -> Iterator[str | int]:
        """Yield each gate's net and each memory's number, after all that it reads."""
        nets = self._nets
        gates = {net: pins for net, (pins, _) in nets.drivers.items() if net not in nets.registers}
        order: TopologicalSorter[str | int] = TopologicalSorter(gates)
        read = [net for box in nets.memories for net in box.ports["RD_DATA"]]
        if len(set(read) - nets.drivers.keys()) < len(read):
            raise DesignError("the output of a memory has a second driver")
        for number, box in enumerate(nets.memories):
            require_plain_memory(nets, box)
            order.add(number, *(net for port in ("RD_ADDR", "WR_ADDR", "WR_EN") for net in box.ports.get(port, ())))
            for net in box.ports["RD_DATA"]:
                order.add(net, number)
        try:
            yield from (step for step in order.static_order() if isinstance(step, int) or step in gates)
        except CycleError as error:
            raise DesignError(f"{error.args[1][0]} depends on itself") from error

    def _memory_row(self, box: Box, after_gates: int, contents: int, memory_nets: list[int]) -> list[int]:
        """Return a memory's place and sizes, and where each of its ports starts in `memory_nets`, or -1."""
        row = [after_gates, contents, _number(box, "SIZE"), _number(box, "WIDTH"), _number(box, "ABITS")]
        for port in _MEMORY_PORTS:
            row.append(len(memory_nets) if port in box.ports else -1)
            memory_nets += [self._index(net) for net in box.ports.get(port, ())]
        return row


def require_plain_memory(nets: Nets, box: Box) -> None:
    """Refuse all but a memory from address 0, with one unclocked read port and at most one write port on `clk`."""
    writes = _number(box, "WR_PORTS")
    expected = {"OFFSET": 0, "RD_PORTS": 1, "RD_CLK_ENABLE": 0}
    if writes:
        expected |= {"WR_PORTS": 1, "WR_CLK_ENABLE": 1, "WR_CLK_POLARITY": 1}
    if any(_number(box, name) != value for name, value in expected.items()):
        raise DesignError(f"the memory {box.parameters['MEMID']} has other ports than one to read and one to write")
    if writes:
        require_clock(nets, box.ports["WR_CLK"][0])


def depth_of(memory: Box) -> int:
    return _number(memory, "SIZE")


def _number(box: Box, parameter: str) -> int:
    return int(box.parameters[parameter], 2)


def _initial_contents(box: Box) -> Array:
    contents = np.full(_number(box, "SIZE") * _number(box, "WIDTH"), UNKNOWN, np.int64)
    if not _number(box, "WR_PORTS"):
        digits = np.frombuffer(box.parameters["INIT"].encode(), np.uint8)[::-1][: len(contents)]
        contents[: len(digits)] = np.minimum(digits - ord("0"), UNKNOWN)
    return contents


def _is_wire(pins: list[str], table: int) -> bool:
    return len(pins) == 1 and table == BUFFER


@cache
def _actions(table: int, pins: int) -> Array:
    """Return what a gate gives where each pin, the first being the top digit, is 0, 1 or neither."""
    actions = []
    for setting in product(range(3), repeat=pins):
        rows = list(product(*((0, 1) if value == UNKNOWN else (value,) for value in setting)))
        results = [table >> sum(bit << pin for pin, bit in enumerate(row)) & 1 for row in rows]
        passed = [_FIRST_PIN + pin for pin in range(pins) if results == [row[pin] for row in rows]]
        actions.append(results[0] if len(set(results)) == 1 else [*passed, UNKNOWN][0])
    return np.array(actions, np.uint8)


@kernel
def _clock(circuit: Circuit) -> None:
    settle(circuit)
    tick(circuit)


@helper
def settle(circuit: Circuit) -> None:
    """Give every net its label, from those of the registers, the memories and the free nets."""
    done = 0
    for memory in circuit.memories:
        _settle_gates(circuit, done, memory[_AFTER_GATES])
        done = memory[_AFTER_GATES]
        _read(circuit, memory)
    _settle_gates(circuit, done, len(circuit.gate_nets))


@helper
def tick(circuit: Circuit) -> None:
    """Take a rising edge."""
    for memory in circuit.memories:
        if _may_write(circuit, memory):
            _write(circuit, memory)
    for register in range(len(circuit.register_nets)):
        circuit.next_state[register] = circuit.labels[circuit.register_data[register]]
    for register in range(len(circuit.register_nets)):
        circuit.labels[circuit.register_nets[register]] = circuit.next_state[register]


@helper
def _settle_gates(circuit: Circuit, begin: int, end: int) -> None:
    labels = circuit.labels
    for gate in range(begin, end):
        first = circuit.gate_starts[gate]
        setting = 0
        for pin in range(first, circuit.gate_starts[gate + 1]):
            setting = 3 * setting + min(labels[circuit.pins[pin]], UNKNOWN)
        action = circuit.actions[circuit.gate_actions[gate] + setting]
        is_wire = action >= _FIRST_PIN
        labels[circuit.gate_nets[gate]] = labels[circuit.pins[first + action - _FIRST_PIN]] if is_wire else action


@helper
def _address(circuit: Circuit, memory: Array, start: int) -> int:
    """Return the address on a port, or -1 if it is not known or lies past the end."""
    address = 0
    for place in range(memory[_ADDRESS_BITS]):
        bit = circuit.labels[circuit.memory_nets[start + place]]
        if bit > 1:
            return -1
        address |= bit << place
    return address if 0 <= address < memory[_DEPTH] else -1


@helper
def _may_write(circuit: Circuit, memory: Array) -> bool:
    if memory[_WRITE_ENABLE] >= 0:
        for place in range(memory[_WIDTH]):
            if circuit.labels[circuit.memory_nets[memory[_WRITE_ENABLE] + place]]:
                return True
    return False


@helper
def _read(circuit: Circuit, memory: Array) -> None:
    """A word that is read while it may be written is unknown, as block RAMs differ in that."""
    address = _address(circuit, memory, memory[_READ_ADDRESS])
    if _may_write(circuit, memory):
        written = _address(circuit, memory, memory[_WRITE_ADDRESS])
        if written < 0 or written == address:
            address = -1
    for place in range(memory[_WIDTH]):
        label = UNKNOWN if address < 0 else circuit.contents[memory[_CONTENTS] + address * memory[_WIDTH] + place]
        circuit.labels[circuit.memory_nets[memory[_READ_DATA] + place]] = label


@helper
def _write(circuit: Circuit, memory: Array) -> None:
    address = _address(circuit, memory, memory[_WRITE_ADDRESS])
    if address < 0:
        for place in range(memory[_DEPTH] * memory[_WIDTH]):
            circuit.contents[memory[_CONTENTS] + place] = UNKNOWN
        return
    for place in range(memory[_WIDTH]):
        enable = circuit.labels[circuit.memory_nets[memory[_WRITE_ENABLE] + place]]
        if enable:
            label = circuit.labels[circuit.memory_nets[memory[_WRITE_DATA] + place]]
            circuit.contents[memory[_CONTENTS] + address * memory[_WIDTH] + place] = label if enable == 1 else UNKNOWN
