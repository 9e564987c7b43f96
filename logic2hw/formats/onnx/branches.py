"""Elementwise operations on several functions of one value, such as `(x >= 0) - (x < 0)` or `s + (s == 0)`.

The range of the value's integer is cut into pieces, on each of which at most one operand varies. The result is then
monotone on each piece, so the ends of the pieces show whether it is monotone on the whole range.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require_at_most
from logic2hw.errors import InputError
from logic2hw.formats.onnx.tracing import Step, Traced, run_steps
from logic2hw.networks.limits import MAX_CONNECTIONS

_MOST_CHANGES = 2  # of an operand on one piece, for it to be cut there: a sign has three values
_MOST_PIECES = 16


def not_monotone() -> InputError:
    return InputError(
        "is unsupported on these computed values, as the result is not monotone in a layer's sum",
        "Binarize with a comparison, as in torch.where(x >= 0, 1.0, -1.0).",
    )


def are_of_one_value(traced: Sequence[Traced]) -> bool:
    """Whether each element is a function of the same integer in all of these tensors."""
    first = traced[0]
    return all(
        each.steps[0].identity is first.steps[0].identity and np.array_equal(each.owners, first.owners)
        for each in traced[1:]
    )


def joined(
    function: Callable[..., Array],
    operands: Sequence[Traced | Array],
    monotone: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
) -> Traced:
    """Apply `function`, which is monotone in each of the first `monotone` operands.

    Those are parameters or functions of one value, and all have the same kinds.
    """
    traced = [operand for operand in operands if isinstance(operand, Traced)]
    shared = _shared_steps(traced)
    starts, ends = _pieces(traced)
    varying = np.zeros(starts.shape, int)
    for index, operand in enumerate(operands):
        if isinstance(operand, Traced):
            varies = operand.at(starts) != operand.at(ends)
            if index >= monotone and varies.any():
                raise not_monotone()
            varying += varies
    if (varying > 1).any():
        raise not_monotone()
    trunk = replace(
        traced[0],
        steps=traced[0].steps[:shared],
        quantizer=next((each.quantizer for each in traced if each.quantizer), ""),
        order_matters=any(each.order_matters for each in traced),
        is_straight=False,
        is_noisy=any(each.is_noisy for each in traced),
    )
    return _oriented(trunk.with_step(_one_step(function, operands, shared), shape, dtype), starts, ends)


def _shared_steps(traced: Sequence[Traced]) -> int:
    """How many steps the operands take together before they branch."""
    shared = 0
    for steps in zip(*(each.steps for each in traced), strict=False):
        if any(step.identity is not steps[0].identity for step in steps):
            break
        shared += 1
    return shared


def _pieces(traced: Sequence[Traced]) -> tuple[Array, Array]:
    """The first and the last integer of each piece. An operand with few values is constant on each."""
    high = traced[0].high
    found = []
    for operand in traced:
        starts = operand.low[None] if operand.pieces is None else operand.pieces
        require_at_most(_MOST_PIECES * starts.size, MAX_CONNECTIONS, "values")
        ends = _ends(starts, high)
        changes = [starts]
        for _ in range(_MOST_CHANGES):
            changes.append(np.minimum(operand.first_change(changes[-1], ends), ends))
        has_few_values = operand.at(changes[-1]) == operand.at(ends)
        for change in changes:
            is_new = has_few_values & (operand.at(change) != operand.at(np.maximum(change, starts + 1) - 1))
            found.append(np.where(is_new, change, starts))
    starts = np.sort(np.concatenate(found), axis=0)
    is_repeat = np.concatenate([np.zeros_like(starts[:1], bool), starts[1:] == starts[:-1]])
    count = int((~is_repeat).sum(axis=0).max())
    if count > _MOST_PIECES:
        raise not_monotone()
    starts = np.sort(np.where(is_repeat, high, starts), axis=0)[:count]
    return starts, _ends(starts, high)


def _ends(starts: Array, high: Array) -> Array:
    return np.concatenate([np.maximum(starts[1:], starts[:-1] + 1) - 1, high[None]])


def _one_step(function: Callable[..., Array], operands: Sequence[Traced | Array], shared: int) -> Step:
    """A step that runs each operand's own steps on the value that they share, and then `function`."""
    branches = [
        operand.steps[shared:] if isinstance(operand, Traced) else (Step(lambda _, constant: constant, (operand,)),)
        for operand in operands
    ]

    def run(values: Array, *parameters: Array) -> Array:
        remaining = iter(parameters)
        return function(*(run_steps(_with_parameters(branch, remaining), values) for branch in branches))

    steps = [step for branch in branches for step in branch]
    parameters = tuple(array for step in steps for array in step.parameters)
    return Step(run, parameters, 1 + sum(step.operations for step in steps))


def _with_parameters(steps: Sequence[Step], parameters: Iterator[Array]) -> list[Step]:
    return [replace(step, parameters=tuple(islice(parameters, len(step.parameters)))) for step in steps]


def _oriented(x: Traced, starts: Array, ends: Array) -> Traced:
    """Return the tensor with its pieces, or with none if the whole is monotone."""
    values = x.at(np.sort(np.concatenate([starts, ends]), axis=0))
    rises = (values[1:] >= values[:-1]).all(axis=0)
    falls = (values[1:] <= values[:-1]).all(axis=0)
    return replace(x, pieces=None if (rises | falls).all() else starts)
