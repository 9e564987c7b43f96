"""Gate nets saved as loose arrays: state dicts, checkpoints and exports. They are known by structure, not by key."""

import math
import re
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, whole
from logic2hw.errors import InputError
from logic2hw.formats.array_order import chosen_order
from logic2hw.formats.choices import Choices, Question
from logic2hw.formats.gates import state_inputs, state_trees
from logic2hw.formats.gates import wiring as gate_wiring
from logic2hw.formats.gates.functions import functions_of, unstored_form
from logic2hw.formats.gates.group_sums import unstored_group_sum
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.gates.torchlogix_models import Architecture
from logic2hw.formats.gates.unseen_steps import check_buffers
from logic2hw.formats.gates.wiring import Wiring
from logic2hw.formats.hints import Hints
from logic2hw.formats.ordering import listing, possible_orders
from logic2hw.formats.saved import WHOLE_MODULE, Saved, last_part
from logic2hw.formats.thresholds.activations import refuse_named_modules
from logic2hw.networks import Network
from logic2hw.networks.limits import MAX_UNITS

_NO_WIRING = """Export from the live model, which has it:
    import logic2hw
    logic2hw.load(model).save("model.l2hw")"""

_IDS = re.compile(r"(.*[._])?(gates?|ops?|gate_?(types?|ids?)|types|functions)([._]?\d+)*")
_NOT_GATES = re.compile(
    r"thresh|raw_diffs|dataset|tree_weights|(^|\.)(input|output|x|y|(top_)?c)$|(connections|mapping)\.weights$"
)
_TRAINED = re.compile(r"weights?|bias|w|running_(mean|var)")
_TABLE_SIZES = (2, 4, 8, 16, 32, 64)
_GATE_AXIS = Question("it does not say which axis of 16 is the gates", "save the whole module")
_DWN_DEFAULTS = "its LUT layers have ste=True and its GroupSum has no randperm, as is DWN's default"


@dataclass(frozen=True)
class _Gates:
    name: str
    values: Array  # ids, or a row of trained numbers a gate
    stacked: bool = False  # with the other layers in one array, and so perhaps padded


def gate_count(saved: Saved) -> int:
    """The gates in the arrays of a file, going by their shapes."""
    arrays = [saved.tensors[name] for name in _gate_names(saved)]
    return sum(array.size // (_numbers_a_gate(array) if array.dtype.kind == "f" else 1) for array in arrays)


def _numbers_a_gate(array: Array) -> int:
    return int(array.shape[-1]) if array.shape[-1] in _TABLE_SIZES else 16


def read(saved: Saved, hints: Hints) -> Network | None:
    tensors = saved.tensors
    is_wired = bool(gate_wiring.wiring_names(tensors))
    if any(last_part(name) == "bias" for name in tensors) and not is_wired:
        return None
    names = _gate_names(saved)
    convolutions = state_trees.convolution_names(saved)
    if not names and not convolutions:
        return None
    if not is_wired:
        from_torchlogix = convolutions or any(last_part(path) == "connections" for path in saved.module_paths)
        if not (from_torchlogix or all(16 in tensors[name].shape or tensors[name].dtype.kind != "f" for name in names)):
            return None
        raise InputError(f"it holds the gates of {len(names) + len(convolutions)} layers but no wiring", _NO_WIRING)
    require_at_most(gate_count(saved), MAX_UNITS, "gates")
    order = chosen_order(names, possible_orders(names), saved, hints.choices) if names else []
    _check_other_arrays(saved, names, hints.choices)
    return _network(saved, _layers({name: tensors[name] for name in order}, hints.choices), hints)


def _gate_names(saved: Saved) -> list[str]:
    return [name for name, array in saved.tensors.items() if _holds_gates(name.lower(), array)]


def _holds_gates(name: str, array: Array) -> bool:
    if _NOT_GATES.search(name) or not (array.ndim and array.size):
        return False
    if array.dtype.kind in "iu":
        return array.ndim in (1, 2) and _IDS.fullmatch(name) is not None
    sizes = array.shape[-1] in _TABLE_SIZES or array.shape[-2:-1] == (16,)
    return array.dtype.kind == "f" and array.ndim in (2, 3) and sizes and not gate_wiring.is_named_as_wiring(name)


def _check_other_arrays(saved: Saved, gates: list[str], choices: Choices) -> None:
    others = [name for name in saved.tensors if name not in gates and not _NOT_GATES.search(name)]
    strays = [name for name in others if _TRAINED.fullmatch(last_part(name))]
    require(not strays, f"it holds {listing(strays)}, which belong to no gate layer", WHOLE_MODULE)
    refuse_named_modules(saved, harmless="softmax")
    check_buffers(filter(saved.is_in_state_dict, others), choices)


def _layers(arrays: dict[str, Array], choices: Choices) -> list[_Gates]:
    """One entry a layer, with its gates along the first axis."""
    layers = []
    by_row = _has_a_row_a_gate(arrays, choices)
    for name, array in arrays.items():
        trained = array.dtype.kind == "f"
        values = array.swapaxes(-1, -2) if trained and not by_row else array
        if values.ndim > 1 + trained:
            layers += [_Gates(f"{name}[{depth}]", row, stacked=True) for depth, row in enumerate(values)]
        else:
            layers.append(_Gates(name, values))
    return layers


def _has_a_row_a_gate(arrays: dict[str, Array], choices: Choices) -> bool:
    shapes = [array.shape[-2:] for array in arrays.values() if array.dtype.kind == "f"]
    by_row = all(columns in _TABLE_SIZES for _, columns in shapes)
    if not (shapes and by_row and all(rows == 16 for rows, _ in shapes)):
        return by_row
    if all(last_part(name) in ("weight", "weights", "luts") for name in arrays):
        return True
    if any(columns != 16 for _, columns in shapes):
        return False
    return choices.settle(_GATE_AXIS, {"a gate is a row of logits": True, "a gate is a column of logits": False})


def _network(saved: Saved, layers: list[_Gates], hints: Hints) -> Network:
    is_dwn = any(last_part(layer.name) == "luts" for layer in layers) and any("mapping" in n for n in saved.tensors)
    wirings = _wirings(saved, layers, hints)
    if state_trees.convolution_names(saved):
        flat_sizes = state_inputs.likely_sizes(wirings[0]) if wirings else range(MAX_UNITS + 1)
        stack, architecture = state_trees.convolved(saved, flat_sizes, hints)
    else:
        stack, architecture = state_inputs.dense_start(saved, wirings[0], is_dwn, hints)
    for layer, wiring in zip(layers, wirings, strict=True):
        is_lut_layer = is_dwn and last_part(layer.name) == "luts"
        _add_layer(stack, layer, wiring, is_lut_layer, architecture, hints)
    if is_dwn:
        hints.choices.assume(_DWN_DEFAULTS, None)
    elif saved.module_paths:
        hints.choices.assume("its forward applies its layers in order, then a GroupSum, and nothing else", None)
    classes = saved.setting(r"(n|num|number_of)_?(classes|categories)|class_count|classes")
    require(classes is None or classes.is_integer(), f"it stores {classes} as its number of classes")
    known_classes = int(classes) if classes else hints.classes or architecture.classes
    return unstored_group_sum(stack, hints, known_classes, saved.setting("tau"))


def _wirings(saved: Saved, layers: list[_Gates], hints: Hints) -> list[Wiring]:
    if not layers:
        return []
    tensors = {name: array for name, array in saved.tensors.items() if not state_trees.is_tree_wiring(name)}
    widths = {layer.name: len(layer.values) for layer in layers}
    inputs = hints.inputs or state_inputs.stored_inputs(saved) or math.inf
    return gate_wiring.find(tensors, widths, inputs, hints.choices)


def _add_layer(
    stack: GateStack, layer: _Gates, wiring: Wiring, is_dwn: bool, architecture: Architecture, hints: Hints
) -> None:
    cause = f"it holds the scores of the candidates for the wiring of {layer.name}, but no wiring"
    require(wiring.scored in (None, stack.size), cause, _NO_WIRING)
    pins = wiring.pins[:, ::-1] if is_dwn else wiring.pins
    if layer.values.ndim == 1:
        require(pins.shape[1] == 2, f"{layer.name} holds ids of two-input gates, but each is wired otherwise")
        functions = whole(layer.values, layer.name, 0, 15).astype(np.uint8)
    else:
        given = hints.gate_form or architecture.gate_form
        form = "dwn" if is_dwn else unstored_form(layer.values.shape[1], pins.shape[1], given, hints.choices)
        functions = functions_of(layer.values, pins.shape[1], form, layer.name)
    # Padding is constant gates wired to input 0.
    end = len(np.trim_zeros(pins.any(axis=1) | (functions != 0), "b")) if layer.stacked else None
    stack.dense(pins[:end], functions[:end], f"of {layer.name}")
