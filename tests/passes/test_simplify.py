import pytest
from hypothesis import given

from logic2hw.netlist import parse, to_text
from logic2hw.passes import fuse, simplify
from tests import nets


@pytest.mark.parametrize("transform", [simplify, fuse])
@given(netlist=nets.netlists)
def test_the_function_is_kept(transform, netlist):
    x, result = nets.all_rows(netlist.inputs), transform(netlist)
    assert (nets.evaluate(result, x) == nets.evaluate(netlist, x)).all()
    assert len(result) <= len(netlist)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a = lut 0x8 x0 0; out0 = sum 0 1*a 1*~a", "out0 = sum 1"),
        ("a = lut 0x1 x0; b = lut 0x1 a; out0 = sum 0 1*b", "out0 = sum 0 +1*x0"),
        ("a = lut 0x8 x0 x1; b = lut 0x7 x1 x0; out0 = sum 0 3*a 1*b", "n0 = lut 0x8 x0 x1; out0 = sum 1 +2*n0"),
        ("dead = lut 0x6 x0 x1; out0 = sum 0 1*x1 1*x1", "out0 = sum 0 +2*x1"),
        ("a = lut 0x6 x0 x0; out0 = sum 0 1*a", "out0 = sum 0"),
        ("n = sum -2 1*x0 1*x1; out0 = sum 0 1*n", "n0 = lut 0x8 x0 x1; out0 = sum 0 +1*n0"),
    ],
)
def test_what_folds(before, after):
    text = to_text(simplify(parse("inputs 2\n" + before.replace("; ", "\n"))))
    assert "; ".join(text.replace(" @0.0", "").splitlines()[1:]) == after
