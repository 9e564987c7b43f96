"""Whole difflogic, torchlogix and DWN modules. A pickled one and a live one look the same here, as `Foreign`s."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats.binarizers import binarizer, is_binarizer
from logic2hw.formats.gate_functions import chosen, functions_of
from logic2hw.formats.gate_stack import GateStack
from logic2hw.formats.geometry import padded
from logic2hw.formats.hints import Hints, needed
from logic2hw.formats.saved import MAX_NESTING, Foreign, Saved
from logic2hw.networks import ZERO, GateNet, Legend
from logic2hw.networks.validation import MAX_CONNECTIONS, require, require_at_most, whole

_NO_EFFECT = re.compile(r"Flatten|Identity|Dropout\w*|STE|DummyBinarization|\w*Loss")
_MAX_MODULES = 2**16


def read(saved: Saved, hints: Hints) -> GateNet | None:
    objects = _objects(saved.root)
    models = [steps for steps in (list(_steps(each)) for each in objects) if any(map(_is_logic, steps))]
    if not models:
        return None
    require(len(models) == 1, f"it holds {len(models)} models", "Save one alone: torch.save(model, file).")
    return _network([*filter(is_binarizer, objects), *models[0]], hints)


def _objects(root: Any) -> list[Foreign]:
    """The objects at the top of a file, or in a dict or a list there."""
    values = root.values() if isinstance(root, dict) else root if isinstance(root, list) else [root]
    return list({id(value): value for value in values if isinstance(value, Foreign)}.values())


def _steps(module: Foreign) -> Iterator[Foreign]:
    """The layers in the order that they were registered, through any containers."""
    pending, count = [(module, 0)], 0
    while pending:
        step, depth = pending.pop()
        require(depth <= MAX_NESTING, f"its modules are nested more than {MAX_NESTING} deep")
        require_at_most(count := count + 1, _MAX_MODULES, "modules")
        children = [child for child in step.part("_modules").values() if isinstance(child, Foreign)]
        if children and not (_is_logic(step) or step.part("_parameters")):
            pending += ((child, depth + 1) for child in reversed(children))
        elif not _NO_EFFECT.fullmatch(step.name):
            yield step


def _has_gates(step: Foreign) -> bool:
    wired = any(step.get(name) is not None for name in ("indices", "connections", "mapping"))
    return wired and any(step.get(name) is not None for name in ("weights", "weight", "luts", "tree_weights"))


def _is_logic(step: Foreign) -> bool:
    return _has_gates(step) or _is_residual(step)


def _is_residual(step: Foreign) -> bool:
    return step.name == "ResidualLogicBlock"


def _network(steps: list[Foreign], hints: Hints) -> GateNet:
    start = next(filter(_is_logic, steps))
    first = next(_steps(start["main"])) if _is_residual(start) else start
    if first.get("tree_weights") is None:
        shape = [needed("inputs", first.get("in_dim") or first.get("input_size"), hints.inputs)]
    else:
        shape = [first["channels"], *first["in_dim"]]
    if is_binarizer(steps[0]):
        encoder, sample = binarizer(steps.pop(0), shape)
        stack = GateStack(shape, encoder, Legend(sample))
    else:
        stack = GateStack(shape, legend=Legend(tuple(shape) if len(shape) > 1 else ()))
    require(steps[0] is start, f"it has a {steps[0].name} before its first gates", "Apply that to the data instead.")
    tally = steps.pop() if steps[-1].name == "GroupSum" else None
    for step in steps:
        _apply(stack, step, hints)
    if tally is None:
        return stack.group_sum(needed("classes", None, hints.classes))
    if "randperm" in tally.fields:  # DWN's may shuffle the votes, and pads them to a multiple of the classes
        nodes = stack.nodes.ravel()
        if tally["randperm"] is not None:
            nodes = nodes[whole(tally["randperm"], "randperm", 0, len(nodes) - 1)]
        stack.nodes = padded(nodes, [(0, -len(nodes) % tally["k"])], ZERO)
    return stack.group_sum(tally["k"], tally.get("tau", 1), tally.get("beta", 0))


def _apply(stack: GateStack, step: Foreign, hints: Hints) -> None:
    if _is_residual(step):
        before, ends = stack.nodes, []
        for branch in ("main", "shortcut"):
            stack.nodes = before
            for inner in _steps(step[branch]):
                _apply(stack, inner, hints)
            ends.append(stack.nodes)
        stack.any_of(np.stack(ends, axis=-1))
    elif re.fullmatch(r"OrPool\w*|MaxPool\dd", step.name):
        require(not step.get("ceil_mode") and step.get("dilation", 1) == 1, f"its {step.name} dilates or rounds up")
        sizes = (step["kernel_size"], step["stride"] or step["kernel_size"], step["padding"])
        stack.or_pool(*(np.broadcast_to(size, stack.nodes.ndim - 1).tolist() for size in sizes))
    elif not _has_gates(step):
        remedy = "Use logic layers, OR pooling and a last GroupSum. Export a binarized net as ONNX."
        raise InputError(f"it has a layer of type {step.name}, which has no exact circuit here", remedy)
    elif step.get("tree_weights") is not None:
        _convolve(stack, step, _form(step, hints))
    else:
        _dense(stack, step, _form(step, hints))


def _form(step: Foreign, hints: Hints) -> str | None:
    if step.get("luts") is not None:
        return "dwn"
    named = step.get("parametrization")
    return named.name.lower().removesuffix("lutparametrization") if isinstance(named, Foreign) else hints.gate_form


def _dense(stack: GateStack, step: Foreign, form: str | None) -> None:
    expected = step.get("in_dim") or step.get("input_size") or stack.nodes.size
    require(expected == stack.nodes.size, f"a {step.name} takes {expected} inputs, but follows {stack.nodes.size}")
    weights = next(found for name in ("luts", "weights", "weight") if (found := step.get(name)) is not None)
    if form == "dwn":
        require(step.get("ste", True), "a LUTLayer has ste=False, so its outputs are not bits", "Train with ste=True.")
        mapping = step["mapping"]
        wiring = chosen(mapping["weights"], None, "mapping") if isinstance(mapping, Foreign) else mapping
        wiring = wiring.reshape(len(weights), -1)[:, ::-1]
    elif isinstance(connections := step.get("connections"), Foreign):
        learned = connections.get("weights")
        wiring = (connections["indices"] if learned is None else chosen(learned, connections["indices"], "wiring")).T
    else:
        wiring = np.stack(list(step["indices"]), axis=1)
    stack.dense(wiring, functions_of(weights, wiring.shape[1], form, step.name), f"of a {step.name}")


def _convolve(stack: GateStack, step: Foreign, form: str | None) -> None:
    """torchlogix lists the coordinates of each tree's leaves at every position, and the children of each level."""
    connections, shape = step["connections"], (step["channels"], *step["in_dim"])
    require(stack.nodes.shape == shape, f"a {step.name} takes {list(shape)}, but follows {list(stack.nodes.shape)}")
    nodes = stack.nodes
    if (stride := connections.get("orig_stride")) is not None:  # a transposed convolution spreads its input out
        require_at_most(shape[0] * math.prod(connections["in_dim"]), MAX_CONNECTIONS, "connections")
        nodes = np.full((shape[0], *connections["in_dim"]), ZERO, np.int32)
        nodes[(slice(None), *(slice(0, side * stride, stride) for side in shape[1:]))] = stack.nodes
    nodes = padded(nodes, [(connections["padding"],) * 2] * (nodes.ndim - 1), ZERO)
    *coordinates, channel = np.moveaxis(connections["_indices_L0"], -1, 0)
    pins: Array = np.moveaxis(nodes[(channel, *coordinates)], 0, -1)  # (kernels, positions, leaves, pins)
    for level, weights in enumerate(step["tree_weights"].part("_parameters").values()):
        if level:
            pins = stack.nodes[..., connections[f"_indices_L{level}"].T]
        stack.add(pins, functions_of(weights, pins.shape[-1], form, step.name).T[:, None])
    stack.nodes = stack.nodes.reshape(len(stack.nodes), *step["kernel_positions"])
