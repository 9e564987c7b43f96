"""Synthesizing a design for a device, placing it and timing it."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from logic2hw.deploy.boards import Kit
from logic2hw.deploy.devices import Device
from logic2hw.deploy.job import Job
from logic2hw.deploy.spreading import spread
from logic2hw.errors import InputError
from logic2hw.tools import nextpnr, yosys
from logic2hw.verify.readback import Nets, read_synthesized

_HARNESS_FILE = "timing-harness.v"
_NETLIST = "synthesized.il"
_BLOCK_RAMS = {"SB_RAM40_4K": 1, "DP16KD": 1, "PDPW16KD": 1, "RAMB36E1": 1, "RAMB18E1": 0.5}
_BLOCK_RAMS |= dict.fromkeys(["SP", "SPX9", "SDPB", "SDPX9B", "DPB", "DPX9B"], 1)
_MULTIPLIERS = ("SB_MAC16", "MULT18X18D", "DSP48E1", "MULT18X18", "MULT9X9")
_XC7_MEMORY_LUTS = {
    "RAM32M": 4,
    "RAM64M": 4,
    "RAM64X1S": 1,
    "RAM64X1D": 2,
    "RAM128X1S": 2,
    "RAM128X1D": 4,
    "RAM256X1S": 4,
}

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


class TooLargeError(InputError):
    """The design needs more of some resource than the device has."""


@dataclass
class Fpga:
    """Runs a device's tools on the sources in a job's bench."""

    job: Job
    device: Device
    clock_mhz: float | None  # to be confirmed by routing
    kit: Kit | None

    def require_tools(self) -> None:
        for program in (*self.device.nextpnr[:1], *self.device.packer[:1]):
            nextpnr.command(program)

    def require_fit(self, needs: dict[str, int], bound: str = "") -> None:
        for resource, needed in needs.items():
            if needed > (limit := getattr(self.device, resource)):
                smaller = (
                    "Give --fold more clocks" if self.job.options.fold else "Shrink it with `logic2hw prune --fit`"
                )
                raise TooLargeError(
                    f"the design needs {bound}{needed:,} {resource_name(resource)}, {needed - limit:,} more than the "
                    f"{self.device.part}'s {limit:,}",
                    f"{smaller}, choose a larger --device or target, or write only the sources with --no-synth.",
                    str(self.job.circuit.path or "the model"),
                )

    def place(self, top: str) -> dict[str, Any]:
        """Return the facts of the design whose top is this module. On a board, leave the file `bitstream`."""
        source = f"{self.job.top}.v"
        flow = self.device.flow
        if self.kit:
            (self.job.bench / "pins").write_bytes((self.job.bench / (self.job.top + self.kit.pin_file)).read_bytes())
            facts = self._measured(self._synthesized(top, source, f"{top}.v")[0], flow.pins)
            fmax = self._timed(facts, flow.pins, flow.placed, "placed")
            nextpnr.pack(list(self.device.packer), self.job.bench)
            return facts | {"fmax_mhz": fmax, "routed": True, "clock_mhz": self.kit.clock_mhz}
        kinds, ports = self._synthesized(top, source)
        facts = self._measured(kinds)
        if not self.device.nextpnr:
            return facts
        (self.job.bench / _HARNESS_FILE).write_text(harness(top, ports), encoding="ascii")
        # A folded design takes long to synthesize, so the harness gets the netlist that has just been made.
        inner = _NETLIST if self.job.options.fold else source
        self._measured(self._synthesized("harness", inner, _HARNESS_FILE)[0])
        fmax = self._timed(facts)
        return facts | {"fmax_mhz": fmax, "routed": bool(self.clock_mhz)} if fmax else facts

    def netlist(self, primitives: dict[str, int]) -> Nets:
        """Return what synthesis made of the design that was placed last."""
        return read_synthesized((self.job.bench / _NETLIST).read_bytes(), self.device.flow.library, primitives)

    def logs(self) -> dict[str, bytes]:
        return {f"{self.job.top}.{log.name}": log.read_bytes() for log in sorted(self.job.bench.glob("*.log"))}

    def _synthesized(self, top: str, *sources: str) -> tuple[dict[str, int], dict[str, Any]]:
        """Leave `design.json`, and return the number of cells of each type, and the ports."""
        reading = "; ".join(f"read_{'rtlil' if name == _NETLIST else 'verilog'} {name}" for name in sources)
        script = f"{reading}; {self.device.flow.synthesis} -top {top}; write_json design.json"
        if _HARNESS_FILE not in sources:
            script += f"; select {top}; write_rtlil -selected {_NETLIST}"
        yosys.run(script, self.job.bench)
        module = json.loads((self.job.bench / "design.json").read_bytes())["modules"][top]
        kinds = Counter(cell["type"] for cell in module["cells"].values())
        return dict(sorted(kinds.items())), module["ports"]

    def _measured(self, kinds: dict[str, int], *options: str) -> dict[str, Any]:
        """Return the size of `design.json` once it is packed."""
        device = self.device
        if device.nextpnr:
            packing = [*device.nextpnr, "--json", "design.json", "--pack-only", *options]
            cells = nextpnr.run(packing, self.job.bench).used[device.flow.cell]
        else:  # a place on a carry chain takes its LUT, used or not
            luts = sum(count for kind, count in kinds.items() if kind.startswith(("LUT", "SRL")))
            cells = max(luts, 4 * kinds.get("CARRY4", 0)) + _weighed(kinds, _XC7_MEMORY_LUTS)
        hard = {
            "block_rams": _weighed(kinds, _BLOCK_RAMS),
            "multipliers": _weighed(kinds, dict.fromkeys(_MULTIPLIERS, 1)),
        }
        self.require_fit({"cells": cells} | hard)
        registers = sum(count for kind, count in kinds.items() if "FF" in kind or kind.startswith("FD"))
        part = {"name": device.part, "cells": device.cells, "full": round(cells / device.cells, 4)}
        return {"resources": {"cells": cells, "registers": registers} | hard, "primitives": kinds, "part": part}

    def _timed(self, facts: dict[str, Any], *options: str) -> float | None:
        """Routing takes far longer than placement, so it is done only where there is a clock rate to confirm."""
        if self.clock_mhz and self.device.grid and not self.job.options.fold:
            spread(self.job.bench / "design.json", self.device.grid, max(facts["resources"].values()))
        density = min(0.95, max(0.5, facts["part"]["full"] + 0.08))  # no denser than need be, for the router's sake
        options = (*options, "--placer-heap-beta", f"{density:.2f}")
        steps = ["--freq", f"{self.clock_mhz:g}"] if self.clock_mhz else ["--no-route"]
        common = ["--json", "design.json", "--timing-allow-fail"]
        return nextpnr.place_and_route([*self.device.nextpnr, *common, *steps, *options], self.job.bench).fmax_mhz


def resource_name(resource: str) -> str:
    return resource.replace("block_rams", "block RAMs")


def _weighed(kinds: dict[str, int], worths: Mapping[str, float]) -> int:
    return math.ceil(sum(count * worths.get(kind, 0) for kind, count in kinds.items()))


def harness(top: str, ports: dict[str, Any]) -> str:
    used, wiring = {"input": 0, "output": 0}, []
    for name, port in ports.items():
        direction, width = port["direction"], len(port["bits"])
        wiring.append(
            ".clk(clk)" if name == "clk" else f".{name}({direction.removesuffix('put')}[{used[direction]} +: {width}])"
        )
        used[direction] += width
    return _HARNESS.format(top=top, ports=", ".join(wiring), inputs=used["input"], outputs=used["output"] - 1)
