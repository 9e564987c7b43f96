"""The table of targets."""

from collections.abc import Callable
from dataclasses import dataclass

from logic2hw import emit
from logic2hw.errors import InputError
from logic2hw.verify.readback import DesignError, Graph, read_back


@dataclass(frozen=True)
class Target:
    summary: str
    suffix: str  # of the design's file
    write: Callable[[emit.Datapath, str], str]
    read: Callable[[bytes, str], Graph]


def _read_verilog(source: bytes, top: str) -> Graph:
    return read_back(source, "verilog", top)


def _read_amaranth(source: bytes, top: str) -> Graph:
    from amaranth.back import rtlil

    try:
        text = rtlil.convert(emit.load_component(source.decode(), top)(), top, emit_src=False)
    except Exception as error:  # an edited file can fail in any way that Python or Amaranth can
        raise DesignError(f"it does not elaborate: {getattr(error, 'cause', error)}") from error
    return read_back(text.encode(), "rtlil", top)


TARGETS = {
    "verilog": Target("Vendor-neutral Verilog-2005", ".v", emit.to_verilog, _read_verilog),
    "amaranth": Target("An Amaranth wiring.Component", ".py", emit.to_amaranth_source, _read_amaranth),
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"there is no target {name!r}", f"Choose from {', '.join(TARGETS)}.")
    return TARGETS[name]
