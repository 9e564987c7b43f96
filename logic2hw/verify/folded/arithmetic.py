"""Proving that each module of arithmetic is a pipeline that computes its function, for every input."""

from collections.abc import Iterable, Mapping

import numpy as np

from logic2hw.common.arrays import Array, every_row
from logic2hw.fold.kernels import Dot
from logic2hw.netlist import Netlist
from logic2hw.verify.crosscheck import design_subject
from logic2hw.verify.design import Design, require_ports, unpipelined
from logic2hw.verify.folded.hints import KernelHints
from logic2hw.verify.graph import FALSE, OR, XOR, negated
from logic2hw.verify.hints import parse_hints
from logic2hw.verify.ports import Ports
from logic2hw.verify.prover import Prover
from logic2hw.verify.readback import DesignError, Nets
from logic2hw.verify.solver import Deadline, IncrementalSolver
from logic2hw.verify.specification import Specification
from logic2hw.verify.vectors import EXHAUSTIVE_INPUTS


class Arithmetic:
    """Each method raises `DesignError` unless a module computes what is asked of it, after that many clocks."""

    def __init__(self, modules: Mapping[str, Nets], deadline: Deadline) -> None:
        self._modules = modules
        self._deadline = deadline

    def inputs_of(self, module: str) -> set[str]:
        return set(self._modules[module].inputs)

    def netlist(self, module: str, delay: int, netlist: Netlist, hints: KernelHints, ports: Ports) -> None:
        design = self._design(module, delay)
        require_ports(design, {"x": netlist.inputs} | ports.widths)
        prover = Prover(netlist.inputs, self._deadline.seconds_left, lambda values: None)
        if not prover.design(netlist, design, parse_hints(hints.circuit, netlist.inputs), hints.width, hints.signed):
            raise DesignError(f"the module {module} computes something else than it should")

    def product(self, module: str, delay: int, dot: Dot) -> None:
        """Try a multiplier on every input."""
        (bits,) = dot.operand_bits
        if dot.inputs > EXHAUSTIVE_INPUTS:
            raise DesignError(f"the module {module} has too many inputs to try them all")
        rows = every_row(dot.inputs)
        ports = Ports(["scores"], 1, bits + dot.magnitude_bits, score_signed=False)
        found = design_subject(self._design(module, delay), dot.inputs, ports)(rows)["scores"][:, 0]
        factors, constants = dot.meaning(rows[:, None, bits:])
        if (found != factors[:, 0] * (rows[:, :bits] @ 2 ** np.arange(bits)) + constants).any():
            raise DesignError(f"the module {module} gives a wrong product")

    def search(
        self, module: str, delay: int, lanes: int, width: int, cases: Iterable[tuple[int, Array, Array]]
    ) -> None:
        """In each case, with these bits after the totals, a lane's code must count the thresholds that it reaches."""
        design = self._design(module, delay)
        graph = design.graph
        meaning = Specification(graph)
        inputs = graph.leaves()[1:]
        bits = len(design.ports["scores"]) // lanes
        with IncrementalSolver(graph, self._deadline) as solver:
            for lane, row, thresholds in cases:
                total = inputs[lane * width :][:width]
                code = design.ports["scores"][lane * bits :][:bits]
                given = [signal ^ 1 ^ int(bit) for signal, bit in zip(inputs[lanes * width :], row, strict=True)]
                given.append(negated(meaning.reaches(total, 2**width - 1)))  # a total never is all ones
                any_differs = FALSE
                for count, threshold in enumerate([*thresholds.tolist(), 2**width], 1):
                    differs = graph.gate((meaning.reaches(total, threshold), meaning.reaches(code, count)), XOR)
                    any_differs = graph.gate((any_differs, differs), OR)
                if solver.possible([*given, any_differs]):
                    raise DesignError(f"lane {lane} of the module {module} has a wrong threshold")

    def _design(self, module: str, delay: int) -> Design:
        self._deadline.check()
        nets = self._modules[module]
        if nets.black_boxes or nets.memories:
            raise DesignError(f"the module {module} holds more than gates and registers")
        return unpipelined(nets, delay)
