"""Putting the layers of a file in order, from their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, permutations

_FIRST = re.compile(r"(?<![a-z])(in|input|first|stem)(?![a-z])")
_LAST = re.compile(r"(?<![a-z])(out|output|head|last|final|classifier)(?![a-z])")
_MOST_FAMILIES = 5


def natural(name: str) -> list[tuple[str, int, str]]:
    """A sort key that puts `layers.2` before `layers.10`."""
    return [(text.lower(), len(digits), digits) for text, digits in re.findall(r"(\D*)0*(\d*)", name)]


def family(name: str) -> str:
    """What a name has in common with its numbered siblings."""
    return re.sub(r"\d+", "#", name.lower())


def families(names: Iterable[str]) -> list[list[str]]:
    found = defaultdict(list)
    for name in sorted(names, key=natural):
        found[family(name)].append(name)
    return list(found.values())


def possible_orders(names: list[str]) -> list[list[str]]:
    """The orders that the names allow: numbers rise, `input` is first and `output` is last."""
    groups = families(names)
    if len(groups) > _MOST_FAMILIES:
        return []
    stages = {group[0]: _stage(group[0]) for group in groups}
    return [
        list(chain(*order))
        for order in permutations(groups)
        if [stages[group[0]] for group in order] == sorted(stages.values())
    ]


def _stage(name: str) -> int:
    return bool(_LAST.search(name.lower())) - bool(_FIRST.search(name.lower()))


def named_before(first: str, second: str) -> bool:
    """Whether the names of two layers say that `first` is applied earlier."""
    if family(first) == family(second):
        return natural(first) < natural(second)
    return _stage(first) < _stage(second)


def listing(names: Iterable[str]) -> str:
    ordered = sorted(names, key=natural)
    shown = ", ".join(repr(name[:60]) for name in ordered[:6])
    return f"{shown} and {len(ordered) - 6} more" if len(ordered) > 6 else shown or "no arrays"
