"""Cutting graphs into stages, and choosing engines for them. No tool runs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from logic2hw import InputError
from logic2hw.fold.balancing import Balancer
from logic2hw.fold.cutting import cut
from logic2hw.fold.engines import busy_clocks
from logic2hw.fold.fabrics import FABRICS
from logic2hw.fold.forward import forward
from logic2hw.fold.kernels import Dot
from logic2hw.graph import Concat, GraphBuilder, Window, Wiring
from logic2hw.networks import Thermometer
from logic2hw.networks.number_formats import FixedPoint
from logic2hw.networks.raw import RawNet
from logic2hw.networks.raw_layers import foldable_graph
from tests import nets
from tests.fold.shapes import image_net
from tests.graph.random_graphs import graph_of


@given(nets.seeds)
def test_the_stages_of_any_graph_give_its_scores(seed):
    for graph in (graph_of(seed), image_net(seed).graph, nets.network_of(seed).graph):
        rows = nets.bits(20, graph.inputs, seed)
        assert (forward(cut(graph), rows) == graph.forward(rows)).all()


@given(nets.seeds)
def test_only_gates_with_no_positions_begin_an_unrolled_tail(seed):
    tail = cut(image_net(seed).graph).stages[-1]
    kinds = [layer.operator.name for layer in tail.graph.layers[1:] if not isinstance(layer.operator, Wiring)]
    assert kinds[:1] in ([], ["luts"], ["votes"])


@given(nets.seeds)
def test_every_engine_keeps_the_rate(seed):
    balancer = Balancer(cut(image_net(seed).graph), word_width=8)
    clocks = balancer.fastest()[0] * (1 + seed % 5)
    assert max(busy_clocks(engine, 8) for engine in balancer.engines(clocks, FABRICS["ice40"])) <= clocks


@pytest.mark.parametrize(
    "dot",
    [Dot((2, 1), has_sign=True, scale=3), Dot((2, 2), 2, True, 2), Dot((3,), 2), Dot((2, 3), fixed=(-5, 6))],
    ids=str,
)
def test_a_dot_product_is_what_its_weights_mean(dot):
    rows = nets.all_rows(dot.inputs)
    *digits, weights = np.split(rows, np.cumsum(dot.operand_bits), axis=1)
    operands = np.column_stack([each @ 2 ** np.arange(each.shape[1]) for each in digits])
    factors, constants = dot.meaning(weights.reshape(len(rows), len(digits), dot.weight_bits))
    assert (nets.evaluate(dot.netlist(), rows)[:, 0] == (factors * operands).sum(axis=1) + constants).all()


def test_an_image_with_channels_first_is_streamed_with_them_last():
    builder = GraphBuilder([2, 1, 3], width=2)
    image = builder.transpose(builder.input, [1, 2, 0])
    graph = builder.finish(builder.convolution(image, Window.of([1, 2]), np.ones((1, 1, 2, 2))))
    assert cut(graph).input_order.tolist() == [0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11]


def test_a_large_net_with_a_layer_that_has_no_engine_is_refused():
    builder = GraphBuilder([64, 64, 16])
    joined = builder.apply(Concat(), builder.input, builder.input, name="the join")
    graph = builder.finish(builder.convolution(joined, Window.of([3, 3]), np.ones((16, 3, 3, 32))))
    with pytest.raises(InputError, match=r"the join.* cannot be folded"):
        cut(graph)


@pytest.mark.parametrize("sources", [[0, 0, 0, 1, 1, 1], [1, 0, 1, 1, 0, 1]], ids=["even", "uneven"])
@pytest.mark.parametrize("form", ["u4", "s4/2"])
def test_an_encoder_folds_as_a_comparison_for_each_bit(form, sources):
    encoder = replace(Thermometer.per_feature([[-9, 1.5, 3], [-1, 2, 99]]), sources=np.array(sources))
    network = RawNet.around(nets.threshold_net([6, 5, 3], encoder=encoder), [FixedPoint.parse(form)] * 2)
    rows = nets.all_rows(8)
    assert (forward(cut(foldable_graph(network)), rows) == network.forward(rows)).all()
