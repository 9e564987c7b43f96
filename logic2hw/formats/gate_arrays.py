"""Gate nets saved as loose arrays: state dicts, checkpoints and exports. They are known by structure, not by key."""

import re
from dataclasses import dataclass

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.formats import gate_wiring
from logic2hw.formats.binarizers import thermometer
from logic2hw.formats.gate_functions import functions_of
from logic2hw.formats.gate_stack import GateStack
from logic2hw.formats.hints import Hints, needed
from logic2hw.formats.ordering import listing, possible_orders, unordered
from logic2hw.formats.saved import Saved, last_part
from logic2hw.networks import GateNet, Legend
from logic2hw.networks.validation import require, whole

_WHOLE_MODULE = "Save the whole module with torch.save(model, file), or pass it to logic2hw.load."
_NO_WIRING = """Export from the live model, which has it:
    import logic2hw
    logic2hw.load(model).save("model.l2hw")"""

_IDS = re.compile(r"(.*[._])?(gates?|ops?|gate_?(types?|ids?)|types|functions)([._]?\d+)*")
_NOT_GATES = re.compile(r"thresh|raw_diffs|dataset|(^|\.)(input|output|x|y|(top_)?c)$|(connections|mapping)\.weights$")
_TRAINED = re.compile(r"weights?|bias|w|running_(mean|var)")


@dataclass(frozen=True)
class _Gates:
    name: str
    values: Array  # ids, or a row of trained numbers a gate
    stacked: bool = False  # with the other layers in one array, and so perhaps padded


def read(saved: Saved, hints: Hints) -> GateNet | None:
    tensors = saved.tensors
    if any(last_part(name) == "bias" for name in tensors) and not gate_wiring.wiring_names(tensors):
        return None
    require(
        not any("tree_weights" in name for name in tensors),
        "a state dict of convolutions leaves out their pooling and padding",
        _WHOLE_MODULE,
    )
    names = [name for name, array in tensors.items() if _holds_gates(name.lower(), array)]
    if not names:
        return None
    if not gate_wiring.wiring_names(tensors):
        if not all(16 in tensors[name].shape or tensors[name].dtype.kind != "f" for name in names):
            return None
        raise InputError(f"it holds the gates of {len(names)} layers but no wiring", _NO_WIRING)
    orders = possible_orders(names)
    if len(orders) != 1:
        raise unordered(names)
    strays = [n for n in tensors if _TRAINED.fullmatch(last_part(n)) and n not in names and not _NOT_GATES.search(n)]
    require(not strays, f"it holds {listing(strays)}, which belong to no gate layer", _WHOLE_MODULE)
    return _network(saved, _layers({name: tensors[name] for name in orders[0]}), hints)


def _holds_gates(name: str, array: Array) -> bool:
    if _NOT_GATES.search(name) or not (array.ndim and array.size):
        return False
    if array.dtype.kind in "iu":
        return array.ndim in (1, 2) and _IDS.fullmatch(name) is not None
    sizes = array.shape[-1] in (2, 4, 8, 16, 32, 64) or array.shape[-2:-1] == (16,)
    return array.dtype.kind == "f" and array.ndim in (2, 3) and sizes and not gate_wiring.is_named_as_wiring(name)


def _layers(arrays: dict[str, Array]) -> list[_Gates]:
    """One entry a layer, with its gates along the first axis."""
    layers = []
    shapes = [array.shape[-2:] for array in arrays.values() if array.dtype.kind == "f"]
    by_row = all(shape[1] in (2, 4, 8, 16, 32, 64) for shape in shapes)
    if shapes and all(shape[0] == 16 for shape in shapes) and by_row:
        known = all(last_part(name) in ("weight", "weights", "luts") for name in arrays)
        require(
            known or any(shape[1] != 16 for shape in shapes),
            "it does not say which axis of 16 is the gates",
            _WHOLE_MODULE,
        )
        by_row = known
    for name, array in arrays.items():
        trained = array.dtype.kind == "f"
        values = array.swapaxes(-1, -2) if trained and not by_row else array
        stacked = values.ndim > 1 + trained
        layers += (
            [_Gates(f"{name}[{i}]", row, True) for i, row in enumerate(values)] if stacked else [_Gates(name, values)]
        )
    return layers


def _network(saved: Saved, layers: list[_Gates], hints: Hints) -> GateNet:
    thresholds = _thresholds(saved)
    stored = saved.setting(r"(n|num)_?inputs|input_(size|dim|bits)|in_(dim|features)")
    wirings = gate_wiring.find(
        saved.tensors, {layer.name: len(layer.values) for layer in layers}, hints.inputs or stored
    )
    read = np.unique(whole(wirings[0], "the wiring of the first layer", 0, 2**31 - 2))
    if stored is None or stored <= read[-1]:  # a size of 28 may be the side of an image
        per_feature = thresholds is not None and thresholds.ndim > 1 and thresholds.size > read[-1]
        stored = thresholds.size if thresholds is not None and per_feature else None
    # Wiring that reads every one of n inputs shows their number. With gaps, more could follow the last.
    inputs = int(stored or hints.inputs or needed("inputs", len(read) if len(read) > read[-1] else None, None))
    encoder, shape = (None, ()) if thresholds is None else thermometer(thresholds, [inputs])
    stack = GateStack([inputs], encoder, Legend(shape))
    for layer, wiring in zip(layers, wirings, strict=True):
        form = (
            "dwn" if last_part(layer.name) == "luts" and any("mapping" in n for n in saved.tensors) else hints.gate_form
        )
        if layer.values.ndim == 2:
            functions = functions_of(layer.values, wiring.shape[1], form, layer.name)
        else:
            require(wiring.shape[1] == 2, f"{layer.name} holds ids of two-input gates, but each is wired otherwise")
            functions = whole(layer.values, layer.name, 0, 15).astype(np.uint8)
        # Padding is constant gates wired to input 0.
        end = len(np.trim_zeros(wiring.any(axis=1) | (functions != 0), "b")) if layer.stacked else None
        stack.dense(wiring[:end, :: -1 if form == "dwn" else 1], functions[:end], f"of {layer.name}")
    classes = saved.setting(r"(n|num|number_of)_?(classes|categories)|class_count|classes")
    require(classes is None or classes.is_integer(), f"it stores {classes} as its number of classes")
    return stack.group_sum(needed("classes", int(classes or 0), hints.classes), saved.setting("tau") or 1)


def _thresholds(saved: Saved) -> Array | None:
    found = {last_part(name): array for name, array in saved.tensors.items()}
    if "raw_diffs" not in found:
        return found.get("thresholds")
    cause = "a state dict leaves out the temperature on which its learned thresholds depend"
    require(found["raw_diffs"].shape[-1:] == (1,), cause, _WHOLE_MODULE)
    return found["raw_diffs"]
