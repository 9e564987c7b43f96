"""Memories, in the plain form that every synthesis tool infers."""

from typing import Any

import numpy as np
from amaranth import Const
from amaranth.lib.memory import Memory

from logic2hw.common.arrays import Array
from logic2hw.fold.fabrics import Fabric


def rom(m: Any, fabric: Fabric, rows: Array, address: Any, name: str) -> Any:
    """Return the row of bits whose address was given a clock before."""
    depth, width = rows.shape
    words = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(rows, axis=1, bitorder="little")]
    if len(set(words)) == 1:
        return Const(words[0], width)
    attributes = {"rom_style": fabric.rom(depth, width).style} if fabric.is_known else {}
    m.submodules[name] = memory = Memory(shape=width, depth=depth, init=words, attrs=attributes)
    port = _named(memory.read_port(), name)
    m.d.comb += port.addr.eq(address)
    return port.data


def ram(m: Any, fabric: Fabric, depth: int, width: int, name: str) -> tuple[Any, Any]:
    """Return a write port and a read port. What is read from an address as it is written must not be used."""
    style = fabric.ram(depth, width).style.replace("logic", "registers")
    attributes = {"no_rw_check": 1} | ({"ram_style": style} if fabric.is_known else {})
    m.submodules[name] = memory = Memory(shape=width, depth=depth, init=[], attrs=attributes)
    return _named(memory.write_port(), f"{name}_write"), _named(memory.read_port(), f"{name}_read")


def _named(port: Any, name: str) -> Any:
    for member in ("addr", "data", "en"):
        getattr(port, member).name = f"{name}_{member}"
    return port
