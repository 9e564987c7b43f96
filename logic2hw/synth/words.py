"""Additions of whole words that several sums share.

Signals whose weights differ only by a power of two, in every sum of a layer, are the bits of a word. With its weights
in signed digits, a sum is then a list of shifted words. Where two words meet at the same distance in several places,
one ripple adds them for all, and its result is a new word. The pair that saves the most cells goes first.

The ripple covers only the columns in which the two overlap. Its carry stays beside the upper bits, for the heaps.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, repeat, zip_longest
from typing import NamedTuple, TypeAlias

from logic2hw.netlist import FALSE, TRUE
from logic2hw.synth.compress import add_places
from logic2hw.synth.families import Family
from logic2hw.synth.heap import Heap, signed_digits
from logic2hw.synth.logic import Logic, Terms

Word: TypeAlias = list[list[int]]  # the signals in each column
Heights: TypeAlias = tuple[int, ...]  # of a word's columns

_FEWEST_BITS = 3  # of a word; narrower ones gain more from `sharing`
_CELLS_A_BIT = 1.1  # that a heap takes, with its share of the cells that start ripples
_TERMS_AT_ONCE = 64  # of one sum, as the time goes with their square


class _Term(NamedTuple):
    """A word in a sum. If it is `inverted`, the sum counts the complements of its bits."""

    shift: int
    word: int
    inverted: bool


class _Pair(NamedTuple):
    """Two terms, wherever they lie, and whichever way round both are."""

    lower: int
    upper: int
    distance: int
    opposed: bool


class _Span(NamedTuple):
    """The columns of a ripple."""

    start: int
    end: int
    has_carry_in: bool


def heaps_with_shared_words(logic: Logic, family: Family, sums: Sequence[tuple[Terms, int, int]]) -> list[Heap]:
    """Return a heap for each sum of terms, constant and width."""
    words = _words_of([terms for terms, _, _ in sums])
    in_words = {signal & ~1 for word, _ in words for column in word for signal in column}
    heaps = []
    for terms, constant, width in sums:
        others = tuple((weight, signal) for weight, signal in terms if signal & ~1 not in in_words)
        complemented = sum(weight for weight, signal in terms if signal & 1 and signal & ~1 in in_words)
        heaps.append(Heap.of(others, constant + complemented, width))
    for batch in _batches(words):
        _Search(logic, family, heaps, batch).run()
    return heaps


def _words_of(sums: list[Terms]) -> list[tuple[Word, Terms]]:
    """Return each word, with its weight in each sum and that sum's index."""
    weights: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by plain signal and sum
    for index, terms in enumerate(sums):
        for weight, signal in terms:
            if signal > TRUE:
                weights[signal & ~1][index] += -weight if signal & 1 else weight

    alike: defaultdict[Terms, list[tuple[int, int]]] = defaultdict(list)
    for signal, by_sum in sorted(weights.items()):
        used = [(weight, index) for index, weight in by_sum.items() if weight]
        if used:
            column = min((weight & -weight).bit_length() for weight, _ in used) - 1
            alike[tuple((weight >> column, index) for weight, index in used)].append((column, signal))

    words = []
    for factors, bits in alike.items():
        columns = {column for column, _ in bits}
        if len(columns) >= _FEWEST_BITS and len(columns) == len(bits):
            word: Word = [[] for _ in range(max(columns) + 1)]
            for column, signal in bits:
                word[column].append(signal)
            words.append((word, factors))
    return words


def _batches(words: list[tuple[Word, Terms]]) -> Iterator[list[tuple[Word, Terms]]]:
    batch: list[tuple[Word, Terms]] = []
    terms = Counter[int]()
    for word, factors in words:
        batch.append((word, factors))
        terms.update({index: len(signed_digits(weight)) for weight, index in factors})
        if any(terms[index] >= _TERMS_AT_ONCE for _, index in factors):
            yield batch
            batch = []
            terms.clear()
    yield batch


class _Search:
    def __init__(self, logic: Logic, family: Family, heaps: list[Heap], words: list[tuple[Word, Terms]]) -> None:
        self._logic = logic
        self._family = family
        self._heaps = heaps
        self._words: list[Word] = []
        self._heights: list[Heights] = []
        self._terms: defaultdict[int, set[_Term]] = defaultdict(set)  # by sum
        self._uses: defaultdict[_Pair, set[tuple[int, _Term]]] = defaultdict(set)  # a sum, and the lower term
        self._grown: set[_Pair] = set()  # the pairs that have gained uses since they were queued
        for word, factors in words:
            number = self._add_word(word)
            greatest = sum(len(signals) << column for column, signals in enumerate(word))
            for weight, index in factors:
                for shift, is_negative in signed_digits(weight):
                    self._enter(index, _Term(shift, number, is_negative))
                    if is_negative:
                        heaps[index].constant -= greatest << shift

    def run(self) -> None:
        """Share while that pays, and put what is left on the heaps."""
        queue: list[tuple[float, _Pair]] = []
        while True:
            for pair in self._grown:
                if len(self._uses[pair]) > 1 and (saving := self._saving(pair)) > 0:
                    heapq.heappush(queue, (-saving, pair))
            self._grown.clear()
            if not queue:
                break
            listed, pair = heapq.heappop(queue)
            if self._saving(pair) == -listed:
                self._share(pair)
            else:
                self._grown.add(pair)
        for index, terms in self._terms.items():
            for term in sorted(terms):
                for column, signals in enumerate(self._words[term.word], term.shift):
                    for signal in signals:
                        self._heaps[index].put(column, signal ^ term.inverted)

    def _add_word(self, word: Word) -> int:
        self._words.append(word)
        self._heights.append(tuple(map(len, word)))
        return len(self._words) - 1

    def _enter(self, index: int, term: _Term) -> None:
        for other in self._terms[index]:
            pair, lower = _pair_of(term, other)
            self._uses[pair].add((index, lower))
            self._grown.add(pair)
        self._terms[index].add(term)

    def _leave(self, index: int, term: _Term) -> None:
        self._terms[index].remove(term)
        for other in self._terms[index]:
            pair, lower = _pair_of(term, other)
            self._uses[pair].remove((index, lower))

    def _span(self, pair: _Pair) -> _Span:
        return _longest_overlap(self._heights[pair.lower], self._heights[pair.upper], pair.distance)

    def _saving(self, pair: _Pair) -> float:
        """Estimate the cells saved. A full adder removes a bit from each sum that uses it, and a half adder none."""
        span = self._span(pair)
        places = span.end - span.start
        removed = places - (not span.has_carry_in)
        return len(self._uses[pair]) * removed * _CELLS_A_BIT - (places + 1)

    def _share(self, pair: _Pair) -> None:
        span = self._span(pair)
        upper_word = [tuple(signal ^ pair.opposed for signal in signals) for signals in self._words[pair.upper]]
        columns = zip_longest(self._words[pair.lower], [*repeat((), pair.distance), *upper_word], fillvalue=())
        word: Word = [[*below, *above] for below, above in columns]
        if span.end == len(word):
            word.append([])
        operands = [(word[column].pop(), word[column].pop()) for column in range(span.start, span.end)]
        carry_in = word[span.start].pop() if span.has_carry_in else FALSE
        for column, signal in enumerate(add_places(self._logic, self._family, operands, carry_in), span.start):
            word[column].append(signal)
        number = self._add_word(word)

        for index, lower in sorted(self._uses[pair]):
            upper = _Term(lower.shift + pair.distance, pair.upper, lower.inverted ^ pair.opposed)
            if lower in self._terms[index] and upper in self._terms[index]:  # a word's pairs with itself can overlap
                self._leave(index, lower)
                self._leave(index, upper)
                self._enter(index, lower._replace(word=number))
                if lower.inverted and not span.has_carry_in:  # the complement of the result has a carry in of 1
                    self._heaps[index].constant -= 1 << lower.shift + span.start


def _pair_of(first: _Term, second: _Term) -> tuple[_Pair, _Term]:
    lower, upper = (first, second) if first < second else (second, first)
    return _Pair(lower.word, upper.word, upper.shift - lower.shift, lower.inverted != upper.inverted), lower


@lru_cache(2**14)
def _longest_overlap(lower: Heights, upper: Heights, distance: int) -> _Span:
    """Return the longest run of columns in which two words together have two bits or more."""
    heights = [a + b for a, b in zip_longest(lower, (0,) * distance + upper, fillvalue=0)]
    runs = [list(run) for is_tall, run in groupby(range(len(heights)), lambda column: heights[column] > 1) if is_tall]
    longest = max(runs, key=len, default=None)
    return _Span(longest[0], longest[-1] + 1, heights[longest[0]] > 2) if longest else _Span(0, 0, False)
