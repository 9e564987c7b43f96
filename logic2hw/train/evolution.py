"""Evolutionary search for a threshold net: one parent, many mutated offspring, and rows that weigh more while wrong.

An offspring is a short list of edits to its parent, so only the neurons that those reach are run again. Nodes are the
constant 1, whose weights are the biases, then the inputs, then the neurons.
"""

from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.jit import helper, int64, kernel
from logic2hw.train.helpers import below, copy

_FORGET_EVERY = 50  # generations, after which the rows' added weight is cut by a quarter


class Parent(NamedTuple):
    weights: Array  # (nodes, nodes) int32: of each source, for each neuron
    spans: Array  # (nodes, 4): a neuron reads the nodes from [0] to [1], in a layer that ends at [2]; the next, at [3]
    sums: Array  # (nodes, rows) int32
    values: Array  # (nodes, rows) int32
    targets: Array  # (outputs, rows) int32
    emphasis: Array  # (rows,) int32
    first: int  # the first neuron


def parent_of(matrices: list[Array], biases: list[Array], bits: Array, targets: Array, emphasis: Array) -> Parent:
    ends = np.cumsum([1, bits.shape[1], *map(len, biases), 0])
    weights, spans = np.zeros((ends[-1], ends[-1]), np.int32), np.zeros((ends[-1], 4), np.int64)
    sums, values = np.zeros((2, ends[-1], len(bits)), np.int32)
    values[0], values[1 : ends[1]] = 1, bits.T
    for depth, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
        sources, own = slice(*ends[depth : depth + 2]), slice(*ends[depth + 1 : depth + 3])
        weights[own, sources], weights[own, 0], spans[own] = matrix, bias, ends[depth : depth + 4]
        sums[own] = matrix.astype(np.float32) @ values[sources].astype(np.float32) + bias[:, None]
        values[own] = sums[own] >= 0
    return Parent(weights, spans, sums, values, np.ascontiguousarray(targets.T, np.int32), emphasis, int(ends[1]))


def layers_of(parent: Parent) -> tuple[list[Array], list[Array]]:
    """Copies of each layer's `[out, in]` weights and biases."""
    spans = np.unique(parent.spans, axis=0)[1:]
    return (
        [parent.weights[own:end, first:own].copy() for first, own, end, _ in spans],
        [parent.weights[own:end, 0].copy() for _, own, end, _ in spans],
    )


@kernel
def evolve(
    parent: Parent, best: Array, fewest: int, done: int, until: int, offspring: int, ternary: bool, state: Array
) -> tuple[int, int, int]:
    """Run generations from `done` to `until`, while a row is wrong. Weights that beat `fewest` go into `best`.

    Returns the generations so far, the fewest wrong rows so far, and those of the parent.
    """
    nodes, rows = parent.values.shape
    edits, kept = np.zeros((2 * nodes + 8, 3), np.int64), np.zeros((2 * nodes + 8, 3), np.int64)
    sums, values, changed = parent.sums.copy(), parent.values.copy(), np.zeros((2, nodes), np.bool_)
    wrong, none = np.empty(rows, np.int64), int64(0)
    misses = _wrong_rows(parent, wrong)
    while True:
        if misses < fewest:
            fewest = misses
            for node in range(nodes):
                copy(parent.weights[node], best[node])
        if misses == 0 or done == until:
            return done, fewest, misses
        before, least, length = _loss(parent, edits, none, sums, values, changed), int64(2**62), none
        for _ in range(offspring):
            count = _mutate(parent, wrong[below(state, misses)], ternary, edits, state)
            loss = _loss(parent, edits, count, sums, values, changed)
            if loss <= least and count:
                least, length, kept, edits = loss, count, edits, kept
        if least <= before:
            _loss(parent, kept, length, sums, values, changed)
            _adopt(parent, kept, length, sums, values, changed)
        misses, done = _wrong_rows(parent, wrong), done + 1
        if least >= before:
            for miss in range(misses):
                parent.emphasis[wrong[miss]] += 1
        if done % _FORGET_EVERY == 0:
            for row in range(rows):
                parent.emphasis[row] -= (parent.emphasis[row] + 2) // 4


@helper
def _wrong_rows(parent: Parent, wrong: Array) -> int:
    count, first = 0, len(parent.values) - len(parent.targets)
    for row in range(len(wrong)):
        for output in range(len(parent.targets)):
            if parent.values[first + output, row] != parent.targets[output, row]:
                wrong[count], count = row, count + 1
                break
    return count


@helper
def _mutate(parent: Parent, row: int, ternary: bool, edits: Array, state: Array) -> int:
    """Write an offspring's edits, each a neuron, a source and what to add. `row` is one that the parent gets wrong."""
    weights, first = parent.weights, parent.first
    neuron = first + below(state, len(weights) - first)
    start, own, end, after = parent.spans[neuron]
    move, count, shift = below(state, 8), int64(0), below(state, 3) - 1
    if move < 3:  # change a weight or two, and perhaps make up for it in the bias
        source, other = start + below(state, own - start), start + below(state, own - start)
        for each in (source, other if move == 2 and other != source else int64(0)):
            if each:
                step = _another(weights[neuron, each], ternary, state) - weights[neuron, each]
                count = _edit(edits, count, neuron, each, step)
                shift -= step * below(state, 2)
    elif move == 4:  # copy a neighbour, with its threshold moved
        model = own + below(state, end - own)
        for source in range(start, own):
            count = _edit(edits, count, neuron, source, weights[model, source] - weights[neuron, source])
        shift = weights[model, 0] - weights[neuron, 0] + below(state, 5) - 2
    elif move == 5:  # become a detector of the wrong row and of those near it
        shift = below(state, 1 + below(state, 1 + (own - start) // 2)) - weights[neuron, 0]
        for source in range(start, own):
            value = parent.values[source, row]
            weight = 0 if ternary and below(state, 4) == 0 else 2 * value - 1
            count = _edit(edits, count, neuron, source, weight - weights[neuron, source])
            shift -= weight * value
    reach = own - start + 1  # beyond which a bias changes nothing
    count = _edit(
        edits, count, neuron, int64(0), min(max(weights[neuron, 0] + shift, -reach), reach) - weights[neuron, 0]
    )
    if after > end and move >= 3:  # change how a neuron of the next layer reads it
        reader = end + below(state, after - end)
        if move == 7 or below(state, 2):
            step = _another(weights[reader, neuron], ternary, state) - weights[reader, neuron]
            count = _edit(edits, count, reader, neuron, step)
        count = _edit(edits, count, reader, int64(0), (below(state, 5) - 2) * below(state, 2))
    return count


@helper
def _another(weight: int, ternary: bool, state: Array) -> int:
    return (weight + 2 + below(state, 2)) % 3 - 1 if ternary else -weight


@helper
def _edit(edits: Array, count: int, neuron: int, source: int, step: int) -> int:
    edits[count, 0], edits[count, 1], edits[count, 2] = neuron, source, step
    return count + (step != 0)


@helper
def _loss(parent: Parent, edits: Array, count: int, sums: Array, values: Array, changed: Array) -> int:
    """The weighted squares of how far each output's sum is on the wrong side, with the edits, in order of neuron.

    `changed` marks the neurons with new sums, and those with new values. Only their rows are written.
    """
    nodes, rows = parent.values.shape
    for node in range(nodes):
        changed[0, node] = changed[1, node] = False
    edit, last_changed = 0, -1
    for node in range(edits[0, 0] if count else nodes, nodes):
        start, own = parent.spans[node, 0], parent.spans[node, 1]
        reached = False
        if last_changed >= start:
            for source in range(start, min(own, last_changed + 1)):
                reached |= changed[1, source]
        if not reached and (edit == count or edits[edit, 0] != node):
            continue
        changed[0, node], total = True, sums[node]
        copy(parent.sums[node], total)
        for source in range(start, own if reached else start):
            weight = parent.weights[node, source]
            if changed[1, source] and weight:
                _add_difference(weight, values[source], parent.values[source], total)
        while edit < count and edits[edit, 0] == node:
            source = edits[edit, 1]
            _accumulate(
                np.int32(edits[edit, 2]), values[source] if changed[1, source] else parent.values[source], total
            )
            edit += 1
        if _fire(total, parent.values[node], values[node]):
            changed[1, node], last_changed = True, node
    loss, first = 0, nodes - len(parent.targets)
    for node in range(first, nodes):
        total, wanted = sums[node] if changed[0, node] else parent.sums[node], parent.targets[node - first]
        for row in range(rows):
            short = np.int32(max(np.int32(-total[row] if wanted[row] else total[row] + 1), np.int32(0)))
            loss += parent.emphasis[row] * np.int32(short * short)
    return loss


@helper
def _accumulate(weight: np.int32, values: Array, total: Array) -> None:
    for row in range(len(total)):
        total[row] += weight * values[row]


@helper
def _add_difference(weight: np.int32, new: Array, old: Array, total: Array) -> None:
    for row in range(len(total)):
        total[row] += weight * (new[row] - old[row])


@helper
def _fire(total: Array, old: Array, new: Array) -> bool:
    """Whether any row's value changes."""
    differs = False
    for row in range(len(total)):
        new[row] = total[row] >= 0
        differs |= (total[row] >= 0) != (old[row] != 0)
    return differs


@helper
def _adopt(parent: Parent, edits: Array, count: int, sums: Array, values: Array, changed: Array) -> None:
    for edit in range(count):
        parent.weights[edits[edit, 0], edits[edit, 1]] += edits[edit, 2]
    for node in range(len(sums)):
        if changed[0, node]:
            copy(sums[node], parent.sums[node])
            copy(values[node], parent.values[node])
