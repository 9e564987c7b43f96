import pytest

from logic2hw.emit.expressions import Language, template


@pytest.mark.parametrize("carry_by_xor", [False, True])
def test_every_table_of_three_pins_is_its_expression(carry_by_xor):
    language = Language(("0", "-1"), "choose({}, {}, {})", carry_by_xor=carry_by_xor)
    names = {"a": 0xAA, "b": 0xCC, "c": 0xF0, "choose": lambda select, one, zero: select & one | ~select & zero}
    for table in range(256):
        assert eval(template(table, 3, language).format(*"abc"), names) & 0xFF == table
