"""The padding and the pooling with which a state dict's convolutions fit together."""

import math
from collections.abc import Iterator, Sequence

from logic2hw.formats.gates.geometry import window_count
from logic2hw.formats.gates.trees import Pooling, Stage, Trees

MAX_PLANS = 256
_POOLINGS = [  # the most usual first
    None,
    Pooling(kernel=2, stride=2, padding=0),
    Pooling(kernel=2, stride=2, padding=1),
    Pooling(kernel=3, stride=2, padding=1),
    Pooling(kernel=3, stride=2, padding=0),
    Pooling(kernel=3, stride=3, padding=0),
    Pooling(kernel=4, stride=4, padding=0),
    Pooling(kernel=2, stride=1, padding=0),
    Pooling(kernel=3, stride=1, padding=1),
]
_UNREAD_EDGE = 2  # By chance, no leaf may lie in this many last rows or columns of a window.
_UNREAD_EDGE_COST = 4  # for each, in places down the list of poolings

Shape = tuple[int, ...]
Plan = tuple[Stage, ...]


def fitting_plans(convolutions: Sequence[Trees], shape: Shape, flat_sizes: range) -> list[Plan]:
    """The plans that lead from bits of `shape` to one of `flat_sizes` values, the likeliest first."""
    partial: list[tuple[int, Plan, Shape]] = [(0, (), shape)]
    for depth, trees in enumerate(convolutions):
        partial = [
            (cost + extra, (*plan, stage), after)
            for cost, plan, before in partial
            for extra, stage, after in _stages(trees, before)
            if (any(_paddings(convolutions[depth + 1], after)) if depth + 1 < len(convolutions) else True)
        ]
        if depth + 1 == len(convolutions):
            partial = [entry for entry in partial if math.prod(entry[2]) in flat_sizes]
        partial = sorted(partial, key=lambda entry: entry[0])[:MAX_PLANS]
    return [plan for _, plan, _ in partial]


def _stages(trees: Trees, shape: Shape) -> Iterator[tuple[int, Stage, Shape]]:
    """Each stage that takes `shape`, with how unusual it is and the shape that it gives."""
    for padding, unread in _paddings(trees, shape):
        for rank, pooling in enumerate(_POOLINGS):
            sides = trees.positions
            if pooling:
                sides = tuple(window_count(side, pooling.kernel, pooling.stride, pooling.padding) for side in sides)
            if min(sides) > 0:
                yield rank + _UNREAD_EDGE_COST * unread, Stage(padding, pooling), (trees.kernels, *sides)


def _paddings(trees: Trees, shape: Shape) -> Iterator[tuple[int, int]]:
    """Each padding that gives the trees their positions, with the rows or columns that then lie past every leaf."""
    channels, *sides = shape
    *reach, channels_read = trees.reach
    if len(sides) != len(reach) or channels_read > channels:
        return
    stride = max((int(starts[1]) for starts in trees.starts if len(starts) > 1), default=1)
    least = max(0, *(math.ceil((needed - side) / 2) for needed, side in zip(reach, sides, strict=True)))
    window = max(needed - int(starts[-1]) for needed, starts in zip(reach, trees.starts, strict=True))
    for padding in range(least, min(least + _UNREAD_EDGE, window + _UNREAD_EDGE)):
        spare = max(side + 2 * padding - needed for needed, side in zip(reach, sides, strict=True))
        unread = max(0, spare - (stride - 1))
        if unread <= _UNREAD_EDGE:
            yield padding, unread
