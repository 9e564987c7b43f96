from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import Circuit
from logic2hw.graph import GraphBuilder
from logic2hw.netlist import parse
from logic2hw.networks import Network
from logic2hw.passes import simplify
from logic2hw.synth import FAMILIES, synthesize
from logic2hw.synth.cells import Lut
from logic2hw.synth.heap import signed_digits
from logic2hw.synth.tables import compose
from tests import nets

MAPPED = ["ice40", "ecp5", "xc7"]


def size(netlist, family, **options):
    return synthesize(netlist, FAMILIES[family], "scores", **options).size


def scores_of(netlist, family, x):
    """Evaluate the bit-level logic. The scores are unsigned."""
    datapath = synthesize(netlist, FAMILIES[family], "scores")
    values = [np.zeros(len(x), int), *x.T.astype(int)]
    for pins, table in datapath.logic.functions[len(values) :]:
        values.append(compose(table, [values[pin >> 1] ^ (pin & 1) for pin in pins], 1) + values[0])
    bits = np.array([values[bit >> 1] ^ (bit & 1) for bit in datapath.outputs["scores"]]).T
    return bits.reshape(len(x), netlist.outputs, -1) @ (1 << np.arange(netlist.score_width))


@given(nets.netlists, st.sampled_from(sorted(FAMILIES)))
def test_the_bit_level_logic_adds_up_to_the_scores(netlist, family):
    simple, x = simplify(netlist), nets.all_rows(netlist.inputs)
    totals = scores_of(simple, family, x)
    assert (totals == nets.evaluate(netlist, x) % 2**simple.score_width).all()


@pytest.mark.parametrize(("family", "most"), [("ice40", 1.52), ("ecp5", 1.52), ("xc7", 0.65)])
def test_cells_for_each_bit_counted(family, most):
    count = parse("inputs 255\nout0 = sum 0 " + " ".join(f"1*x{i}" for i in range(255)))
    assert size(count, family) <= most * 255


@pytest.mark.parametrize(("family", "most"), [("ice40", 0.85), ("ecp5", 0.75), ("xc7", 0.42)])
def test_neurons_share_adders(family, most):
    network = nets.threshold_net([128, 32, 10])
    assert size(Circuit(network).netlist, family) <= most * (128 * 32 + 32 * 10)


@pytest.mark.parametrize("family", MAPPED)
def test_votes_that_exclude_each_other_take_one_lut(family):
    netlist = parse("inputs 3\na = lut 0x8 x0 x1\nb = lut 0x4 x0 x2\nout0 = sum 0 1*a 1*b")
    assert size(netlist, family) == 1


@pytest.mark.parametrize("family", MAPPED)
def test_stages_shorten_the_period_and_a_clock_picks_them(family):
    netlist = Circuit(nets.gate_net(100, [600, 600], 4)).netlist
    periods = [synthesize(netlist, FAMILIES[family], pipeline=stages).period_ns for stages in (1, 2, 4)]
    assert periods[1] < 0.62 * periods[0]
    assert periods[2] < 0.38 * periods[0]
    assert synthesize(netlist, FAMILIES[family], clock_mhz=1000 / (periods[2] + 0.01)).latency == 4


@pytest.mark.parametrize("family", ["ice40", "ecp5"])
def test_no_lut_is_left_that_its_only_reader_has_room_for(family):
    datapath = synthesize(Circuit(nets.gate_net(200, [900, 900], 4)).netlist, FAMILIES[family], "scores")
    parts = [part for cell in datapath.cells for part in ([cell] if isinstance(cell, Lut) else cell)]
    reads = Counter([*datapath.outputs["scores"], *(pin for part in parts for pin in part.reads)])
    luts = {part.makes[0]: part.reads for part in parts if isinstance(part, Lut)}
    merged = [{*pins, *luts[pin]} - {pin} for pins in luts.values() for pin in pins if pin in luts and reads[pin] == 1]
    assert merged
    assert all(len(pins) > 4 or len({pin >> 1 for pin in pins}) < len(pins) for pins in merged)


def weighted_sums(inputs, outputs, weight, width, seed=7, fires=False):
    random = np.random.default_rng(seed)
    builder = GraphBuilder([inputs], width)
    last = builder.dense(builder.input, random.integers(-weight, weight + 1, (outputs, inputs)), seed % 9 - 4)
    if fires:  # into numbers of three bits, which a second layer weighs
        levels = builder.thresholds(last, np.arange(-3, 4) * weight * 2 ** (width - 1))
        last = builder.dense(levels, random.integers(-weight, weight + 1, (outputs, outputs)))
    return Circuit(Network(graph=builder.finish(last)))


@given(st.integers(0, 2**32), st.sampled_from([1, 7, 127]), st.integers(3, 7), st.sampled_from(sorted(FAMILIES)))
def test_shared_words_add_up_to_the_scores(seed, weight, width, family):
    circuit = weighted_sums(1 + seed % 5, 1 + seed % 7, weight, width, seed, fires=seed % 3 == 0)
    x = nets.bits(200, circuit.network.inputs, seed)
    expected = circuit.reference(x, encoded=True) % 2**circuit.simplified.score_width
    assert scores_of(circuit.simplified, family, x).tolist() == expected.tolist()


@pytest.mark.parametrize(("width", "most"), [(4, 1400), (8, 2350)])
def test_neurons_share_additions_of_words(width, most):
    assert size(weighted_sums(16, 16, 7, width).netlist, "ice40") <= most


@pytest.mark.parametrize(("target", "pipeline"), [("verilog", 0), ("ice40", 0), ("ice40", 2), ("ecp5", 0), ("xc7", 0)])
def test_a_design_with_shared_words_is_proved(tmp_path, target, pipeline):
    circuit = weighted_sums(5, 6, 31, 6, fires=True)
    report = logic2hw.build(circuit, tmp_path, target=target, pipeline=pipeline, synth=False)
    assert report.passed
    assert any(check.method == "proved" for check in report.checks)


@given(st.integers(-(2**40), 2**40))
def test_signed_digits_add_up_and_are_no_more_than_binary_ones(weight):
    digits = signed_digits(weight)
    assert sum(-(2**column) if is_negative else 2**column for column, is_negative in digits) == weight
    assert len(digits) <= weight.bit_count()
