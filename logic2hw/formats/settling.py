"""Finding the one reading of a model that gives its source's own answers."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.choices import Choices, Fork
from logic2hw.formats.comparison import Comparison, compare, disagreement, evidence_in_words
from logic2hw.formats.expectation import Expectation
from logic2hw.formats.l2hw.current import to_l2hw
from logic2hw.networks import Network

MAX_READINGS = 1024
MAX_UNITS_TRIED = 2**27  # over all readings
_SCREENING_ROWS = 64  # Most wrong readings fail on these, and are spared the rest.

Reader = Callable[[Choices], Network]


@dataclass(frozen=True)
class _Reading:
    network: Network
    forks: list[Fork]
    comparisons: list[Comparison]  # one for each piece of evidence


def settled(read: Reader, evidence: tuple[Expectation, ...]) -> Network:
    """The network, with a record of what confirms it or of what was assumed. Any doubt is a refusal."""
    if not evidence:
        choices = Choices()
        network = read(choices)
        return replace(network, provenance=network.provenance.assuming(*choices.assumed))
    reading, *rivals = _Search(read, evidence).agreeing_readings()
    in_words = " and ".join(map(evidence_in_words, evidence, reading.comparisons))
    for rival in rivals:
        if to_l2hw(rival.network) != to_l2hw(reading.network):
            parting = next(ours for ours, theirs in zip(reading.forks, rival.forks, strict=False) if ours != theirs)
            raise parting.question.undecided(in_words)
    if reading.forks:
        in_words += f", which show that {' and that '.join(fork.answers[fork.taken] for fork in reading.forks)}"
    return replace(reading.network, provenance=reading.network.provenance.confirmed(in_words))


class _Search:
    """Tries the likeliest readings first, and all that are equally likely together."""

    def __init__(self, read: Reader, evidence: tuple[Expectation, ...]) -> None:
        self._read = read
        self._evidence = evidence
        self._pending: list[tuple[int, tuple[int, ...]]] = [(0, ())]  # a heap of each path's cost, and the path
        self._readings = 0
        self._units = 0
        self._first_error: InputError | None = None
        self._closest: tuple[int, Network, Expectation] | None = None  # with the rows on which it differs

    def agreeing_readings(self) -> list[_Reading]:
        while self._pending:
            if found := list(self._agreeing_at(self._pending[0][0])):
                return found
        raise self._failure()

    def _agreeing_at(self, cost: int) -> Iterator[_Reading]:
        while self._pending and self._pending[0][0] == cost:
            self._require_within_limits()
            _, path = heapq.heappop(self._pending)
            choices = Choices(self._evidence, path)
            try:
                network = self._read(choices)
                self._units += network.units
                comparisons = [self._compared(network, expect) for expect in self._evidence]
                if all(comparison.agrees for comparison in comparisons):
                    yield _Reading(network, choices.forks, comparisons)
            except InputError as error:
                self._first_error = self._first_error or error
            self._branch(cost, path, choices.forks)

    def _branch(self, cost: int, path: tuple[int, ...], forks: list[Fork]) -> None:
        """Queue the other answers at each fork that this reading was the first to reach."""
        for depth in range(len(path), len(forks)):
            before = tuple(fork.taken for fork in forks[:depth])
            for answer in range(1, len(forks[depth].answers)):
                heapq.heappush(self._pending, (cost + answer * forks[depth].step_cost, (*before, answer)))

    def _compared(self, network: Network, expect: Expectation) -> Comparison:
        comparison = compare(network, expect.head(_SCREENING_ROWS))
        differences = comparison.differences
        if len(expect.x) > _SCREENING_ROWS and not comparison.wrong.any():
            comparison = compare(network, expect)
        if not comparison.agrees and (self._closest is None or differences < self._closest[0]):
            self._closest = (differences, network, expect)
        return comparison

    def _require_within_limits(self) -> None:
        require(
            self._readings < MAX_READINGS and self._units <= MAX_UNITS_TRIED,
            f"it can be read in more ways than the {self._readings:,} that were compared with the expected rows",
            "Check that those are this model's own answers, and give what you know as options, such as --classes.",
        )
        self._readings += 1

    def _failure(self) -> InputError:
        if self._closest:
            _, network, expect = self._closest
            return disagreement(compare(network, expect), expect, self._readings)
        assert self._first_error
        return self._first_error
