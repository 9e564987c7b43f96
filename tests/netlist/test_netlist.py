import numpy as np
import pytest
from hypothesis import given

from logic2hw.errors import InputError, InvariantError
from logic2hw.netlist import Builder, Readout, parse, to_text
from tests import nets


@given(nets.netlists)
def test_the_text_form_parses_to_the_same_netlist(netlist):
    again = parse(to_text(netlist))
    assert list(again.cells()) == list(netlist.cells())
    assert (again.inputs, again.outputs) == (netlist.inputs, netlist.outputs)


@given(nets.netlists)
def test_every_score_fits_its_width(netlist):
    scores, width = nets.evaluate(netlist, nets.all_rows(netlist.inputs)), netlist.score_width
    low = -(2 ** (width - 1)) if netlist.score_signed else 0
    assert low <= scores.min() <= scores.max() < low + 2**width


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("out0 = sum 0 1*y", "line 2 reads 'y'"),
        ("out0 = lut 0x8 x0 x1", "is an output but no sum"),
        ("n = lut 0x1f x0 x1\nout0 = sum 0", "table longer than its pins address"),
        ("out0 = sum 0\nout1 = sum 0 1*out0", "a later node or an output"),
        ("out0 = nand x0", "line 2 is no new cell"),
    ],
)
def test_text_that_breaks_a_rule_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        parse(f"inputs 2\n{cell}")


def test_a_cell_may_not_read_itself():
    builder = Builder(1)
    builder.bits(builder.luts([[4]], [1]))
    with pytest.raises(InvariantError, match="cell 0 reads itself"):
        builder.finish(1)


@given(nets.seeds)
def test_labels_follow_the_real_outputs(seed):
    random = np.random.default_rng(seed)
    scale, offset = random.choice([1, 1, 1, -1, 0.5], 3), random.choice([0, 0, 0.25, 2], 3)
    readout = Readout.of(scale[:, None] * np.arange(-2, 3) + offset[:, None], -2, scale, offset)
    scores = random.integers(-2, 3, (200, 3))
    assert (readout.labels(scores) == (scores * scale + offset).argmax(axis=1)).all()


def test_one_positive_scale_needs_no_ranks():
    readout = Readout.of(np.tile(np.arange(5) / 3, (2, 1)), 0, np.full(2, 1 / 3), np.zeros(2))
    assert (readout.ranks, readout.scale) == (None, (1 / 3,))
