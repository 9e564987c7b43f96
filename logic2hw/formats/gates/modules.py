"""Whole difflogic, torchlogix and DWN modules. A pickled one and a live one look the same here, as `Foreign`s."""

import math
from typing import Any

import numpy as np

from logic2hw.common.validation import require, require_at_most, whole
from logic2hw.errors import InputError
from logic2hw.formats.gates import module_layers as layers
from logic2hw.formats.gates.binarizers import LAST_AXIS, Binarizer, Bits
from logic2hw.formats.gates.functions import chosen, functions_of, unstored_form
from logic2hw.formats.gates.geometry import padded
from logic2hw.formats.gates.group_sums import unstored_group_sum
from logic2hw.formats.gates.learned_thresholds import learned_thresholds
from logic2hw.formats.gates.module_order import applied_layers
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.gates.torchlogix_models import architecture_named
from logic2hw.formats.gates.trees import convolve
from logic2hw.formats.gates.unseen_steps import check_module
from logic2hw.formats.hints import Hints, needed
from logic2hw.formats.saved import Foreign, Saved
from logic2hw.networks import ZERO, Network
from logic2hw.networks.limits import MAX_CONNECTIONS

_PARAMETRIZATIONS = ("raw", "warp", "light", "walsh")


def read(saved: Saved, hints: Hints) -> Network | None:
    objects = _objects(saved.root)
    models = [each for each in objects if any(map(layers.is_logic, layers.registered_layers(each)))]
    if not models:
        return None
    require(len(models) == 1, f"it holds {len(models)} models", "Save one alone: torch.save(model, file).")
    model = models[0]
    steps = list(filter(layers.is_binarizer, objects))
    for each in objects:
        in_a_chain = isinstance(saved.root, list) and "_modules" in each.fields and not layers.is_binarizer(each)
        if each is model or in_a_chain:
            steps += applied_layers(each, hints.choices)
    check_module(model, hints.choices)
    return _network(model, steps, hints)


def _objects(root: Any) -> list[Foreign]:
    """The objects at the top of a file, or in a dict or a list there."""
    values = root.values() if isinstance(root, dict) else root if isinstance(root, list) else [root]
    return list({id(value): value for value in values if isinstance(value, Foreign)}.values())


def _network(model: Foreign, steps: list[Foreign], hints: Hints) -> Network:
    first_gates = next(filter(layers.is_logic, steps))
    shape = layers.input_shape(first_gates)
    if layers.is_binarizer(steps[0]):
        binarizer = _binarizer(steps.pop(0), first_gates, hints)
        bits = _encoded(binarizer, shape or (needed("inputs", None, hints.inputs),), model, hints)
    else:
        bits = Bits.unencoded(shape or (hints.input_count(None),))
    cause = f"it has a {steps[0].name} before its first gates"
    require(steps[0] is first_gates, cause, "Apply that to the data instead.")
    stack = GateStack(bits.shape, bits.encoder, bits.legend)
    tally = steps.pop() if layers.is_group_sum(steps[-1]) else None
    for step in steps:
        _apply(stack, step, hints)
    return _group_sum(stack, tally) if tally else unstored_group_sum(stack, hints)


def _binarizer(step: Foreign, gates: Foreign, hints: Hints) -> Binarizer:
    thresholds = np.atleast_1d(step["thresholds"])
    if step.get("raw_diffs") is not None:
        before_0_2 = isinstance(gates.fields.get("parametrization"), Foreign)  # It then became a child module.
        softplus = False if before_0_2 else None
        thresholds = learned_thresholds(step["raw_diffs"], step["temperature_softplus"], softplus, hints)
    if "feature_dim" in step.fields:
        return Binarizer(thresholds, step["feature_dim"])
    if step.name.endswith("Thermometer") and "_modules" not in step.fields:  # DWN's
        return Binarizer(thresholds, LAST_AXIS, by_channel=False)
    hints.choices.assume(f"its {step.name} takes a value above a threshold as 1", None)
    return Binarizer(thresholds, hints.feature_dim)


def _encoded(binarizer: Binarizer, shape: tuple[int, ...], model: Foreign, hints: Hints) -> Bits:
    if len(shape) > 1:
        return binarizer.before_convolution(shape, hints)
    sample = hints.sample_shape
    architecture = architecture_named(model.name)
    if sample is None and architecture.takes(shape[0] // binarizer.levels):
        sample = architecture.sample_shape
    return binarizer.before_dense(shape[0], sample or hints.known_shape, hints)


def _group_sum(stack: GateStack, tally: Foreign) -> Network:
    if "randperm" in tally.fields:  # DWN's may shuffle the votes, and pads them to a multiple of the classes
        votes = np.arange(stack.size)
        if tally["randperm"] is not None:
            votes = whole(tally["randperm"], "randperm", 0, stack.size - 1).ravel()
        if tally["randperm"] is not None or len(votes) % tally["k"]:
            stack.gather(padded(votes, [(0, -len(votes) % tally["k"])], ZERO))
    return stack.group_sum(tally["k"], tally.get("tau", 1), tally.get("beta", 0))


def _apply(stack: GateStack, step: Foreign, hints: Hints) -> None:
    if layers.is_residual(step):
        _residual(stack, step, hints)
    elif layers.is_pooling(step):
        require(not step.get("ceil_mode") and step.get("dilation", 1) == 1, f"its {step.name} dilates or rounds up")
        stack.or_pool(*layers.pooling_sizes(step, len(stack.shape) - 1))
    elif not layers.has_gates(step):
        remedy = "Use logic layers, OR pooling and a last GroupSum. Export a binarized net as ONNX."
        raise InputError(f"it has a layer of type {step.name}, which has no exact circuit here", remedy)
    elif layers.is_convolution(step):
        _convolve(stack, step, hints)
    else:
        _dense(stack, step, hints)


def _residual(stack: GateStack, block: Foreign, hints: Hints) -> None:
    from_0_1_0 = isinstance(layers.registered_layers(block["main"])[0].get("connections"), str)
    cause = (
        "its residual blocks are from torchlogix 0.1.0, which adds their branches, so that their outputs are not bits"
    )
    require(not from_0_1_0, cause, "Train with a later release.")
    before = stack.top
    ends = []
    for branch in ("main", "shortcut"):
        stack.top = before
        for step in layers.registered_layers(block[branch]):
            _apply(stack, step, hints)
        ends.append(stack.top)
    stack.or_with(ends[0])


def _form(step: Foreign, numbers: int, pins: int, hints: Hints) -> str:
    """The parametrization of gates that have `numbers` trained numbers each."""
    if step.get("luts") is not None:
        return "dwn"
    named = step.get("parametrization")
    if named is None:
        return unstored_form(numbers, pins, hints.gate_form, hints.choices)
    form = named.name.lower().removesuffix("lutparametrization") if isinstance(named, Foreign) else str(named)
    cause = f"a {step.name} has the parametrization {form!r}, which is not known here"
    require(form in _PARAMETRIZATIONS, cause, "Export its gates as a gate table, as docs/formats.md shows.")
    return form


def _dense(stack: GateStack, step: Foreign, hints: Hints) -> None:
    (expected,) = layers.input_shape(step) or (stack.size,)
    require(expected == stack.size, f"a {step.name} takes {expected} inputs, but follows {stack.size}")
    weights = layers.dense_weights(step)
    if step.get("luts") is not None:
        require(step.get("ste", True), "a LUTLayer has ste=False, so its outputs are not bits", "Train with ste=True.")
        mapping = step["mapping"]
        wiring = chosen(mapping["weights"], None, "mapping") if isinstance(mapping, Foreign) else mapping
        wiring = wiring.reshape(len(weights), -1)[:, ::-1]
    elif isinstance(connections := step.get("connections"), Foreign):
        learned = connections.get("weights")
        wiring = (connections["indices"] if learned is None else chosen(learned, connections["indices"], "wiring")).T
    else:
        wiring = np.stack(list(step["indices"]), axis=1)
    pins = wiring.shape[1]
    form = _form(step, weights.shape[-1], pins, hints)
    stack.dense(wiring, functions_of(weights, pins, form, step.name), f"of a {step.name}")


def _convolve(stack: GateStack, step: Foreign, hints: Hints) -> None:
    shape = (step["channels"], *step["in_dim"])
    require(stack.shape == shape, f"a {step.name} takes {list(shape)}, but follows {list(stack.shape)}")
    geometry = step["connections"] if isinstance(step["connections"], Foreign) else step
    if (stride := geometry.get("orig_stride")) is not None:  # a transposed convolution spreads its input out
        require_at_most(shape[0] * math.prod(geometry["in_dim"]), MAX_CONNECTIONS, "connections")
        indices = np.arange(stack.size).reshape(shape)
        spread = np.full((shape[0], *geometry["in_dim"]), ZERO, np.int32)
        spread[(slice(None), *(slice(0, side * stride, stride) for side in shape[1:]))] = indices
        stack.gather(spread)
    trees = layers.trees_of(step)
    convolve(stack, trees, geometry["padding"], _form(step, trees.weights[0].shape[-1], trees.pins, hints))
