"""Comparing the network with float runs of its source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import counted
from logic2hw.formats.comparison import has_close_call, reference_scores
from logic2hw.formats.hints import Hints
from logic2hw.formats.onnx.evaluation import Evaluator, Tensor
from logic2hw.formats.onnx.graph import OnnxGraph
from logic2hw.formats.onnx.model import Input, Node
from logic2hw.formats.onnx.rounding import epsilon_of
from logic2hw.formats.onnx.tensors import integer_limits
from logic2hw.formats.probes import probe_rows
from logic2hw.graph import Window
from logic2hw.networks import Network
from logic2hw.networks.samples import Samples

_TOLERANCE = 1e-4
_CHECKED_PRODUCTS = 2**23  # over all the rows of the check, which has one at the least
_MEASURED_ROWS = 256
_MEASURED_PRODUCTS = 2**32


@dataclass(frozen=True)
class FloatRun:
    """The source's nodes, as they are written."""

    graph: OnnxGraph
    nodes: Sequence[Node]
    given: Input
    output: str

    def outputs(self, row: Array, other_weights: Mapping[str, Array] | None = None) -> Array:
        """Run one row. `other_weights` replace those of the nodes whose outputs they name."""
        on = _Reweighted(self.graph.model.opset, self.given.batch, other_weights or {})
        sample = {self.given.name: row.reshape(self.given.shape).astype(self.given.dtype)}
        return np.ravel(self.graph.run(self.nodes, sample, [self.output], on)[0])

    def random_rows(self, network: Network, most: int, products: int) -> Array:
        """Return rows that both take: `most`, or fewer if that would take more than so many products."""
        rows = probe_rows(network, min(most, max(1, products // max(network.graph.size.multiply_adds, 1))))
        return rows if self.given.dtype.kind == "f" else np.floor(rows).clip(*integer_limits(self.given.dtype))


class _Reweighted(Evaluator):
    def __init__(self, opset: int, batch: int, weights: Mapping[str, Array]) -> None:
        super().__init__(opset, batch)
        self._weights = weights
        self._output = ""

    def enter(self, node: Node, operands: list[Tensor], computed: int) -> None:
        self._output = node.outputs[0]

    def products(self, x: Tensor, weights: Array, window: Window | None = None, trained: bool = True) -> Tensor:
        return super().products(x, self._weights.get(self._output, weights), window, trained)


def require_agreement(
    network: Network, real_outputs: Callable[[Array], Array], run: FloatRun, rounded_weights: Mapping[str, Array]
) -> None:
    """Refuse a network that differs from a float run on a row that no close call decides."""
    rows = run.random_rows(network, 16, _CHECKED_PRODUCTS)
    expected = real_outputs(reference_scores(network, Samples(network, rows)))
    for row, ours in zip(rows, expected, strict=True):
        found = run.outputs(row, rounded_weights)
        tolerance = max(_TOLERANCE, 4 * epsilon_of(found.dtype))
        slack = tolerance * max(np.abs(expected).max(), 1e-6)
        agrees = found.shape == ours.shape and np.allclose(found.astype(float), ours, tolerance, slack)
        require(
            agrees or has_close_call(network, Samples(network, row[None]))[0],
            "a float run of the graph gives other outputs than its integer form, so no circuit equals it exactly",
            "Use integer weights and a plain quantizer after each layer, or report this file as a fault.",
        )


def agreement_in_words(network: Network, run: FloatRun, hints: Hints, layers: int) -> str:
    """Measure how often a network whose weights were rounded still gives its source's class."""
    if hints.expect:
        rows = hints.expect.x
        outputs = hints.expect.outputs
        where = f"from {hints.expect.name}"
    else:
        rows = run.random_rows(network, _MEASURED_ROWS, _MEASURED_PRODUCTS)
        outputs = np.array([run.outputs(row) for row in rows], float)
        where = "drawn at random (--expect measures it on yours)"
    scores = reference_scores(network, Samples(network, rows))
    rounding = f"the float weights of {counted(layers, 'layer')} are rounded to {hints.round_weights} bits"
    if hints.expect and hints.expect.y is not None:
        classes = hints.expect.y
    else:
        assert outputs is not None
        if network.outputs == 1 and not network.readout.cut:
            real = scores[:, 0] * network.readout.scale[0] + network.readout.offset[0]
            distance = np.abs(real - outputs[:, 0]).max()
            return f"{rounding}, which moves the output by up to {distance:.3g} on {counted(len(rows), 'row')} {where}"
        classes = _classes(outputs)
    same = int((network.readout.labels(scores) == classes).sum())
    return f"{rounding}, which keeps the source's class on {same:,} of {counted(len(rows), 'row')} {where}"


def _classes(outputs: Array) -> Array:
    """A lone output is a chance if it keeps from 0 to 1, and otherwise a logit."""
    if outputs.shape[1] > 1:
        return np.asarray(outputs.argmax(axis=1))
    are_chances = outputs.min() >= 0 and outputs.max() <= 1
    return np.asarray(outputs[:, 0] > (0.5 if are_chances else 0))
