"""Hardware with the encoder inside gives the model's own answers on unrounded values."""

import struct
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logic2hw
from logic2hw import Circuit
from logic2hw.netlist import Builder
from logic2hw.networks import Binary, OneHot, Tabular, Thermometer
from logic2hw.networks.number_formats import Float32, parse_format
from logic2hw.networks.raw import RawNet
from logic2hw.networks.raw_formats import suiting_formats
from logic2hw.train import train_gates
from tests import nets

CASES = Path(__file__).parents[1] / "fixtures/cases"
LOAN = CASES / "loan.csv"
MIXED = CASES / "mixed-table.csv"
AROUND_NAN = [sign + 0x7F80_0000 + step for sign in (0, 2**31) for step in (-1, 0, 1, 2**22, 2**23 - 1)]

_BENCH = """
module bench;
    reg [{bits}-1:0] rows [0:{rows}-1];
    reg [{bits}-1:0] x;
    integer row;
    net dut (.x(x));
    initial begin
        $readmemh("rows.hex", rows);
        for (row = 0; row < {rows}; row = row + 1) begin
            x = rows[row];
            #1 $display("%0d", dut.label);
        end
    end
endmodule
"""


def port_value(row, formats):
    """Return a row as the manual says that `x` takes it, and its width."""
    value = place = 0
    for feature, text in zip(row, formats, strict=True):
        number, _, divisor = text.partition("/")
        bits = int(number[1:])
        if text == "f32":
            (pattern,) = struct.unpack("<I", struct.pack("<f", feature))
        else:
            pattern = round(feature * float(divisor or 1)) % 2**bits
        value |= pattern << place
        place += bits
    return value, place


def labels_in_icarus(folder, x, formats):
    values = [port_value(row, formats) for row in x.tolist()]
    (folder / "rows.hex").write_text("".join(f"{value:x}\n" for value, _ in values))
    (folder / "bench.v").write_text(_BENCH.format(bits=values[0][1], rows=len(x)))
    subprocess.run(["iverilog", "-o", "bench", "bench.v", "net.v"], cwd=folder, check=True)
    return list(map(int, subprocess.check_output(["vvp", "-n", "bench"], cwd=folder).split()))


@pytest.fixture(scope="module")
def loan(tmp_path_factory):
    path = tmp_path_factory.mktemp("loan") / "net.l2hw"
    train_gates(LOAN, epochs=30).circuit.save(path)
    return path


@pytest.mark.parametrize(("data", "formats"), [(LOAN, ["u17", "u10/1000"]), (None, ["f32", "f32"])])
def test_features_of_unlike_sizes(tool, tmp_path, loan, data, formats):
    tool("iverilog")
    circuit = logic2hw.load(loan)
    report = logic2hw.build(circuit, tmp_path, raw_inputs=True, data=data)
    assert (report.passed, report.raw_formats) == (True, formats)
    x = np.loadtxt(LOAN, delimiter=",", skiprows=1)[:, :2]
    assert labels_in_icarus(tmp_path, x, formats) == circuit.predict(x).tolist()


def test_categories_and_missing_values(tool, tmp_path):
    tool("iverilog")
    circuit = train_gates(MIXED, epochs=20, layers=[40, 40]).circuit
    report = logic2hw.build(circuit, tmp_path, name="net", raw_inputs=True, data=MIXED)
    assert (report.passed, report.raw_formats) == (True, ["f32", "u2", "f32", "u1"])
    frame = pd.read_csv(MIXED)
    plans = frame["plan"].map({"basic": 0, "family plan": 1, "plus": 2})
    x = np.column_stack([frame["age"], plans, frame["monthly spend"], frame["paid late"]]).astype(float)
    x[::2] = np.where(np.isnan(x[::2]), -np.nan, x[::2])
    labels = labels_in_icarus(tmp_path, x, report.raw_formats)
    assert labels == circuit.predict(frame).tolist()
    assert len(set(labels)) > 1
    assert "feature 1 is 1 for family plan" in (tmp_path / "net.v").read_text()
    with pytest.raises(logic2hw.InputError, match="feature 0 may be missing, which u8 cannot say"):
        logic2hw.build(circuit, tmp_path, name="net", raw_inputs=True, raw_format="u8")


@given(st.lists(st.integers(0, 2**32 - 1) | st.sampled_from(AROUND_NAN), min_size=2, max_size=2), st.floats(-9, 9))
def test_every_nan_is_a_missing_value(patterns, fill):
    inner = Thermometer.per_feature([[-1, 3], [0.5, 0.5], *[[0.5, 0.5]] * 3])
    encoder = Tabular(2, ((), ("a", "b")), (True, True), np.float32([fill, 0]), inner)
    network = RawNet.around(nets.gate_net(10, [12], 3, encoder=encoder), [Float32()] * 2)
    x = np.uint32([patterns])
    builder = Builder(64)
    builder.bits(network.lower_encoder(builder))
    found = nets.evaluate(builder.finish(10), np.unpackbits(x.view(np.uint8), axis=1, bitorder="little"))
    values = np.where(x & 0x7FFF_FFFF > 0x7F80_0000, np.uint32(0x7FC0_0000), x).view(np.float32)
    assert found.tolist() == encoder.encode(values).tolist()


def test_a_comparison_with_zero(tool, tmp_path):
    tool("iverilog")
    circuit = logic2hw.load(CASES / "signed-input.onnx")
    report = logic2hw.build(circuit, tmp_path, name="net", raw_inputs=True)
    x = np.random.default_rng(0).choice([-2.5, -1e-30, -0.0, 0.0, 1e-40, 3], (200, 12))
    labels = labels_in_icarus(tmp_path, x, report.raw_formats)
    assert labels == circuit.predict(x).tolist()
    assert len(set(labels)) > 1


def test_a_format_that_changes_labels_fails_until_that_is_allowed(cli, tmp_path, loan):
    circuit = logic2hw.load(loan)
    x = np.loadtxt(LOAN, delimiter=",", skiprows=1)[:, :2]
    changed = (circuit.predict(x) != circuit.predict(np.round(x * [1, 4]) / [1, 4])).sum()
    arguments = ("build", loan, "-o", tmp_path, "--raw-inputs", "--raw-format", "u17,u3/4", "--data", LOAN)
    failed = cli(*arguments, status=1)
    assert f"{changed} of 1,000 labels change" in failed.err
    assert "proved" not in failed.out
    cli(*arguments, "--max-loss", (changed - 1) / 10, status=1)
    assert f"{changed} change their label" in cli(*arguments, "--max-loss", changed / 10).out


def test_a_format_that_blurs_a_feature_fails_without_data_too(cli, tmp_path):
    arguments = ("build", CASES / "signed-input.onnx", "-o", tmp_path, "--raw-inputs", "--raw-format", "u8/255")
    assert "at most half of the levels" in cli(*arguments, status=1).err


RANDOM = np.random.default_rng(0)
BYTES = RANDOM.integers(0, 256, (50, 2))


@pytest.mark.parametrize(
    ("cuts", "x", "formats"),
    [
        ([[63, 127]] * 2, BYTES, "u8,u8"),
        ([[0.25, 0.5]] * 2, np.float32(BYTES / 255), "u8/255,u8/255"),
        ([[0.25, 0.5]] * 2, RANDOM.random((50, 2)), "f32,f32"),
        ([[-3, 700], [0.1, 0.7]], BYTES / [1, 16], "s11,u8/16"),
        ([[2.2, 2.4], [2.5, 3.5]], BYTES % 5, "f32,u3"),
        ([[1.5, 2.5]] * 2, BYTES[:3] % 5, "f32,f32"),
        ([[1.5, 2.5]] * 2, BYTES % [1, 4], "f32,u2"),
        ([[2**31 + 0.5, 2**31 + 1.5], [0, 1]], BYTES + np.array([2**31 - 99, 0]), "u32,u8"),
        ([[2**31 + 0.5, 2**31 + 1.5], [0, 1]], None, "s48/16384,f32"),
    ],
)
def test_each_format_is_as_wide_as_it_needs(cuts, x, formats):
    assert ",".join(map(str, suiting_formats(Thermometer.per_feature(cuts), x))) == formats


@pytest.mark.parametrize(
    ("cut", "strict", "form"), [(127.5, False, "u8"), (0.5, False, "u8/255"), (0.5, True, "f32"), (128, False, "f32")]
)
def test_without_data_pixels_are_bytes_only_if_rounding_changes_no_bit(cut, strict, form):
    assert set(map(str, suiting_formats(Thermometer.per_feature(np.full(784, cut), strict), None))) == {form}


ENCODERS = [
    Thermometer.per_feature(np.linspace(-3, 2, 12).reshape(3, 4)),
    Thermometer.per_feature(np.float32([[-1e30, 0, 0, 1e-40]] * 3), strict=False),
    Binary(3, 4),
    Binary(6, 2, np.float32([[-1, 0, 0.3], [5, 5, 6]]), np.arange(6) % 2),
    OneHot(4, np.array([0, 0.1, 0.5, 1]), 1),
]


@pytest.mark.parametrize("target", ["verilog", "xc7", "aiger"])
@pytest.mark.parametrize("encoder", ENCODERS, ids=lambda encoder: encoder.kind)
def test_every_encoder_builds(tmp_path, encoder, target):
    circuit = Circuit(nets.gate_net(12, [40], 2, encoder=encoder))
    assert logic2hw.build(circuit, tmp_path, target=target, raw_inputs=True, synth=False).passed
    assert logic2hw.verify_build(tmp_path).passed


def test_a_hex_grid_takes_a_raw_number(tmp_path):
    assert logic2hw.build(Circuit(nets.hex_grid()), tmp_path, raw_inputs=True).passed


floats = st.floats(width=32, allow_nan=False, allow_infinity=False)


@given(st.lists(floats, min_size=4, max_size=4), st.lists(floats, min_size=1), st.booleans())
def test_the_comparators_of_a_float_are_exact(cuts, values, strict):
    circuit = Circuit(nets.gate_net(4, [12], 3, encoder=Thermometer.per_feature(np.float32([cuts]), strict)))
    network = RawNet.around(circuit.network, [Float32()])
    x = np.float32([*values, *cuts, *np.nextafter(np.float32(cuts), 0)])[:, None]
    bits = np.unpackbits(x.view(np.uint8), axis=1, bitorder="little")
    expected = circuit.network.forward(circuit.network.encoder.encode(x).view(np.uint8))
    assert nets.evaluate(network.lower(), bits).tolist() == expected.tolist()


@given(st.sampled_from(["f32", "u1", "s1", "u8/255", "s48/0.5"]), st.lists(floats, min_size=2))
def test_keys_rise_with_values_and_survive_their_bits(text, values):
    form = parse_format(text)
    keys = form.keys_of(np.array(sorted(value + 0.0 for value in values)))
    assert str(form) == text
    assert (np.diff(keys) >= 0).all()
    assert form.from_bits(form.to_bits(keys)).tolist() == keys.tolist()
