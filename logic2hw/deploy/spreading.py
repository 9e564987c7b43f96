"""Keeping an ECP5 design from being placed more densely than its wiring can be routed.

A net's wiring is random, and nextpnr packs it as tightly as any other logic: its option for density is ignored on this
family. So idle LUTs are pinned over every other row, which leaves that row's routing to its neighbours.
"""

import json
from pathlib import Path

_FEWEST = 3000  # cells: smaller designs route as they are
_FULLEST = 0.8  # of the rows that are left
_LUTS_A_TILE = 8


def spread(design: Path, grid: tuple[range, list[int]], cells: int) -> None:
    """Change Yosys's JSON in place, if the part has the room."""
    columns, rows = grid
    if not _FEWEST <= cells <= _FULLEST * _LUTS_A_TILE * len(columns) * len(rows[::2]):
        return
    netlist = json.loads(design.read_bytes())
    top = next(module for module in netlist["modules"].values() if module["attributes"].get("top"))
    places = (
        f"X{x}/Y{y}/SLICE{part}.K{half}" for y in rows[1::2] for x in columns for part in "ABCD" for half in (0, 1)
    )
    idle = {"type": "LUT4", "parameters": {"INIT": "0" * 16}, "port_directions": {}, "connections": {}}
    top["cells"] |= {f"idle {place}": idle | {"attributes": {"BEL": place}} for place in places}
    design.write_text(json.dumps(netlist), encoding="ascii")
