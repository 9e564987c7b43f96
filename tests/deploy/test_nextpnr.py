"""A router that never ends is stopped, and the design is placed again."""

import sys

import pytest

from logic2hw import ToolError
from logic2hw.tools import nextpnr

_ROUTER = """
import itertools, sys
if int(sys.argv[-1]) < int(sys.argv[1]):
    for iteration in itertools.count(1):
        print(f"Info:     iter={iteration} wires=2710 overused=2 overuse=2 archfail=NA")
print(f"Info: Max frequency for clock 'clk': {sys.argv[-1]}.00 MHz")
"""


def test_a_stalled_router_gets_another_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(nextpnr, "command", lambda program: [sys.executable, "-c", _ROUTER])
    assert nextpnr.place_and_route(["nextpnr", "3"], tmp_path).fmax_mhz == 3
    with pytest.raises(ToolError, match="stalled on 5 placements"):
        nextpnr.place_and_route(["nextpnr", "99"], tmp_path)
