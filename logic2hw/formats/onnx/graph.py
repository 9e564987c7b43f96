"""Parsing an ONNX file, and running its nodes on real or on traced tensors."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.onnx import elementwise, layout, linear
from logic2hw.formats.onnx.tracing import Node, Traced
from logic2hw.formats.onnx.units import Units
from logic2hw.networks.validation import MAX_CONNECTIONS, MAX_INPUTS, require, require_at_most

_OPERATORS = elementwise.OPERATORS | layout.OPERATORS | linear.OPERATORS
_CLASSIFIERS = ("Softmax", "LogSoftmax", "ArgMax", "TopK")  # at the end, they leave the class as it is
_MAX_NODES = 2**16


class Graph:
    """Read without `onnx.checker`, which real QONNX and FINN files fail."""

    def __init__(self, content: bytes) -> None:
        graph = onnx.load_model_from_string(content).graph
        require(graph.node and graph.output, "it holds no ONNX graph")
        require_at_most(len(graph.node), _MAX_NODES, "nodes")
        self._known: dict[str, Any] = {tensor.name: _array(tensor) for tensor in graph.initializer}
        inputs = [each for each in graph.input if each.name not in self._known]
        require(len(inputs) == 1, f"the graph has {len(inputs)} inputs", "Export it with one.")
        self._input, kind = inputs[0].name, inputs[0].type.tensor_type
        sides = [side.dim_value for side in kind.shape.dim]
        require(sides and min(sides[1:] or sides) > 0, "the graph does not store its input's shape", "Export with one.")
        self.shape: tuple[int, ...] = (1, *sides[1:]) if len(sides) > 1 else tuple(sides)
        self._batch = sides[0] if len(sides) > 1 else 1
        require_at_most(math.prod(self.shape), MAX_INPUTS, "inputs")
        self.dtype = np.dtype(helper.tensor_dtype_to_np_dtype(kind.elem_type))
        self._nodes, self._output = _needed(list(graph.node), [each.name for each in graph.output])

    def run(self, sample: Array | Traced, units: Units) -> Any:
        values = self._known | {self._input: sample, "": None}
        varying = {self._input}
        for index, node in enumerate(self._nodes):
            if node.output[0] in self._known:
                continue
            title = f"node {node.name or index!r} ({node.op_type})"
            try:
                require(
                    node.op_type in _OPERATORS, "is an unsupported operator", "docs/formats.md lists the supported."
                )
                operands = [values[name] for name in node.input]
                attributes = {each.name: _attribute(each) for each in node.attribute}
                result = _OPERATORS[node.op_type](Node(title, attributes, units, self._batch), *operands)
            except InputError as error:
                raise InputError(f"{title}: {error.cause}", error.remedy) from error
            values[node.output[0]] = result if isinstance(result, Traced) else np.asarray(result)
            if varying.intersection(node.input):
                varying.add(node.output[0])
            else:
                self._known[node.output[0]] = values[node.output[0]]
        return values[self._output]


def _needed(nodes: list[onnx.NodeProto], outputs: list[str]) -> tuple[list[onnx.NodeProto], str]:
    """The value that the outputs are read from, before any softmax or argmax, and the nodes that it needs."""
    makers = {name: node for node in nodes for name in node.output}
    ends = set()
    for name in outputs:
        end = name
        for _ in nodes:
            node = makers.get(name)
            if node is None or node.op_type not in (*_CLASSIFIERS, "Identity", "Cast", "Squeeze", "Reshape"):
                break
            name = node.input[0]
            if node.op_type in _CLASSIFIERS:
                plain = all(
                    each.i == (each.name == "largest")
                    for each in node.attribute
                    if each.name in ("largest", "select_last_index")
                )
                require(
                    plain, f"node {node.name!r} ({node.op_type}) does not pick the first of the greatest", "Remove it."
                )
                end = name
        ends.add(end)
    require(len(ends) == 1, f"the graph has {len(ends)} different outputs", "Export it with one.")
    wanted, kept = set(ends), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1], ends.pop()


def _array(tensor: onnx.TensorProto) -> Array:
    require(
        tensor.data_location != onnx.TensorProto.EXTERNAL,
        f"the weights {tensor.name!r} are kept in another file",
        "Save it as one file: onnx.save(onnx.load(path), new_path).",
    )
    require_at_most(math.prod(tensor.dims), MAX_CONNECTIONS, f"values in {tensor.name!r}")
    return numpy_helper.to_array(tensor)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return (
        _array(value) if isinstance(value, onnx.TensorProto) else value.decode() if isinstance(value, bytes) else value
    )
