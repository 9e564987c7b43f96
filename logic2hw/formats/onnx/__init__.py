"""Quantized nets in ONNX, in the dialects of PyTorch, Brevitas, FINN, Larq and plain exporters.

The source is run once on a traced input. Between two linear layers every value is a monotone function of one integer,
so running the source's own float operations on integers finds each channel's thresholds.
"""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from logic2hw.common.validation import require
from logic2hw.formats.containers import decoding
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.agreement import FloatRun, agreement_in_words, require_agreement
from logic2hw.formats.onnx.encoding import traced_input
from logic2hw.formats.onnx.endings import find_ending, require_same_class
from logic2hw.formats.onnx.estimators import Simplified, without_estimators
from logic2hw.formats.onnx.evaluation import Evaluator
from logic2hw.formats.onnx.graph import OnnxGraph
from logic2hw.formats.onnx.model import Input, parse_model
from logic2hw.formats.onnx.outputs import scores_of
from logic2hw.formats.onnx.reading import Reading
from logic2hw.formats.onnx.tracer import Tracer, monotone
from logic2hw.formats.onnx.tracing import Traced
from logic2hw.networks import Network

_NOISE_ROWS = 4


def read_onnx(source: Path | bytes, hints: Hints) -> Network:
    with decoding("an ONNX model"), np.errstate(all="ignore"):
        model = parse_model(source)
        given = model.only_input()
        require(given.dtype.kind in "biuf", f"its input has the data type {given.dtype}", "Export with 8 bits or more.")
        graph = OnnxGraph(model)
        ending = find_ending(model)
        plain = Evaluator(model.opset, given.batch)
        simplified = without_estimators(model, given.name, ending.scores)

        reading = Reading(given, hints)
        tracer = Tracer(model.opset, given.batch, reading, _noisy_estimates(graph, given, simplified, plain))
        (outputs,) = graph.run(simplified.nodes, {given.name: traced_input(given)}, [ending.scores], tracer)
        require(isinstance(outputs, Traced), "its output does not depend on its input")
        require_same_class(graph, ending, outputs, {given.name: np.zeros(given.shape, given.dtype)}, plain)
        scores = scores_of(reading, monotone(outputs))
        network = reading.network(scores.layer, scores.readout)

        run = FloatRun(graph, simplified.original, given, ending.scores)
        require_agreement(network, scores.real_outputs, run, reading.rounded_weights)
        if hints.round_weights:
            require(reading.rounded_weights, "the graph has no float weights to round", "Leave out --round-weights.")
            measured = agreement_in_words(network, run, hints, len(reading.rounded_weights))
            network = replace(network, provenance=network.provenance.assuming(measured))
        return network


def _noisy_estimates(graph: OnnxGraph, given: Input, simplified: Simplified, on: Evaluator) -> set[str]:
    """The straight-through estimators whose terms do not quite cancel in floats, as in `(1 + x) - x`."""
    names = simplified.estimates
    noisy = set()
    for row in np.random.default_rng(0).normal(size=(_NOISE_ROWS if names else 0, math.prod(given.shape))):
        sample = {given.name: row.reshape(given.shape).astype(given.dtype)}
        written, exact = (graph.run(nodes, sample, names, on) for nodes in (simplified.original, simplified.nodes))
        noisy |= {name for name, a, b in zip(names, written, exact, strict=True) if not np.array_equal(a, b)}
    return noisy
