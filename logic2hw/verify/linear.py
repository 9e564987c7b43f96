"""Weighted sums of signals, and cancelling them with identities such as a full adder's."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from logic2hw.verify.graph import TRUE, Gate, free_variables, node_of, simulate

Terms: TypeAlias = Iterable[tuple[int, int]]  # weights and signals
Form: TypeAlias = dict[int, int]  # the weight of each node, none of them 0. That of `CONSTANT` is the constant.

CONSTANT = 0
_MOST_LEAVES = 8
_MOST_GATES = 4096


def form_of(terms: Terms, constant: int = 0) -> Form:
    form = defaultdict(int, {CONSTANT: constant})
    for weight, signal in terms:
        if signal & 1:  # an inverted signal is 1 less its node
            form[CONSTANT] += weight
            weight = -weight
        if signal > TRUE:
            form[signal >> 1] += weight
    return {node: weight for node, weight in form.items() if weight}


def terms_of(form: Form, sign: int = 1) -> list[tuple[int, int]]:
    return [(sign * weight, _signal_of(node)) for node, weight in sorted(form.items())]


def binary(bits: Iterable[int]) -> list[tuple[int, int]]:
    """Return the terms of an unsigned number, from its lowest bit."""
    return [(1 << place, bit) for place, bit in enumerate(bits)]


def modulo(form: Form, width: int) -> Form:
    """Return the terms that can change the sum's lowest `width` bits."""
    return {node: weight for node, weight in form.items() if weight % (1 << width)}


def bounds(form: Form) -> tuple[int, int]:
    """Return the least and the greatest value that the sum would take if its nodes were independent."""
    constant = form.get(CONSTANT, 0)
    weights = [weight for node, weight in form.items() if node != CONSTANT]
    least = constant + sum(weight for weight in weights if weight < 0)
    greatest = constant + sum(weight for weight in weights if weight > 0)
    return least, greatest


class Identities:
    """Sums that are 0 for every input, each kept under the node that it removes from other sums."""

    def __init__(self, gates: list[Gate]) -> None:
        self._gates = gates
        self._by_node: dict[int, Form] = {}

    def offer(self, terms: Terms, leaves: Iterable[int], removes: int | None = None) -> None:
        """Keep the sum only if it is 0 for all values of the leaves. It `removes` that node, or else its last."""
        form = form_of(terms)
        nodes = [node_of(leaf) for leaf in leaves]
        if not form or len(nodes) > _MOST_LEAVES:
            return
        masks, full = free_variables(nodes)
        values = simulate(self._gates, map(_signal_of, form), masks, full, _MOST_GATES)
        if values and _always_zero(tuple(zip(form.values(), values, strict=True)), full.bit_length()):
            self._by_node.setdefault(removes if removes and removes in form else max(form), form)

    def reduce(self, form: Form) -> Form:
        """Return an equal sum, from which the latest nodes are gone wherever an identity removes them."""
        result = defaultdict(int, form)
        latest_first = sorted(-node for node in form)
        while latest_first:
            node = -heapq.heappop(latest_first)
            identity = self._by_node.get(node)
            if not identity or not result[node] or result[node] % identity[node]:
                continue
            times = result[node] // identity[node]
            for other, weight in identity.items():
                if other not in result:
                    heapq.heappush(latest_first, -other)
                result[other] -= times * weight
        return {node: weight for node, weight in result.items() if weight}


def _signal_of(node: int) -> int:
    return TRUE if node == CONSTANT else 2 * node


@lru_cache(4096)
def _always_zero(weighted_masks: tuple[tuple[int, int], ...], rows: int) -> bool:
    totals = (sum(weight for weight, mask in weighted_masks if mask >> row & 1) for row in range(rows))
    return not any(totals)
