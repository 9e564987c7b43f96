import json
import re

import numpy as np
import pytest

import logic2hw
from logic2hw import Circuit
from logic2hw.graph import NodeBuilder, Votes
from logic2hw.networks import Binary, Network, Thermometer
from logic2hw.verify.checks import first_difference
from logic2hw.verify.readback import DesignError
from tests import nets
from tests.designs import Built

FAMILIES = ["generic", "ice40", "ecp5", "xc7"]
INPUTS = 14  # few enough that running every row says whether a mutant differs
KINDS = {
    "gates": nets.gate_net(INPUTS, [60, 90], 3, seed=1),
    "luts": nets.gate_net(INPUTS, [20, 24], 2, seed=2, pins=6, weight=3),
    "threshold": nets.threshold_net([INPUTS, 9, 7, 3], seed=3, fires=False),
    "hex": nets.hex_grid(6, INPUTS, 3, seed=4),
}
MUTANTS = 14  # of each kind in each family: 224 in all
NET = r"\b(?:[gn]\d+_\d+|(?:score\d+|shared|max)_t\d+)(?:_t\d+)?(?:_n)?(?:_q\d+)?\b|x\[\d+\]"


def somewhere(pattern, change):
    """A mutation of one random match."""

    def mutate(source, random):
        matches = list(re.finditer(pattern, source[(start := source.index(");")) :]))
        if not matches:
            return source
        match = matches[random.integers(len(matches))]
        return source[: start + match.start()] + change(match, random) + source[start + match.end() :]

    return mutate


def flip_table_bit(match, random):
    return f"{match[1]}'h{int(match[2], 16) ^ 1 << int(random.integers(int(match[1]))):x}"


def on_one_row(source, random):
    """An output is wrong on a single row."""
    return source.replace("assign scores = ", f"assign scores = (x == {INPUTS}'d{random.integers(2**INPUTS)}) ^ ")


MUTATIONS = {
    "truth-table bit": somewhere(r"(\d+)'h([0-9a-f]+)", flip_table_bit),
    "threshold or gate": somewhere(r" ([&|^]) (?=\S+;)", lambda match, _: " | " if match[1] == "&" else " & "),
    "swapped wires": somewhere(
        rf"({NET})(\)?,\s+(?:\.\w+\()?)({NET})(?=[)}},])", lambda match, _: match[3] + match[2] + match[1]
    ),
    "dropped carry": somewhere(
        r"(\.(?:CI|CIN|CYINIT)\()[a-z]\w+|(\+ \{1'b0, )\w+", lambda match, _: f"{match[1] or match[2]}1'b0"
    ),
    "inverted pin": somewhere(rf"(?<=[({{])({NET})", lambda match, _: f"~{match[1]}"),
    "missing register": somewhere(r"<= (\w+)_q1;", lambda match, _: f"<= {match[1]};"),
    "one row": on_one_row,
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_mutant_is_proved_exactly_if_it_is_equal(kind, family):
    built = Built(KINDS[kind], family, pipeline=3 * ((len(kind) + len(family)) % 2))
    rows, random = nets.all_rows(INPUTS), np.random.default_rng(0)
    expected = built.reference(rows)
    assert built.prove(*built.read()).passed
    mutants = (mutate(built.source, random) for _ in range(MUTANTS) for mutate in MUTATIONS.values())
    caught = 0
    for source in [source for source in mutants if source != built.source][:MUTANTS]:
        try:
            design, subject = built.read(source)
        except DesignError:
            caught += 1
            continue
        check = built.prove(design, subject)
        assert check.passed == (first_difference(rows, expected, subject(rows)) is None), check
        assert check.passed or check.mismatch
        caught += not check.passed
    assert caught >= MUTANTS / 2


@pytest.fixture(scope="module")
def wide():
    return Built(nets.gate_net(200, [500, 400], 4), "ice40")


def test_a_fault_on_one_row_of_very_many_is_found(wide):
    row = nets.bits(1, 200, seed=5)[0]
    trigger = f"(x == 200'b{''.join(map(str, row[::-1]))})"
    check = wide.prove(*wide.read(wide.source.replace("assign label = ", f"assign label = {trigger} ^ ")))
    assert check.mismatch.row.tolist() == row.tolist()


def test_a_design_may_be_wrapped_and_rewritten(wide):
    outer = (
        "module top(input [199:0] x, output [27:0] scores, output [1:0] label); inner it(~(~x), scores, "
        "label); endmodule"
    )
    assert wide.prove(*wide.read(wide.source.replace("module top", "module inner") + outer)).passed


@pytest.mark.parametrize("lie", ["constant", "balance", "table"])
def test_hints_for_another_function_prove_nothing(lie):
    """The design and its hints agree with each other, and the hints claim to be the model's."""
    model = nets.gate_net(INPUTS, [90], 1)
    if lie == "table":
        other = nets.with_operator(model, 1, functions=model.graph.layers[1].operator.functions ^ (np.arange(90) == 7))
    else:
        other = nets.with_operator(model, -1, offsets=np.ones(1, np.int64))
    honest, wrong = Built(model), Built(other)
    hints = json.loads(wrong.hints)
    terms, constant, bits = hints["numbers"][0]
    hints["numbers"][0][1] = constant - (lie != "table")
    if lie == "balance":
        hints["balances"].insert(
            0, [[*([1 << i, bit] for i, bit in enumerate(bits)), *([-w, s] for w, s in terms), [1 - constant, 1]], bits]
        )
    assert not honest.prove(*honest.read(wrong.source), json.dumps(hints)).passed


@pytest.mark.parametrize("hints", ["", "[]", '{"nodes": [["a", 1, 99999]], "balances": [], "numbers": []}'])
def test_without_hints_a_small_design_is_still_proved(hints):
    built = Built(nets.gate_net(30, [24], 2))
    assert built.prove(*built.read(), hints).passed


def test_a_proof_that_runs_out_of_time_says_what_is_open(wide):
    check = wide.prove(*wide.read(), hints="", seconds=1)
    assert (check.passed, check.mismatch) == (False, None)
    assert "did not finish within 1 s" in check.problem
    assert "Still open: " in check.problem


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<= x[", "<= 1'bx & x[", "unknown or unconnected"),
        ("posedge", "negedge", "rising edge"),
        ("posedge clk", "posedge x[0]", "clocked by"),
        ("    assign label", "    assign scores[0] = 0;\n    assign label", "two drivers"),
        ("    assign label", "    // assign label", "nothing drives"),
        ("endmodule", "", "Yosys says"),
    ],
)
def test_what_is_no_plain_function_fails(old, new, cause):
    built = Built(nets.gate_net(30, [24], 2), pipeline=2)
    with pytest.raises(DesignError, match=cause):
        built.read(built.source.replace(old, new) if old in built.source else built.source.replace("<= ", "<= 1'bx & "))


def test_models_with_other_gates_for_one_function_are_proved_equal():
    model = nets.gate_net(40, [60], 3)
    gates, builder, xors = model.graph.layers[1].operator, NodeBuilder(40), np.full(60, 6, np.uint8)
    plain = builder.add_gates(gates.wiring, gates.functions)
    masked = builder.add_gates(np.column_stack([plain, gates.wiring[:, 0]]), xors)
    unmasked = builder.add_gates(np.column_stack([masked, gates.wiring[:, 0]]), xors)
    scores = builder.apply(Votes.group_sum(np.arange(60), 3), builder.gather(unmasked))
    check = logic2hw.equivalent(Circuit(model), Circuit(Network(graph=builder.finish(scores))))
    assert (check.method, check.passed) == ("proved", True)


def test_models_that_differ_on_one_row_are_told_apart():
    model = nets.threshold_net([40, 2], fires=False)
    needle = nets.dense_net([np.ones((2, 40))], [np.array([-40, -41])])
    never = nets.dense_net([np.ones((2, 40)) * np.resize([1, -1, -1], 40)], [np.array([-14, -41])])
    assert logic2hw.equivalent(Circuit(model), Circuit(model)).passed
    nothing = nets.with_operator(needle, 1, bias=np.array([-41, -42]))
    assert (
        logic2hw.equivalent(Circuit(nothing), Circuit(never)).mismatch.row.tolist() == np.resize([1, 0, 0], 40).tolist()
    )


def with_cuts(*cuts, strict=True):
    return Thermometer.per_feature(np.resize(cuts, 24), strict)


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        (with_cuts(0.5), with_cuts(np.float32(0.5)), True),
        (with_cuts(0.5), None, True),
        (with_cuts(0.5), with_cuts(0.5, 0.5, 0.50001), False),
        (with_cuts(0.5), with_cuts(0.5, strict=False), False),
        (with_cuts(2**30 + 0.5), with_cuts(2**30 + 1.5), False),
        (with_cuts(127), None, False),
        (with_cuts(0.5), Thermometer(24, np.arange(24)[::-1], np.full(24, 0.5), True), False),
        (with_cuts(0.5), Binary(3, 8), False),
    ],
)
def test_equal_models_encode_alike(cli, tmp_path, first, second, equal):
    paths = tmp_path / "a.l2hw", tmp_path / "b.l2hw"
    for path, encoder in zip(paths, (first, second), strict=True):
        Circuit(nets.gate_net(24, [40], 2, encoder=encoder)).save(path)
    assert ("proved" in cli("equiv", *paths, status=0 if equal else 1).out) == equal
    assert "proved" in cli("equiv", *paths, "--encoded").out


def plain_verilog(table, extra=""):
    """As other tools write it: an expression a gate, and a chain of `+` a class."""
    forms = {1: "{} & {}", 6: "{} ^ {}", 7: "{} | {}"}
    gates = [
        f"wire g{i} = {forms[gate].format(f'in[{a}]', f'in[{b}]')};"
        for i, (a, b, gate) in enumerate(zip(table["a0"], table["b0"], table["gate0"], strict=True))
    ]
    sums = [
        f"assign out[{8 * k} +: 8] = " + " + ".join(f"g{i}" for i in range(100 * k, 100 * k + 100)) + extra * k + ";"
        for k in range(2)
    ]
    return "\n".join(["module other(input [59:0] in, output [15:0] out);", *gates, *sums, "endmodule"])


def test_someone_elses_verilog(cli, tmp_path):
    table = nets.gate_table(60, [200], 2) | {"gate0": np.resize([1, 6, 7], 200)}
    np.savez(tmp_path / "m.npz", **table)
    (tmp_path / "same.v").write_text(plain_verilog(table))
    (tmp_path / "off.v").write_text(plain_verilog(table, " + 1"))
    assert "proved" in cli("equiv", tmp_path / "same.v", tmp_path / "m.npz").out
    assert "found  scores" in cli("equiv", tmp_path / "m.npz", tmp_path / "off.v", status=1).err


def test_two_files_of_one_real_net_are_proved_equal(cli, corpus):
    result = cli("equiv", corpus / "gates/fashion-5k.npz", corpus / "gates/fashion-5k.circuit.json", "--json").json
    assert (result["method"], result["passed"]) == ("proved", True)
