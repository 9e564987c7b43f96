"""What each supported operator means.

An operator is a function of an `Evaluator`. Its positional parameters are the node's inputs, and its keyword-only
parameters are the attributes, with their types and defaults. So what it does not declare is refused.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import Any, Union, get_args, get_origin

from onnx import AttributeProto, helper

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.onnx.evaluation import Tensor
from logic2hw.formats.onnx.model import STANDARD_DOMAINS, Node
from logic2hw.formats.onnx.operators import (
    classifiers,
    constants,
    elementwise,
    layout,
    linear,
    quantizers,
    reductions,
    windows,
)
from logic2hw.formats.onnx.tensors import TensorReader

_ALL = 2**31  # of an operator's inputs
_SEE_DOCS = "docs/onnx.md lists what is supported."
_STORED_AS: dict[Any, tuple[int, ...]] = {
    int: (AttributeProto.INT,),
    float: (AttributeProto.FLOAT, AttributeProto.INT),
    str: (AttributeProto.STRING,),
    list[int]: (AttributeProto.INTS,),
    list[float]: (AttributeProto.FLOATS,),
    Array: (AttributeProto.TENSOR,),
}


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Tensor]
    computed: int  # how many of its leading inputs may depend on the graph's input
    is_elementwise: bool = False

    @cached_property
    def _inputs(self) -> list[inspect.Parameter]:
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return [each for each in parameters if each.kind != each.KEYWORD_ONLY]

    @cached_property
    def attributes(self) -> dict[str, inspect.Parameter]:
        parameters = inspect.signature(self.function).parameters.values()
        return {each.name: each for each in parameters if each.kind == each.KEYWORD_ONLY}

    def check_inputs(self, node: Node) -> None:
        for index, parameter in enumerate(self._inputs):
            given = node.inputs[index : None if parameter.kind == parameter.VAR_POSITIONAL else index + 1]
            require(parameter.default is None or (given and all(given)), f"lacks its input {parameter.name!r}")
        if all(parameter.kind != parameter.VAR_POSITIONAL for parameter in self._inputs):
            for name in node.inputs[len(self._inputs) :]:
                require(False, f"has the further input {name!r}, which is unsupported", _SEE_DOCS)

    def read_attributes(self, node: Node, tensors: TensorReader) -> dict[str, Any]:
        values = {}
        for attribute in node.attributes:
            name = attribute.name
            require(name in self.attributes, f"has the attribute {name!r}, which is unsupported", _SEE_DOCS)
            require(name not in values, f"has the attribute {name!r} twice")
            is_readable = attribute.type in _stored_as(self.attributes[name].annotation) and not attribute.ref_attr_name
            require(is_readable, f"has the attribute {name!r} with a value of the wrong type")
            values[name] = _value(attribute, tensors)
        for name, parameter in self.attributes.items():
            require(name in values or parameter.default is not parameter.empty, f"lacks its attribute {name!r}")
        return values


def _stored_as(annotation: Any) -> tuple[int, ...]:
    is_optional = get_origin(annotation) in (Union, UnionType)
    return _STORED_AS[get_args(annotation)[0] if is_optional else annotation]


def _value(attribute: AttributeProto, tensors: TensorReader) -> Any:
    if attribute.type == AttributeProto.TENSOR:
        return tensors.read(attribute.t)
    if attribute.type == AttributeProto.STRING:
        return attribute.s.decode(errors="replace")
    return helper.get_attribute_value(attribute)


def _table(functions: dict[str, Any], computed: int, is_elementwise: bool = False) -> dict[str, Operator]:
    return {name: Operator(function, computed, is_elementwise) for name, function in functions.items()}


STANDARD = (
    _table(elementwise.OPERATORS, _ALL, is_elementwise=True)
    | _table(elementwise.WITH_PARAMETERS | quantizers.STANDARD, 1, is_elementwise=True)
    | _table(layout.OPERATORS | windows.OPERATORS | linear.STANDARD | reductions.OPERATORS, 1)
    | _table(layout.JOINS, _ALL)
    | _table(constants.OPERATORS | reductions.ON_CONSTANTS | classifiers.OPERATORS, 0)
)
QONNX = _table(quantizers.QONNX, 1, is_elementwise=True) | _table(linear.QONNX | windows.QONNX, 1)
CHANNELS_LAST = _table(linear.CHANNELS_LAST | windows.CHANNELS_LAST | elementwise.CHANNELS_LAST, 1)

_DOMAINS = {
    **dict.fromkeys(STANDARD_DOMAINS, STANDARD | QONNX),  # some published files give their quantizers no domain
    **dict.fromkeys(("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas", "finn"), QONNX),
    **dict.fromkeys(("qonnx.custom_op.channels_last", "finn.custom_op.channels_last"), CHANNELS_LAST),
}


def operator_of(node: Node) -> Operator:
    require(node.domain in _DOMAINS, f"is of the domain {node.domain!r}, which is unsupported", _SEE_DOCS)
    where = "" if node.domain in STANDARD_DOMAINS else f" in the domain {node.domain!r}"
    require(node.operator in _DOMAINS[node.domain], f"is an unsupported operator{where}", _SEE_DOCS)
    return _DOMAINS[node.domain][node.operator]
