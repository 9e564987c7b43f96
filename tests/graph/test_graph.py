import numpy as np
import pytest
from hypothesis import given, settings

from logic2hw import Circuit, InputError
from logic2hw.graph import OPERATORS, Concat, Graph, GraphBuilder, Input, Layer, Luts, Window
from logic2hw.networks import Network
from logic2hw.simulate import Simulator
from tests.graph.random_graphs import graph_of
from tests.nets import bits, seeds


@settings(max_examples=400)
@given(seeds)
def test_the_lowering_computes_what_forward_does(seed):
    graph = graph_of(seed)
    x = bits(40, graph.inputs, seed)
    assert np.array_equal(Simulator(graph.lower()).scores(x), graph.forward(x))


@settings(max_examples=200)
@given(seeds)
def test_every_value_has_the_shape_and_range_that_was_worked_out(seed):
    graph = graph_of(seed)
    x = bits(40, graph.inputs, seed)
    values = []
    for layer, tensor in zip(graph.layers, graph.tensors, strict=True):
        result = layer.operator.forward([values[source] for source in layer.sources] or [x]).astype(np.int64)
        assert result.shape == (len(x), *tensor.shape)
        assert (tensor.low <= result).all() and (result <= tensor.high).all()
        values.append(result)
    assert graph.forward(x[:0]).shape == (0, graph.outputs)


@settings(max_examples=200)
@given(seeds)
def test_the_size_bounds_the_unrolled_netlist(seed):
    graph = graph_of(seed)
    netlist = graph.lower()
    assert len(netlist) <= graph.size.gates + graph.size.sums
    assert len(netlist.pins) <= graph.size.pins


def test_the_random_graphs_use_every_operator():
    used = {layer.operator.name for seed in range(200) for layer in graph_of(seed).layers}
    assert used == {name for name, operator in OPERATORS.items() if operator.__module__.startswith("logic2hw.")}


def test_a_grouped_convolution_is_the_textbook_one():
    random = np.random.default_rng(0)
    weights = random.integers(-8, 8, (6, 3, 2, 2))
    builder = GraphBuilder((7, 6, 4), width=3, low=-4)
    window = Window.of((3, 2), strides=(2, 1), dilations=(1, 2), padding=[(1, 0), (0, 2)], fill=3)
    graph = builder.finish(builder.convolution(builder.input, window, weights, np.arange(6), groups=2))
    image = random.integers(-4, 4, (7, 6, 4))
    padded = np.pad(image, [(1, 0), (0, 2), (0, 0)], constant_values=3)
    expected = np.zeros((3, 6, 6), int)
    for y, x, channel in np.ndindex(expected.shape):
        patch = padded[2 * y : 2 * y + 3, x : x + 3 : 2, 2 * (channel // 3) :][..., :2]
        expected[y, x, channel] = (patch * weights[channel]).sum() + channel
    row = ((image[..., None] + 4) >> np.arange(3) & 1).astype(np.uint8).reshape(1, -1)
    assert graph.forward(row).tolist() == [expected.ravel().tolist()]


def test_a_graph_too_large_to_unroll_runs_and_says_so():
    builder = GraphBuilder((64, 64, 16), width=8)
    sums = builder.convolution(builder.input, Window.of((3, 3)), np.ones((64, 3, 3, 16)))
    graph = builder.finish(builder.sum_pool(builder.thresholds(sums, 1), Window.of((62, 62))))
    circuit = Circuit(Network(graph=graph))
    assert circuit.scores(np.ones((1, graph.inputs), np.uint8)).tolist() == [[62 * 62] * 64]
    with pytest.raises(InputError, match="unrolled, the model has up to"):
        graph.lower()


def test_ranges_that_overflow_are_refused_by_name():
    builder = GraphBuilder([4], width=32)
    with pytest.raises(InputError, match=r"fc2 \(linear\): its sums overflow"):
        builder.dense(builder.dense(builder.input, [[2**10] * 4]), [[2**10]], name="fc2")


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (Layer(Luts(np.array([[0, 1]]), np.array([1], np.uint8)), (0,)), "not bits"),
        (Layer(Window.of((5,)), (0,)), "larger than its input"),
        (Layer(Window.of((1, 1)), (0,)), "does not fit the positions"),
        (Layer(Concat(), (1,)), "not before it"),
        (Layer(Concat()), "cannot join"),
        (Layer(Input((1,))), "must be the first"),
    ],
)
def test_a_layer_that_does_not_fit_is_refused(layer, cause):
    with pytest.raises(InputError, match=f"layer 1 .*{cause}"):
        Graph([Layer(Input((4, 2), width=2)), layer])
