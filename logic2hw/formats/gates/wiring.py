"""Finding each gate layer's wiring among a file's arrays."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.choices import Choices, Question
from logic2hw.formats.gates.functions import chosen
from logic2hw.formats.ordering import families, listing, natural
from logic2hw.formats.saved import last_part

_WIRING = re.compile(r"conn|indices|index|idx|wir|mapping|(^|[._])(a|b|left|right|src|in[01ab]|(top_)?c)([._]?\d+)*$")
_HELPERS = re.compile(r"given_x|dummy|_export_|dataset|(train|test|val)_")
_REMEDY = "Store each layer's wiring beside its gates, as `indices` of shape [2, gates]."

_TWO_BY_TWO = Question(
    "its two-by-two lists of wiring could be a pair a layer, or all A and then all B",
    "give --inputs, which may settle that, or store each layer's wiring beside its gates",
)

Pins: TypeAlias = list[Array]  # for each pin, the index that each gate reads


@dataclass(frozen=True, eq=False)
class Wiring:
    pins: Array  # (gates, pins) indices into the layer before
    candidates: Array | None = None  # the indices among which learned wiring chose, where those are stored
    scored: int | None = None  # the number of candidates, where they are not, so that they must be all the inputs
    scores_every_input: bool = False  # whether its library is known to make them so


def is_named_as_wiring(name: str) -> bool:
    return _WIRING.search(name.lower()) is not None and not last_part(name).startswith(("weight", "logit", "luts"))


def wiring_names(tensors: dict[str, Array]) -> list[str]:
    names = [name for name, array in tensors.items() if array.ndim and not _HELPERS.search(name)]
    learned = [name for name in names if re.search(r"(connections|mapping)\.weights$", name)]
    return sorted({*filter(is_named_as_wiring, names), *learned}, key=natural)


def find(tensors: dict[str, Array], widths: dict[str, int], inputs: float, choices: Choices) -> list[Wiring]:
    """The wiring of each layer, given the name and the width of each, and the most inputs that there can be."""
    names = wiring_names(tensors)
    homes = {layer.rpartition(".")[0]: layer for layer in widths}
    beside: dict[str, dict[str, Array]] = defaultdict(dict)
    for name in names:
        parents = (name[: dot.start()] for dot in re.finditer(r"\.|^", name))
        if home := max((parent for parent in parents if parent in homes), key=len, default=None):
            beside[homes[home]][name] = tensors[name]
    if len(widths) == 1 and not beside:
        beside[next(iter(widths))] = {name: tensors[name] for name in names}
    if len(homes) == len(widths) and beside and not any("[" in layer for layer in widths):
        for layer in widths:
            require(layer in beside, f"it holds no wiring for {layer!r}", _REMEDY)
        return [_of_one_layer(beside[layer], layer, width) for layer, width in widths.items()]
    return list(
        map(Wiring, _of_all_layers({name: tensors[name] for name in names}, [*widths.values()], inputs, choices))
    )


def _of_one_layer(arrays: dict[str, Array], layer: str, width: int) -> Wiring:
    scores = [name for name, array in arrays.items() if last_part(name) in ("weights", "c", "top_c") and array.ndim > 1]
    if not scores:
        return Wiring(_pins(arrays, layer, width))
    learned = scores[0]
    candidates = next((array for name, array in arrays.items() if name != learned), None)
    pins = _pins({learned: chosen(arrays[learned], candidates, learned)}, layer, width)
    if candidates is not None:
        return Wiring(pins, candidates)
    # torchlogix 0.1.1 leaves its candidates out of a state dict, and they may be a random few.
    return Wiring(pins, scored=len(arrays[learned]), scores_every_input=not learned.endswith("connections.weights"))


def _pins(arrays: dict[str, Array], layer: str, width: int) -> Array:
    (name, array), *others = arrays.items()
    if others:
        pins = [each.ravel() for each in arrays.values()]
        require(all(len(pin) == width for pin in pins), f"{listing(arrays)} do not wire {width} gates", _REMEDY)
        return np.stack(pins, axis=1)
    by_gate = (
        "mapping" in name or last_part(layer) == "w"
    )  # the two layouts that are known to keep a gate's pins together
    if array.ndim == 1 and by_gate and array.size % width == 0:
        return array.reshape(width, -1)
    require(
        array.ndim == 2 and width in array.shape,
        f"{name} of shape {list(array.shape)} does not say how {width} gates are wired",
        _REMEDY,
    )
    return array if array.shape[1] != width or (len(array) == width and by_gate) else array.T


def _of_all_layers(arrays: dict[str, Array], widths: list[int], inputs: float, choices: Choices) -> list[Array]:
    """Lists for the whole net: a pair a layer, or all A and then all B."""
    lists = [[pin for name in names for pin in _rows(arrays[name], widths)] for names in families(arrays)]
    flat, depth = [pin for pins in lists for pin in pins], len(widths)
    by_side = [[flat[i], flat[depth + i]] for i in range(depth)] if len(flat) == 2 * depth else []
    by_layer = [flat[2 * i : 2 * i + 2] for i in range(depth)]
    shape = _index_shape(arrays, widths)
    layouts = [by_side] * (len(lists) == 2 or shape == (2, depth)) + [by_layer] * (
        len(lists) == 1 and shape == (depth, 2)
    )
    layouts = [pins for pins in layouts if by_side and [(len(a), len(b)) for a, b in pins] == [(n, n) for n in widths]]
    if len(layouts) == 2 and not np.array_equal(flat[1], flat[2 % len(flat)]):
        options = {"its wiring lists all A and then all B": by_side, "its wiring is a pair a layer": by_layer}
        options = {words: pins for words, pins in options.items() if _in_range(pins, [inputs, *widths])}
        layouts = [choices.settle(_TWO_BY_TWO, options)] if options else []
    if not layouts:
        raise InputError(f"{listing(arrays)} do not wire layers of {widths[:8]} gates", _REMEDY)
    return [np.stack(pins, axis=1) for pins in layouts[0]]


def _rows(array: Array, widths: list[int]) -> Array:
    """An array's lists of indices, whether it has a row or a column for each pin."""
    if array.ndim > 1 and array.shape[-1] == 2 and array.shape[-2] in widths and array.shape[-2] != 2:
        array = array.swapaxes(-1, -2)
    return array.reshape(-1, array.shape[-1]) if array.size else np.empty((0, 0))


def _index_shape(arrays: dict[str, Array], widths: list[int]) -> tuple[int, int]:
    """The outer and the inner count of lists, whether those are numbered in names or are axes."""
    total = sum(len(_rows(array, widths)) for array in arrays.values())
    numbers = [re.findall(r"\d+", name) for name in arrays]
    varying = [len(set(column)) for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    outer = varying[0] if varying else len(first) if (first := next(iter(arrays.values()))).ndim > 2 else 1
    return outer, total // max(outer, 1)


def _in_range(layers: list[Pins], limits: list[float]) -> bool:
    return all(pin.max() < limit for pins, limit in zip(layers, limits, strict=False) for pin in pins)
