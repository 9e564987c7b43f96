"""The room that a target has, and how much of it a circuit takes: what `prune --fit` is handed."""

import tempfile
from functools import lru_cache, partial
from pathlib import Path

from logic2hw.circuit import Circuit
from logic2hw.common.validation import require
from logic2hw.common.wording import amount_in
from logic2hw.deploy.folded import FULLEST
from logic2hw.deploy.hardware import Hardware
from logic2hw.deploy.job import Job, Target
from logic2hw.deploy.microcontrollers import Microcontroller
from logic2hw.deploy.options import Options
from logic2hw.deploy.software import looped_graph
from logic2hw.deploy.targets import TARGETS, find_target
from logic2hw.errors import InputError
from logic2hw.prune import Budget
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.verify.vectors import Vectors

_LINK = 250  # cells of a UART and its framing
_USUAL_PINS = 4  # of the LUTs of a family that we leave to Yosys to map
_SOFTWARE_PINS = 4  # as a table of six pins takes much more code
_DEFAULT_PROCESSOR = "cortex-m4"


def budget(wanted: str, outputs: str = "both") -> Budget:
    """For `BOARD`, `FAMILY`, `FAMILY:DEVICE`, `FAMILY:CELLS`, `PROCESSOR:FLASH`, or a flash size such as `32k`."""
    name, _, detail = (wanted if amount_in(wanted) is None else f"{_DEFAULT_PROCESSOR}:{wanted}").partition(":")
    target, amount = find_target(name), amount_in(detail)
    if isinstance(target, Microcontroller):
        require(amount, f"--fit {wanted} does not say how much flash there is", f"Give for example {name}:32k.")
        flash = lru_cache(256)(partial(_flash, target))
        return Budget(amount or 0, "bytes of flash", flash, _SOFTWARE_PINS, lambda circuit: bool(looped_graph(circuit)))
    if not (isinstance(target, Hardware) and target.devices):
        sized = ", ".join(key for key, each in TARGETS.items() if _has_a_size(each))
        raise InputError(f"the target {name} has no size to fit", f"Choose from {sized}.")
    devices = detail.lower() if amount is None or (name in ("ecp5", "ulx3s") and detail[-1] in "kK") else None
    options = Options(outputs=outputs, device=devices or None)
    limit = amount if amount and not devices else round(FULLEST * target.device(options).cells)
    pins = FAMILIES[target.device(options).family].lut_pins or _USUAL_PINS
    return Budget(limit, "cells", lru_cache(256)(partial(_cells, target, options)), pins)


def _has_a_size(target: Target) -> bool:
    return isinstance(target, Microcontroller) or (isinstance(target, Hardware) and bool(target.devices))


def _cells(target: Hardware, options: Options, circuit: Circuit) -> int:
    """A board's are estimated from above: each register is counted as a cell of its own."""
    family = FAMILIES[target.device(options).family]
    datapath = synthesize(circuit.netlist, family, options.outputs, 0, target.clock(options))
    if not target.kit:
        return datapath.size
    reply = sum(map(len, datapath.outputs.values()))
    return datapath.size + datapath.registers + circuit.network.inputs + reply + _LINK


def _flash(target: Microcontroller, circuit: Circuit) -> int:
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as bench:
        job = Job(circuit, "net", Options(), Vectors(circuit.network.inputs), Path(bench))
        return int(target.implement(job, target.write(job)).facts["resources"]["flash_bytes"])
