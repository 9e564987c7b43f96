"""Verilog that tools read differently is never proved."""

import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.verify.dialect import ambiguity
from tests import nets
from tests.designs import edit


@pytest.mark.parametrize(
    "text",
    [
        "`ifdef YOSYS",
        "`ifndef SYNTHESIS",
        '`include "other.v"',
        "// synthesis translate_off",
        "/* synopsys translate_off */",
        "//pragma Translate_Off",
        "// synthesis read_comments_as_HDL on",
        "case (a) // synopsys full_case",
        "/* verilator inline_module */",
        "(* full_case *) case (a)",
        "(* init = 1 *) reg a;",
        "initial force a = 0;",
        "assign (weak0, weak1) a = b;",
        "assign a = $random;",
        "assign #5 a = b;",
        "assign #(5) a = b;",
        "always @(a) b = a & c;",
        "always @(posedge clk) b = a;",
        "always @(posedge clk) begin c <= b; if (a == 1) b = a; end",
        "assign a = b === 1'bx;",
        "assign core.x = 0;",
        "module SB_LUT4(input I0, output O);",
        "// a comment\rassign a = 0;",
        'wire [7:0] a = "//"; `ifdef YOSYS',
        "wire \\// ; `ifdef YOSYS",
    ],
)
def test_it_is_found(text):
    assert ambiguity(f"module m;\n{text}\nendmodule".encode()).startswith("in line 2, ")


@pytest.mark.parametrize(
    "text",
    [
        "`timescale 1ns / 1ps",
        "// `ifdef is not used, nor force or #5\r",
        "/* verilator lint_off WIDTH */",
        "(* keep *) wire \\force.a$1 , a$b;",
        "always @(*) a = $signed(b) >= 0;",
        "always @ (posedge clk) if (a <= b && a != 0) c <= a; assign d = c;",
        "LUT2 #(.INIT(4'h6)) a (.I0(b), .I1(c), .O(d));",
    ],
)
def test_plain_verilog_is_left_alone(text):
    assert ambiguity(f"module m;\n{text}\nendmodule".encode()) is None


@pytest.mark.parametrize("inputs", [10, 30])
def test_a_branch_that_only_yosys_takes_fails(cli, tmp_path, inputs):
    logic2hw.build(Circuit(nets.gate_net(inputs, [60], 3)), tmp_path)
    edit(tmp_path / "net.v", r"(assign label = .*;)", r"`ifdef YOSYS\n\1\n`else\nassign label = 0;\n`endif")
    result = cli("verify", tmp_path, status=1)
    assert "`ifdef" in result.err
    assert "proved" not in result.out
    assert "`ifdef" in cli("equiv", tmp_path / "model.l2hw", tmp_path / "net.v", status=2).err
