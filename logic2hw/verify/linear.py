"""Weighted sums of signals, and cancelling them with identities such as a full adder's."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from logic2hw.verify.graph import Gate, free_variables, simulate

Terms: TypeAlias = Iterable[tuple[int, int]]  # weights and signals
Form: TypeAlias = dict[int, int]  # the weight of each node. That of node 0 is the constant.

_MOST_LEAVES = 8
_MOST_GATES = 4096


def form_of(terms: Terms, constant: int = 0) -> Form:
    form = defaultdict(int, {0: constant})
    for weight, signal in terms:
        form[0] += weight * (signal & 1)
        if signal > 1:
            form[signal >> 1] += -weight if signal & 1 else weight
    return {node: weight for node, weight in form.items() if weight}


def terms_of(form: Form, sign: int = 1) -> list[tuple[int, int]]:
    return [(sign * weight, 2 * node or 1) for node, weight in sorted(form.items())]


def binary(bits: Iterable[int]) -> list[tuple[int, int]]:
    return [(1 << place, bit) for place, bit in enumerate(bits)]


def modulo(form: Form, width: int) -> Form:
    return {node: weight for node, weight in form.items() if weight % (1 << width)}


class Identities:
    """Sums that are 0 for every input."""

    def __init__(self, gates: list[Gate]) -> None:
        self._gates = gates
        self._by_node: dict[int, Form] = {}

    def offer(self, terms: Terms, leaves: Iterable[int], removes: int = 0) -> None:
        """Keep the sum only if it is 0 for all values of the leaves. It `removes` that node, or else its last."""
        form, nodes = form_of(terms), [leaf >> 1 for leaf in leaves]
        if form and len(nodes) <= _MOST_LEAVES:
            masks, full = free_variables(nodes)
            values = simulate(self._gates, (2 * node or 1 for node in form), masks, full, _MOST_GATES)
            if values and _always_zero(tuple(zip(form.values(), values, strict=True)), full.bit_length()):
                self._by_node.setdefault(removes if removes and removes in form else max(form), form)

    def reduce(self, form: Form) -> Form:
        """An equal sum, from which the latest nodes are gone wherever an identity removes them."""
        result, heap = defaultdict(int, form), sorted(-node for node in form)
        while heap:
            identity = self._by_node.get(node := -heapq.heappop(heap))
            if identity and result[node] and result[node] % identity[node] == 0:
                times = result[node] // identity[node]
                for other, weight in identity.items():
                    if other not in result:
                        heapq.heappush(heap, -other)
                    result[other] -= times * weight
        return {node: weight for node, weight in result.items() if weight}


@lru_cache(4096)
def _always_zero(weighted: tuple[tuple[int, int], ...], rows: int) -> bool:
    return not any(sum(weight * (mask >> row & 1) for weight, mask in weighted) for row in range(rows))
