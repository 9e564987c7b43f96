"""The architecture in which every gate and neuron has logic of its own."""

import json
import math
from collections.abc import Iterator
from typing import Any

from logic2hw.common.arrays import Array
from logic2hw.deploy.architecture import Architecture, Written
from logic2hw.deploy.job import Claim
from logic2hw.deploy.room import netlist_with_room
from logic2hw.deploy.rtl import examples, ports_of
from logic2hw.errors import InputError
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.verify.checks import Check
from logic2hw.verify.crosscheck import cross_check, reference_subject
from logic2hw.verify.design import unpipelined
from logic2hw.verify.equivalence import proof
from logic2hw.verify.hints import parse_hints
from logic2hw.verify.monitors import Core
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import DesignError
from logic2hw.verify.simulated import design_subject_for, simulator_subject


class Unrolled(Architecture):
    def write(self) -> Written:
        return self._written(self.job.options.pipeline, self.clock_mhz)

    def faster(self, earlier: Written, factor: float) -> Written | None:
        more = self._written(math.ceil(earlier.core.latency * factor), None)
        return more if more.facts["estimated_mhz"] > earlier.facts["estimated_mhz"] else None

    def least_cells(self, written: Written) -> int:
        """Vendor-neutral Verilog does not come out smaller than our own mapping to four-input LUTs."""
        own = written.facts["resources"].get("cells")
        return own or synthesize(self.job.circuit.netlist, FAMILIES["ecp5"], self.job.options.outputs).size

    def claimed_core(self, claim: Claim) -> Core:
        return Core(self.job.circuit.network.inputs, claim.ports, claim.latency)

    def examples(self, ports: Ports) -> tuple[Array, Array]:
        return examples(self.job, ports)

    def _written(self, stages: int, clock_mhz: float | None) -> Written:
        job = self.job
        netlist = netlist_with_room(job.circuit)
        family = FAMILIES[self.device.family if self.device else "generic"]
        datapath = synthesize(netlist, family, job.options.outputs, stages, clock_mhz)
        sources = self.language.datapath(job, datapath, self.module)
        sources[f"{job.top}.hints"] = json.dumps(datapath.hints(), separators=(",", ":"))
        sizes = {"cells": datapath.size} if family.lut_pins else {"gates": netlist.gates, "sums": netlist.sums}
        facts: dict[str, Any] = {
            "latency_cycles": datapath.latency,
            "resources": sizes | {"registers": datapath.registers},
        }
        if self.device:
            facts["estimated_mhz"] = round(1000 / datapath.period_ns, 1)
        core = Core(netlist.inputs, ports_of(job.circuit, job.options.outputs), datapath.latency)
        return Written(sources, facts, core)

    def check(self, claim: Claim) -> Iterator[Check]:
        job = self.job
        network = job.circuit.network
        ports = claim.ports
        reference = reference_subject(network)
        core = f"{'' if self.module == job.top else 'the core in '}{job.top}{self.language.suffix}"
        what = f"{core}, read back by Yosys, against the reference model"
        subjects = {"the simulator against the reference model": simulator_subject(job.circuit)}
        try:
            design = unpipelined(self.language.datapath_nets(job, claim, self.module), claim.latency)
            subjects[what] = design_subject_for(job.vectors, design, ports)
        except DesignError as error:
            yield Check.of(what, job.vectors.method, 0, error.cause)
        yield from (checks := cross_check(reference, subjects, job.vectors))
        if what not in subjects or job.vectors.method == "exhaustive" or not all(check.passed for check in checks):
            return
        try:
            content = claim.read(f"{job.top}.hints")
        except InputError:
            content = b""
        hints = parse_hints(content, network.inputs)
        yield proof(
            f"{core} equals the unsimplified model for every input",
            network.inputs,
            (reference, subjects[what]),
            claim.seconds,
            lambda prover: prover.design(network.lower(), design, hints, ports.score_width, ports.score_signed),
        )
