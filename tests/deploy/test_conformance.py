"""Every target in the table builds random nets of every kind, and passes its own checks. A new one inherits this."""

from itertools import product

import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.deploy.targets import TARGETS
from tests import nets
from tests.graph.random_graphs import residual_net

NETS = {
    "gates": nets.gate_net(37, [90, 120], 3, seed=1),
    "luts": nets.gate_net(23, [30, 24], 2, seed=2, pins=6, weight=5),
    "yes or no": nets.gate_net(25, [40], 1, seed=3, pins=3, weight=2, fires=True),
    "ranked": nets.ranked_net(4),
    "threshold": nets.threshold_net([70, 12, 9, 4], seed=5),
    "weighted": nets.threshold_net([22, 6, 3], seed=6, weight=40, fires=False),
    "hex": nets.hex_grid(8, 10, 3, seed=7),
    "several bits": residual_net(8),
    "constant": nets.gate_net(1, [2], 2, seed=14),
}
SLOW = {"icebreaker", "ulx3s", "tangnano9k"}  # they add only a wrapper to a family's datapath
CHOICES = {
    "outputs": ["both", "label", "scores"],
    "pipeline": [0, 3],
    "interface": ["parallel", "stream"],
    "optimize": ["size", "speed"],
}


def cases_of(target, shift):
    """Each combination of the target's options, and each kind of net, at least once. `shift` varies the pairing."""
    choices = {name: values for name, values in CHOICES.items() if name in TARGETS[target].takes}
    combinations = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    kinds = ["ranked"] if target in SLOW else list(NETS)
    for number in range(max(len(kinds), len(combinations))):
        kind, options = kinds[(number + shift) % len(kinds)], combinations[number % len(combinations)]
        yield pytest.param(target, kind, options, id="-".join(map(str, [target, kind, *options.values()])))


@pytest.mark.parametrize(
    ("target", "kind", "taken"), [case for shift, target in enumerate(TARGETS) for case in cases_of(target, shift)]
)
def test_it_computes_the_model(tmp_path, target, kind, taken):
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
