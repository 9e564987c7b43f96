"""The softmax or argmax at the end of a graph, which is no part of the circuit if it leaves the class as it is."""

import math
from typing import NamedTuple

import numpy as np

from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import Evaluator, Tensor
from logic2hw.formats.onnx.graph import OnnxGraph, naming
from logic2hw.formats.onnx.model import Model, Node, makers_of
from logic2hw.formats.onnx.operators import classifiers, operator_of
from logic2hw.formats.onnx.operators.axes import require_choice

_IN_ORDER = ("Identity", "Cast", "Squeeze", "Unsqueeze", "Reshape", "Flatten")


class Ending(NamedTuple):
    scores: str  # the value that all the graph's outputs are read from
    classifiers: list[Node]  # that lie between it and them
    outputs: list[str]  # those that tell the class


def find_ending(model: Model) -> Ending:
    makers = makers_of(model.nodes)
    require(len(model.outputs) <= 16, f"the graph has {len(model.outputs):,} outputs", "Export it with one.")
    endings = [_ending_of(output, makers) for output in model.outputs]
    ends = {ending.scores for ending in endings}
    require(len(ends) == 1, f"the graph has {len(ends)} different outputs", "Export it with one.")
    outputs = [output for ending in endings for output in ending.outputs]
    require(outputs, "the graph gives the values of a TopK, and not their classes", "Export it without the TopK.")
    return Ending(ends.pop(), [node for ending in endings for node in ending.classifiers], outputs)


def _ending_of(output: str, makers: dict[str, Node]) -> Ending:
    ending = Ending(output, [], [output])
    name = output
    while (node := makers.get(name)) and node.is_standard(*classifiers.OPERATORS, *_IN_ORDER) and any(node.inputs[:1]):
        if node.operator in classifiers.OPERATORS:
            drops_the_class = node.operator == "TopK" and name == node.outputs[0]
            ending = Ending(node.inputs[0], [node, *ending.classifiers], [] if drops_the_class else ending.outputs)
        elif node.operator == "Identity" and name == ending.scores:
            ending = ending._replace(scores=node.inputs[0])
        name = node.inputs[0]
    return ending


def require_same_class(
    graph: OnnxGraph, ending: Ending, scores: Tensor, inputs: dict[str, Tensor], on: Evaluator
) -> None:
    """Refuse an ending after which the class is not the first of the greatest of all the `scores`."""
    size = math.prod(scores.shape)
    trial = (np.arange(size) == size - 1).astype(scores.dtype).reshape(scores.shape)
    given = inputs | {ending.scores: trial}
    for node in ending.classifiers:
        compared, _ = graph.run(graph.model.nodes, given, [node.inputs[0], node.outputs[0]], on)
        with naming(node):
            _require_one_choice(graph.model, node, compared.shape, size)
    for name, result in zip(ending.outputs, graph.run(graph.model.nodes, given, ending.outputs, on), strict=True):
        is_index = (
            any(node.operator in ("ArgMax", "TopK") for node in ending.classifiers) and result.flat[0] == size - 1
        )
        keeps_class = is_index or (result.size == size and result.argmax() == size - 1)
        require(keeps_class, f"the output {name!r} is cast to {result.dtype}, which loses the class", "Leave that out.")


def _require_one_choice(model: Model, node: Node, shape: tuple[int, ...], size: int) -> None:
    attributes = operator_of(node).read_attributes(node, model.tensors)
    require_choice("select_last_index", attributes.get("select_last_index", 0), [0])
    require_choice("largest", attributes.get("largest", 1), [1])
    require(size > 1, "takes one value, and so gives a constant", "End a net of one output with a Sigmoid.")
    axes = classifiers.compared_axes(node.operator, model.opset, len(shape), attributes.get("axis"))
    cause = f"works along the axis {axes[0]} of {list(shape)}, and so does not choose one class of all {size}"
    require(math.prod(shape[axis] for axis in axes) == size, cause, "Export the net without it, for its scores.")
