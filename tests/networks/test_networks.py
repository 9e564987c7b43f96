from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from logic2hw import Circuit, InputError
from logic2hw.graph import Luts, Votes
from logic2hw.netlist import Readout
from logic2hw.networks import Binary, HexGrid, Legend, Network, Thermometer, dense_net
from logic2hw.networks.hexgrid import OR, row_widths
from tests import nets


@given(nets.networks)
def test_lowering_keeps_the_function(network):
    x = nets.bits(64, network.inputs)
    assert (nets.evaluate(network.lower(), x) == network.forward(x)).all()


def test_gate_ids_are_those_of_difflogic():
    layer = Luts(np.array([[0, 1]] * 4), np.array([1, 3, 6, 7], np.uint8))
    net = nets.chain_of(2, layer, Votes.group_sum(np.arange(4), 4))
    assert net.forward(np.array([[0, 1], [1, 0], [1, 1]], np.uint8)).tolist() == [
        [0, 0, 1, 1],
        [0, 1, 1, 1],
        [1, 1, 0, 1],
    ]


def test_a_neuron_fires_at_zero():
    assert Circuit(dense_net([np.array([[-1]])], [np.array([0])])).predict([[0], [1]]).tolist() == [1, 0]


def test_binary_fractions_are_lowered_exactly():
    weights, bias = np.array([[0.5, -0.25, 0.125, 1.5]], np.float32), np.array([-0.3], np.float32)
    x = nets.all_rows(4)
    assert (Circuit(dense_net([weights], [bias])).scores(x) == (x @ weights.T + bias >= 0)).all()


@pytest.mark.parametrize(
    ("weight", "message"), [(0.1, "not integers, such as 0.1"), (np.nan, "has NaN at"), (np.inf, "inf")]
)
def test_other_weights_are_refused(weight, message):
    with pytest.raises(InputError, match=message):
        dense_net([np.array([[weight, 3]], np.float32)], [np.zeros(1)])


def test_the_published_grid_has_372_cells():
    assert sum(row_widths(24, 10, 12)) == 372


def test_a_grid_of_ors_spreads_its_input():
    grid = Network.of_grid(HexGrid(2, 10, 1, np.full(20, OR)))
    assert Circuit(grid).scores([0, 0.1, 0.5, 1]).ravel().tolist() == [0, 1 + 2, 4 + 5 + 6, 9 + 10]


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize(("strict", "expected"), [(True, [0, 0, 0, 1, 0, 0]), (False, [0, 1, 0, 1, 1, 0])])
def test_a_thermometer_compares_alike_in_every_type(dtype, strict, expected):
    encoder = Thermometer.per_feature([[7.5, 7, 300], [0.5, 255, 256]], strict)
    assert encoder.encode(np.array([[7, 255]], dtype)).ravel().tolist() == expected


def test_a_binary_encoder_takes_only_its_own_numbers():
    circuit = Circuit(nets.threshold_net([16, 2], encoder=Binary(2)))
    assert circuit.encode([[1, 130]]).ravel().nonzero()[0].tolist() == [0, 9, 15]
    for value in (256, -1, 0.5):
        with pytest.raises(InputError, match="whole numbers from 0 to 255"):
            circuit.scores([[0, value]])


def test_images_are_taken_only_in_the_models_own_layout():
    circuit = Circuit(nets.threshold_net([12, 2], legend=Legend((3, 2, 2))))
    x = nets.bits(5, 12)
    assert (circuit.scores(x.reshape(5, 3, 2, 2)) == circuit.reference(x)).all()
    assert (circuit.scores(x[0].reshape(3, 2, 2)) == circuit.reference(x[0])).all()
    with pytest.raises(InputError, match=r"shape \[2, 2, 3\], but the model takes \[3, 2, 2\]"):
        circuit.scores(x.reshape(5, 2, 2, 3))


def test_ranks_must_cover_the_scores():
    with pytest.raises(InputError, match="do not cover"):
        replace(nets.ranked_net(), readout=Readout(ranks=np.zeros((3, 4), np.int32)))
