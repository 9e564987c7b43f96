"""Binarized nets in ONNX, in the dialects of PyTorch, Brevitas, FINN, Larq and plain exporters.

The graph is run once on a traced input. Between two linear layers every value is a monotone function of one integer
sum, so running the graph's own float operations on integers finds each neuron's threshold.
"""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.containers import decoding
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.endings import find_ending, require_same_class
from logic2hw.formats.onnx.estimators import Simplified, without_estimators
from logic2hw.formats.onnx.evaluation import Evaluator
from logic2hw.formats.onnx.graph import Graph
from logic2hw.formats.onnx.model import Input, parse_model
from logic2hw.formats.onnx.outputs import finish
from logic2hw.formats.onnx.tensors import integer_limits
from logic2hw.formats.onnx.tracer import Tracer, monotone
from logic2hw.formats.onnx.tracing import Traced
from logic2hw.formats.onnx.units import Units
from logic2hw.formats.probes import probe_rows
from logic2hw.networks import Network
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require

_NOISE_ROWS = 4
_TOLERANCE = 1e-4


def read_onnx(source: Path | bytes, hints: Hints) -> Network:
    with decoding("an ONNX model"), np.errstate(all="ignore"):
        model = parse_model(source)
        given = model.only_input()
        require(given.dtype.kind in "biuf", f"its input has the data type {given.dtype}", "Export with 8 bits or more.")
        graph = Graph(model)
        ending = find_ending(model)
        plain = Evaluator(model.opset, given.batch)
        simplified = without_estimators(model, given.name, ending.scores)

        units = Units(given.shape, given.dtype, hints)
        tracer = Tracer(model.opset, given.batch, units, _noisy_estimates(graph, given, simplified, plain))
        inputs = {given.name: Traced.input(given.shape, given.dtype)}
        (scores,) = graph.run(simplified.nodes, inputs, [ending.scores], tracer)
        require(isinstance(scores, Traced), "its output does not depend on its input")
        require_same_class(graph, ending, scores, {given.name: np.zeros(given.shape, given.dtype)}, plain)
        network, real_outputs = finish(units, monotone(scores))

        def source_outputs(row: Array) -> Array:
            sample = {given.name: row.reshape(given.shape).astype(given.dtype)}
            return np.ravel(graph.run(simplified.original, sample, [ending.scores], plain)[0])

        _require_agreement(network, real_outputs, source_outputs, given.dtype, scores.dtype)
        return network


def _noisy_estimates(graph: Graph, given: Input, simplified: Simplified, on: Evaluator) -> set[str]:
    """The straight-through estimators whose terms do not quite cancel in floats, as in `(1 + x) - x`."""
    names = simplified.estimates
    noisy = set()
    for row in np.random.default_rng(0).normal(size=(_NOISE_ROWS if names else 0, math.prod(given.shape))):
        sample = {given.name: row.reshape(given.shape).astype(given.dtype)}
        written, exact = (graph.run(nodes, sample, names, on) for nodes in (simplified.original, simplified.nodes))
        noisy |= {name for name, a, b in zip(names, written, exact, strict=True) if not np.array_equal(a, b)}
    return noisy


def _require_agreement(
    network: Network,
    real_outputs: Callable[[Array], Array],
    source_outputs: Callable[[Array], Array],
    input_type: np.dtype,
    output_type: np.dtype,
) -> None:
    """Compare the network with a float run of the graph as it is written, on rows that no close call decides."""
    rows = probe_rows(network)
    if input_type.kind != "f":
        rows = np.floor(rows).clip(*integer_limits(input_type))
    bits = Samples(network, rows).bits()
    counter = network.close_calls
    clear = np.flatnonzero(counter.forward(bits)[:, 0] == 0) if counter else np.arange(len(rows))
    expected = real_outputs(network.forward(bits))
    tolerance = max(_TOLERANCE, 4 * float(np.finfo(output_type).eps) if output_type.kind == "f" else 0)
    slack = tolerance * max(np.abs(expected).max(), 1e-6)
    for index in clear:
        found = source_outputs(rows[index]).astype(float)
        require(
            found.shape == expected[index].shape and np.allclose(found, expected[index], tolerance, slack),
            "a float run of the graph gives other outputs than its integer form, so no circuit equals it exactly",
            "Use integer weights and a plain comparison after each layer, or report this file as a fault.",
        )
