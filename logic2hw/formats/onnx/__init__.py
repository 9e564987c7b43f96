"""Binarized nets in ONNX, in the dialects of Brevitas, FINN, Larq and plain exporters.

The graph is run once on a traced input. Between two linear layers every value is a monotone function of one integer
sum, so running the graph's own float operations on integers finds each neuron's threshold.
"""

from pathlib import Path

import numpy as np

from logic2hw.formats.containers import decoding
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.graph import Graph
from logic2hw.formats.onnx.outputs import finish
from logic2hw.formats.onnx.tracing import Traced
from logic2hw.formats.onnx.units import Units
from logic2hw.formats.probes import probe_rows
from logic2hw.networks import ThresholdNet
from logic2hw.networks.samples import Samples
from logic2hw.networks.validation import require


def read_onnx(source: Path | bytes, hints: Hints) -> ThresholdNet:
    with decoding("an ONNX model"), np.errstate(all="ignore"):
        graph = Graph(source.read_bytes() if isinstance(source, Path) else source)
        units = Units(graph.shape, graph.dtype)
        output = graph.run(Traced.input(graph.shape, graph.dtype), units)
        require(isinstance(output, Traced), "its output does not depend on its input")
        network, real_outputs = finish(units, output)
        rows = probe_rows(network)
        expected = real_outputs(network.forward(Samples(network, rows).bits()))
        found = np.array(
            [graph.run(row.reshape(graph.shape).astype(graph.dtype), units).ravel() for row in rows], float
        )
        require(
            np.allclose(found, expected, 1e-4, 1e-4 * max(np.abs(expected).max(), 1e-6)),
            "the rounding of its float sums decides a comparison, so no circuit equals it exactly",
            "Use integer weights, or move the thresholds off the values that the sums take.",
        )
        return network
