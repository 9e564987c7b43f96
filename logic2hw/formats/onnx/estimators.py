"""Taking out of a graph what only training needs.

A straight-through estimator adds a term and subtracts it again, as in `x + (sign(x) - x).detach()`, and export drops
the `detach`. Here each sum is written as its terms, so that they cancel in whatever order and form they come.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from onnx import AttributeProto, TensorProto

from logic2hw.formats.onnx.model import Model, Node, needed_nodes
from logic2hw.formats.onnx.spellings import in_plain_spelling

_Terms: TypeAlias = dict[str, int]  # how often each value is added

_SIGNS = {"Add": (1, 1), "Sub": (1, -1), "Neg": (-1,)}
_MOST_TERMS = 16
_SMALL_TENSOR = 256  # bytes, up to which constants are compared by their content


class Simplified(NamedTuple):
    original: list[Node]  # with the same arithmetic as the file's
    nodes: list[Node]
    estimates: list[str]  # the values in which terms cancelled


def without_estimators(model: Model, input_name: str, output_name: str) -> Simplified:
    """Only values that depend on the input change. Weights keep the rounding of their own arithmetic."""
    nodes = needed_nodes(in_plain_spelling(model), [output_name])
    sums = _Sums(model)
    varying = {input_name}
    result = Simplified(nodes, [], [])
    for node in nodes:
        if varying.intersection(node.inputs):
            varying.update(node.outputs)
        shorter = sums.add(node) if len(node.outputs) == 1 else []
        if shorter and node.outputs[0] in varying:
            result.nodes.extend(shorter)
            result.estimates.append(node.outputs[0])
        else:
            result.nodes.append(node)
    return result


class _Sums:
    """The terms of each value so far. Values that are computed alike share the name of the first."""

    def __init__(self, model: Model) -> None:
        self._first_of: dict[Hashable, str] = {}
        self._alike: dict[str, str] = {}
        self._terms: dict[str, _Terms] = {}
        self._unwritten: set[str] = set()  # values in which terms cancel, but whose nodes stay as they were
        for name, tensor in model.initializers.items():
            self._name(name, _content(tensor))

    def add(self, node: Node) -> list[Node]:
        """Note a node of one output. If terms cancel in it, return nodes that compute the rest."""
        (output,) = node.outputs
        operands = tuple(self._alike.get(name, name) for name in node.inputs)
        if node.is_standard("Identity") and len(operands) == 1 and not node.attributes:
            self._alike[output] = operands[0]
            return []
        self._name(output, (node.domain, node.operator, operands, tuple(map(_attribute_key, node.attributes))))
        if node.is_standard("Mul") and any(self._terms.get(name) == {} for name in operands):
            self._terms[self._alike[output]] = {}
            self._unwritten.add(self._alike[output])
        if not node.is_standard(*_SIGNS) or node.attributes or len(operands) != len(_SIGNS[node.operator]):
            return []
        parts = [self._terms.get(name, {name: 1}) for name in operands]
        terms = _combined(parts, _SIGNS[node.operator])
        if len(terms) > _MOST_TERMS:
            return []
        self._terms[self._alike[output]] = terms
        cancels = _length(terms) < sum(map(_length, parts)) or not self._unwritten.isdisjoint(operands)
        if _length(terms) == 1 and 1 in terms.values():
            earlier = next(iter(terms))
        else:
            earlier = self._first_of.setdefault(frozenset(terms.items()), output)
        if not cancels:
            return []
        if earlier == output or not terms:
            nodes = _added_up(node, terms)
            if not nodes:
                self._unwritten.add(self._alike[output])
            return nodes
        self._alike[output] = self._alike.get(earlier, earlier)
        return [replace(node, operator="Identity", inputs=(earlier,))]

    def _name(self, name: str, key: Hashable) -> None:
        self._alike[name] = self._first_of.setdefault(key, name)


def _combined(parts: Sequence[_Terms], signs: Sequence[int]) -> _Terms:
    terms: _Terms = {}
    for part, sign in zip(parts, signs, strict=True):
        for name, count in part.items():
            terms[name] = terms.get(name, 0) + sign * count
    return {name: count for name, count in terms.items() if count}


def _length(terms: _Terms) -> int:
    return sum(map(abs, terms.values()))


def _added_up(node: Node, terms: _Terms) -> list[Node]:
    """Nodes that give the output of `node` from its terms, or none if they are not each added or subtracted once."""
    if _length(terms) != len(terms) or 1 not in terms.values():
        return []
    total, *others = sorted(terms, key=lambda name: -terms[name])
    nodes: list[Node] = []
    for name in others:
        partial = f"{node.outputs[0]}\0{len(nodes)}"
        operator = "Add" if terms[name] > 0 else "Sub"
        nodes.append(replace(node, operator=operator, inputs=(total, name), outputs=(partial,)))
        total = partial
    return [*nodes, replace(node, operator="Identity", inputs=(total,))]


def _content(tensor: TensorProto) -> Hashable:
    """A key that is the same for small tensors with the same values, and otherwise unique."""
    if tensor.ByteSize() > _SMALL_TENSOR + len(tensor.name):
        return object()
    unnamed = TensorProto()
    unnamed.CopyFrom(tensor)
    for label in ("name", "doc_string", "metadata_props"):
        unnamed.ClearField(label)
    return bytes(unnamed.SerializeToString())


def _attribute_key(attribute: AttributeProto) -> Hashable:
    is_tensor = attribute.type == AttributeProto.TENSOR
    return attribute.name, _content(attribute.t) if is_tensor else attribute.SerializeToString()
