"""The layers of a whole difflogic, torchlogix or DWN module: what each one is, and the shapes that it links."""

import math
import re
from collections.abc import Iterator

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.gates.geometry import window_count
from logic2hw.formats.gates.trees import Trees
from logic2hw.formats.saved import MAX_NESTING, Foreign

_NO_EFFECT = re.compile(r"Flatten|Identity|Dropout\w*|STE|DummyBinarization|\w*Loss")
_POOLING = re.compile(r"OrPool\w*|MaxPool\dd")
_MAX_MODULES = 2**16

Shape = tuple[int, ...]


def has_gates(step: Foreign) -> bool:
    wired = any(step.get(name) is not None for name in ("indices", "connections", "mapping"))
    return wired and any(step.get(name) is not None for name in ("weights", "weight", "luts", "tree_weights"))


def is_residual(step: Foreign) -> bool:
    return step.name == "ResidualLogicBlock"


def is_logic(step: Foreign) -> bool:
    return has_gates(step) or is_residual(step)


def is_convolution(step: Foreign) -> bool:
    return step.get("tree_weights") is not None


def is_pooling(step: Foreign) -> bool:
    return _POOLING.fullmatch(step.name) is not None


def is_binarizer(step: Foreign) -> bool:
    return isinstance(step.get("thresholds"), np.ndarray)


def is_group_sum(step: Foreign) -> bool:
    return step.name == "GroupSum"


def has_no_effect(step: Foreign) -> bool:
    return not is_container(step) and _NO_EFFECT.fullmatch(step.name) is not None


def children(module: Foreign) -> dict[str, Foreign]:
    return {str(name): child for name, child in module.part("_modules").items() if isinstance(child, Foreign)}


def is_container(step: Foreign) -> bool:
    return bool(children(step)) and not (is_logic(step) or step.part("_parameters"))


def modules_within(module: Foreign) -> Iterator[Foreign]:
    """The module, and all that its containers hold, in the order that they were registered."""
    pending = [(module, 0)]
    count = 0
    while pending:
        step, depth = pending.pop()
        count += 1
        require(depth <= MAX_NESTING, f"its modules are nested more than {MAX_NESTING} deep")
        require_at_most(count, _MAX_MODULES, "modules")
        yield step
        if is_container(step):
            pending += ((child, depth + 1) for child in reversed(children(step).values()))


def registered_layers(module: Foreign) -> list[Foreign]:
    return [step for step in modules_within(module) if not (is_container(step) or has_no_effect(step))]


def input_shape(step: Foreign) -> Shape | None:
    """The shape that a layer of gates takes, if it stores that."""
    if is_residual(step):
        return input_shape(registered_layers(step["main"])[0])
    if is_convolution(step):
        return (step["channels"], *step["in_dim"])
    size = step.get("in_dim") or step.get("input_size")
    return (size,) if size else None


def pooling_sizes(step: Foreign, axes: int) -> list[list[int]]:
    """The kernel, the stride and the padding of a pooling layer, along each axis."""
    sizes = (step["kernel_size"], step["stride"] or step["kernel_size"], step["padding"])
    return [np.broadcast_to(size, axes).tolist() for size in sizes]


def can_follow(step: Foreign, shape: Shape | None) -> bool:
    """Whether a layer takes values of `shape`, which is None at the start of a network."""
    if is_pooling(step):
        return shape is not None and len(shape) > 1
    wanted = input_shape(step) if is_logic(step) else None
    if wanted is None or shape is None:
        return True
    return wanted == (shape if len(wanted) > 1 else (math.prod(shape),))


def output_shape(step: Foreign, shape: Shape | None) -> Shape | None:
    if is_residual(step):
        for inner in registered_layers(step["main"]):
            shape = output_shape(inner, shape)
        return shape
    if is_pooling(step) and shape:
        return (shape[0], *map(window_count, shape[1:], *pooling_sizes(step, len(shape) - 1)))
    if not has_gates(step):
        return shape
    if is_convolution(step):
        trees = trees_of(step)
        return (trees.kernels, *trees.positions)
    return (len(dense_weights(step)),)


def dense_weights(step: Foreign) -> Array:
    weights: Array = next(found for name in ("luts", "weights", "weight") if (found := step.get(name)) is not None)
    return weights


def trees_of(step: Foreign) -> Trees:
    """The gates and the wiring of a convolution, wherever its release of torchlogix keeps them."""
    connections = step["connections"]
    weights = list(step["tree_weights"].part("_parameters").values())
    if not isinstance(connections, Foreign):  # 0.1.0 has a tensor for each pin, and for each gate of a tree
        indices = [np.stack(pins) for pins in step["indices"]]
        weights = [
            np.stack(list(level.part("_parameters").values())) for level in children(step["tree_weights"]).values()
        ]
    elif connections.get("indices") is not None:  # 0.1.1
        indices = connections["indices"]
    else:
        indices = [connections[f"_indices_L{level}"] for level in range(len(weights))]
    return Trees(f"a {step.name}", indices[0], indices[1:], weights)
