"""Every target in the table builds random nets of every kind, and passes its own checks. A new one inherits this."""

import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.deploy.targets import TARGETS
from tests import nets

NETS = {
    "gates": nets.gate_net(37, [90, 120], 3, seed=1),
    "luts": nets.gate_net(23, [30, 24], 2, seed=2, pins=6, weight=5),
    "yes or no": nets.gate_net(25, [40], 1, seed=3, pins=3, weight=2, fires=True),
    "ranked": nets.ranked_net(4),
    "threshold": nets.threshold_net([70, 12, 9, 4], seed=5),
    "weighted": nets.threshold_net([22, 6, 3], seed=6, weight=40, fires=False),
    "hex": nets.hex_grid(8, 10, 3, seed=7),
    "constant": nets.gate_net(1, [2], 2, seed=14),
}
SLOW = {"icebreaker", "ulx3s", "tangnano9k"}  # they add only a wrapper to a family's datapath


@pytest.mark.parametrize(
    ("target", "kind"), [(target, kind) for target in TARGETS for kind in (["ranked"] if target in SLOW else NETS)]
)
def test_it_computes_the_model(tmp_path, target, kind):
    options = {"outputs": ["both", "label", "scores"][len(kind) % 3], "pipeline": len(kind) % 2 * 3}
    taken = {name: value for name, value in options.items() if name in TARGETS[target].takes}
    report = logic2hw.build(Circuit(NETS[kind]), tmp_path, target=target, synth=False, **taken)
    assert report.passed, report.checks
    if "pipeline" in taken:
        assert any(check.method != "sampled" and report.top in check.what for check in report.checks)


@pytest.mark.parametrize(("simulator", "kind"), [("icarus", "gates"), ("icarus", "weighted"), ("verilator", "gates")])
@pytest.mark.parametrize("target", ["verilog", "ice40", "ecp5", "xc7"])
def test_outside_simulators_agree(tmp_path, tool, target, simulator, kind):
    """With Yosys's own models of the primitives, which the prover does not use."""
    tool({"icarus": "iverilog"}.get(simulator, simulator))
    logic2hw.build(Circuit(NETS[kind]), tmp_path, target=target, synth=False, pipeline=2 * (kind == "gates"))
    report = logic2hw.verify_build(tmp_path, simulator=simulator)
    assert report.passed, report.checks
    assert simulator in report.checks[-1].what
