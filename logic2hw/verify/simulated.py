"""Subjects that run in the fast simulator. They serve samples, so no proof and no exhaustive check rests on them."""

from logic2hw.circuit import Circuit
from logic2hw.simulate import Simulator
from logic2hw.verify.checks import Subject
from logic2hw.verify.crosscheck import design_subject
from logic2hw.verify.design import Design
from logic2hw.verify.ports import Ports
from logic2hw.verify.vectors import Vectors


def simulator_subject(circuit: Circuit) -> Subject:
    return lambda rows: {"scores": circuit.simulator.scores(rows)}


def design_subject_for(vectors: Vectors, design: Design, ports: Ports) -> Subject:
    """Return the trusted evaluation of a design where the vectors are every row, and otherwise a faster one."""
    trusted = design_subject(design, vectors.inputs, ports)
    if vectors.method == "exhaustive":
        return trusted
    simulator = Simulator(design.graph.netlist([signal for name in ports.names for signal in design.ports[name]]))
    return lambda rows: ports.unpack(simulator.scores(rows))
