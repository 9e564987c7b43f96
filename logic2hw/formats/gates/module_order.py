"""The order in which a module applies its layers.

A `Sequential` states it. Any other class has it in its `forward`, which is code, and so is not in a file.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from logic2hw.formats.choices import Choices, Question
from logic2hw.formats.gates import module_layers as layers
from logic2hw.formats.gates.module_layers import Shape
from logic2hw.formats.ordering import named_before
from logic2hw.formats.saved import Foreign

_MAX_ORDERS = 128
_MAX_STEPS = 2**16  # of the search for them
_ONLY_ITS_LAYERS = "its forward applies each of its layers once, in order, and does nothing else"
_ORDER = Question(
    "it does not store the order in which its forward applies its layers, and more than one fits",
    "save the layers in a torch.nn.Sequential, or pass the live module to logic2hw.load",
)

_Named = tuple[str, Foreign]


@dataclass(frozen=True)
class _Unapplied:
    """The children of one container that are still to be applied."""

    children: tuple[_Named, ...]
    in_order: bool


def applied_layers(module: Foreign, choices: Choices) -> list[Foreign]:
    """The layers of `module` that have an effect, in the order that they are applied."""
    registered = layers.registered_layers(module)
    containers = list(filter(layers.is_container, layers.modules_within(module)))
    if all(map(_states_order, containers)):
        if any(container.name != "Sequential" for container in containers):
            choices.assume(_ONLY_ITS_LAYERS, None)
        return registered
    first = list(filter(layers.is_binarizer, registered))
    last = list(filter(layers.is_group_sum, registered))
    middle = [step for step in registered if not _has_fixed_place(step)]
    if not all(layers.is_logic(step) or layers.is_pooling(step) for step in middle):
        return registered  # Assembling it will name the layer that has no circuit.
    return [*first, *_chosen_order(module, middle, choices), *last]


def _chosen_order(module: Foreign, registered: list[Foreign], choices: Choices) -> list[Foreign]:
    """Names that agree with the order of registration are trusted. Otherwise only the shapes count."""

    def others() -> dict[str, list[Foreign]]:
        return {words: order for words, order in _orders(module, by_name=False)[0].items() if order != registered}

    by_name, complete = _orders(module, by_name=True)
    if complete and list(by_name.values()) == [registered]:
        return choices.assume(_ONLY_ITS_LAYERS, registered, others)
    by_shape, complete = _orders(module, by_name=False)
    if not by_shape and complete:
        return registered  # Assembling it will name the layer that does not fit.
    if not complete:
        return choices.search(_ORDER, by_name | by_shape or {_ONLY_ITS_LAYERS: registered})
    return choices.assume(_ONLY_ITS_LAYERS, choices.settle(_ORDER, by_shape))


def _orders(module: Foreign, by_name: bool) -> tuple[dict[str, list[Foreign]], bool]:
    """The orders in which each layer takes the shape that the one before gives, and whether those are all."""
    found: dict[str, list[Foreign]] = {}
    search = _search(module, by_name)
    for order in islice(search, _MAX_STEPS):
        if order is not None:
            found[f"its layers run as {', '.join(name for name, _ in order)}"] = [step for _, step in order]
        if len(found) == _MAX_ORDERS:
            break
    return found, not list(islice(search, 1))


def _search(module: Foreign, by_name: bool) -> Iterator[tuple[_Named, ...] | None]:
    """Walk depth first, giving each order that is found, and None for every other step."""
    pending: list[tuple[tuple[_Named, ...], Shape | None, tuple[_Unapplied, ...]]] = [
        ((), None, (_opened("", module),))
    ]
    while pending:
        done, shape, containers = pending.pop()
        yield None if containers else done
        if not containers:
            continue
        *outer, inner = containers
        if not inner.children:
            pending.append((done, shape, tuple(outer)))
        for name, step in reversed(_next_in(inner, by_name)):
            rest = _Unapplied(tuple(child for child in inner.children if child[0] != name), inner.in_order)
            if layers.is_container(step):
                pending.append((done, shape, (*outer, rest, _opened(f"{name}.", step))))
            elif layers.can_follow(step, shape):
                pending.append(((*done, (name, step)), layers.output_shape(step, shape), (*outer, rest)))


def _next_in(container: _Unapplied, by_name: bool) -> list[_Named]:
    if container.in_order:
        return list(container.children[:1])
    if not by_name:
        return list(container.children)
    names = [name.rpartition(".")[2] for name, _ in container.children]
    pairs = zip(names, container.children, strict=True)
    return [child for name, child in pairs if not any(named_before(other, name) for other in names)]


def _opened(prefix: str, container: Foreign) -> _Unapplied:
    children = layers.children(container).items()
    movable = [(prefix + name, child) for name, child in children if _holds_movable_layers(child)]
    return _Unapplied(tuple(movable), _states_order(container))


def _holds_movable_layers(module: Foreign) -> bool:
    return not all(map(_has_fixed_place, layers.registered_layers(module)))


def _has_fixed_place(step: Foreign) -> bool:
    return layers.is_binarizer(step) or layers.is_group_sum(step)


def _states_order(container: Foreign) -> bool:
    """A subclass of `Sequential`, like a `ModuleList`, shows itself by numbering its children."""
    names = list(layers.children(container))
    return container.name == "Sequential" or names == [str(number) for number in range(len(names))]
