import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logic2hw import Circuit, InputError
from logic2hw.graph import GraphBuilder
from logic2hw.networks import Network
from logic2hw.networks.encoders import Binary, Levels, Thermometer
from logic2hw.simulate.layers.simulator import LayerSimulator
from logic2hw.simulate.stages import StageSimulator
from tests import nets
from tests.graph.random_graphs import graph_of
from tests.simulate.wide_graphs import BATCHES, check, gate_graph_of, sign_graph_of, wide_graph_of

seeds = st.integers(0, 2**32)
PROCESSORS = {  # the name and features for Numba, and what NumPy must find here for their code to run
    "any": ("generic", "", None),
    "AVX2": ("haswell", "", "AVX2"),
    "AVX-512": ("skylake-avx512", "+avx2,+avx512f,+avx512bw", "AVX512BW"),
}


@given(seeds)
def test_loops_compute_small_graphs(seed):
    check(graph_of(seed), BATCHES)


@given(seeds)
def test_loops_compute_graphs_of_many_channels(seed):
    check(wide_graph_of(seed), BATCHES)
    check(sign_graph_of(seed), BATCHES)


@given(seeds)
def test_stages_and_loops_compute_convolutional_gates(seed):
    graph = gate_graph_of(seed)
    assert StageSimulator.takes(graph)
    check(graph, BATCHES, StageSimulator)
    check(graph, BATCHES)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_loops_are_right_on_other_processors(processor):
    name, features, needed = PROCESSORS[processor]
    if needed and not np._core._multiarray_umath.__cpu_features__.get(needed):
        pytest.skip(f"this processor lacks {processor}")
    environment = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "tests.simulate.wide_graphs", "40"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "160 graphs agree\n", done.stderr


@pytest.mark.parametrize("weight", [1, 64, 65, 127, -128, 129, -512, 513, 2**20])
@pytest.mark.parametrize("width", [1, 8, 9, 32])
def test_the_greatest_products_do_not_saturate(weight, width):
    builder = GraphBuilder([1100 if width < 32 else 1], width)
    graph = builder.finish(builder.dense(builder.input, np.full((2, builder.tensors[0].size), weight) * [[1], [-1]]))
    rows = np.repeat(np.array([[0], [1]], np.uint8), graph.inputs, axis=1)
    np.testing.assert_array_equal(LayerSimulator(graph).scores(rows), graph.forward(rows))


@given(seeds, st.sampled_from([4, 16, 255, 1000]), st.sampled_from([0.3, 1, 2, 8, 37.3]), st.sampled_from([0, 0.6, 30]))
def test_thresholds_are_counted_exactly_on_every_sum(seed, steps, spacing, disorder):
    random = np.random.default_rng(seed)
    builder = GraphBuilder([1], 12)
    sums = builder.dense(builder.input, [[1], [-1], [3]], [0, 4000, -5000])
    places = np.arange(steps) + random.normal(0, disorder, (random.choice([1, 3]), steps))
    table = np.sort(np.rint(places * spacing + random.integers(-200, 200)), axis=1)
    table = np.repeat(table, random.choice([1, 1, 2, 3, 4]), axis=1)[:, :steps]
    graph = builder.finish(builder.thresholds(sums, table, -3))
    rows = nets.all_rows(12)
    np.testing.assert_array_equal(LayerSimulator(graph).scores(rows), graph.forward(rows))


FEATURES = 21
EDGES = np.array([np.arange(15) / 10 - 0.3, np.arange(15) ** 2 / 7])
GROUPS = np.arange(FEATURES) % 2
ENCODERS = {
    "strict": Thermometer.per_feature(np.resize([0.1, 2, 127.5], FEATURES)),
    "float64": Thermometer.per_feature(np.resize([0.1, 0.7, 3, 1e300], FEATURES), strict=False),
    "float32": Thermometer.per_feature(np.resize(np.float32([0.1, 0, -2]), FEATURES), strict=False),
    "whole": Binary(FEATURES, 3),
    "whole bit": Binary(FEATURES, 1),
    "whole and wide": Binary(FEATURES, 12),
    "edges": Binary(FEATURES, 4, EDGES.astype(np.float32), GROUPS),
    "float64 edges": Binary(FEATURES, 4, EDGES, GROUPS),
    "levels": Levels.of(np.array([np.arange(256) / 255, np.arange(256) - 128.0]), GROUPS),
}


def circuit_behind(encoder, signs=False):
    """Its scores show each number that the encoder gives."""
    builder = GraphBuilder([encoder.features], encoder.bits // encoder.features)
    sums = builder.dense(builder.input, np.eye(encoder.features) + (0 if signs else 2))
    return Circuit(Network(graph=builder.finish(builder.add([sums], 2)), encoder=encoder))


def telling_rows(encoder):
    random = np.random.default_rng(0)
    if isinstance(encoder, Levels):
        return encoder.values[GROUPS, random.integers(0, 256, (300, FEATURES))] + random.choice([0, 1e-5], (300, 1))
    if isinstance(encoder, Binary) and encoder.edges is None:
        return random.integers(0, min(2**encoder.width, 256), (300, FEATURES))
    edges = (encoder.edges if isinstance(encoder, Binary) else encoder.thresholds).clip(max=1e30).ravel()
    near = [np.nextafter(edges.astype(kind), side) for kind in "fd" for side in (-np.inf, np.inf)]
    return random.choice(np.concatenate([edges, *near, [-0.0, -3e38, 3e38, 128]]), (300, FEATURES))


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("signs", [False, True])
def test_the_kernel_encodes_as_the_encoder_does(name, signs):
    circuit = circuit_behind(ENCODERS[name], signs)
    rows = telling_rows(ENCODERS[name])
    batches = [rows, rows.astype(np.float32), np.asfortranarray(rows, np.float32)]
    if name != "levels":
        batches += [rows.clip(0, 255).astype(kind) for kind in (np.uint8, np.int64, ">f4")]
    for batch in batches:
        np.testing.assert_array_equal(circuit.scores(batch), circuit.reference(batch))


@pytest.mark.parametrize(
    ("name", "value", "dtype"),
    [
        *[(name, value, np.float32) for name in ENCODERS for value in (np.nan, np.inf, -np.inf)],
        *[("whole", value, np.float32) for value in (-1, 8, 2.5, 1e-30)],
        ("whole", 8, np.uint8),
        ("whole", 3 + 1e-12, np.float64),
        ("whole bit", 2, np.uint8),
        *[("levels", value, np.float32) for value in (0.5, 256 / 255, -1 / 255)],
    ],
)
def test_a_value_that_the_encoder_refuses_is_named(name, value, dtype):
    rows = telling_rows(ENCODERS[name]).astype(dtype)
    rows[-1, -1] = value
    with pytest.raises(InputError, match=f"row 299, input {FEATURES - 1} holds"):
        circuit_behind(ENCODERS[name]).scores(rows)


@pytest.mark.parametrize("name", ["strict", "whole"])
def test_encoded_rows_must_be_bits(name):
    circuit = circuit_behind(ENCODERS[name])
    rows = np.zeros((40, circuit.network.inputs), np.uint8)
    rows[33, 4] = 2
    with pytest.raises(InputError, match="row 33, input 4 holds 2"):
        circuit.scores(rows, encoded=True)


def test_loops_serve_several_threads_and_survive_copying():
    circuit = Circuit(Network(graph=wide_graph_of(3)))
    rows = nets.bits(3000, circuit.network.inputs)
    expected = circuit.reference(rows)
    with ThreadPoolExecutor(3) as pool:
        for scores in pool.map(lambda threads: circuit.scores(rows, threads=threads), [1, 2, 3]):
            np.testing.assert_array_equal(scores, expected)
    np.testing.assert_array_equal(copy.deepcopy(circuit).predict(rows), circuit.network.readout.labels(expected))
