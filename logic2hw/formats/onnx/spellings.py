"""Roundabout ways in which graphs spell an elementwise operator."""

from dataclasses import replace

from logic2hw.formats.onnx.model import Model, Node, makers_of


def in_plain_spelling(model: Model) -> list[Node]:
    makers = makers_of(model.nodes)
    return [_as_where(node, makers, model) or _as_sign(node, makers) or node for node in model.nodes]


def _as_where(node: Node, makers: dict[str, Node], model: Model) -> Node | None:
    """PyTorch exports `y[mask] = value` as a scatter to the places of the mask."""
    overwrites = all(attribute.name == "reduction" and attribute.s == b"none" for attribute in node.attributes)
    if not node.is_standard("ScatterND") or len(node.inputs) != 3 or not overwrites:
        return None
    data, indices, updates = node.inputs
    mask = _start_of_chain(indices, makers, "Transpose", "NonZero")
    value = _start_of_chain(updates, makers, "Reshape", "Expand")
    is_scalar = value in model.initializers and not model.initializers[value].dims
    if not mask or not is_scalar or any(list(order.ints) != [1, 0] for order in makers[indices].attributes):
        return None
    return replace(node, operator="Where", inputs=(mask, value, data), attributes=())


def _as_sign(node: Node, makers: dict[str, Node]) -> Node | None:
    """`x / abs(x)` is the sign wherever it is a number."""
    if node.is_standard("Div") and len(node.inputs) == 2:
        for value, size in (node.inputs, node.inputs[::-1]):
            if value and _start_of_chain(size, makers, "Abs") == value:
                return replace(node, operator="Sign", inputs=(value,))
    return None


def _start_of_chain(name: str, makers: dict[str, Node], *operators: str) -> str:
    """The value from which these operators, listed from the last, make `name`. The empty name if they do not."""
    for operator in operators:
        maker = makers.get(name)
        name = maker.inputs[0] if maker and maker.is_standard(operator) and maker.inputs else ""
    return name
