"""An ONNX file as plain data. `onnx.checker` is not used, as real QONNX and FINN files fail it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.containers import decoding, require_size
from logic2hw.formats.onnx.tensors import TensorReader, data_type
from logic2hw.networks.limits import MAX_INPUTS

OPSETS = range(7, 30)  # those whose operators were compared with ours
STANDARD_DOMAINS = ("", "ai.onnx")
_MAX_NODES = 2**16
_MAX_BYTES = 2**31  # of one protobuf message


@dataclass(frozen=True)
class Node:
    title: str  # for messages
    operator: str
    inputs: tuple[str, ...]  # an empty name is an optional input that is left out
    outputs: tuple[str, ...]
    domain: str = ""
    attributes: Sequence[onnx.AttributeProto] = field(default_factory=tuple)

    def is_standard(self, *operators: str) -> bool:
        return self.domain in STANDARD_DOMAINS and self.operator in operators


class Input(NamedTuple):
    name: str
    shape: tuple[int, ...]  # of a batch of one sample
    dtype: np.dtype
    batch: int  # that the graph was exported with, or 0 if it takes any


@dataclass(frozen=True)
class Model:
    nodes: list[Node]  # each after those that it reads
    initializers: dict[str, onnx.TensorProto]
    inputs: list[onnx.ValueInfoProto]
    outputs: list[str]
    opset: int
    tensors: TensorReader

    def only_input(self) -> Input:
        require(len(self.inputs) == 1, f"the graph has {len(self.inputs)} inputs", "Export it with one.")
        name = self.inputs[0].name
        kind = self.inputs[0].type.WhichOneof("value")
        require(kind == "tensor_type", f"the input {name!r} is of the kind {kind}", "Export it with a plain tensor.")
        tensor = self.inputs[0].type.tensor_type
        sides = [side.dim_value for side in tensor.shape.dim]
        require(sides and min(sides[1:] or sides) > 0, "the graph does not store its input's shape", "Export with one.")
        shape = (1, *sides[1:]) if len(sides) > 1 else tuple(sides)
        require_at_most(math.prod(shape), MAX_INPUTS, "inputs")
        return Input(name, shape, data_type(tensor.elem_type, f"the input {name!r}"), sides[0] if len(sides) > 1 else 1)


def parse_model(source: Path | bytes) -> Model:
    require_size(source.stat().st_size if isinstance(source, Path) else len(source), _MAX_BYTES)
    with decoding("an ONNX model"):
        proto = onnx.load_model_from_string(source.read_bytes() if isinstance(source, Path) else source)
    graph = proto.graph
    require(graph.node and graph.output, "it holds no ONNX graph")
    require_at_most(len(graph.node), _MAX_NODES, "nodes")
    for sparse in graph.sparse_initializer:
        require(False, f"the tensor {sparse.values.name!r} is sparse, which is unsupported", "Export dense weights.")
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    require(len(initializers) == len(graph.initializer), "two of its tensors have the same name")
    model = Model(
        nodes=[_node(node, index) for index, node in enumerate(graph.node)],
        initializers=initializers,
        inputs=[each for each in graph.input if each.name not in initializers],
        outputs=[each.name for each in graph.output],
        opset=_opset(proto),
        tensors=TensorReader(source.parent if isinstance(source, Path) else None),
    )
    _require_no_functions(model.nodes, proto)
    _require_order(model)
    return model


def needed_nodes(nodes: Sequence[Node], names: Iterable[str]) -> list[Node]:
    """The nodes that these values depend on, in order."""
    wanted = set(names)
    kept = []
    for node in reversed(nodes):
        if wanted.intersection(node.outputs):
            wanted.update(name for name in node.inputs if name)
            kept.append(node)
    return kept[::-1]


def makers_of(nodes: Sequence[Node]) -> dict[str, Node]:
    """The node that makes each value."""
    return {name: node for node in nodes for name in node.outputs if name}


def _node(node: onnx.NodeProto, index: int) -> Node:
    operator = node.op_type if node.op_type.isidentifier() else repr(node.op_type)
    title = f"node {node.name or index!r} ({operator})"
    return Node(title, node.op_type, tuple(node.input), tuple(node.output), node.domain, node.attribute)


def _opset(proto: onnx.ModelProto) -> int:
    remedy = f"Export with an opset from {OPSETS[0]} to {OPSETS[-1]}."
    versions = [each.version for each in proto.opset_import if each.domain in STANDARD_DOMAINS]
    require(versions, "it names no opset, so its operators have no settled meaning", remedy)
    require(max(versions) in OPSETS, f"it uses opset {max(versions)}, which is unsupported", remedy)
    return int(max(versions))


def _require_no_functions(nodes: Sequence[Node], proto: onnx.ModelProto) -> None:
    defined = {(function.domain, function.name) for function in proto.functions}
    for node in nodes:
        cause = f"{node.title} calls a function of the domain {node.domain!r} that the file defines"
        require((node.domain, node.operator) not in defined, cause, "Inline it: onnx.inliner.inline_local_functions.")


def _require_order(model: Model) -> None:
    made = {"", *model.initializers, *(each.name for each in model.inputs)}
    for node in model.nodes:
        for name in node.inputs:
            require(name in made, f"{node.title} reads {name!r}, which no earlier node makes")
        for name in filter(None, node.outputs):
            require(name not in made, f"{node.title} makes {name!r} a second time")
            made.add(name)
    for name in model.outputs:
        require(name and name in made, f"no node makes the output {name!r}")
