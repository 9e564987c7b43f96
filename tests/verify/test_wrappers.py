"""The stream and UART wrappers are proved, and their faults are caught, however rare."""

import shutil
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logic2hw
from logic2hw import Circuit
from logic2hw.common import uart_frames
from logic2hw.deploy.rtl import ports_of
from logic2hw.emit.wrappers import CoreInstance, stream_rtlil, uart_rtlil
from logic2hw.verify import induction
from logic2hw.verify.correspondence import prove_always
from logic2hw.verify.crosscheck import reference_subject
from logic2hw.verify.machine import machine_of
from logic2hw.verify.monitors import FAULTS, Core, monitored_stream, monitored_uart
from logic2hw.verify.ports import Ports
from logic2hw.verify.readback import read_back, read_verilog
from logic2hw.verify.solver import Deadline
from logic2hw.verify.wrappers import check_stream, check_uart
from tests import nets
from tests.designs import edit

CIRCUIT = Circuit(nets.gate_net(30, [60, 60], 3))
BUILDS = {"stream": {"interface": "stream", "pipeline": 6}, "uart": {"target": "icebreaker", "synth": False}}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrappers")
    for name, options in BUILDS.items():
        report = logic2hw.build(CIRCUIT, folder / name, **options)
        assert [check.passed for check in report.checks if check.method == "proved"] == [True, True]
    return folder


cores = st.builds(
    Core,
    inputs=st.integers(1, 70),
    ports=st.builds(
        Ports, st.sampled_from([["label"], ["scores", "label"]]), st.integers(2, 5), st.integers(1, 6), st.none()
    ),
    latency=st.integers(0, 12),
)


def instance_of(core):
    return CoreInstance("core", core.inputs, core.ports.widths, core.latency)


@settings(max_examples=15)
@given(cores, st.integers(1, 80))
def test_every_stream_is_proved(core, word):
    wrapper = read_back(stream_rtlil(instance_of(core), core.latency, word, "top").encode(), "rtlil", "top", "core")
    assert prove_always("it", monitored_stream(wrapper, core, word), FAULTS, 600).passed


@settings(max_examples=10)
@given(cores, st.integers(1, 3), st.sampled_from([8, 12, 27, 64, 40_000]))
def test_every_uart_is_proved(core, kind, clocks):
    wrapper = read_back(uart_rtlil(instance_of(core), kind, clocks, "top").encode(), "rtlil", "top", "core")
    assert prove_always("it", monitored_uart(wrapper, core, kind, clocks), FAULTS, 600).passed


def test_what_the_monitors_accept_gives_the_models_results(built):
    """The runs drive the whole design from outside, and share nothing with the monitors."""
    rows = nets.bits(64, 30)
    results = ports_of(CIRCUIT, "both").pack(reference_subject(CIRCUIT.network)(rows))
    assert check_stream(read_verilog((built / "stream/net.v").read_bytes(), "net"), rows, results, 8, 6) > 50
    board = (built / "uart/net.v").read_bytes() + (built / "uart/net_board.v").read_bytes()
    assert check_uart(read_verilog(board, "net_board"), rows, results, uart_frames.KINDS["both"], 12) > 50


THREE_WORDS = r"""
  reg [23:0] history = 0;
  reg tripped = 0;
  always @(posedge clk) if (s_axis_tvalid && s_axis_tready) history <= {history, s_axis_tdata};
  always @(posedge clk) if (history == 24'hc0ffee) tripped <= 1;
  assign m_axis_tdata = tripped ^ """

STREAM_FAULTS = {
    "tied input bit": (r"\{ s_axis_tdata,", "{ s_axis_tdata & 8'hef,", "another row"),
    "stuck tlast": (r"m_axis_tlast = 1'h1", "m_axis_tlast = 1'h0", "m_axis_tlast is low"),
    "three words": (r"\n  assign m_axis_tdata = ", THREE_WORDS, "another result"),
    "padding": (r"m_axis_tdata = \{ 7'h00", "m_axis_tdata = { 7'h40", "another result"),
    "no back-pressure": (r"assign s_axis_tready = .*;", "assign s_axis_tready = 1'b1;", "no room"),
    "never ready": (r"assign s_axis_tready = .*;", "assign s_axis_tready = 1'b0;", "refuses a word"),
    "valid waits for ready": (r"assign m_axis_tvalid = ", "assign m_axis_tvalid = m_axis_tready & ", "withholds"),
    "rows outlive a reset": (r"rst \? 7'h00", "1'b0 ? 7'h00", "no row is owed"),
    "early result": (r"w_port__en  = (\S+) \[6\]", r"w_port__en  = \1 [5]", "another result"),
    "core on another clock": (r"\.clk\(clk\)", ".clk(rst)", "clocked by"),
    "unknown at power-up": (r"(count ) = 2'h0", r"\1", "after power-up"),
}


@pytest.mark.parametrize("fault", STREAM_FAULTS)
def test_a_faulty_stream_fails(cli, built, tmp_path, fault):
    pattern, replacement, evidence = STREAM_FAULTS[fault]
    shutil.copytree(built / "stream", tmp_path, dirs_exist_ok=True)
    edit(tmp_path / "net.v", pattern, replacement)
    result = cli("verify", tmp_path, status=1)
    assert evidence in result.err
    assert "cannot rule out" not in result.err
    assert "proved" not in result.out


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"\.x\((.*)\)", r".x((\1) & 30'h3ffffeff)"),
        (r"\.x\((.*)\)", r".x((\1) ^ ((\1) == 30'h2badf00d))"),
        (r"assign tx = ~", "assign tx = "),
        (r"\? 7'h03", "? 7'h02"),
    ],
)
def test_a_faulty_uart_fails(cli, built, tmp_path, monkeypatch, pattern, replacement):
    monkeypatch.setattr("logic2hw.verify.correspondence._SEARCHED_GATES", 10_000)
    shutil.copytree(built / "uart", tmp_path, dirs_exist_ok=True)
    edit(tmp_path / "net_board.v", pattern, replacement)
    result = cli("verify", tmp_path, status=1)
    assert "check failed: net_board.v" in result.err
    assert "proved" not in result.out


_TWO_MEMORIES = """
module top(input clk, write, input [2:0] address, input [3:0] data, output same);
    reg [3:0] one [0:7], other [0:7];
    reg [3:0] total = 0, complement = 15;
    integer i;
    initial for (i = 0; i < 8; i = i + 1) begin one[i] = i; other[7 - i] = i; end
    always @(posedge clk) begin
        if (write) one[address] <= data ^ total;
        if (write && {condition}) other[~address] <= data ^ ~complement;
        total <= total + one[address];
        complement <= complement - other[~address];
    end
    assign same = total == ~complement;
endmodule
"""


@cache
def two_memories(condition):
    return machine_of(read_verilog(_TWO_MEMORIES.format(condition=condition).encode(), "top"))


@pytest.mark.parametrize(("condition", "holds"), [("1", True), ("{address, data, total} != 11'h5a5", False)])
def test_induction_serves_feedback_and_memories(condition, holds):
    assert prove_always("it", two_memories(condition), {"same": "they differ"}, 600).passed == holds


@settings(max_examples=20)
@given(st.data())
def test_no_guess_passes_a_false_assertion(data):
    machine = two_memories("data != 9")
    registers = len(machine.next_state)
    classes = data.draw(st.lists(st.integers(0, 3), min_size=registers, max_size=registers))
    assert induction.step(machine, classes, Deadline(600)) != induction.Step()
