"""The targets that are synthesized and placed on a device."""

import json
import math
from dataclasses import replace
from typing import Any

from logic2hw import progress
from logic2hw.deploy.devices import Device
from logic2hw.deploy.job import Job, Made
from logic2hw.deploy.options import Options
from logic2hw.deploy.rtl import Verilog, ports_of, sampled, word_of
from logic2hw.deploy.spreading import spread
from logic2hw.errors import InputError
from logic2hw.networks.validation import require
from logic2hw.synth import FAMILIES, Family, synthesize
from logic2hw.tools import nextpnr, yosys
from logic2hw.verify.checks import Check
from logic2hw.verify.readback import read_synthesized

_ATTEMPTS = 5  # at a clock rate, each with more stages
_HARNESS_FILE = "timing-harness.v"
_NETLIST = "synthesized.il"

# Far more bits than pins go in and out, so for timing they come from one shift register and go into another.
_HARNESS = """
module harness (input clk, input serial_in, output serial_out);
    reg [{inputs}:0] in;
    wire [{outputs}:0] out;
    reg [{outputs}:0] held, folded;
    {top} dut ({ports});
    always @(posedge clk) {{in, held, folded}} <= {{in[{inputs}-1:0], serial_in, out, folded << 1 ^ held}};
    assign serial_out = folded[{outputs}];
endmodule
"""


class Fpga(Verilog):
    def __init__(self, summary: str, devices: dict[str, Device]) -> None:
        self.summary, self._devices = summary, devices
        placed = any(device.nextpnr for device in devices.values())
        self.takes = Verilog.takes | {"device"} | ({"clock"} if placed else set())

    def device(self, options: Options) -> Device:
        name = (options.device or next(iter(self._devices))).lower()
        require(
            name in self._devices, f"this target has no device {name!r}", f"Choose from {', '.join(self._devices)}."
        )
        return self._devices[name]

    def family(self, options: Options) -> Family:
        return FAMILIES[self.device(options).family]

    def clock(self, options: Options) -> float | None:
        return options.clock

    def write(self, job: Job) -> Made:
        made = self.written(job, job.options.pipeline, self.clock(job.options))
        if job.options.synth:
            for program in (*self.device(job.options).nextpnr[:1], *self.device(job.options).packer[:1]):
                nextpnr.command(program)
            # Vendor-neutral Verilog does not come out smaller than our own mapping to four-input LUTs.
            own = made.facts["resources"].get("cells")
            self.require_fit(
                job, own or synthesize(job.circuit.netlist, FAMILIES["ecp5"], job.options.outputs).size, "at least "
            )
        return made

    def require_fit(self, job: Job, cells: int, bound: str = "") -> None:
        device = self.device(job.options)
        if cells > device.cells:
            raise InputError(
                f"the design needs {bound}{cells:,} cells, {cells - device.cells:,} more than the "
                f"{device.part}'s {device.cells:,}",
                "Shrink it with `logic2hw prune --fit`, choose a larger --device or target, or write "
                "only the sources with --no-synth.",
                str(job.circuit.path or "the model"),
            )

    def implement(self, job: Job, made: Made) -> Made:
        wanted, given = self.clock(job.options), made
        for attempt in range(1, _ATTEMPTS + 1):
            for name, content in made.sources.items():
                (job.bench / name).write_bytes(content)
            made = self.place(job, made)
            reached, stages = made.facts.get("fmax_mhz"), made.facts["latency_cycles"]
            if not wanted or reached is None or reached >= wanted:
                break
            more = self.written(job, math.ceil(stages * min(wanted / reached, 2)), None)
            if attempt == _ATTEMPTS or more.facts["estimated_mhz"] <= given.facts["estimated_mhz"]:
                shortfall = (
                    f"{stages} stages reach {reached:.1f} MHz, not {wanted:g}. Choose a slower clock or a "
                    "smaller model."
                )
                return Made(made.sources, made.facts | {"shortfall": shortfall}, self.logs(job))
            progress.note(f"{stages} stages reach {reached:.1f} MHz. Trying {more.facts['latency_cycles']}.")
            made = given = more
        logs = self.logs(job)
        check = self._check_netlist(job, made)
        if not check.passed:
            shortfall = "the synthesized netlist failed its check. Build it again with another release of Yosys."
            return Made(made.sources, made.facts | {"shortfall": shortfall}, logs, [check])
        return replace(made, products=made.products | logs, checks=[check])

    def is_implemented(self, facts: dict[str, Any]) -> bool:
        return "part" in facts

    def not_checked(self, job: Job) -> list[str]:
        if not job.options.synth:
            return super().not_checked(job)
        return [
            "The synthesized netlist is not proved: only `build` runs it, and on samples.",
            "Placement, routing and any bitstream are not checked against the model.",
        ]

    def _check_netlist(self, job: Job, made: Made) -> Check:
        def run() -> int:
            library = self.device(job.options).flow.library
            netlist = read_synthesized((job.bench / _NETLIST).read_bytes(), library, made.facts["primitives"])
            ports = ports_of(job.circuit, job.options.outputs)
            return self.run_samples(job, netlist, ports, made.facts["latency_cycles"])

        return sampled("the synthesized netlist against the reference model", run)

    def logs(self, job: Job) -> dict[str, bytes]:
        return {f"{job.top}.{log.name}": log.read_bytes() for log in sorted(job.bench.glob("*.log"))}

    def synthesized(self, job: Job, top: str, *sources: str) -> tuple[dict[str, int], dict[str, Any]]:
        """Leave `design.json`, and return the number of cells of each type, and the ports."""
        synthesis = self.device(job.options).flow.synthesis
        script = f"read_verilog {' '.join(sources)}; {synthesis} -top {top}; write_json design.json"
        if _HARNESS_FILE not in sources:
            script += f"; select {top}; write_rtlil -selected {_NETLIST}"
        yosys.run(script, job.bench)
        module = json.loads((job.bench / "design.json").read_bytes())["modules"][top]
        kinds = [cell["type"] for cell in module["cells"].values()]
        return {kind: kinds.count(kind) for kind in sorted(set(kinds))}, module["ports"]

    def measured(self, job: Job, kinds: dict[str, int], *options: str) -> dict[str, Any]:
        """The size of `design.json` once it is packed."""
        device = self.device(job.options)
        if device.nextpnr:
            used = nextpnr.run([*device.nextpnr, "--json", "design.json", "--pack-only", *options], job.bench).used
            cells = used[device.flow.cell]
        else:  # a place on a carry chain takes its LUT, used or not
            cells = max(
                sum(count for kind, count in kinds.items() if kind.startswith(("LUT", "SRL"))),
                4 * kinds.get("CARRY4", 0),
            )
        self.require_fit(job, cells)
        registers = sum(count for kind, count in kinds.items() if "FF" in kind or kind.startswith("FD"))
        part = {"name": device.part, "cells": device.cells, "full": round(cells / device.cells, 4)}
        return {"resources": {"cells": cells, "registers": registers}, "primitives": kinds, "part": part}

    def timed(self, job: Job, facts: dict[str, Any], *options: str) -> float | None:
        """Routing takes far longer than placement, so it is done only where there is a clock rate to confirm."""
        if self.clock(job.options) and (grid := self.device(job.options).grid):
            spread(job.bench / "design.json", grid, max(facts["resources"].values()))
        density = min(0.95, max(0.5, facts["part"]["full"] + 0.08))  # no denser than need be, for the router's sake
        options = (*options, "--placer-heap-beta", f"{density:.2f}")
        steps = ["--freq", f"{self.clock(job.options):g}"] if self.clock(job.options) else ["--no-route"]
        common = ["--json", "design.json", "--timing-allow-fail", "--seed", "1"]
        return nextpnr.run([*self.device(job.options).nextpnr, *common, *steps, *options], job.bench).fmax_mhz

    def place(self, job: Job, made: Made) -> Made:
        kinds, ports = self.synthesized(job, job.top, f"{job.top}.v")
        facts = made.facts | self.measured(job, kinds)
        if not self.device(job.options).nextpnr:
            return Made(made.sources, facts)
        (job.bench / _HARNESS_FILE).write_text(harness(job.top, ports), encoding="ascii")
        self.measured(job, self.synthesized(job, "harness", f"{job.top}.v", _HARNESS_FILE)[0])
        if fmax := self.timed(job, facts):
            words = math.ceil(job.circuit.network.inputs / (word_of(job) or math.inf)) or 1
            facts |= {
                "fmax_mhz": fmax,
                "routed": bool(self.clock(job.options)),
                "rows_per_second": int(fmax * 1e6 / words),
            }
        return Made(made.sources, facts)


def harness(top: str, ports: dict[str, Any]) -> str:
    used, wiring = {"input": 0, "output": 0}, []
    for name, port in ports.items():
        direction, width = port["direction"], len(port["bits"])
        wiring.append(
            ".clk(clk)" if name == "clk" else f".{name}({direction.removesuffix('put')}[{used[direction]} +: {width}])"
        )
        used[direction] += width
    return _HARNESS.format(top=top, ports=", ".join(wiring), inputs=used["input"], outputs=used["output"] - 1)
