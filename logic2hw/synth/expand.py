"""From a netlist to bit-level logic, a layer of sums at a time."""

from collections import defaultdict
from collections.abc import Sequence

from logic2hw.common import progress
from logic2hw.common.validation import require
from logic2hw.netlist import LUT, Cell, Netlist
from logic2hw.synth.argmax import argmax, at_least
from logic2hw.synth.compress import compress
from logic2hw.synth.families import Family
from logic2hw.synth.logic import Logic, Number, Terms
from logic2hw.synth.mapping import cover
from logic2hw.synth.sharing import share
from logic2hw.synth.votes import absorb
from logic2hw.synth.words import heaps_with_shared_words

MAX_PORT_BITS = 2**20  # Writing and checking a design take about 2 KB for each.


def expand(netlist: Netlist, family: Family, ports: Sequence[str]) -> tuple[Logic, dict[str, list[int]]]:
    """The logic, with a cut for every gate, and the signals of each port."""
    cause = f"{netlist.inputs:,} input bits are more than the {MAX_PORT_BITS:,} that unrolled hardware can take"
    require(netlist.inputs <= MAX_PORT_BITS, cause, "Use a model with fewer inputs, or --target c.")
    expander = _Expander(netlist, family)
    with progress.task("Mapping the circuit", len(netlist)) as advance:
        for cells in _layers(netlist):
            expander.add(cells)
            advance(len(cells))
    logic, scores = expander.logic, [expander.scores[node] for node in sorted(expander.scores)]
    made = {
        port: [bit for bits in scores for bit in bits] if port == "scores" else argmax(logic, netlist, scores)
        for port in ports
    }
    operands = [pin for signal in logic.ripples for pin in logic.functions[signal >> 1].pins]
    cover(logic, family, [*operands, *(bit for bits in made.values() for bit in bits)], expander.uncovered)
    return logic, made


def _layers(netlist: Netlist) -> list[list[Cell]]:
    """Cells by the number of sums on their longest path from the inputs."""
    depths, layers = [0] * netlist.first_cell, defaultdict(list)
    for cell in netlist.cells():
        if cell.summed_in == cell.node:
            depth = max((depths[pin >> 1] for pin in cell.pins), default=0)
        else:
            depth = depths[cell.summed_in] - 1
        layers[depth].append(cell)
        depths.append(depth + (cell.kind != LUT))
    return [layers[depth] for depth in sorted(layers)]


class _Expander:
    def __init__(self, netlist: Netlist, family: Family) -> None:
        self._netlist, self._family = netlist, family
        self._signals = {node: 2 * node for node in range(netlist.first_cell)}
        self.logic = Logic(netlist.inputs)
        self.scores: dict[int, list[int]] = {}
        self.uncovered = 2 * netlist.first_cell

    def add(self, cells: list[Cell]) -> None:
        logic, family = self.logic, self._family
        for cell in cells:
            if cell.kind == LUT:
                logic.section = f"Layer {cell.origin[0]}"
                self._signals[cell.node] = logic.gate(self._pins(cell), cell.value, cell.name)
        sums = [cell for cell in cells if cell.kind != LUT]
        keys = {cell.node: self._number(cell) for cell in sums if cell.summed_in == cell.node}
        new = [key for key in dict.fromkeys(keys.values()) if key not in logic.numbers]
        logic.section, logic.stem = "Adders that several sums share", "shared"
        first_shared = len(logic.functions)
        heaps = dict(zip(new, heaps_with_shared_words(logic, family, new), strict=True))
        roots = [pin for function in logic.functions[first_shared:] for pin in function.pins]
        share(logic, family, list(heaps.values()))
        roots += (bit for heap in heaps.values() for bits in heap.columns for bit in bits)
        reads = cover(logic, family, roots, self.uncovered)
        self.uncovered = 2 * len(logic.functions)
        numbers: dict[int, Number] = {}  # by the node of their sum
        for cell in sums:
            output = cell.node - (self._netlist.nodes - self._netlist.outputs)
            logic.section = f"Score {output}" if output >= 0 else f"Neuron {cell.name}"
            logic.stem = f"score{output}" if output >= 0 else cell.name
            if key := keys.get(cell.node):
                if key not in logic.numbers:
                    absorb(logic, family, heaps[key], reads)
                    logic.numbers[key] = Number(*key[:2], compress(logic, family, heaps[key]))
                numbers[cell.node] = logic.numbers[key]
            number = numbers[cell.summed_in]
            if output >= 0:
                self.scores[cell.node] = number.bits
            else:
                self._signals[cell.node] = at_least(logic, number.bits, number.constant - cell.value)

    def _pins(self, cell: Cell) -> list[int]:
        return [self._signals[pin >> 1] ^ (pin & 1) for pin in cell.pins]

    def _number(self, cell: Cell) -> tuple[Terms, int, int]:
        """The terms, constant and width of what is added up. A neuron counts from its least total."""
        terms = tuple(sorted(zip(cell.weights, self._pins(cell), strict=True), key=lambda term: term[1]))
        if cell.node >= self._netlist.nodes - self._netlist.outputs:
            return terms, cell.value, self._netlist.score_width
        return terms, -sum(min(weight, 0) for weight in cell.weights), max(sum(map(abs, cell.weights)).bit_length(), 1)
