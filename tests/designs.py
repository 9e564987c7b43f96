"""Reading designs back and proving them, without a build folder."""

import json
import re

from logic2hw import Circuit, emit
from logic2hw.deploy.rtl import ports_of
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.verify.crosscheck import design_subject, reference_subject
from logic2hw.verify.design import unpipelined
from logic2hw.verify.equivalence import proof
from logic2hw.verify.hints import parse_hints
from logic2hw.verify.readback import read_back


def edit(path, pattern, replacement):
    """Change the first match in a file, which must have one."""
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count
    path.write_text(text)


class Built:
    def __init__(self, network, family="generic", outputs="both", pipeline=0):
        self.circuit, self.pipeline = Circuit(network), pipeline
        self.datapath = synthesize(self.circuit.netlist, FAMILIES[family], outputs, pipeline)
        self.source, self.hints = emit.to_verilog(self.datapath, "top"), json.dumps(self.datapath.hints())
        self.ports, self.reference = ports_of(self.circuit, outputs), reference_subject(network)

    def read(self, source=None):
        """The design, and the function that simulates it."""
        design = unpipelined(read_back((source or self.source).encode(), "verilog", "top"), self.pipeline)
        return design, design_subject(design, self.circuit.network.inputs, self.ports)

    def prove(self, design, subject, hints=None, seconds=60):
        """By the prover alone, with no sampling before it."""
        network, ports = self.circuit.network, self.ports
        parsed = parse_hints((self.hints if hints is None else hints).encode(), network.inputs)

        def prove(prover):
            return prover.design(network.lower(), design, parsed, ports.score_width, ports.score_signed)

        return proof("it", network.inputs, (self.reference, subject), seconds, prove)
