from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logic2hw
from logic2hw.networks import HexGrid, Network
from logic2hw.networks.hexgrid import row_widths
from logic2hw.train import NoGridError, train_hex

MODELS = Path(__file__).parents[2] / "models"


def tenths_of(grid):
    return grid.forward(np.eye(grid.inputs, dtype=np.uint8))[:, 0]


def table(scores):
    return np.arange(1, len(scores) + 1) / len(scores), np.array(scores) / len(scores)


@st.composite
def grids(draw):
    rows, columns = draw(st.integers(2, 9)), draw(st.integers(1, 6))
    ramp = draw(st.integers(1, rows // 2))
    cells = np.random.default_rng(draw(st.integers(0, 999))).integers(3, size=sum(row_widths(rows, columns, ramp)))
    return Network.of_grid(HexGrid(rows, columns, ramp, cells))


@given(grids())
def test_sat_finds_a_grid_for_what_some_grid_computes(grid):
    shape = {"rows": grid.grid.rows, "columns": grid.inputs, "ramp": grid.grid.ramp}
    found = train_hex(table(tenths_of(grid)), method="sat", **shape).circuit.network
    assert tenths_of(found).tolist() == tenths_of(grid).tolist()


def test_sat_says_none_exactly_where_no_grid_of_the_size_exists():
    every = (Network.of_grid(HexGrid(2, 3, 1, np.array(cells))) for cells in product(range(3), repeat=6))
    possible, solved = {tuple(tenths_of(grid)) for grid in every}, set()
    for scores in product(range(7), repeat=3):
        try:
            train_hex(table(scores), rows=2, columns=3, method="sat")
            solved.add(scores)
        except NoGridError as error:
            assert error.verdict == "none"
    assert solved == possible


@settings(max_examples=25)
@given(grids(), st.sampled_from([1, 64, 100]))
def test_the_annealer_measures_the_error_that_the_model_has(grid, candidates):
    wanted = np.random.default_rng(grid.units).integers(grid.inputs + 1, size=grid.inputs)
    shape = {"rows": grid.grid.rows, "columns": grid.inputs, "ramp": grid.grid.ramp}
    trained = train_hex(table(wanted), method="anneal", steps=30, candidates=candidates, penalty=0, **shape)
    error = np.abs(tenths_of(trained.circuit.network) - wanted).sum() / grid.inputs
    assert trained.charts[0].curves["best"][-1] == pytest.approx(error) == trained.facts["error"]


def test_a_grid_wider_than_a_word_anneals():
    trained = train_hex(table([1] * 70), rows=4, columns=70, method="anneal", steps=200, penalty=0)
    best = trained.charts[0].curves["best"]
    assert best[0] > best[-1] == pytest.approx(trained.facts["error"])


@pytest.mark.parametrize("name", ["line", "sawtooth"])
def test_the_defaults_reach_zero_error_in_tenths(cli, tmp_path, name):
    facts = cli("train", "hex", "--data", MODELS / f"{name}.csv", "-o", tmp_path / "a.l2hw", "--json").json
    x, y = np.loadtxt(MODELS / f"{name}.csv", delimiter=",", skiprows=1).T
    assert (facts["error"], facts["method"], facts["source_gates"]) == (0, "sat", 372)
    assert logic2hw.load(tmp_path / "a.l2hw").scores(x[:, None])[:, 0].tolist() == np.rint(10 * y).tolist()
    assert (tmp_path / "a.loss.png").read_bytes().startswith(b"\x89PNG")


def test_one_row_fewer_than_the_fewest_has_no_grid(cli, tmp_path):
    command = ["train", "hex", "--data", MODELS / "step.csv", "--no-plot", "--json", "-o"]
    fewest = cli(*command, tmp_path / "a.l2hw", "--fewest-rows").json
    assert fewest["fewest_rows_proved"] and fewest["error"] == 0
    fewer = [*command, tmp_path / "b.l2hw", "--rows", fewest["grid_rows"] - 1]
    assert cli(*fewer, "--method", "sat", status=1).json["sat"] == "none"
    assert not (tmp_path / "b.l2hw").exists()
    annealed = cli(*fewer, "--steps", 500).json
    assert (annealed["sat"], annealed["method"], annealed["learned"]) == ("none", "anneal", False)


def test_a_search_that_runs_out_claims_nothing():
    with pytest.raises(NoGridError, match="did not decide") as stop:
        train_hex(MODELS / "sawtooth.csv", method="sat", conflicts=1)
    assert stop.value.verdict == "undecided"


def test_targets_are_rounded_on_request():
    circuit = train_hex(([0.3, 0.6], [0.26, 0.71]), round_targets=True).circuit
    assert circuit.predict([[0.3], [0.6]]).tolist() == [3, 7]
